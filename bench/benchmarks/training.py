"""The closed forms against blocked NumPy, and PLS against scikit-learn with ikpls."""

import tracemalloc
from functools import cache

import numpy as np

import fastsr

from . import baselines, measure, scenes
from .measure import QUICK, Figure, benchmark, speedup


def train(store, *options, env=None):
    """Run `fastsr train` in a child process."""
    with measure.scratch() as folder:
        return measure.command("train", "--store", store, "-o", folder / "model.npz", *options, env=env)


@cache
def _reference(model):
    """A model, and the arguments with which a baseline sums one scene that is in memory already."""
    fitted = fastsr.train(scenes.icvl_like(1), model=model, method="rels", gamma=1e-3)
    spectra, floor = scenes.scene(0).reshape(-1, 31), fitted.training["floors"][0]
    return fitted, (fitted.predictor.features, fitted.camera.curves, spectra, scenes.SCALE, floor)


@cache
def numpy_seconds(model):
    """Blocked NumPy's time for the RELS Gram matrices of one scene."""
    (fitted, arguments), sums = _reference(model), []
    elapsed = measure.seconds(lambda: sums.append(baselines.rels_gram(*arguments)), 2)
    gram, target, ours = sums[0][:, :-1], sums[0][:, -1], fitted.predictor.coefficients
    penalty = 1e-3 * (fitted.coefficients**2).sum(axis=0)
    # At the optimum of a ridge problem, m' G m + gamma |raw|^2 = m' H'1.
    fit = np.einsum("bi,bij,bj->b", ours, gram, ours) + penalty
    np.testing.assert_allclose(fit, np.vecdot(ours, target), rtol=1e-5)
    return elapsed


def unit(count):
    """One pass that sums the order-6 Gram matrices of so many scenes, at 15 times blocked NumPy's speed."""
    return count * numpy_seconds("pr") / 15


def _per_added_scene(model):
    def seconds(count):
        options = "--model", model, "--method", "rels", "--validate", "scene_000"
        return min(train(scenes.icvl_like(count), *options).seconds for _ in range(1 if QUICK else 3))

    few, many = (2, 3) if QUICK else (3, 15)
    return (seconds(many) - seconds(few)) / (many - few)


@benchmark
def track_rels():
    for model, target in (("pr", 15), ("rpr", 3), ("rbfn", 3)):
        ours, job = _per_added_scene(model), f"`train`, {model.upper()}-RELS, per added scene"
        yield speedup(job, ours, numpy_seconds(model), "NumPy", target)
        if model == "pr":
            theirs = measure.seconds(lambda: baselines.rels_moments(*_reference("pr")[1]))
            yield speedup(job, ours, theirs, "NumPy with fastsr's table of moments")


def _peak_bytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@benchmark
def track_pls():
    from ikpls.numpy import PLS
    from sklearn.preprocessing import PolynomialFeatures

    spectra = scenes.scene(0, *(40, 40) if QUICK else (1000, 1000)).reshape(-1, 31) / scenes.SCALE
    responses = spectra @ scenes.curves(16) + np.random.default_rng(0).normal(0, 1e-3, (len(spectra), 16))
    expansion, rival, models = PolynomialFeatures(2, include_bias=False), PLS(algorithm=2), []

    def ours():
        models.append(
            fastsr.fit(responses, spectra, scenes.wavelengths(), method="pls", components=20, guard=False)
        )

    def theirs():
        rival.fit(expansion.fit_transform(responses), spectra, 20)

    job = "`fit`, PLS, 1 M pixels of 16 channels"
    yield speedup(job, measure.seconds(ours), measure.seconds(theirs), "ikpls")
    expected = rival.predict(expansion.transform(responses[::97]), 20)
    np.testing.assert_allclose(models[0].apply(responses[::97]), expected, atol=1e-4)
    small, large = _peak_bytes(ours) / 2**20, _peak_bytes(theirs) / 2**20
    yield Figure(
        f"{job}, memory",
        large / small,
        "x less than ikpls",
        10,
        detail=f"{small:.0f} MiB against {large:.0f} MiB",
    )
