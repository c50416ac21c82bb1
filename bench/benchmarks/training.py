"""Training on a store of full-size scenes, against the last release, statsmodels and blocked NumPy."""

import warnings
from functools import partial
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

import fastsr
from fastsr.store.reader import open_store
from fastsr.threads import count_workers

from . import baselines, measure, scenes
from .measure import QUICK, RELEASE, Figure, Timing, benchmark

SCENES = 4 if QUICK else 24
CELLS = {
    "the lattice under RELAD": ("--model", "lattice", "--method", "relad"),
    "PR-RELAD": ("--model", "pr", "--method", "relad"),
    "PR-RELS": ("--model", "pr", "--method", "rels"),
}


def train(run, store, *options, env=None):
    """The command's run, and its model."""
    with measure.scratch() as folder:
        measured = run("train", "--store", store, "-o", folder / "model.npz", *options, env=env)
        return measured, fastsr.load(folder / "model.npz")


def _error(model, cube, scale):
    """The MRAE above a floor of a thousandth."""
    truth = cube[::4, ::4] / scale
    lit = truth > 1e-3
    return np.mean(np.abs(model.apply(model.respond(truth))[lit] / truth[lit] - 1))


def _beside_the_release(job, store, unseen, options, env):
    """``unseen`` is another cube of the store's kind, and its scale."""
    runs = []
    for run, side in (measure.command, 1500), (measure.released, 300):
        if not QUICK:  # Enough pixels that this compiles every kernel.
            train(run, scenes.mosaics(2, side, side), *options, env=env)
        repeats = [train(run, store, *options, env=env) for _ in range(1 if QUICK else 2)]
        runs.append(min(repeats, key=lambda one: one[0].seconds))
    (ours, model), (theirs, old) = runs
    assert np.all(model.training.get("converged", True))
    detail = f"{_error(model, *unseen):.5f} against {_error(old, *unseen):.5f}"
    return Timing(job, ours.seconds, RELEASE, theirs.seconds, ours.gibibytes), detail


@benchmark("Training")
def track_stores():
    stores = {
        "mosaics": (scenes.mosaics(SCENES), (scenes.mosaic(SCENES), 65535), CELLS),
        "smooth scenes": (scenes.icvl_like(SCENES), (scenes.scene(SCENES), scenes.SCALE), list(CELLS)[:1]),
    }
    for kind, (store, unseen, cells) in stores.items():
        reading = _reading_seconds(store)
        yield Timing(f"Only reading and checking {SCENES} {kind}", reading)
        for suffix, env in measure.instruction_sets().items():
            for cell in cells:
                job = f"`train` on them, {cell}{suffix}"
                timing, errors = _beside_the_release(job, store, unseen, CELLS[cell], env)
                yield timing
                if not suffix:
                    detail = f"MRAE on another such scene, beside that of {RELEASE}: {errors}"
                    yield Figure(
                        f"{SCENES} {kind}, {cell}", round(timing.seconds / reading, 1), "reads", detail
                    )


def _reading_seconds(store):
    chunks = [(scene, index) for scene in open_store(store).scenes for index in range(scene.chunks)]

    def read(some):
        return sum(len(scene.read(index).spectra) for scene, index in chunks[some])

    return measure.seconds(partial(baselines.in_blocks, read, len(chunks), 1), 2)


@benchmark(None)
def track_added_scenes():
    """What each further scene costs the default model, once starting and tuning are paid for."""
    stores = scenes.mosaics(SCENES), scenes.mosaics(3 * SCENES)
    few, many = (measure.best(lambda store=store: train(measure.command, store)[0]) for store in stores)
    reading = _reading_seconds(stores[1]) * 2 / 3
    detail = f"{few.seconds:.2f} s for {SCENES} and {many.seconds:.2f} s for {3 * SCENES}"
    yield Figure("`train`, each added mosaic", (many.seconds - few.seconds) / reading, "reads", detail)


@benchmark("Training")
def track_quantreg():
    """statsmodels is timed on one band, at the loosest tolerance that comes within 0.1% of the optimum."""
    from sklearn.preprocessing import PolynomialFeatures
    from statsmodels.regression.quantile_regression import QuantReg

    spectra = scenes.scene(0).reshape(-1, 31) / scenes.SCALE
    spectra = np.random.default_rng(0).permutation(spectra[spectra[:, 15] > 1e-3])[:30_000]
    responses = spectra @ scenes.curves(3)
    fit = partial(fastsr.fit, responses, spectra, scenes.wavelengths(), gamma=0, floor=1e-3, guard=False)
    optimum = fit().training["objective"][15]
    terms = PolynomialFeatures(6, include_bias=False).fit_transform(responses)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for tolerance in 1e-2, 3e-3, 1e-3, 1e-4, 1e-6:
            start = perf_counter()
            design = np.linalg.qr(terms / spectra[:, 15:16])[0] * len(terms) ** 0.5
            errors = QuantReg(np.ones(len(terms)), design).fit(0.5, p_tol=tolerance).resid
            one_band = perf_counter() - start
            if np.abs(errors).sum() <= 1.001 * optimum:
                break
        else:
            raise AssertionError("QuantReg did not reach the optimum")
    job = f"`fit`, PR-RELAD at one gamma, {len(spectra):,} pixels"
    yield Timing(job, measure.seconds(fit), "statsmodels' QuantReg", one_band * 31 / count_workers(None))


@benchmark("Training")
def track_numpy():
    spectra = scenes.scene(0)[:200].reshape(-1, 31)
    options = {"scale": scenes.SCALE, "model": "pr", "method": "rels", "gamma": 1e-3}
    fit = partial(fastsr.fit, None, spectra, scenes.wavelengths(), **options)
    model = fit()
    arguments = (
        model.predictor.features,
        model.camera.curves,
        spectra,
        scenes.SCALE,
        model.training["floors"][0],
    )
    sums = []
    theirs = measure.seconds(lambda: sums.append(baselines.rels_gram(*arguments)), 2)
    gram = sums[0][:, :-1]
    ours = model.predictor.coefficients
    # At the optimum of a ridge problem, m' G m + gamma |raw|^2 = m' H'1.
    quadratic = np.einsum("bi,bij,bj->b", ours, gram, ours) + 1e-3 * (model.coefficients**2).sum(axis=0)
    np.testing.assert_allclose(quadratic, np.vecdot(ours, sums[0][:, -1]), rtol=1e-5)
    job = f"`fit`, PR-RELS at one gamma, {len(spectra):,} pixels"
    yield Timing(job, measure.seconds(fit), "NumPy, for the Gram matrices alone", theirs)


@benchmark("Training")
def track_pls():
    from ikpls.numpy import PLS
    from sklearn.preprocessing import PolynomialFeatures

    spectra = scenes.scene(0, *(40, 40) if QUICK else (500, 1000)).reshape(-1, 31) / scenes.SCALE
    responses = spectra @ scenes.curves(16) + np.random.default_rng(0).normal(0, 1e-3, (len(spectra), 16))
    expansion = PolynomialFeatures(2, include_bias=False)
    rival = PLS(algorithm=2)
    fit = partial(
        fastsr.fit, responses, spectra, scenes.wavelengths(), method="pls", components=20, guard=False
    )
    theirs = measure.seconds(lambda: rival.fit(expansion.fit_transform(responses), spectra, 20), 2)
    expected = rival.predict(expansion.transform(responses[::97]), 20)
    np.testing.assert_allclose(fit().apply(responses[::97]), expected, atol=1e-4)
    yield Timing(f"`fit`, PLS, {len(spectra):,} pixels of 16 channels", measure.seconds(fit), "ikpls", theirs)
