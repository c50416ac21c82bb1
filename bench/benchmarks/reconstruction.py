"""`model.apply` on one scene, against blocked NumPy, faiss, KDTree, and merely filling the result."""

import numpy as np
from scipy.spatial import KDTree

import fastsr
from fastsr.training.settings import MODELS

from . import baselines, scenes
from .machine import gemm_rate
from .measure import QUICK, Figure, benchmark, seconds, speedup


def _model(name):
    """A model, and the responses of a scene that it has not seen."""
    model = fastsr.train(scenes.icvl_like(2), model=name, method="rels", validate="scene_001", sample=200_000)
    return model, model.respond(scenes.scene(2), scale=scenes.SCALE).astype(np.float32)


def versus_numpy(job, model, responses, at_least=2):
    def theirs():
        return baselines.reconstruct(model.predictor, responses)

    ours, expected = model.apply(responses), theirs()
    assert np.abs(ours - expected).max() <= 1e-3 * np.abs(expected).max()
    del ours, expected
    repeats = int(np.clip(3e7 / responses.size, 2, 200))
    ours = seconds(lambda: model.apply(responses), repeats)
    figure = speedup(job, ours, seconds(theirs, repeats), "NumPy", at_least)
    if responses.size > 1e5:
        figure.detail += _share_of_limit(model, responses[..., 0].size, ours)
    return figure


def _fill(out):
    flat = out.ravel()
    baselines.in_blocks(lambda rows: flat[rows].fill(1) or 0, len(flat), 2**20)


def _share_of_limit(model, pixels, ours):
    """The limit is the longer of filling a new result, and the bare product at a large matrix's rate."""
    bands, terms = model.predictor.coefficients.shape
    limits = {
        "filling": seconds(lambda: _fill(np.empty((pixels, bands), np.float32)), 9),
        "gemm": 2 * pixels * bands * terms / gemm_rate(model.predictor.precision),
    }
    name = max(limits, key=limits.get)
    return f"; {limits[name] / ours:.0%} of {name}"


@benchmark
def track_dense():
    for name, target in (("pr", 4), ("rpr", 3), ("rbfn", 3)):
        yield versus_numpy(f"`model.apply`, {MODELS[name].label}", *_model(name), target)


def _share_of_filling(name, at_least):
    model, responses = _model(name)
    out = model.apply(responses)
    for kind, make in (("a new", lambda: np.empty_like(out)), ("a reused", lambda: out)):
        limit = seconds(lambda make=make: _fill(make()), 20)
        ours = seconds(lambda make=make: model.apply(responses, make()), 20)
        job, detail = (
            f"`model.apply`, {MODELS[name].label}, {kind} array",
            f"{ours:.3g} s against {limit:.3g} s",
        )
        yield Figure(job, 100 * limit / ours, "% of filling it", at_least, detail=detail)


@benchmark
def track_filling():
    yield from _share_of_filling("lattice", 50)
    yield from _share_of_filling("lr", 70)


def _versus_searches(name):
    import faiss

    model, responses = _model(name)
    local, part = model.predictor, responses[:: 1 if QUICK else 8]
    index, tree = faiss.IndexFlatL2(local.anchors.shape[1]), KDTree(local.anchors)
    index.add(local.anchors.astype(np.float32))

    def by_faiss(keys):
        faiss.omp_set_num_threads(1)  # Each core has its own blocks.
        return index.search(keys, 1)[1][:, 0]

    searches = {"faiss": by_faiss, "KDTree": lambda keys: tree.query(keys)[1]}
    trials = {
        rival: seconds(lambda s=s: baselines.anchored(local, part, s), 1) for rival, s in searches.items()
    }
    best = min(trials, key=trials.get)
    same = np.isclose(baselines.anchored(local, part, searches["KDTree"]), model.apply(part), atol=1e-5)
    assert same.mean() > 0.99  # Rounding settles near ties between anchors.
    theirs = seconds(lambda: baselines.anchored(local, responses, searches[best]), 2)
    return speedup(
        f"`model.apply`, {MODELS[name].label}", seconds(lambda: model.apply(responses)), theirs, best, 3
    )


@benchmark
def track_anchored():
    yield from map(_versus_searches, ("aplus", "aplusplus"))
