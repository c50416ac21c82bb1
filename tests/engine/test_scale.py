"""Graphs stay small however large the store, and how tasks divide a pass never changes its result."""

import pickle

import numpy as np
import pytest
import synthetic
from hypothesis import given, settings
from hypothesis import strategies as st

import fastsr
from fastsr.engine.executor import open_executor
from fastsr.engine.graphs import graph_of_passes
from fastsr.engine.jobs import Lull, Together
from fastsr.engine.passes import Pass, Work
from fastsr.engine.reading import Part, Reading
from fastsr.store.folder import Folder
from fastsr.store.grid import Grid
from fastsr.store.reader import open_store
from fastsr.store.stored_scene import Layer, StoredScene


def ten_terabytes(shape):
    """Scenes that have only their metadata."""
    grid = Grid.of(shape, 31)
    layers = {"spectra": Layer("uint16", 31, "0" * 8 * grid.chunks)}
    folder = Folder.at("nowhere")
    count = round(1e13 / (62 * shape[0] * shape[1]))
    return [Part(i, StoredScene(name=f"s{i}", grid=grid, folder=folder, layers=layers)) for i in range(count)]


@pytest.mark.parametrize("shape", [(5000, 5000), (400_000, 400_000)])
def test_a_pass_over_ten_terabytes_has_few_and_small_tasks(shape):
    graph = graph_of_passes([Pass(ten_terabytes(shape), Reading(), Work())])
    assert 2000 < len(graph.steps) < len(graph.tasks) <= 20_000
    assert len(pickle.dumps(graph.tasks[min(graph.steps)])) < 20_000


class Brackets(Work):
    """The order in which chunks merge, written out."""

    def on_chunk(self, batch):
        return batch.part.position, batch.index

    def combine(self, results):
        return list(results)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    scenes=st.sets(st.integers(0, 4), min_size=1),
    limits=st.tuples(*[st.sampled_from([None, 1, 2])] * 2),
    most_tasks=st.integers(1, 40),
    workers=st.integers(1, 4),
)
def test_results_merge_alike_in_any_tasks_and_company(small_store, scenes, limits, most_tasks, workers):
    parts = [Part(*place) for place in enumerate(open_store(small_store).scenes)]

    def own():
        return Pass([parts[i] for i in sorted(scenes)], Reading(chunk_limit=limits[0]), Brackets())

    with open_executor(1) as executor:
        alone = executor.run(own())
    with pytest.MonkeyPatch.context() as patch, open_executor(workers) as executor:
        patch.setattr("fastsr.engine.graphs.MOST_TASKS", most_tasks)
        other = Pass(parts, Reading(chunk_limit=limits[1]), Brackets())
        assert executor.run(Together([other, own()]))[1] == alone


def test_a_task_still_notices_a_chunk_from_elsewhere(make_store, monkeypatch):
    monkeypatch.setattr("fastsr.store.stored_scene.NEIGHBOURING_CHUNKS", 1)
    store = make_store({"a": synthetic.scene(16, 3, 0)}, chunk=32)
    (scene,) = open_store(store).scenes
    np.testing.assert_array_equal(scene.for_reading(5, 5).read(6).spectra.copy(), scene.read(6).spectra)
    (store / scene.key("spectra", 5)).write_bytes((store / scene.key("spectra", 0)).read_bytes())
    with pytest.raises(fastsr.FastsrError, match="not the one that was ingested"):
        scene.for_reading(5, 5).read(5)


def _laid_out(array, layout):
    if layout == "strided":
        return np.repeat(array, 2, axis=-1)[..., ::2]
    if layout == "reversed":
        return array[::-1].copy()[::-1]
    if layout == "big-endian":
        return array.astype(array.dtype.newbyteorder(">"))
    return np.asarray(array, order=layout)


LAYOUTS = st.sampled_from(["C", "F", "strided", "reversed", "big-endian"])


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.sampled_from(["ls", "rels", "relad"]), st.integers(1, 4), LAYOUTS, LAYOUTS)
def test_a_model_depends_neither_on_workers_nor_on_memory_layout(method, workers, first, second):
    responses, spectra, nm = synthetic.pairs(120, 4)
    expected = fastsr.fit(responses, spectra, nm, order=2, method=method, workers=1)
    responses_again, spectra_again = _laid_out(responses, first), _laid_out(spectra, second)
    model = fastsr.fit(responses_again, spectra_again, nm, order=2, method=method, workers=workers)
    assert model.fingerprint == expected.fingerprint
    np.testing.assert_array_equal(model.apply(responses_again, workers=workers), expected.apply(responses))


def test_a_lull_ends_only_when_every_job_has_reached_one(small_store):
    parts = [Part(*place) for place in enumerate(open_store(small_store).scenes)]
    arrived = []

    async def job(passes):
        for _ in range(passes):
            await Pass(parts, Reading(), Brackets())
        arrived.append(passes)
        await Lull()
        return len(arrived)

    with open_executor(2) as executor:
        assert executor.run(Together(map(job, range(3)))) == [3, 3, 3]


def test_workers_beside_a_scheduler_are_refused(small_store):
    with pytest.raises(fastsr.FastsrError, match=r"--workers .* --scheduler"):
        fastsr.train(small_store, workers=2, scheduler=object())
