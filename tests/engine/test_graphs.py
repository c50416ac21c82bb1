"""Passes share their reads, and their results do not depend on where or in what order tasks run."""

import pickle
import threading
from collections import Counter

import numpy as np
import pytest
from dask.task_spec import Task
from threadpoolctl import threadpool_info, threadpool_limits

import fastsr
from fastsr.engine.executor import open_executor
from fastsr.store.stored_scene import StoredScene


@pytest.fixture
def reads(monkeypatch):
    """Train, and say how often the most-read chunk was read."""
    log, read = [], StoredScene.read
    monkeypatch.setattr(StoredScene, "read", lambda s, index: log.append((s.name, index)) or read(s, index))

    def reads(store, **options):
        log.clear()
        model = fastsr.train(store, workers=2, validate="scene4", order=2, **options)
        return max(Counter(log).values()), model

    return reads


@pytest.mark.parametrize("method", ["ls", "ls-pc", "rels"])
def test_a_closed_form_reads_a_pilot_and_one_pass_however_many_gammas(reads, large_store, method):
    assert reads(large_store, method=method)[0] == reads(large_store, method=method, gamma=1)[0] == 2


def test_relad_reads_no_more_for_more_gammas_or_bands(reads, large_store, large_cubes, make_store):
    many_bands = make_store(
        {name: np.repeat(cube, 7, axis=2) for name, cube in large_cubes.items()}, chunk=8192
    )
    for store, gamma in (large_store, 0.01), (large_store, None), (many_bands, None):
        count, model = reads(store, gamma=gamma)
        assert count == 1 + model.training["passes"].max() <= 4


def test_all_of_algorithm_1s_gammas_share_each_step(reads, large_store, monkeypatch):
    monkeypatch.setattr("fastsr.training.solvers.irls.MOST_STEPS", 3)
    options = {"solver": "irls", "sample": 500}
    assert reads(large_store, **options)[0] == reads(large_store, gamma=0.01, **options)[0] == 1 + 1 + 3


def _as_if_remote(function, *arguments):
    return pickle.loads(pickle.dumps(function(*pickle.loads(pickle.dumps(arguments)))))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "ls"},
        {"method": "relad", "order": 3},
        {"method": "relad", "solver": "irls", "gamma": 0.01, "order": 3},
        {"method": "pls"},
        {"method": "wiener"},
        {"model": "aplus", "method": "relad", "anchors": 8},
        {"model": "aplusplus", "method": "rels", "anchors": 8},
        {"model": "rpr", "method": "rels", "sample": 700, "noise": 0.01},
        {"model": "rbfn", "method": "relad", "centres": 10, "bits": 12},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_the_bits_depend_neither_on_the_workers_nor_on_pickling(small_store, options, monkeypatch):
    """Pickling changes the strides of arrays, and with them the order in which BLAS adds."""
    alone = fastsr.train(small_store, workers=1, **options)
    monkeypatch.setattr("fastsr.engine.graphs.Task", lambda key, *task: Task(key, _as_if_remote, *task))
    shared = fastsr.train(small_store, workers=3, **options)
    np.testing.assert_array_equal(shared.coefficients, alone.coefficients)
    assert (shared.fingerprint, shared.describe()) == (alone.fingerprint, alone.describe())


def test_the_bits_of_sampled_relad_do_not_depend_on_the_workers(large_store):
    one, five = (fastsr.train(large_store, workers=workers, order=2, gamma=0.01) for workers in (1, 5))
    assert one.training["passes"].min() > 1
    assert (one.fingerprint, one.describe()) == (five.fingerprint, five.describe())


def _blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize("workers", [1, 3])
def test_workers_bounds_the_threads_and_blas_which_is_then_restored(workers):
    together = threading.Barrier(workers, timeout=30)

    def look(_):
        together.wait()
        return threading.get_ident(), _blas_threads()

    with threadpool_limits(2):
        before = _blas_threads()
        with open_executor(workers) as executor:
            threads, blas = zip(*dict(executor.map(look, range(6), "Looking")).values(), strict=True)
        assert _blas_threads() == before
    assert len(set(threads)) == workers
    assert set().union(*blas) <= {1}
