"""`model.apply` on one picture in memory, against blocked NumPy and SciPy's k-d tree."""

from functools import partial

import numpy as np
from scipy.spatial import KDTree

import fastsr

from . import baselines, scenes
from .measure import QUICK, Timing, benchmark, seconds


def _model(name):
    """A model, and the responses of a scene that it has not seen."""
    options = {"scale": scenes.SCALE, "model": name, "method": "rels", "gamma": 1e-3, "sample": 50_000}
    model = fastsr.fit(None, scenes.scene(0), scenes.wavelengths(), **options)
    return model, model.respond(scenes.scene(1), scale=scenes.SCALE).astype(np.float32)


def _beside(label, model, responses, rival, theirs):
    # fastsr also keeps spectra plausible, which changes a few pixels, and rounding settles near ties.
    assert np.isclose(model.apply(responses), theirs(), rtol=1e-3, atol=1e-4).mean() > (
        0.5 if QUICK else 0.95
    )
    job = f"`model.apply` on one picture in memory, {label}"
    return Timing(job, seconds(partial(model.apply, responses), 5), rival, seconds(theirs, 2))


@benchmark("Applying a model")
def track_in_memory():
    model, responses = _model("lattice")
    yield Timing(
        "`model.apply` on one picture in memory, the lattice", seconds(partial(model.apply, responses), 5)
    )
    model, responses = _model("pr")
    yield _beside("PR", model, responses, "NumPy", partial(baselines.reconstruct, model.predictor, responses))
    model, responses = _model("aplus")
    tree = KDTree(model.predictor.anchors)
    theirs = partial(baselines.anchored, model.predictor, responses, lambda keys: tree.query(keys)[1])
    yield _beside("A+", model, responses, "SciPy's KDTree", theirs)
