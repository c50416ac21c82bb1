"""A calibration's result: the model, and what is known of its accuracy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastsr.charts.accuracy import ChartErrors
from fastsr.charts.locating import ChartPicture
from fastsr.charts.matching import misfit_of
from fastsr.charts.modelling import Pictured, fit_patches
from fastsr.charts.patches import Patches
from fastsr.models.model import Model
from fastsr.optics import srgb
from fastsr.progress import log

NOTABLE_MISFIT = 0.004
"""Under this the responses are as good as linear."""


@dataclass(eq=False)
class Calibration:
    """What `calibrate` made, and how well it estimates patches that it has not seen.

    Attributes
    ----------
    model : Model
        Gives reflectance from pictures that are taken as the chart's was.
    fit : str
        The candidate that was chosen.
    candidates : dict of str to float
        Each candidate's mean spectral RMS, on pixels of the patches that it left out in turn.
    output, report : str or None
        The files that were written.
    """

    model: Model
    fit: str
    candidates: dict[str, float]
    errors: ChartErrors
    verification: ChartErrors | None = None
    output: str | None = None
    report: str | None = None

    @property
    def patches(self) -> list[dict[str, Any]]:
        """In the chart's order: each one's name, row, column, left_out, rms and ciede2000."""
        return self.errors.describe()["patches"]

    def describe(self) -> dict[str, Any]:
        """What ``fastsr calibrate --json`` prints."""
        return {
            "model": self.output,
            "id": self.model.fingerprint,
            "report": self.report,
            "channels": self.model.channels,
            "wavelengths": self.model.wavelengths.tolist(),
            "fit": self.fit,
            "candidates": self.candidates,
            **self.errors.describe(),
            "verification": self.verification and self.verification.describe(),
        }


def calibrate_on(picture: ChartPicture, patches: Patches, pictured: Pictured) -> Calibration:
    remark_on_faults(picture, patches)
    model, fit = fit_patches(picture.chart, patches, picture.bands, pictured)
    errors = ChartErrors.of(model, picture, patches)
    errors.estimates[patches.usable] = fit.held_out  # The model has seen these, and has not seen the others.
    if fit.candidate.intercept and not (pictured.capture and pictured.capture.dark):
        log.warning(
            "Black is not zero in %s. If that is the camera's black level, add --dark.", picture.source.path
        )
    return Calibration(model, fit.candidate.name, fit.errors, errors)


def remark_on_faults(picture: ChartPicture, patches: Patches) -> None:
    for name, fault in zip(picture.chart.patch_names, patches.faults, strict=True):
        if fault:
            log.warning("%s: left out the patch %s: %s.", picture.source.name, name, fault)


def better_encoding(picture: ChartPicture, patches: Patches, encoding: str) -> str | None:
    """The other encoding, if the patches would be far more linear in their spectra with it."""
    wavelengths = picture.chart.seen_by_camera(picture.bands)
    spectra = picture.chart.at(wavelengths)[patches.usable]
    responses = patches.responses[patches.usable]
    misfit = misfit_of(wavelengths, spectra, responses)
    recode, other = (srgb.decode, "srgb") if encoding == "linear" else (srgb.encode, "linear")
    if misfit < NOTABLE_MISFIT or responses.max() > 1:
        return None
    recoded = recode(np.maximum(responses, 0)).astype(np.float64)
    return other if 4 * misfit_of(wavelengths, spectra, recoded) < misfit else None
