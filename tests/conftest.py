import os
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg  # noqa: F401  # Its BLAS is a second copy, which must be loaded to be limited.
import synthetic
from click.testing import CliRunner
from imagecodecs import png_decode
from threadpoolctl import threadpool_limits

import fastsr
from fastsr.cli import main


@pytest.fixture(scope="session", autouse=True)
def _one_blas_thread():
    """The references' matrices are small, and BLAS's spinning threads only slow them."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real measurements that FASTSR_DATA names."""
    if not os.environ.get("FASTSR_DATA"):
        pytest.skip("FASTSR_DATA does not name a folder of real data")
    return Path(os.environ["FASTSR_DATA"]).resolve()


@pytest.fixture
def run():
    """Run a command in this process. An exception that would be a traceback fails the test."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert status in (None, result.exit_code), result.output
        return result

    return run


@pytest.fixture(scope="session")
def make_store(tmp_path_factory):
    """Ingest cubes, by name, into a new store. Its chunks are small, so that every scene has several."""

    def make_store(cubes, store=None, chunk=4096, **options):
        folder = tmp_path_factory.mktemp("scenes")
        for name, cube in cubes.items():
            np.save(folder / f"{name}.npy", cube)
        store, sources = store or folder / "store.zarr", sorted(folder.iterdir())
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("fastsr.store.grid.CHUNK_PIXELS", chunk)
            fastsr.ingest(
                sources, store, wavelengths=synthetic.wavelengths(cube.shape[-1]), workers=2, **options
            )
        return store

    return make_store


@pytest.fixture(scope="session")
def small_cubes():
    return {name: synthetic.scene(40, 8, seed) for seed, name in enumerate(["a1", "a2", "b1", "b2", "c"])}


@pytest.fixture(scope="session")
def small_store(make_store, small_cubes):
    return make_store(small_cubes, chunk=512)


@pytest.fixture(scope="session")
def large_cubes():
    """More pixels than RELAD holds in memory, so that its passes over the store run."""
    return {f"scene{seed}": synthetic.scene(210, 5, seed) for seed in range(5)}


@pytest.fixture(scope="session")
def large_store(make_store, large_cubes):
    return make_store(large_cubes, chunk=8192)


@pytest.fixture(scope="session")
def cave(data):
    """The CAVE scenes as stored: (scenes, pixels, bands)."""
    folders = (sorted(folder.rglob("*.png")) for folder in sorted((data / "cave").iterdir()))
    return np.array([[png_decode(band.read_bytes()).ravel() for band in bands] for bands in folders]).mT


@pytest.fixture(scope="session")
def cave_pixels(cave):
    """4,000 pixels of each scene, scaled."""
    random = np.random.default_rng(0)
    return np.array([scene[random.choice(len(scene), 4000, replace=False)] for scene in cave]) / 65535
