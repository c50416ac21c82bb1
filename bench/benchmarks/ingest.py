"""`fastsr ingest` against writing the same chunks through zarr, and its memory on a huge cube."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import zarr

import fastsr
from fastsr.store.grid import Grid
from fastsr.threads import count_workers

from . import measure, scenes
from .measure import QUICK, Timing, benchmark


def _with_zarr(load, paths, store):
    """The same chunks and codecs, but no wavelengths and no histogram, which fastsr needs as well."""

    def copy(path):
        cube = load(path)
        packing = (1, "bitshuffle") if path.is_dir() else (5, "shuffle")
        blosc = zarr.codecs.BloscCodec(cname="lz4", clevel=packing[0], shuffle=packing[1])
        chunks = (Grid.of(cube.shape[:2], cube.shape[2]).height, *cube.shape[1:])
        zarr.create_array(
            store / path.stem, data=cube, chunks=chunks, compressors=[blosc, zarr.codecs.Crc32cCodec()]
        )

    with ThreadPoolExecutor(count_workers(None)) as pool:
        list(pool.map(copy, paths))


def _against_zarr(job, load, paths, **keywords):
    stores = (paths[0].with_name(f"{number}.zarr") for number in itertools.count())
    written = []

    def timed(write):
        def once():
            written.append(next(stores))
            write(written[-1])

        return measure.seconds(once, 2)

    ours = timed(lambda store: fastsr.ingest(paths, store, **keywords))
    theirs = timed(lambda store: _with_zarr(load, paths, store))
    name = paths[-1].stem
    assert np.array_equal(zarr.open_array(written[0] / name / "spectra"), zarr.open_array(written[-1] / name))
    return Timing(job, ours, "zarr", theirs)


def _arrays(count, side):
    cube = scenes.scene(0, side, side)
    with measure.scratch(5e-9 * count * cube.nbytes) as folder:
        paths = [folder / f"{index}.npy" for index in range(count)]
        for path in paths:
            np.save(path, cube)
        job = f"ingest {count} arrays of {side} x {side} x 31"
        options = {"wavelengths": scenes.wavelengths(), "scale": scenes.SCALE}
        return _against_zarr(job, lambda path: np.load(path, mmap_mode="r"), paths, **options)


def _load_bands(folder):
    return np.dstack([imagecodecs.png_decode(path.read_bytes()) for path in sorted(folder.iterdir())])


@benchmark("Ingesting")
def track_ingest_arrays():
    yield _arrays(2, 16) if QUICK else _arrays(16, 1024)
    yield _arrays(4 if QUICK else 1000, 8)


@benchmark("Ingesting")
def track_ingest_folders_of_bands():
    count, side = (2, 16) if QUICK else (12, 512)
    planes = np.moveaxis(scenes.mosaic(0, side, side), 2, 0)
    pictures = [imagecodecs.png_encode(np.ascontiguousarray(plane)) for plane in planes]
    with measure.scratch(1) as folder:
        paths = [folder / f"scene{index}_ms" for index in range(count)]
        for path in paths:
            path.mkdir()
            for band, picture in enumerate(pictures, 1):
                (path / f"{path.name}_{band:02}.png").write_bytes(picture)
        yield _against_zarr(f"ingest {count} folders of 31 PNGs of {side} x {side}", _load_bands, paths)


@benchmark("Ingesting")
def track_ingest_memory():
    """The cube is sparse on disk, which changes nothing about the memory that reading it takes."""
    side = 32 if QUICK else 6000
    with measure.scratch(1) as folder:
        fields = {"lines": side, "samples": side, "bands": 31, "data type": 12, "interleave": "bsq"}
        (folder / "huge.hdr").write_text("ENVI\n" + "".join(f"{k} = {v}\n" for k, v in fields.items()))
        with (folder / "huge.img").open("wb") as file:
            file.truncate(side * side * 31 * 2)
        words = "--wavelengths", "400:700:10", "--store", folder / "s.zarr"
        run = measure.command("ingest", folder / "huge.hdr", *words)
        yield Timing(
            f"ingest one black ENVI cube of {side} x {side} x 31", run.seconds, gibibytes=run.gibibytes
        )
