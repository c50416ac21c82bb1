"""From a chart's patches to an ordinary model, with its safeguard, flags and intervals."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastsr.charts.candidates import ChartData, ChartFit, Spectra, fit_chart, with_variations
from fastsr.charts.chart import Chart
from fastsr.charts.patches import Patches
from fastsr.charts.shading import light_on_patches
from fastsr.kernels.losses import Pixels
from fastsr.models.description import Capture, Options
from fastsr.models.features import DenseMap
from fastsr.models.model import Model
from fastsr.models.polynomial import Polynomial
from fastsr.models.regression import Regression
from fastsr.models.root_polynomial import RootPolynomial
from fastsr.models.safeguard import learn_safeguard
from fastsr.optics.reflectances import SPAN, built_in_reflectances
from fastsr.optics.wavelengths import covered
from fastsr.progress import log
from fastsr.training.trust import HeldOut, learn_error_table, learn_palette

HELD_OUT_PIXELS = 300
"""About so many pixels of the patches show the intervals how the model errs."""


class Pictured(NamedTuple):
    """How the chart's picture was read. The model reads others so."""

    encoding: str
    scale: float
    is_float: bool
    channel_names: tuple[str, ...]
    capture: Capture | None


def fit_patches(
    chart: Chart, patches: Patches, bands: np.ndarray, pictured: Pictured
) -> tuple[Model, ChartFit]:
    """The model of the usable patches, and the fit that it came from."""
    wavelengths = chart.seen_by_camera(bands)
    library = None
    if covered(SPAN, np.append(wavelengths, bands)).all():
        both = built_in_reflectances(wavelengths), built_in_reflectances(bands)
        library = with_variations(Spectra(*both))
    spectra = Spectra(chart.at(wavelengths), chart.at(bands))
    usable = patches.usable
    data = ChartData(wavelengths, spectra, patches.responses, patches.variances, library).only(usable)
    light = light_on_patches(wavelengths, data.spectra.seen, data.responses, patches.centres[usable])
    if np.ptp(light):
        log.warning(
            "The light is %.0f%% brighter at one side of the chart than at the other. The model is for the "
            "light in its middle; --flat would even out every picture.",
            100 * (light.max() / light.min() - 1),
        )
    data = replace(data, responses=data.responses / light[:, None])
    fit = fit_chart(data, light, draws=-(-HELD_OUT_PIXELS // len(light)))
    model = _model(data, fit, bands, pictured)
    return _with_trust(model, data, fit), fit


def _features(fit: ChartFit, channels: int) -> DenseMap:
    intercept = fit.candidate.intercept
    if fit.candidate.order == 2:
        return RootPolynomial(channels=channels, order=2, intercept=intercept)
    return Polynomial.linear(channels, intercept)


def _model(data: ChartData, fit: ChartFit, bands: np.ndarray, pictured: Pictured) -> Model:
    candidate = fit.candidate
    features = _features(fit, data.responses.shape[1])
    unit = float(np.abs(data.responses).max())
    coefficients = np.ascontiguousarray(fit.coefficients.T * unit**features.degrees)
    responses, _, spectra, _ = data.examples(prior=True, with_offsets=candidate.intercept)
    pixels = Pixels(responses / unit, spectra, 1.0, np.zeros(len(spectra)), np.ones(len(spectra)))
    white = data.sensitivities(candidate.intercept).respond(np.ones(len(data.wavelengths)))
    peak = float(spectra.max())
    settings = Options(
        model="rpr" if candidate.order == 2 else "lr",
        method="ls",
        order=candidate.order,
        intercept=candidate.intercept,
        guard=True,
        consistent=False,
        augment=candidate.prior,
    )
    return Model(
        predictor=Regression(features, coefficients, features.precision(coefficients, pixels.responses)),
        safeguard=learn_safeguard(pixels, peak, float(pixels.responses.max())),
        wavelengths=bands,
        coefficients=fit.coefficients,
        gamma=np.zeros(len(bands)),
        camera=None,
        capture=pictured.capture,
        white=white if np.all(white > 0) else None,
        encoding=pictured.encoding,
        scale=None if pictured.is_float else pictured.scale,
        float_scale=pictured.scale if pictured.is_float else 1.0,
        range=np.array([responses.min(axis=0), responses.max(axis=0)]),
        units=(unit, 1.0),
        quantity="reflectance",
        settings=settings,
        training={"pixels": len(data.responses), "peak": peak, "channel_names": pictured.channel_names},
    )


def _with_trust(model: Model, data: ChartData, fit: ChartFit) -> Model:
    """Its errors are those of the patches left out. Its familiar colours include the library's."""
    draws, patches, channels = fit.noisy_responses.shape
    spectra = np.tile(data.spectra.wanted, (draws, 1))
    held_out = HeldOut(
        responses=fit.noisy_responses.reshape(-1, channels),
        spectra=spectra,
        estimates=fit.noisy_held_out.reshape(spectra.shape),
        groups=np.tile(range(patches), draws),
    )
    responses, variances, _, _ = data.examples(prior=True, with_offsets=fit.candidate.intercept)
    pixels = responses + np.random.default_rng(0).normal(size=responses.shape) * np.sqrt(variances)
    palette = learn_palette(pixels, np.arange(len(pixels)))
    return replace(model, palette=palette, error_table=learn_error_table(palette, held_out))
