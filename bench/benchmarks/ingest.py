"""`fastsr ingest` against merely decoding its sources on all cores, and its memory on one huge cube."""

import itertools
import math
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import h5py
import imagecodecs
import numpy as np
import zarr

import fastsr
from fastsr.store.grid import Grid
from fastsr.threads import count_workers

from . import measure
from .measure import QUICK, Figure, benchmark
from .scenes import scene, wavelengths


def _decode_png(path):
    imagecodecs.png_decode(path.read_bytes())


def _decode_icvl(path):
    """libdeflate on the raw chunks: h5py's own decoding is slower, and confined to one core."""
    with h5py.File(path) as file:
        rad, chunks = file["rad"], []
        rad.id.chunk_iter(chunks.append)
        values, shape = np.empty(rad.shape), rad.chunks
        for chunk in chunks:
            packed = rad.id.read_direct_chunk(chunk.chunk_offset)[1]
            block = np.frombuffer(imagecodecs.deflate_decode(packed, out=8 * math.prod(shape))).reshape(shape)
            part = values[tuple(slice(at, at + n) for at, n in zip(chunk.chunk_offset, shape, strict=True))]
            part[...] = block[tuple(map(slice, part.shape))]


def _best(folder, ours, theirs, repeats=3):
    """Each is given a new store's name. They take turns, so that both meet the same machine."""
    best = [math.inf, math.inf]
    for _, (i, job) in itertools.product(range(1 if QUICK else repeats), enumerate((ours, theirs))):
        best[i] = min(best[i], measure.seconds(partial(job, folder / "s.zarr"), 1))
        shutil.rmtree(folder / "s.zarr", ignore_errors=True)
    return best


def _rate(job, folder, decode, files, repeats):
    with ThreadPoolExecutor(count_workers(None)) as pool:
        ingest = partial(fastsr.ingest, folder / "in")
        ours, theirs = _best(folder, ingest, lambda _: list(pool.map(decode, files)), repeats)
    return Figure(
        job, 100 * theirs / ours, "% of decoding", 80, detail=f"{ours:.3g} s against {theirs:.3g} s"
    )


def _with_zarr(paths, store):
    """The same chunks and codecs through zarr, on all cores, without wavelengths or levels."""
    codecs = [zarr.codecs.BloscCodec(cname="lz4", clevel=5, shuffle="shuffle"), zarr.codecs.Crc32cCodec()]

    def copy(path):
        cube = np.load(path, mmap_mode="r")
        chunks = (Grid.of(cube.shape[:2], cube.shape[2]).height, *cube.shape[1:])
        zarr.create_array(store / path.stem, data=cube, chunks=chunks, compressors=codecs)

    with ThreadPoolExecutor(count_workers(None)) as pool:
        list(pool.map(copy, paths))


def _arrays(count, side, bands, repeats):
    cube = scene(0, side, side, bands)
    with measure.scratch(2e-9 * count * cube.nbytes) as folder:
        paths = [folder / f"{i}.npy" for i in range(count)]
        for path in paths:
            np.save(path, cube)
        ingest = partial(fastsr.ingest, paths, wavelengths=wavelengths(bands))
        ours, theirs = _best(folder, ingest, partial(_with_zarr, paths), repeats)
    return measure.speedup(f"ingest {count} arrays of {side} x {side} x {bands}", ours, theirs, "zarr")


def _copies(first, copy, count):
    for index in range(1, count):
        copy(first, first.with_stem(f"copy{index}"))


@benchmark
def track_ingest_cave():
    side, count = (16, 2) if QUICK else (512, 12)
    with measure.scratch(1) as folder:
        first = folder / "in" / "a_ms"
        first.mkdir(parents=True)
        # CAVE uses all 16 bits, and its lowest are noise.
        values = scene(0, side, side) * 16 + np.random.default_rng(0).integers(16, size=(side, side, 31))
        for band, plane in enumerate(np.moveaxis(values.astype(np.uint16), 2, 0), 1):
            (first / f"a_ms_{band:02}.png").write_bytes(imagecodecs.png_encode(np.ascontiguousarray(plane)))
        _copies(first, shutil.copytree, count)
        yield _rate(
            f"ingest {count} folders like CAVE's", folder, _decode_png, list(folder.rglob("*.png")), 5
        )


@benchmark
def track_ingest_icvl():
    rows, columns, count = (16, 12, 2) if QUICK else (1392, 1300, 2)
    with measure.scratch(3) as folder:
        first = folder / "in" / "a.mat"
        first.parent.mkdir()
        rad = np.rot90(scene(0, rows, columns), -1).T
        with h5py.File(first, "w", userblock_size=512) as file:
            chunks = (31, min(rows, 264), 1)  # About 64 KiB, as MATLAB's are.
            file.create_dataset("rad", data=np.ascontiguousarray(rad, float), chunks=chunks, compression=1)
            file["bands"] = wavelengths()[:, None]
        with first.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file")
        _copies(first, shutil.copy, count)
        yield _rate(f"ingest {count} files like ICVL's", folder, _decode_icvl, list(folder.rglob("*.mat")), 2)


@benchmark
def track_ingest_tiny_scenes():
    yield _arrays(8 if QUICK else 2000, 8, 31, 1)


@benchmark
def track_ingest_240_bands():
    yield _arrays(*((2, 16) if QUICK else (4, 512)), 240, 2)


@benchmark
def track_ingest_memory():
    """The cube is sparse on disk, which changes nothing about the memory that reading it takes."""
    side = 32 if QUICK else 10_000
    with measure.scratch(1) as folder:
        fields = {"lines": side, "samples": side, "bands": 31, "data type": 12, "interleave": "bsq"}
        (folder / "huge.hdr").write_text("ENVI\n" + "".join(f"{k} = {v}\n" for k, v in fields.items()))
        with (folder / "huge.img").open("wb") as file:
            file.truncate(side * side * 31 * 2)
        ingest = partial(measure.command, "ingest", "--wavelengths", "400:700:10", "--store")
        run = ingest(folder / "s.zarr", folder / "huge.hdr")
        job = f"ingest one ENVI cube of {side} x {side} x 31"
        yield Figure(job, run.gibibytes, "GiB", at_most=1.5, detail=f"{run.seconds:.3g} s")
