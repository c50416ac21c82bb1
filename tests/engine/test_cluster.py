"""A real scheduler with two worker processes, and an S3 server, all on loopback."""

import os
import signal
import socket
from contextlib import contextmanager

import numpy as np
import pytest
from distributed import Client, LocalCluster

import fastsr
from fastsr.engine.cluster import _on_worker
from fastsr.kernels.losses import Pixels
from fastsr.progress import log
from fastsr.store.stored_scene import StoredScene

RELAD = {"order": 3, "validate": "scene4"}
LOCAL = {"anchors": 16, "neighbours": 200}


@pytest.fixture(scope="module")
def relad(large_store):
    model = fastsr.train(large_store, workers=2, **RELAD)
    assert model.training["passes"].min() > 1
    return model


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def no_pixels_here():
    """In this process, which is the client's, no chunk is read and no sample is unpickled."""

    def refuse(*_):
        raise AssertionError("pixels reached the client")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(StoredScene, "read", refuse)
        patch.setattr(Pixels, "__new__", refuse)
        yield


def assert_same(model, expected):
    np.testing.assert_array_equal(model.coefficients, expected.coefficients)
    assert model.fingerprint == expected.fingerprint
    assert model.describe() == expected.describe()


def assert_nothing_is_left(client):
    client.nthreads()  # A round trip, which the releases were queued before.
    assert not client.futures


def test_the_command_gives_the_local_model_and_shows_progress(
    relad, client, large_store, run, tmp_path, monkeypatch
):
    monkeypatch.setattr("fastsr.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr("fastsr.progress.LINE_SECONDS", 0)
    options = "--order", 3, "--validate", "scene4", "--scheduler", client.scheduler.address
    with no_pixels_here():
        result = run("train", "--store", large_store, "-o", tmp_path / "model.npz", *options)
    assert_same(fastsr.load(tmp_path / "model.npz"), relad)
    assert "100%, about 0 s remaining" in result.stderr


@pytest.mark.parametrize(
    "options",
    [
        {"model": "aplus", "method": "relad", **LOCAL},
        {"model": "aplusplus", "method": "rels", **LOCAL},
        {"order": 2, "method": "pls"},
    ],
    ids=lambda options: options.get("model", "pr") + "-" + options["method"],
)
def test_the_callers_client_is_used_and_left_open(client, small_store, options):
    expected = fastsr.train(small_store, workers=1, **options)
    with no_pixels_here():
        assert_same(fastsr.train(small_store, scheduler=client, **options), expected)
    assert client.submit(abs, -1).result() == 1


def test_a_current_client_is_found_and_nothing_is_left_on_it(client, small_store):
    expected = fastsr.train(small_store, workers=1, model="lr")
    with client.as_current(), no_pixels_here():
        assert_same(fastsr.train(small_store, model="lr"), expected)
    assert_nothing_is_left(client)


def test_a_store_that_workers_cannot_see(client, make_store, small_cubes):
    store = make_store(small_cubes, "memory://only-here.zarr")
    with pytest.raises(
        fastsr.FastsrError, match=r"only-here\.zarr cannot be seen from .* shared file system"
    ):
        fastsr.train(store, scheduler=client)
    assert_nothing_is_left(client)


def test_workers_of_another_version(client, small_store, monkeypatch):
    monkeypatch.setattr("fastsr.engine.cluster.VERSION", "0.0.0")
    with pytest.raises(fastsr.FastsrError, match="Install the same version"):
        fastsr.train(small_store, scheduler=client)


def test_a_worker_is_killed_in_the_pass_after_the_samples_were_drawn(relad, client, large_store, tmp_path):
    def doom(note):
        from fastsr.engine.sums import Accumulate

        def on_chunk(work, batch):
            note.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)

        Accumulate.on_chunk = on_chunk

    victim, pid = next(iter(client.run(os.getpid).items()))
    client.run(doom, tmp_path / "killed", workers=[victim])
    assert_same(fastsr.train(large_store, scheduler=client, **RELAD), relad)
    assert (tmp_path / "killed").read_text() == str(pid)


def test_arrays_that_arrive_at_odd_addresses_are_moved():
    odd = np.frombuffer(bytearray(97), np.float64, offset=1).reshape(3, 4).T
    sent = [Pixels(odd, odd, 1.0, odd[0], odd[0])]
    moved = _on_worker(fastsr.__version__, lambda samples: samples[0].responses, sent)
    assert (odd.flags.aligned, moved.flags.aligned, moved.strides) == (False, True, odd.strides)


def test_a_scheduler_without_workers_is_waited_for_until_it_is_lost(small_store, monkeypatch):
    monkeypatch.setattr("fastsr.engine.cluster.PATIENCE_SECONDS", 0.1)
    remarks = []
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        monkeypatch.setattr(log, "warning", lambda remark: remarks.append(remark) or cluster.close())
        with pytest.raises(fastsr.FastsrError, match="scheduler was lost"):
            fastsr.train(small_store, scheduler=cluster.scheduler_address)
    assert "no workers" in remarks[0]


def test_an_unreachable_scheduler(small_store, run, tmp_path, monkeypatch):
    monkeypatch.setattr("fastsr.engine.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = run(
            "train", "--store", small_store, "-o", tmp_path / "m.npz", "--scheduler", address, status=1
        )
    assert f"No dask scheduler answers at {address}" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_store_in_s3(small_store, tmp_path, monkeypatch):
    from moto.server import ThreadedMotoServer
    from s3fs import S3FileSystem

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        for name in [
            name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")
        ]:
            monkeypatch.delenv(name)
        for name, value in {
            "ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "ACCESS_KEY_ID": "dummy",
            "SECRET_ACCESS_KEY": "dummy",
            "DEFAULT_REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": str(tmp_path / "none"),
            "SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        }.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        S3FileSystem.clear_instance_cache()
        bucket = S3FileSystem(skip_instance_cache=True)
        bucket.mkdir("scenes")
        bucket.put(str(small_store), "scenes/store.zarr", recursive=True)
        options = {"model": "lr", "method": "rels", "workers": 2}
        assert_same(fastsr.train("s3://scenes/store.zarr", **options), fastsr.train(small_store, **options))
        with pytest.raises(fastsr.FastsrError, match="no store at s3://scenes/typo"):
            fastsr.train("s3://scenes/typo.zarr")
    finally:
        S3FileSystem.clear_instance_cache()
        server.stop()
