"""Zarr v2 and v3, on disk or at a URL: users' own as xarray reads them, and our results."""

import base64
import math
import pickle
import socket
import struct
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import zarr
from zarr.codecs import Crc32cCodec
from zarr.storage import LocalStore, MemoryStore

from fastsr.errors import FastsrError
from fastsr.io.axes import named_band_axis, plane_axes
from fastsr.io.containers import Arrays, find_bands, variable_source, wavelength_lists
from fastsr.io.facts import facts_of
from fastsr.io.file_arrays import Fetch, FileArray
from fastsr.io.formats import EXTRAS, MASK_NAME
from fastsr.io.formats.base import FormatWriter, Write
from fastsr.io.source import NO_HINTS, Header, Hints, Source, check_fits, reading
from fastsr.io.stages import masked_by
from fastsr.version import VERSION

# xarray reads it, and finds the members of a group by it on a server that lists nothing.
warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")

MAX_CUBES = 100_000
"""In one array."""
_LAYOUT: dict[str, Any] = {
    # Checksummed but not compressed: lz4 saves little on floats, and takes longer than the model.
    "compressors": [Crc32cCodec()],
    # With this separator an array is one folder, not a folder for every chunk.
    "chunk_key_encoding": {"name": "default", "separator": "."},
}


def _store(location: str) -> Any:
    """zarr would take a path that holds ``::`` for a chain of URLs."""
    return location if "://" in location else LocalStore(location, read_only=True)


def _exists(location: str, key: str) -> bool:
    if "://" not in location:
        return Path(location, key).exists()
    from fsspec import url_to_fs

    system, root = url_to_fs(location)
    return system.exists(f"{root}/{key}")


def _split(location: str) -> tuple[str, str]:
    """What holds a path or a URL, and its last part."""
    if "://" not in location:
        return str(Path(location).parent), Path(location).name
    parent, _, name = location.rpartition("/")
    return parent, name


@contextmanager
def _open(location: str) -> Iterator[Fetch]:
    try:
        array: Any = zarr.open_array(_store(location), mode="r")
    except FileNotFoundError as error:
        raise FastsrError(
            f"{location} cannot be seen from {socket.gethostname()}. Every worker reads it for itself: "
            "put it on a shared file system at the same path, or give its URL."
        ) from error
    check_fits(location, math.prod(array.chunks) * array.dtype.itemsize)
    yield array.__getitem__


def _listed(location: str, array: Any, inherited: dict[str, Any]) -> FileArray:
    attributes = dict(array.attrs)
    if isinstance(fill := attributes.get("_FillValue"), str) and array.dtype.kind == "f":
        # This is how xarray keeps a float in v3, since JSON has no NaN.
        (attributes["_FillValue"],) = struct.unpack("<d", base64.standard_b64decode(fill))
    if array.metadata.zarr_format == 2 and "_ARRAY_DIMENSIONS" in attributes:
        attributes["_FillValue"] = array.fill_value
    names = getattr(array.metadata, "dimension_names", None) or attributes.get("_ARRAY_DIMENSIONS", ())
    dimensions = tuple(map(str, names)) if len(names) == array.ndim else ()
    opener = partial(_open, location)
    return FileArray(
        location, array.shape, array.dtype, opener, array.chunks, dimensions, attributes, inherited
    )


def _require_chunks(location: str, array: Any) -> None:
    """We write every chunk, so one that is missing was lost; zarr would read it as the fill value."""
    key_of = array.metadata.encode_chunk_key
    # A copy that xarray saved keeps our attributes and leaves out blank chunks, but its keys are not ours.
    if key_of((0,)) != "c.0":
        return
    for key in (key_of(np.unravel_index(i, array.cdata_shape)) for i in range(array.nchunks)):
        if not _exists(location, key):
            raise FastsrError(
                f"{location} is damaged: the chunk {key} is missing. "
                "Copy it again, or remake it with --force."
            )


def _arrays(location: str, group: Any) -> dict[str, FileArray]:
    """Those that are directly in a group."""
    arrays = {}
    for name, array in sorted(group.arrays()):
        if group.attrs.keys() & {"fastsr", "fastsr_result"}:
            _require_chunks(f"{location}/{name}", array)
        if array.ndim and array.size:
            arrays[name] = _listed(f"{location}/{name}", array, dict(group.attrs))
    return arrays


def _walk(location: str, group: Any, scene: str = "") -> Iterator[tuple[str, Arrays]]:
    """Each group's name and arrays. As in a DataTree, a group inherits its parent's coordinates."""
    arrays = _arrays(location, group)
    yield scene, arrays
    coordinates = {name: array for name, array in arrays.items() if len(array.shape) == 1}
    for name, inner in sorted(group.groups()):
        for below, own in _walk(f"{location}/{name}", inner, f"{scene}_{name}" if scene else name):
            yield below, {**coordinates, **own}


def _texts(arrays: Arrays, array: FileArray, axis: int) -> tuple[str, ...] | None:
    """The coordinate along an axis, if it is text."""
    coordinate = arrays.get(array.dimensions[axis]) if array.dimensions else None
    if coordinate is None or coordinate.shape != (array.shape[axis],) or coordinate.dtype.kind not in "OUT":
        return None
    return tuple(map(str, coordinate.load()))


def _unstacked(arrays: Arrays, array: FileArray, band: int) -> Iterator[tuple[list[str], FileArray, int]]:
    """Each cube along the further axes: its labels, itself, and its axis of bands."""
    further = set(range(len(array.shape))) - {band, *plane_axes(array, band)}
    if not further:
        yield [], array, band
        return
    if math.prod(array.shape[axis] for axis in further) > MAX_CUBES:
        raise FastsrError(f"{array.path} has the shape {array.shape}: over {MAX_CUBES:,} cubes.")
    axis = min(further)
    size = array.shape[axis]
    labels = [text.replace("/", "_") for text in _texts(arrays, array, axis) or ()]
    if len(set(labels)) < size:
        labels = [f"{index:0{len(str(size - 1))}}" for index in range(size)]
    for index, label in enumerate(labels):
        for others, cube, cube_band in _unstacked(arrays, array.at(axis, index), band - (axis < band)):
            yield ([label, *others] if size > 1 else others), cube, cube_band


def _with_our_mask(source: Source, arrays: Arrays, dimensions: tuple[str, ...]) -> Source:
    """Only our own mask counts: others may be true where a pixel is not valid."""
    mask = arrays.get("mask")
    if mask is None or mask.attributes.get("long_name") != MASK_NAME:
        return source
    if mask.dimensions != dimensions:
        raise FastsrError(f"{mask.path} must have the dimensions {', '.join(dimensions)}, in that order.")
    return masked_by(source, mask)


def _group_sources(scene: str, arrays: Arrays, names: list[str], bands: int | None) -> Iterator[Source]:
    """The cubes and tables among the named arrays of one group."""
    listed = wavelength_lists(arrays)
    for name in names:
        array = arrays[name]
        if len(array.shape) < 2 or array.dtype.kind not in "uif":
            continue
        band, wavelengths = find_bands(array, arrays, listed, bands)
        has_bands = wavelengths is not None or named_band_axis(array.dimensions) is not None
        if array.dimensions and not has_bands and len(array.shape) != 3 and names != ["flags"]:
            continue  # A map with no bands is read only if it is our flags, and is asked for by name.
        plane = tuple(array.dimensions[axis] for axis in plane_axes(array, band)) if array.dimensions else ()
        for labels, cube, cube_band in _unstacked(arrays, array, band):
            source = variable_source(name, cube, "zarr", cube_band, wavelengths, arrays)
            yield replace(
                _with_our_mask(source, arrays, plane),
                name="_".join(filter(None, (scene, *labels))),
                band_names=_texts(arrays, array, band),
            )


def zarr_sources(location: str, bands: int | None = None) -> list[Source]:
    """Every cube in a group, searched in depth; or those of one array, whose group has its coordinates.

    ``location`` is an absolute path or a URL. Each is named after its scene: its group and its place in a
    stack, or else the zarr itself.
    """
    parent, name = _split(location)
    with reading(location, "zarr"):
        node = zarr.open(_store(location), mode="r")
        if isinstance(node, zarr.Array):
            in_group = any(_exists(parent, key) for key in ("zarr.json", ".zgroup"))
            arrays = _arrays(parent, zarr.open_group(_store(parent), mode="r")) if in_group else {}
            found = list(_group_sources("", {name: _listed(location, node, {})} | arrays, [name], bands))
        else:
            groups = _walk(location, node)
            found = [one for scene, own in groups for one in _group_sources(scene, own, list(own), bands)]
    if not found:
        raise FastsrError(
            f"{location} holds no cube. Save an array with a dimension called wavelength, band or channel."
        )
    return [replace(source, name=source.name or Path(name).stem) for source in found]


def open_folder(location: str, hints: Hints = NO_HINTS) -> list[Source]:
    """The cubes that the hints ask for, each with a name of its own."""
    sources = zarr_sources(location, hints.bands)
    for wanted in (
        lambda source: hints.variable == source.variable,
        lambda source: source.variable not in EXTRAS,
        lambda source: hints.bands == source.shape[2],
        lambda source: hints.spectra and source.wavelengths is not None,
        lambda source: not source.is_table,
    ):
        sources = list(filter(wanted, sources)) or sources
    uses = Counter(source.name for source in sources)
    return [replace(one, name=f"{one.name}_{one.variable}") if uses[one.name] > 1 else one for one in sources]


class ZarrWriter(FormatWriter):
    """One group that xarray opens: ``spectra`` by ``wavelength``, or ``responses`` by ``channel``."""

    in_parts = True
    piece_values = 1 << 20

    @property
    def _name(self) -> str:
        if self.header.is_plane:
            return "plane"
        return "responses" if self.header.wavelengths is None else "spectra"

    def _add_array(self, group: zarr.Group, name: str, header: Header) -> None:
        dimensions = ["sample"] if header.is_table else ["y", "x"]
        if not header.is_plane:
            dimensions.append("channel" if header.wavelengths is None else "wavelength")
        attributes = {
            "source": header.description or None,
            "quantity": None if header.wavelengths is None else header.quantity or "unknown",
            "scale_factor": header.scale and 1 / header.scale,
            "_FillValue": header.no_data,
        }
        group.create_array(
            name,
            shape=header.array_shape,
            dtype=header.dtype,
            chunks=(self.height, *header.array_shape[1:]),
            fill_value=np.nan if header.dtype.kind == "f" else 0,
            dimension_names=dimensions,
            attributes={key: value for key, value in attributes.items() if value is not None},
            **_LAYOUT,
        )

    def lay_out(self, store: MemoryStore) -> None:
        header = self.header
        attributes = {"fastsr_result": VERSION, **header.map_info, **facts_of(header)}
        group = zarr.create_group(store, attributes=attributes)
        for name, about in {self._name: header, **self.extras}.items():
            self._add_array(group, name, about)
        if header.wavelengths is not None:
            nm = np.asarray(header.wavelengths, float)
            group.create_array(
                "wavelength", data=nm, dimension_names=["wavelength"], attributes={"units": "nm"}, **_LAYOUT
            )
        elif header.band_names and not header.is_plane:
            names = np.array(header.band_names, np.dtypes.StringDType())
            group.create_array("channel", data=names, dimension_names=["channel"], **_LAYOUT)
        zarr.consolidate_metadata(store)

    def create(self) -> None:
        for key, content in _all_but_chunks(pickle.dumps(replace(self, path=Path()))).items():
            (self.path / key).parent.mkdir(parents=True, exist_ok=True)
            (self.path / key).write_bytes(content)

    def _write_chunk(self, name: str, index: int, rows: np.ndarray) -> None:
        """zarr would copy each chunk three times, all in one thread, and take three times as long."""
        if missing := self.height - len(rows):  # The last chunk is stored at the full size too.
            rows = np.concatenate([rows, np.zeros((missing, *rows.shape[1:]), rows.dtype)])
        body = np.ascontiguousarray(rows).reshape(-1).view(np.uint8)
        other_axes = len(self.extras.get(name, self.header).array_shape) - 1
        with (self.path / name / f"c.{index}{'.0' * other_axes}").open("wb") as file:
            file.write(body.data)
            file.write(google_crc32c.value(body).to_bytes(4, "little"))

    @contextmanager
    def open(self) -> Iterator[Write]:
        def write(top: int, values: np.ndarray, **extras: np.ndarray) -> None:
            for name, rows in {self._name: values, **extras}.items():
                for start in range(0, len(rows), self.height):
                    self._write_chunk(name, (top + start) // self.height, rows[start : start + self.height])

        yield write


@lru_cache(8)
def _all_but_chunks(pickled_writer: bytes) -> dict[str, bytes]:
    """The metadata and the coordinates. They cost more than a small picture, and most batches' are alike."""
    files: dict[str, Any] = {}
    pickle.loads(pickled_writer).lay_out(MemoryStore(files))
    return {key: content.to_bytes() for key, content in files.items()}
