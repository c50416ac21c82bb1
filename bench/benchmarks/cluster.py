"""One gradient pass of the default model over 10 TB, on a store of metadata alone.

The graph is real. It runs on a real scheduler, with tasks that read nothing and return a real task's result.
"""

from functools import partial
from time import perf_counter, process_time

import numpy as np
from dask.task_spec import Task
from distributed import Client, LocalCluster

import fastsr
from fastsr.engine.cluster import connect
from fastsr.engine.graphs import graph_of_passes
from fastsr.engine.passes import Pass, Subtotal, Sweep, whole_tree
from fastsr.engine.reading import Part, Reading
from fastsr.engine.sums import Accumulate
from fastsr.kernels.losses import ABSOLUTE
from fastsr.store.reader import open_store
from fastsr.store.stored_scene import StoredScene

from . import measure, scenes
from .measure import QUICK, Figure, benchmark

WORKERS = 100
NETWORK = 1e9 / 8
"""Bytes a second into one worker: a gigabit."""


def _like(scene: StoredScene, number: int) -> StoredScene:
    """Another scene, which shares no checksums with it."""
    layers = {
        name: one._replace(checksums=f"{number:08x}" * scene.chunks) for name, one in scene.layers.items()
    }
    return StoredScene(**vars(scene) | {"name": f"scene_{number}", "layers": layers})


def _nothing(shapes, sweep, branch):
    sums = type(shapes)._make(np.ones(shape) for shape in shapes)
    return {0: Subtotal(sums, 0.0, sum(len(span.chunks) for span in branch))}


@benchmark(None)
def track_ten_terabytes():
    store = scenes.mosaics(2)
    model = fastsr.train(store, model="lattice", gamma=100, sample=20_000)
    table = model.predictor.coefficients[None]
    work = Accumulate(model.predictor.features, ABSOLUTE, table, derivatives=1, dtype=np.float32)
    reading = Reading(model.camera)
    scene = open_store(store).scenes[0]
    real = [Pass([Part(0, scene)], reading, work)]
    read = partial(Sweep(real).read, whole_tree(real))
    result = read()[0].value
    count = 20 if QUICK else round(1e13 / (62 * scene.pixels))
    arithmetic = measure.seconds(read) * count / WORKERS

    parts = [Part(number, _like(scene, number)) for number in range(count)]
    start = perf_counter()
    graph = graph_of_passes([Pass(parts, reading, work)])
    building = perf_counter() - start
    yield Figure(f"Tasks for {count:,} scenes", len(graph.tasks), detail=f"built in {building:.1f} s")

    shapes = type(result)._make(field.shape for field in result)
    for key in graph.steps:
        graph.tasks[key] = Task(key, partial(_nothing, shapes), *graph.tasks[key].args)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as local,
        Client(local, set_as_default=False) as client,
        connect(client) as cluster,
    ):
        start = process_time()  # The scheduler is in this process.
        cluster.compute(graph, (), lambda: None)
        scheduling = process_time() - start
    moving = len(graph.tasks) * sum(field.nbytes for field in result) / NETWORK / WORKERS
    last_task = arithmetic * WORKERS / len(graph.steps)
    whole = arithmetic + building + scheduling + moving + last_task
    detail = (
        f"{arithmetic:.0f} s of work each, {building:.1f} s to build, {scheduling:.1f} s to schedule "
        f"it, {moving:.1f} s of transfers and {last_task:.1f} s for the last task"
    )
    yield Figure(
        f"Efficiency on {WORKERS} cores, if nothing overlaps", round(100 * arithmetic / whole), "%", detail
    )
