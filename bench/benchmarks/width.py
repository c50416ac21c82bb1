"""Whole commands with their defaults, on inputs far from the usual: very small, very large, many or deep."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile

from fastsr.io.opening import open_source

from . import batches, measure, scenes
from .measure import QUICK, RELEASE, Timing, benchmark

SECTION = "Unusual shapes"
MANY = 8 if QUICK else 3000
WAVELENGTHS = ("--wavelengths", "400:700:10")


def _beside_the_release(job: str, folder: Path, *words: object) -> Timing:
    """Each version works in a folder of its own, which ``{}`` stands for."""
    runs = []
    for side, command in ("today", measure.command), ("released", measure.released):
        own = folder / side
        own.mkdir(exist_ok=True)
        shutil.rmtree(own / "out", ignore_errors=True)
        runs.append(command(*(str(word).replace("{}", str(own)) for word in words)))
    return Timing(job, runs[0].seconds, RELEASE, runs[1].seconds, runs[0].gibibytes)


def _crops(picture: np.ndarray, side: int) -> Iterator[np.ndarray]:
    corners = np.random.default_rng(0).integers(np.subtract(picture.shape[:2], side), size=(MANY, 2))
    return (np.ascontiguousarray(picture[top : top + side, left : left + side]) for top, left in corners)


@benchmark(SECTION)
def track_tiny_scenes() -> Iterator[Timing]:
    with measure.scratch(1) as folder:
        (folder / "in").mkdir()
        for number, cube in enumerate(_crops(scenes.mosaic(0), 32)):
            np.save(folder / f"in/{number}.npy", cube)
        store = ("--store", "{}/s.zarr")
        jobs = {
            f"`ingest`, {MANY:,} scenes of 32 x 32": ("ingest", folder / "in", *store, *WAVELENGTHS),
            "`train` on them": ("train", *store, "-o", "{}/model.npz"),
            "`evaluate` on them": ("evaluate", "{}/model.npz", *store),
        }
        for job, words in jobs.items():
            yield _beside_the_release(job, folder, *words)


@benchmark(SECTION)
def track_thumbnails() -> Iterator[Timing]:
    kept = batches.photographs()
    picture = open_source(kept / "in/scene_000.png").read().values
    with measure.scratch(4) as folder:
        (folder / "in").mkdir()
        for number, crop in enumerate(_crops(picture, 32 if QUICK else 64)):
            (folder / f"in/{number}.png").write_bytes(imagecodecs.png_encode(crop))
        for side in "today", "released":
            (folder / side).mkdir()
            shutil.copy(kept / f"{side}.npz", folder / side / "model.npz")
        for job, inputs in ("one PNG", "in/0.png"), (f"{MANY:,} PNGs", "in"):
            words = "apply", "{}/model.npz", folder / inputs, "-o", "{}/out"
            yield _beside_the_release(f"`apply`, {job} of 64 x 64 to cubes", folder, *words)


@benchmark(SECTION)
def track_huge_picture() -> Iterator[Timing]:
    """Ten times the pixels should take ten times as long at most, and no more memory."""
    tile = open_source(batches.photographs() / "in/scene_000.png").read().values
    with measure.scratch(2) as folder:
        for side in (40,) if QUICK else (3163, 10_000):
            picture = np.pad(tile, ((0, side), (0, side), (0, 0)), "wrap")[:side, :side]
            tifffile.imwrite(folder / "picture.tif", picture, photometric="rgb")
            words = "apply", "srgb", folder / "picture.tif", "-o", folder / "out", "--force", *batches.BANDS
            run = measure.best(lambda words=words: measure.command(*words))
            job = f"`apply srgb`, a TIFF of {side**2 / 1e6:.0f} megapixels to three bands"
            yield Timing(job, run.seconds, gibibytes=run.gibibytes)


@benchmark(SECTION)
def track_deep_training() -> Iterator[Timing]:
    """Each version trains its own default, which today is the more accurate."""
    side = 16 if QUICK else 512
    with measure.scratch(1) as folder:
        train = "train", "-o", "{}/model.npz", "--force", "--store"
        for channels in (4,) if QUICK else (6, 16):
            curves = np.column_stack([scenes.wavelengths(), scenes.curves(channels)])
            np.savetxt(folder / "curves.csv", curves, delimiter=",")
            words = *train, scenes.mosaics(10, side, side), "--camera", folder / "curves.csv"
            yield _beside_the_release(
                f"`train`, {channels} channels, ten mosaics of 512 x 512", folder, *words
            )
        deep = scenes.icvl_like(4, side, side, 40 if QUICK else 240)
        yield _beside_the_release("`train`, 240 bands, four scenes of 512 x 512", folder, *train, deep)
