"""A calibration as a page: where the patches were sampled, what was left out, and how each is estimated."""

from collections.abc import Sequence

import numpy as np

from fastsr.charts.accuracy import ILLUMINANT, ChartErrors
from fastsr.charts.calibration import Calibration
from fastsr.evaluation.report.blocks import (
    TRUTH,
    Line,
    LineStyle,
    Number,
    Panel,
    Pictures,
    Plots,
    Section,
    Table,
)
from fastsr.optics import srgb
from fastsr.optics.colour_difference import spans_the_visible
from fastsr.optics.lights import load_light
from fastsr.optics.rendering import colour_weights

PICTURE_SIDE = 900
MOST_DRAWN = 150
"""Of a larger chart, only the patches with the greatest errors are plotted."""
USED = (255, 255, 255)
FIRST = (255, 225, 0)
LEFT_OUT = (255, 40, 40)


def errors_table(calibration: Calibration) -> Table:
    charts = {"each patch in turn": calibration.errors, "second chart": calibration.verification}
    rows: list[list[str | Number]] = []
    for name, errors in charts.items():
        if errors is not None:
            rms, colour = errors.spreads(errors.patches.usable).values()
            numbers = (
                Number.of(rms.mean),
                Number.of(rms.max),
                Number.of(colour.mean, 2),
                Number.of(colour.max, 2),
            )
            rows.append([f"{name} ({rms.count})", *numbers])
    return Table(
        "Errors on patches that the fit did not see",
        ["", "mean RMS", "worst RMS", "mean \u0394E", "worst \u0394E"],
        rows,
        f"RMS is of the reflectance, over the bands. \u0394E is CIEDE2000, under {ILLUMINANT}.",
    )


def chart_page(calibration: Calibration, call: Sequence[str]) -> bytes:
    from fastsr.evaluation.report.page import render_page

    errors = calibration.errors
    rms, colour = errors.spreads(errors.patches.usable).values()
    headline = f"Patches that the fit did not see have a mean spectral RMS of {rms.mean:.4f}"
    headline += f", and a mean CIEDE2000 of {colour.mean:.2f}." if colour.count else "."
    caution = "A chart is made of few pigments, so other materials may err more than its own patches do."
    sections = [
        Section("Accuracy", [errors_table(calibration), caution]),
        _chart_section("The chart", errors, "Each is estimated by a fit to the other patches."),
    ]
    if calibration.verification:
        sections.append(
            _chart_section("The second chart", calibration.verification, "The model estimates each.")
        )
    sections.append(Section("The fit", _fit_blocks(calibration)))
    return render_page(f"Calibration on {errors.picture.source.name}", headline, sections, call)


def _fit_blocks(calibration: Calibration) -> list[str | Table]:
    rows = [(name, Number.of(error)) for name, error in calibration.candidates.items()]
    model = calibration.model
    return [
        f"The model {model.fingerprint} takes {model.channels} channels to {len(model.wavelengths)} bands. "
        f"Its fit is {calibration.fit}. The picture was read as: {calibration.errors.picture.source.layout}.",
        Table(
            "Candidates",
            ["fit", "mean RMS"],
            rows,
            "For single pixels, with their noise, of each patch left out in turn, in even light. The prior "
            "is the built-in reflectances. A fit without it, or with a constant, is chosen only if it is 5% "
            "better.",
        ),
    ]


def _chart_section(title: str, errors: ChartErrors, how: str) -> Section:
    names = errors.picture.chart.patch_names
    faults = errors.patches.faults
    caption = "The squares were sampled. The first patch's is yellow, and those left out are red."
    blocks: list[str | Table | Plots | Pictures] = [
        Pictures(
            "Where the patches were sampled", caption, [(errors.picture.source.name, _marked_picture(errors))]
        )
    ]
    left_out = [[name, fault] for name, fault in zip(names, faults, strict=True) if fault]
    blocks.append(Table("Left out", ["patch", "why"], left_out) if left_out else "No patch was left out.")

    titles = [name + " (left out)" * bool(fault) for name, fault in zip(names, faults, strict=True)]
    known = np.flatnonzero(np.isfinite(errors.rms))
    drawn = np.sort(known[np.argsort(-errors.rms[known])[:MOST_DRAWN]])
    how += f" These are the {len(drawn)} worst." if len(drawn) < len(known) else ""
    bands = errors.picture.bands
    if spans_the_visible(bands):
        weights = colour_weights("srgb", bands, load_light(ILLUMINANT, bands)[1])
        pairs = srgb.eight_bits(np.stack([errors.measured[drawn], errors.estimates[drawn]], axis=1) @ weights)
        swatches = [
            (titles[patch], pair[None].repeat(2, axis=1)) for patch, pair in zip(drawn, pairs, strict=True)
        ]
        blocks.append(
            Pictures("Colours", f"Measured on the left, and estimated on the right. {how}", swatches)
        )
    top = max(1.0, float(errors.measured.max()), float(errors.estimates[drawn].max()))
    panels = [
        Panel(
            titles[patch],
            [
                Line("measured", bands, errors.measured[patch], TRUTH),
                Line("estimated", bands, errors.estimates[patch], LineStyle.number(0)),
            ],
            top,
        )
        for patch in drawn
    ]
    blocks.append(Plots("Spectra", how, panels, "wavelength (nm)", "reflectance"))
    rows = zip(
        titles, map(Number.of, errors.rms), (Number.of(one, 2) for one in errors.ciede2000), strict=True
    )
    blocks.append(Table("Errors by patch", ["patch", "RMS", "\u0394E"], list(rows)))
    return Section(title, blocks)


def _marked_picture(errors: ChartErrors) -> np.ndarray:
    """The chart and its surroundings, balanced on its brightest patch, with the sampled squares drawn."""
    picture = errors.picture
    outlines = (errors.patches.outlines + 0.5) / picture.shrinkage
    margin = 0.4 * np.ptp(outlines, axis=(0, 1)).max()
    low = np.maximum(outlines.min(axis=(0, 1)) - margin, 0)
    high = np.minimum(outlines.max(axis=(0, 1)) + margin, picture.colours.shape[:2])
    zoom = PICTURE_SIDE / np.max(high - low)
    rows, columns = (
        np.arange(start, stop - 1e-6, 1 / zoom).astype(int) for start, stop in zip(low, high, strict=True)
    )
    centres = outlines.mean(axis=1).astype(int).clip(0, np.subtract(picture.colours.shape[:2], 1))
    white = np.nanmax(picture.colours[tuple(centres.T)], axis=0)
    marked = srgb.eight_bits(0.85 * picture.colours[np.ix_(rows, columns)] / np.maximum(white, 1e-30))

    corners = (outlines - low) * zoom
    shares = np.linspace(0, 1, PICTURE_SIDE // 4)[:, None, None, None]
    # (patches, points, 2) along the sides.
    points = (
        (corners + shares * (np.roll(corners, -1, axis=1) - corners))
        .swapaxes(0, 1)
        .reshape(len(corners), -1, 2)
    )
    inks = np.array(
        [LEFT_OUT if fault else USED if patch else FIRST for patch, fault in enumerate(errors.patches.faults)]
    )
    # A dark edge sets the line off from a pale patch.
    for reach, ink in ((2, np.zeros_like(inks)), (1, inks)):
        for offset in np.ndindex(2 * reach + 1, 2 * reach + 1):
            spots = (points + offset - reach).astype(int).clip(0, np.subtract(marked.shape[:2], 1))
            marked[spots[..., 0], spots[..., 1]] = ink[:, None]
    return marked
