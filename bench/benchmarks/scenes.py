"""Scenes of ICVL's shape, and stores of any number of them.

A scene is a mosaic of patches, which are real pixels where FASTSR_DATA names a folder that holds ``cave/``,
and synthetic otherwise. ``mosaic`` leaves their 16 bits as they are. ``scene`` is smoother: it has a light,
an exposure and noise of its own, in 12 bits.
"""

import os
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

import fastsr

from . import measure

SCALE = 4095
PATCH = 8 if measure.QUICK else 128
ROWS, COLUMNS = (48, 41) if measure.QUICK else (1392, 1300)


def wavelengths(bands: int = 31) -> np.ndarray:
    return np.linspace(400, 700, bands)


def curves(channels: int, bands: int = 31) -> np.ndarray:
    """(bands, channels): a camera of evenly spread bell curves."""
    offsets = np.linspace(0, channels, bands)[:, None] - np.arange(channels) - 0.5
    return np.exp(-(offsets**2)) / np.exp(-(offsets**2)).sum(axis=0).max()


def _cave() -> list[Path]:
    data = os.environ.get("FASTSR_DATA")
    return sorted(path for path in Path(data, "cave").glob("*") if path.is_dir()) if data else []


def _real(folder: Path) -> np.ndarray:
    import OpenImageIO

    planes = [
        OpenImageIO.ImageBuf(str(path)).get_pixels("uint16") for path in sorted(folder.rglob("*_ms_*.png"))
    ]
    return np.stack([plane[..., 0] for plane in planes], axis=-1)


def _synthetic(seed: int) -> np.ndarray:
    """Blocks of smooth reflectances under uneven shading."""
    rng = np.random.default_rng([1, seed])
    waves = np.cos(np.pi * np.arange(8)[:, None] * np.linspace(0, 1, 31))
    paints = 1 / (1 + np.exp(1 - rng.normal(size=(32, 32, 8)) * 1.5 * 0.6 ** np.arange(8) @ waves))
    y, x = np.ogrid[:256, :256]
    shading = 0.55 + 0.4 * np.sin(y / rng.uniform(9, 40)) * np.cos(x / rng.uniform(9, 40))
    return (paints.repeat(8, 0).repeat(8, 1) * shading[..., None] * 65535).astype(np.uint16)


@cache
def _sources() -> np.ndarray:
    """(cubes, rows, columns, 31) uint16. Real ones are decoded once and kept."""
    if not _cave():
        return np.stack([_synthetic(seed) for seed in range(10)])
    kept = measure.FOLDER / "cave.npy"
    if not kept.exists():
        measure.need_disk(0.2)
        aside = kept.with_name(f"cave-{os.getpid()}.npy")
        np.save(aside, np.stack([_real(folder) for folder in _cave()]))
        aside.replace(kept)
    return np.asarray(np.load(kept, mmap_mode="r"))


def scene(index: int, rows: int = ROWS, columns: int = COLUMNS, bands: int = 31) -> np.ndarray:
    """(rows, columns, bands) uint16 with full scale 4095. The same arguments give the same scene."""
    rng = np.random.default_rng([0, index])
    sources = _sources()
    along = np.linspace(-1, 1, bands)
    resampling = np.array(
        [np.interp(wavelengths(bands), wavelengths(), row) for row in np.eye(31)], np.float32
    )
    light = np.exp(rng.normal(0, 0.2) * along + rng.normal(0, 0.1) * along**2)
    light *= rng.uniform(0.6, 0.95) * SCALE / 65535 / light.max()
    noise = rng.standard_normal(2 * PATCH * PATCH * bands, np.float32)
    cube = np.empty((rows, columns, bands), np.uint16)
    for top in range(0, rows, PATCH):
        for left in range(0, columns, PATCH):
            target = cube[top : top + PATCH, left : left + PATCH]
            height, width, _ = target.shape
            which, y, x = rng.integers([len(sources), sources.shape[1] - height, sources.shape[2] - width])
            patch = sources[which, y : y + height, x : x + width].astype(np.float32)
            patch = patch if bands == 31 else patch @ resampling
            gain = light * rng.uniform(0.7, 1) * np.exp(rng.normal(0, 0.03) * along)
            patch = patch.reshape(height, -1)
            patch *= np.tile(gain.astype(np.float32), width)
            shot = np.sqrt(patch * 0.02 + 0.1)
            shot *= noise[rng.integers(noise.size // 2) :][: patch.size].reshape(patch.shape)
            patch += shot + 0.5
            target[...] = patch.clip(0, SCALE, out=patch).reshape(target.shape)
    return cube


def mosaic(index: int, rows: int = ROWS, columns: int = COLUMNS) -> np.ndarray:
    """(rows, columns, 31) uint16 with full scale 65535, dark and dead pixels included."""
    rng = np.random.default_rng([2, index])
    sources = _sources()
    cube = np.empty((rows, columns, 31), np.uint16)
    for top in range(0, rows, PATCH):
        for left in range(0, columns, PATCH):
            target = cube[top : top + PATCH, left : left + PATCH]
            height, width, _ = target.shape
            which, y, x = rng.integers([len(sources), sources.shape[1] - height, sources.shape[2] - width])
            target[...] = sources[which, y : y + height, x : x + width]
    return cube


def _store(name: str, make: Callable[[int], np.ndarray], scenes: int, scale: int) -> Path:
    """A store of radiance, with scenes named scene_000 and so on, that is kept between runs."""
    path = measure.FOLDER / f"{'real' if _cave() else 'synthetic'}-{name}-{scenes}.zarr"
    if path.exists():
        return path
    with measure.scratch(scenes * make(0).nbytes * 1e-9) as folder:
        for index in range(scenes):
            source = folder / f"scene_{index:03}.npy"
            cube = make(index)
            np.save(source, cube)
            nm = wavelengths(cube.shape[-1])
            fastsr.ingest([source], folder / "store.zarr", wavelengths=nm, scale=scale, quantity="radiance")
            source.unlink()
        shutil.move(folder / "store.zarr", path)
    return path


def icvl_like(scenes: int, rows: int = ROWS, columns: int = COLUMNS, bands: int = 31) -> Path:
    """A store of the first smooth scenes."""
    return _store(f"{rows}x{columns}x{bands}", lambda i: scene(i, rows, columns, bands), scenes, SCALE)


def mosaics(scenes: int, rows: int = ROWS, columns: int = COLUMNS) -> Path:
    """A store of the first mosaics."""
    return _store(f"mosaics-{rows}x{columns}", lambda i: mosaic(i, rows, columns), scenes, 65535)
