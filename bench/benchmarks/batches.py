"""``apply`` on photographs: cubes and the products that need none, against the last release's cubes.

The first large write after a pause waits for fresh memory, and can take three times as long as the next.
"""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
import zarr
from threadpoolctl import threadpool_limits

import fastsr
from fastsr.io.opening import open_source
from fastsr.threads import count_workers

from . import measure, scenes
from .measure import QUICK, RELEASE, Run, Timing, benchmark

PICTURES = 2 if QUICK else 24
SIZE = (60, 50) if QUICK else (scenes.ROWS, scenes.COLUMNS)
CUBE_GIGABYTES = SIZE[0] * SIZE[1] * 31 * 4e-9
BANDS = ("--bands", "450,550,650")

Command = Callable[..., Run]


def photographs() -> Path:
    """A folder of the mosaics as sRGB PNGs, and of a lattice for them by each release. It is made once."""
    folder = measure.FOLDER / f"photographs-{PICTURES}"
    if folder.exists():
        return folder
    with measure.scratch(1) as made:
        for index in range(3):
            np.save(made / f"{index}.npy", scenes.mosaic(index, SIZE[0] // 2, SIZE[1] // 2))
        store = ("--store", made / "s.zarr")
        measure.released("ingest", made, *store, "--wavelengths", "400:700:10", "--quantity", "reflectance")
        fastsr.simulate(scenes.mosaics(PICTURES, *SIZE), made / "kept/in", camera="srgb")
        for command, name in ((measure.command, "today.npz"), (measure.released, "released.npz")):
            lattice = ("--camera", "srgb", "--model", "lattice", "--method", "rels", "--sample", 20000)
            command("train", *store, *lattice, "-o", made / "kept" / name)
        return (made / "kept").rename(folder)


def _apply(command: Command, inputs: str, output: Path, *options: object) -> Run:
    """The best of three runs, each into an empty folder."""
    model = photographs() / ("released.npz" if command is measure.released else "today.npz")

    def run() -> Run:
        shutil.rmtree(output, ignore_errors=True)
        return command("apply", model, photographs() / "in" / inputs, "-o", output, *options)

    return measure.best(run, 3)


def _first(output: Path, suffix: str) -> np.ndarray:
    return open_source(output / f"scene_000{suffix}").read().values


@benchmark("Applying a model")
def track_products() -> Iterator[Timing]:
    """Whatever was wanted of a picture, the last release had to write its cube."""
    with measure.scratch(PICTURES * CUBE_GIGABYTES) as folder:
        output = folder / "out"
        (folder / "places.csv").write_text("".join(f"{i},{i + 20},{i + 15},25\n" for i in range(20)))
        jobs = {
            "three bands": BANDS,
            "relit PNGs": ("--render", "srgb", "--illuminant", "A"),
            "tables of regions": ("--regions", folder / "places.csv"),
            "cubes with flags": (),
        }
        cubes = _apply(measure.released, "*.png", output)
        for job, options in jobs.items():
            ours = _apply(measure.command, "*.png", output, *options)
            if options is BANDS:
                bands = _first(output, ".zarr")
            yield Timing(
                f"`apply`, {PICTURES} PNGs to {job}",
                ours.seconds,
                f"{RELEASE}, cubes",
                cubes.seconds,
                ours.gibibytes,
            )
        np.testing.assert_allclose(bands, _first(output, ".zarr")[..., [5, 15, 25]], atol=1e-5)


@benchmark(None)
def track_avx2_products() -> Iterator[Timing]:
    with measure.scratch(PICTURES * CUBE_GIGABYTES) as folder:
        env = list(measure.instruction_sets().values())[-1]
        model = photographs() / "released.npz"
        words = ("apply", model, photographs() / "in", "-o", folder / "cubes", "--force")
        cubes = measure.best(partial(measure.released, *words, env=env))
        for job, options in {
            "three bands": BANDS,
            "relit PNGs": ("--render", "srgb", "--illuminant", "A"),
        }.items():
            ours = _apply(partial(measure.command, env=env), "*.png", folder / "out", *options)
            yield Timing(
                f"`apply`, {PICTURES} PNGs to {job}, with AVX2 only", ours.seconds, RELEASE, cubes.seconds
            )


@benchmark("Applying a model")
def track_cubes_with_intervals() -> Iterator[Timing]:
    few = "scene_00[0-5].png"
    with measure.scratch(18 * CUBE_GIGABYTES) as folder:
        plain, bounded = (
            _apply(measure.command, few, folder / "out", *options) for options in ((), ("--intervals", 0.9))
        )
    job = f"`apply`, {min(PICTURES, 6)} PNGs to cubes with intervals"
    yield Timing(job, bounded.seconds, "the cubes alone", plain.seconds, bounded.gibibytes)


@benchmark("Starting")
def track_one_photograph() -> Iterator[Timing]:
    tile = open_source(photographs() / "in/scene_000.png").read().values
    photograph = np.tile(tile, (1, 1, 1) if QUICK else (3, 4, 1))[:3000, :4000]
    with measure.scratch(7 * CUBE_GIGABYTES) as folder:
        (folder / "photo.jpg").write_bytes(imagecodecs.jpeg8_encode(photograph, level=90))
        run = measure.best(
            lambda: measure.command("apply", "srgb", folder / "photo.jpg", "-o", folder / "out", "--force"), 3
        )
    megapixels = photograph[..., 0].size / 1e6
    yield Timing(
        f"`apply srgb`, a JPEG of {megapixels:.0f} megapixels to a cube", run.seconds, gibibytes=run.gibibytes
    )


@benchmark("Applying a model")
def track_simulate() -> Iterator[Timing]:
    count = min(PICTURES, 8)
    store = scenes.mosaics(PICTURES, *SIZE)
    curves = scenes.curves(3)
    weights = (curves / 65535).astype(np.float32)
    group = zarr.open_group(store, mode="r")
    names = sorted(group)[:count]

    def with_numpy(name: str) -> None:
        cube = group[f"{name}/spectra"]
        blocks = (cube[top : top + cube.chunks[0]] for top in range(0, cube.shape[0], cube.chunks[0]))
        picture = np.concatenate([block.astype(np.float32) @ weights for block in blocks])
        tifffile.imwrite(folder / f"{name}.tif", picture, photometric="rgb")

    with measure.scratch(1) as folder, ThreadPoolExecutor(count_workers(None)) as pool:
        ours = measure.seconds(
            partial(fastsr.simulate, store, folder / "out", camera=curves, scenes=names, force=True)
        )
        with threadpool_limits(1):
            theirs = measure.seconds(lambda: list(pool.map(with_numpy, names)))
        np.testing.assert_allclose(_first(folder / "out", ".tif"), _first(folder, ".tif"), atol=1e-6)
    yield Timing(f"`fastsr.simulate`, {count} mosaics to TIFF", ours, "zarr and NumPy", theirs)
