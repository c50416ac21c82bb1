"""The network: how fast patches come, and what a small one reaches on two cores. Both need PyTorch."""

from importlib.util import find_spec
from time import perf_counter

import numpy as np
import zarr

import fastsr

from . import accuracy, measure, scenes
from .measure import QUICK, Timing, benchmark

SMALL = {"blocks": 2, "filters": 32, "patch_size": 16, "batch_size": 32, "steps": 8000, "workers": 1}


@benchmark("Training")
def track_patches():
    if find_spec("torch") is None:
        return
    from fastsr.dataset import PatchDataset

    store = scenes.icvl_like(2, 64, 64) if QUICK else scenes.mosaics(24)
    count, size = 16 if QUICK else 256, 50
    curves = scenes.curves(3)
    dataset = PatchDataset(store, size=size, length=count, camera=curves)
    arrays = [group["spectra"] for _, group in zarr.open_group(store, mode="r").groups()]
    weights = (curves / curves.sum(axis=0).max()).astype(np.float32)

    def with_zarr():
        """It too takes eight patches from each read, which is the best that a script could do."""
        random = np.random.default_rng(0)
        for _ in range(count // 8):
            array = arrays[random.integers(len(arrays))]
            top = random.integers(array.shape[0] - size)
            rows = array[top : top + size + size // 2]
            for _ in range(8):
                top, left = random.integers(np.subtract(rows.shape[:2], size - 1))
                spectra = rows[top : top + size, left : left + size] / np.float32(array.attrs["full_scale"])
                yield spectra @ weights, spectra

    def one_at_a_time():
        random = np.random.default_rng(0)
        for _ in range(count):
            array = arrays[random.integers(len(arrays))]
            top, left = random.integers(np.subtract(array.shape[:2], size - 1))
            spectra = array[top : top + size, left : left + size] / np.float32(array.attrs["full_scale"])
            yield spectra @ weights, spectra

    responses, spectra = (tensor.permute(1, 2, 0).numpy() for tensor in dataset[0])
    np.testing.assert_allclose(responses, spectra @ weights, atol=1e-5)
    ours = measure.seconds(lambda: sum(1 for _ in dataset))
    job = f"{count} patches of 50 x 50 for a network, on one thread"
    for way, patches in ("a slice for each", one_at_a_time), ("eight from each slice", with_zarr):
        theirs = measure.seconds(lambda patches=patches: sum(1 for _ in patches()))
        yield Timing(job, ours, f"zarr and NumPy on all cores, {way}", theirs)


@benchmark(None)
def track_small_network():
    if find_spec("torch") is None:
        return
    with measure.scratch(1) as folder:
        training, test = accuracy.stores(folder)
        start = perf_counter()
        model = fastsr.train(training, model="hscnn-r", **SMALL | ({"steps": 2} if QUICK else {}))
        yield Timing("training a small HSCNN-R", perf_counter() - start)
        yield accuracy.figure("a small HSCNN-R", model, test)
