"""Two 16-bit shots with darks and flats, to a picture and to a cube."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

import fastsr

from .measure import QUICK, Figure, Timing, benchmark, best, command, python, scratch

SIZE = (120, 180) if QUICK else (5792, 8688)
SHIFT = (2.4, -3.3)
BLACK = 1024

BASELINE = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np, tifffile
from skimage.filters import sobel
from skimage.registration import phase_cross_correlation
from skimage.transform import EuclideanTransform, warp

folder = Path(sys.argv[1])

def centre(picture, side):
    rows, columns = (slice(max(size - side, 0) // 2, (size + side) // 2) for size in picture.shape[:2])
    return picture[rows, columns]

def corrected(ending):
    shot, dark, flat = (tifffile.memmap(folder / f"{kind}_{ending}.tif") for kind in ("x", "dark", "flat"))
    shot, flat = (np.subtract(values, dark, dtype=np.float32) for values in (shot, flat))
    shot /= flat
    rows = shot.reshape(len(shot), -1)
    rows *= np.tile(centre(flat, min(len(flat) // 10, 128)).mean(axis=(0, 1)), shot.shape[1])
    return shot

with ThreadPoolExecutor() as pool:
    first, later = pool.map(corrected, "AB")
    edges = [sobel(centre(shot, 1024).sum(axis=2)) for shot in (first, later)]
    shift = phase_cross_correlation(*edges, upsample_factor=50, normalization=None)[0]
    move = EuclideanTransform(translation=-shift[::-1])
    planes = list(pool.map(lambda c: warp(later[..., c], move, order=3, mode="edge", clip=False), range(3)))
    del later
    matrix = np.load(folder / "matrix.npy")
    out = np.empty(first.shape, np.float32)

    def render(top):
        rows = slice(top, top + 16)
        out[rows] = first[rows] @ matrix[:3] + np.stack([plane[rows] for plane in planes], -1) @ matrix[3:]

    list(pool.map(render, range(0, len(out), 16)))
tifffile.imwrite(folder / "theirs.tif", out, photometric="rgb")
"""


def _save_capture(folder: Path) -> None:
    """Patches with soft edges, under a light that falls off sideways."""
    pitch = SIZE[0] // 24 + 20
    colours = np.random.default_rng(0).uniform(5000, 40000, (SIZE[0] // pitch + 2, SIZE[1] // pitch + 2, 3))
    falloff = (1 - np.linspace(-0.6, 0.6, SIZE[1]) ** 2).repeat(3).astype(np.float32)

    def blends(axis: int, shift: float) -> np.ndarray:
        """(pixels, patches): how much of each patch a pixel sees."""
        distances = np.arange(SIZE[axis])[:, None] - shift - pitch * np.arange(colours.shape[axis])
        return np.float32(1 - np.tanh(np.abs(distances) - pitch / 2)) / 2

    for ending, shift, gains in (("A", (0, 0), [1, 0.8, 0.4]), ("B", SHIFT, [0.4, 0.9, 1])):
        lines = np.einsum("xj,ijc->ixc", blends(1, shift[1]), colours * gains).reshape(len(colours), -1)
        frames = {"x": blends(0, shift[0]) @ np.float32(lines * falloff), "flat": 50000 * falloff, "dark": 0}
        for kind, signal in frames.items():
            counts = np.broadcast_to(np.uint16(signal) + np.uint16(BLACK), (SIZE[0], 3 * SIZE[1]))
            tifffile.imwrite(folder / f"{kind}_{ending}.tif", counts.reshape(*SIZE, 3), photometric="rgb")


def _save_models(folder: Path) -> None:
    """A linear model. Bare, it is the baseline's one matrix; guarded, it also checks every spectrum."""
    rng = np.random.default_rng(0)
    responses = rng.random((500, 6))
    spectra = responses @ rng.uniform(0, 0.3, (6, 31))
    for name, guard in (("guarded", True), ("bare", False)):
        model = fastsr.fit(responses, spectra, np.arange(400, 701, 10), model="lr", method="ls", guard=guard)
        model.save(folder / f"{name}.npz")
    np.save(folder / "probes.npy", responses[None, :50] / 2)
    (path,) = fastsr.apply(
        model, folder / "probes.npy", folder / "probed", render="xyz", format="npy"
    ).written
    matrix = np.linalg.lstsq(responses[:50] / 2, np.load(path)[0], rcond=None)[0]
    np.save(folder / "matrix.npy", np.float32(matrix / 65535))


@benchmark("Calibrating")
def track_capture() -> Iterator[Timing | Figure]:
    job = f"two shots of {SIZE[0] * SIZE[1] / 1e6:.0f} megapixels, with darks and flats"
    with scratch(0 if QUICK else 11) as folder:
        _save_capture(folder)
        _save_models(folder)
        inputs = [folder / "x_*", "--stack", "A,B", "--dark", folder / "dark_*", "--flat", folder / "flat_*"]
        rendering = ["--render", "xyz", "--format", "tiff", "--force", "-o", folder / "ours"]
        theirs = best(partial(python, "-c", BASELINE, folder))
        for name in ("bare", "guarded"):
            ours = best(partial(command, "apply", folder / f"{name}.npz", *inputs, *rendering))
            some = np.s_[8:-8:7, 8:-8:7]
            pictures = [tifffile.memmap(folder / file)[some] for file in ("ours/x.tif", "theirs.tif")]
            assert np.abs(pictures[0] / pictures[1] - 1).mean() < 0.003
            title = f"{job}, to XYZ by a {name} model"
            yield Timing(title, ours.seconds, "NumPy and scikit-image, bare", theirs.seconds, ours.gibibytes)
        cube = command("apply", folder / "guarded.npz", *inputs, "-o", folder / "cube")
        yield Timing(f"{job}, to a cube", cube.seconds, gibibytes=cube.gibibytes)
