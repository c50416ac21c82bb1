"""Inputs that nothing was tuned to: few pixels and many, other channels, bands, orders, types and layouts."""

import os

import numpy as np

import fastsr
from fastsr.training.settings import MODELS

from . import baselines, scenes
from .measure import QUICK, Figure, benchmark, seconds, speedup
from .reconstruction import versus_numpy

SIDE = 24 if QUICK else 700
SHAPES = {
    "order 2": (3, 31, 2),
    "order 8": (3, 31, 8),
    "4 channels": (4, 31, 2),
    "16 channels": (16, 31, 2),
    "11 bands": (3, 11, 6),
    "240 bands": (3, 240, 6),
}
"""Channels, bands and order."""


def _fitting(spectra, channels=3, **options):
    """A function that fits RELS at one gamma."""
    bands = spectra.shape[-1]
    options |= {"camera": scenes.curves(channels, bands), "method": "rels", "gamma": 1e-3, "floor": 1e-3}
    return lambda: fastsr.fit(None, spectra, scenes.wavelengths(bands), scale=scenes.SCALE, **options)


def _versus_gram(job, spectra, fit):
    model = fit()
    arguments = model.predictor.features, model.camera.curves, spectra.reshape(-1, spectra.shape[-1])
    theirs = seconds(
        lambda: baselines.rels_gram(*arguments, scenes.SCALE, 1e-3), 1 if spectra.size > 1e6 else 5
    )
    return speedup(f"`fit`, {model.name.upper()}, {job}", seconds(fit), theirs, "NumPy's sums alone")


@benchmark
def track_shapes():
    for job, (channels, bands, order) in list(SHAPES.items())[:: 4 if QUICK else 1]:
        spectra = scenes.scene(0, SIDE // (1 + bands // 100), SIDE, bands)
        fit = _fitting(spectra, channels, order=order)
        yield _versus_gram(job, spectra, fit)
        model = fit()
        responses = model.respond(spectra, scale=scenes.SCALE).astype(np.float32)
        yield versus_numpy(f"`model.apply`, PR, {job}", model, responses)


@benchmark
def track_layouts():
    spectra = scenes.scene(0, SIDE, SIDE)
    model = _fitting(spectra)()
    double = model.respond(spectra, scale=scenes.SCALE)
    single = double.astype(np.float32)
    for job, responses in {
        "one pixel": single[:1, :1],
        "a 64 x 64 thumbnail": single[:64, :64].copy(),
        "float64": double,
        "strided": single.repeat(2, axis=1)[:, ::2],
        "Fortran order": np.asfortranarray(single),
    }.items():
        yield versus_numpy(f"`model.apply`, PR, {job}", model, responses)
    floats = spectra.astype(np.float64)
    for job, array in {
        "float64": floats,
        "Fortran order": np.asfortranarray(floats),
    }.items():
        yield _versus_gram(job, array, _fitting(array))
    theirs = seconds(lambda: spectra.reshape(-1, 31) @ model.camera.curves, 9)
    yield speedup("`model.respond`, 16 bits", seconds(lambda: model.respond(spectra), 9), theirs, "NumPy")


@benchmark
def track_other_models():
    for name in ("lr", "rpr", "rbfn"):
        for job, (channels, bands, side) in {
            "one pixel": (3, 31, 1),
            "a 64 x 64 thumbnail": (3, 31, 64),
            "16 channels": (16, 31, SIDE),
            "240 bands": (3, 240, SIDE),
        }.items():
            spectra = scenes.scene(0, SIDE // (1 + bands // 100), SIDE, bands)
            fit, label = _fitting(spectra, channels, model=name), MODELS[name].label
            if side == SIDE:
                yield _versus_gram(job, spectra, fit)
            model = fit()
            responses = model.respond(spectra[:side, :side], scale=scenes.SCALE).astype(np.float32)
            yield versus_numpy(f"`model.apply`, {label}, {job}", model, responses)


@benchmark
def track_ten_times():
    spectra = scenes.scene(0)
    model = _fitting(spectra)()
    usual = model.respond(spectra, scale=scenes.SCALE).astype(np.float32)
    large = np.tile(usual, (10, 1, 1))
    ratio = seconds(lambda: model.apply(large)) / seconds(lambda: model.apply(usual))
    yield Figure("`model.apply`, PR, 18 megapixels", ratio, "x a tenth of them", at_most=11)


def _forget(store):
    for path in store.glob("*/spectra/c*"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@benchmark
def track_stores():
    def train(store, method):
        return seconds(lambda: fastsr.train(store, method=method), 1)

    many, few = (
        scenes.icvl_like(*shape) for shape in ([(4, 8, 8)] * 2 if QUICK else [(3000, 32, 32), (12, 500, 512)])
    )
    for method in ("rels", "relad"):
        ours, limit = train(many, method), train(few, method)
        job, detail = (
            f"`fastsr.train`, PR-{method.upper()}, 3,000 tiny scenes",
            f"{ours:.3g} s against {limit:.3g} s",
        )
        yield Figure(job, 100 * limit / ours, "% of the rate on 12 large ones", 70, detail=detail)
    if hasattr(os, "posix_fadvise"):
        store = scenes.icvl_like(2 if QUICK else 15)
        _forget(store)
        cold, warm = train(store, "rels"), train(store, "rels")
        detail = f"{cold:.3g} s against {warm:.3g} s"
        yield Figure(
            "`fastsr.train`, PR-RELS, cold cache", 100 * warm / cold, "% of the warm rate", 70, detail=detail
        )
