"""``apply`` on batches, against merely reading and writing as much, and against a plain NumPy loop."""

import itertools
import math
import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import h5py
import numpy as np
import OpenImageIO as oiio
import tifffile
import zarr

import fastsr
from fastsr.store.reading import open_store
from fastsr.threads import count_workers

from . import measure, scenes
from .measure import QUICK, Figure, benchmark

SIZE = (60, 50) if QUICK else (1392, 1300)
IMAGES = 2 if QUICK else int(os.environ.get("FASTSR_BENCH_IMAGES", 50))
THUMBNAILS = 8 if QUICK else 5000
DISTINCT = 2 if QUICK else 4
"""Further pictures are links to these."""


@cache
def _model() -> fastsr.Model:
    """Order 6, with the guard. Reconstruction costs the same whatever the method."""
    return fastsr.train(scenes.icvl_like(DISTINCT, *SIZE), method="rels", sample=20000)


def _pictures(folder: Path, count: int, size: tuple[int, int]) -> list[Path]:
    """16-bit PNGs."""
    made = fastsr.simulate(scenes.icvl_like(DISTINCT, *size), folder / "made", bits=16).written
    (folder / "in").mkdir()
    paths = [folder / "in" / f"{i:04}.png" for i in range(count)]
    for source, path in zip(itertools.cycle(made), paths):
        path.hardlink_to(source)
    return paths


def _read(path: Path) -> np.ndarray:
    return oiio.ImageInput.open(str(path)).read_image("uint16")


def _write_matlab(path: str, cube: np.ndarray) -> None:
    with h5py.File(path, "w", userblock_size=512) as file:
        file["cube"] = cube


def _write_zarr(path: str, cube: np.ndarray) -> None:
    zarr.create_array(path, data=cube, chunks=(50, *cube.shape[1:]), compressors=zarr.codecs.Crc32cCodec())


def _write_envi(path: str, cube: np.ndarray) -> None:
    cube.tofile(path)
    Path(f"{path}.hdr").write_text("ENVI\n")


WRITERS: dict[str, Callable[[str, np.ndarray], None]] = {
    "npy": np.save,
    "envi": _write_envi,
    "tiff": partial(tifffile.imwrite, photometric="minisblack", planarconfig="contig"),
    "mat": _write_matlab,
    "zarr": _write_zarr,
}


def _merely_copy(paths: list[Path], format: str, cube: np.ndarray, output: Path) -> None:
    """Read each input and write a ready cube, on all cores."""

    def copy(share: list[Path]) -> None:
        for path in share:
            _read(path)
            WRITERS[format](f"{output}/{path.stem}", cube)

    cores = count_workers(None)
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(copy, [paths[i::cores] for i in range(cores)]))


def _numpy_spectra(picture: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """The order-6 polynomial in blocks, each monomial from an earlier one."""
    terms = [t for n in range(1, 7) for t in itertools.combinations_with_replacement(range(3), n)]
    parents = [terms.index(term[:-1]) for term in terms[3:]]
    pixels = picture.reshape(-1, 3)
    spectra, features = (
        np.empty((len(pixels), coefficients.shape[1]), np.float32),
        np.empty((len(terms), 4096)),
    )
    for start in range(0, len(pixels), 4096):
        block = features[:, : len(pixels) - start]
        block[:3] = pixels[start : start + 4096].T / 65535
        for row, parent in enumerate(parents, 3):
            np.multiply(block[parent], block[terms[row][-1]], block[row])
        spectra[start : start + 4096] = block.T @ coefficients
    return spectra.reshape(*picture.shape[:2], -1)


def _numpy_loop(paths: list[Path], write: Callable[[str, np.ndarray], None], output: Path) -> None:
    for path in paths:
        write(f"{output}/{path.stem}", _numpy_spectra(_read(path), _model().coefficients))


def _seconds(folder: Path, *jobs: Callable[[Path], object], repeats: int = 1) -> list[float]:
    """The best time of each job, taken in turns, each into an empty folder."""
    best = [math.inf] * len(jobs)
    for _, (i, job) in itertools.product(range(1 if QUICK else repeats), enumerate(jobs)):
        (folder / "out").mkdir()
        best[i] = min(best[i], measure.seconds(partial(job, folder / "out"), 1))
        shutil.rmtree(folder / "out")
    return best


def _images(format: str) -> Iterator[Figure]:
    with measure.scratch(IMAGES * math.prod(SIZE) * 124e-9) as folder:
        paths, model = _pictures(folder, IMAGES, SIZE), _model()
        cube, few = model.apply(_read(paths[0])), paths[:2]
        _seconds(folder, partial(fastsr.apply, model, paths[0], format=format))
        apply = partial(fastsr.apply, model, folder / "in", format=format)
        (ours,) = _seconds(folder, apply)
        # The first run to fill the page cache pays for fresh memory, which would flatter fastsr.
        (half,) = _seconds(folder, partial(_merely_copy, paths[::2], format, cube), repeats=2)
        limit = half * IMAGES / len(paths[::2])
        (loop,) = _seconds(folder, partial(_numpy_loop, few, WRITERS[format]), repeats=2)
    job = f"apply, {IMAGES} PNGs to {format}"
    yield Figure(
        job, 100 * limit / ours, "% of reading and writing", 80, detail=f"{ours:.3g} s against {limit:.3g} s"
    )
    yield measure.speedup(job, ours, loop * IMAGES / len(few), f"a NumPy loop, scaled from {len(few)}")


@benchmark
def track_images_to_npy() -> Iterator[Figure]:
    return _images("npy")


@benchmark
def track_images_to_envi() -> Iterator[Figure]:
    return _images("envi")


@benchmark
def track_images_to_tiff() -> Iterator[Figure]:
    return _images("tiff")


@benchmark
def track_images_to_mat() -> Iterator[Figure]:
    return _images("mat")


@benchmark
def track_images_to_zarr() -> Iterator[Figure]:
    return _images("zarr")


@benchmark
def track_images_to_csv() -> Iterator[Figure]:
    """numpy.savetxt is timed on a hundredth of a picture, and credited with every core."""
    with measure.scratch(4) as folder:
        paths, model = _pictures(folder, 2, SIZE), _model()
        lines = model.apply(_read(paths[0])).reshape(-1, 31)[::100]
        ours, theirs = _seconds(
            folder,
            partial(fastsr.apply, model, folder / "in", format="csv"),
            lambda output: np.savetxt(output / "a.csv", lines, "%.8e", ","),
            repeats=2,
        )
    yield measure.speedup(
        "apply, 2 PNGs to csv", ours, theirs * 100 * len(paths) / count_workers(None), "numpy.savetxt"
    )


def _thumbnails(*formats: str) -> Iterator[Figure]:
    with measure.scratch(THUMBNAILS * 6e-4) as folder:
        paths, model = _pictures(folder, THUMBNAILS, (64, 64)), _model()
        cube = model.apply(_read(paths[0]))
        for format in formats:
            apply = partial(fastsr.apply, model, folder / "in", format=format)
            _seconds(folder, partial(fastsr.apply, model, paths[0], format=format))
            few = paths[:: 10 if format == "zarr" else 1]  # That library takes milliseconds for each.
            copy = partial(_merely_copy, few, format, cube)
            ours, limit = _seconds(folder, apply, copy, repeats=1 if format == "zarr" else 2)
            limit *= len(paths) / len(few)
            detail = f"{1e3 * ours / THUMBNAILS:.3g} ms against {1e3 * limit / THUMBNAILS:.3g} ms for each"
            job = f"apply, {THUMBNAILS} PNGs of 64 x 64 to {format}"
            yield Figure(job, ours / limit, "x the time of reading and writing", at_most=2, detail=detail)


@benchmark
def track_thumbnails_to_bare_files() -> Iterator[Figure]:
    return _thumbnails("npy", "envi")


@benchmark
def track_thumbnails_to_containers() -> Iterator[Figure]:
    return _thumbnails("tiff", "mat", "zarr")


@benchmark
def track_memory_of_one_huge_image() -> Iterator[Figure]:
    side = 300 if QUICK else 10_000
    with measure.scratch(side**2 * 70e-9) as folder:
        tile = np.resize(_read(_pictures(folder, 1, SIZE)[0]), (256, 256, 3))
        tiles = itertools.repeat(tile, math.ceil(side / 256) ** 2)
        tifffile.imwrite(folder / "huge.tif", tiles, shape=(side, side, 3), dtype="uint16", tile=(256, 256))
        _model().save(folder / "model.npz")
        run = measure.command(
            "apply", folder / "model.npz", folder / "huge.tif", "-o", folder / "out", "--bits", 16
        )
    yield Figure(
        f"apply, one TIFF of {side**2 / 1e6:g} megapixels",
        run.gibibytes,
        "GiB",
        at_most=1.5,
        detail=f"{run.seconds:.3g} s",
    )


@benchmark
def track_memory_of_many_images() -> Iterator[Figure]:
    with measure.scratch(IMAGES * math.prod(SIZE) * 62e-9) as folder:
        _pictures(folder, IMAGES, SIZE)
        _model().save(folder / "model.npz")
        run = measure.command(
            "apply", folder / "model.npz", folder / "in", "-o", folder / "out", "--bits", 16
        )
    yield Figure(f"apply, {IMAGES} PNGs", run.gibibytes, "GiB", at_most=1.5, detail=f"{run.seconds:.3g} s")


@benchmark
def track_sixteen_channels_to_240_bands() -> Iterator[Figure]:
    side, count = (8, 2) if QUICK else (512, 8)
    spectra = scenes.scene(0, side, side, 240) / np.float32(scenes.SCALE)
    picture = spectra.reshape(side, side, 16, 15).mean(axis=-1)
    nm = scenes.wavelengths(240)
    model = fastsr.fit(picture, spectra, nm, method="ls", gamma=1e-3)
    weights, (first, second) = model.coefficients.astype(np.float32), np.triu_indices(16)

    def loop(output: Path) -> None:
        for path in paths:
            pixels = np.load(path).reshape(-1, 16)
            for start in range(0, len(pixels), 4096):
                block = np.ascontiguousarray(pixels[start : start + 4096].T)
                features = np.vstack([np.ones_like(block[:1]), block, block[first] * block[second]])
                np.matmul(features.T, weights, spectra.reshape(-1, 240)[start : start + 4096])
            np.save(output / path.name, spectra)

    with measure.scratch(count * spectra.nbytes * 1.1e-9) as folder:
        paths = [folder / f"{i}.npy" for i in range(count)]
        for path in paths:
            np.save(path, picture)
        ours, theirs = _seconds(folder, partial(fastsr.apply, model, paths, format="npy"), loop, repeats=2)
    job = f"apply, {count} arrays of {side} x {side} x 16 to 240 bands"
    yield measure.speedup(job, ours, theirs, "a NumPy loop")


@benchmark
def track_reading_a_store() -> Iterator[Figure]:
    """Every chunk of every scene, checksums included, on all cores."""
    path = scenes.icvl_like(DISTINCT, *SIZE)
    stored, group = open_store(path).scenes, zarr.open_group(path, mode="r")
    chunks = [(scene, group[f"{scene.name}/spectra"], i) for scene in stored for i in range(scene.chunks)]
    with ThreadPoolExecutor(count_workers(None)) as pool:
        ours = measure.seconds(lambda: list(pool.map(lambda c: c[0].read(c[2]).start, chunks)))
        theirs = measure.seconds(lambda: list(pool.map(lambda c: c[1].blocks[c[2]].size, chunks)))
    yield measure.speedup("read a scene from a store", ours / DISTINCT, theirs / DISTINCT, "zarr")
