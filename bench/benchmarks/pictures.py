"""`simulate` and `show`, against zarr, NumPy and OpenImageIO."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import OpenImageIO as oiio
import tifffile
import zarr

import fastsr
from fastsr.optics import cie, srgb

from . import baselines, measure, scenes
from .measure import benchmark, seconds, speedup


def _mixed(cube, weights):
    """``cube @ weights`` in float32, a chunk at a time on all cores."""
    out = np.empty((*cube.shape[:2], weights.shape[1]), np.float32)

    def mix(rows):
        values = cube[rows].reshape(-1, len(weights)).astype(np.float32)
        np.matmul(values, weights.astype(np.float32), out[rows].reshape(len(values), -1))
        return 0

    baselines.in_blocks(mix, len(out), 50)
    return out


@benchmark
def track_simulate():
    store, curves = scenes.icvl_like(4), scenes.curves(3)
    group = zarr.open_group(store, mode="r")
    with measure.scratch(0.2) as folder, ThreadPoolExecutor(1) as writer:

        def theirs():
            pictures = {folder / f"{name}.tif": group[f"{name}/spectra"] for name in group}
            writes = [
                writer.submit(tifffile.imwrite, path, _mixed(cube, curves / scenes.SCALE))
                for path, cube in pictures.items()
            ]
            return [write.result() for write in writes]

        times = (
            seconds(lambda: fastsr.simulate(store, folder / "out", camera=curves, force=True)),
            seconds(theirs),
        )
        np.testing.assert_allclose(
            *(tifffile.imread(folder / f"{at}/scene_000.tif") for at in (".", "out")), atol=1e-6
        )
    yield speedup("`simulate`, 4 scenes to TIFF", *times, "zarr and NumPy")


@benchmark
def track_show():
    nm = scenes.wavelengths()
    curves = cie.observer("cie1931", nm) @ srgb.XYZ_TO_SRGB.T * cie.illuminant("D65", nm)[:, None]
    with measure.scratch(0.3) as folder:
        np.save(folder / "cube.npy", scenes.scene(0) / np.float32(scenes.SCALE))

        def theirs():
            linear = _mixed(np.load(folder / "cube.npy", "r"), curves / curves.sum(axis=0))
            white = np.percentile(
                np.maximum(np.maximum(linear[..., 0], linear[..., 1]), linear[..., 2]), 99.5
            )
            levels = np.rint(255 * srgb.encode((linear / np.float32(white)).clip(0, 1))).astype(np.uint8)
            picture = oiio.ImageBuf(levels)
            picture.specmod().attribute("compression", "rle")
            picture.specmod().attribute("png:filter", 32)
            picture.write(str(folder / "theirs.png"))

        def ours():
            fastsr.show(folder / "cube.npy", folder / "ours.png", wavelengths=nm, force=True)

        times = seconds(ours), seconds(theirs)
        pixels = [oiio.ImageBuf(str(folder / f"{who}.png")).get_pixels("uint8") for who in ("ours", "theirs")]
        np.testing.assert_allclose(*pixels, atol=1)
    yield speedup("`show`, one scene", *times, "NumPy and OpenImageIO")
