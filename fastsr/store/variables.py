"""Finds the cubes in a zarr that others wrote, v2 or v3, and decodes them as xarray would."""

import base64
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import zarr

from fastsr.errors import FastsrError
from fastsr.io.source import Rows, all_valid, native_dtype, reading, usual_scale
from fastsr.io.stamps import digest
from fastsr.io.units import nanometres, unit_in
from fastsr.store.folder import Folder
from fastsr.store.stored import MASK_NAME

WAVELENGTH_NAMES = ("wavelength", "wavelengths", "wl", "wvl", "wave", "lambda", "nm")
BAND_NAMES = (*WAVELENGTH_NAMES, "band", "bands", "channel", "channels", "rgb", "c")
ROW_NAMES = ("y", "row", "rows", "line", "lines", "lat", "latitude", "height")
COLUMN_NAMES = ("x", "column", "columns", "col", "lon", "longitude", "width")
SLAB_BYTES = 1 << 26
"""The most that is read at once to avoid decompressing a chunk several times."""


@dataclass(frozen=True, kw_only=True)
class Variable:
    """A cube or a table in a zarr array. It pickles."""

    where: str
    group: str
    name: str
    member: str = ""
    """Which of a stack of cubes this is."""
    array: Any = field(repr=False)
    axes: tuple[int, ...]
    """The array's axes for rows, columns (which a table lacks) and bands."""
    index: tuple[int, ...]
    """Where the cube is along the other axes."""
    wavelengths: np.ndarray | None
    band_names: tuple[str, ...] | None
    valid: Any = field(repr=False)
    """The mask beside the array, in a scene that was taken from one of our stores."""
    fills: tuple[float, ...]
    gain: float
    offset: float

    @property
    def is_table(self) -> bool:
        return len(self.axes) == 2

    @property
    def shape(self) -> tuple[int, int, int]:
        rows, *columns, bands = (self.array.shape[axis] for axis in self.axes)
        return rows, columns[0] if columns else 1, bands

    @property
    def _stays_packed(self) -> bool:
        return self.offset == 0 and self.gain > 0

    @property
    def dtype(self) -> np.dtype:
        stored = native_dtype(self.array.dtype, self.where)
        return stored if self._stays_packed else np.promote_types(stored, np.float32)

    @property
    def scale(self) -> float | None:
        if "scale_factor" in self.array.attrs or self.offset:
            return 1 / self.gain if self._stays_packed else 1.0
        return self.array.attrs.get("full_scale") or usual_scale(self.dtype)

    @property
    def slab(self) -> int:
        """How many rows are best read at once: a chunk's height, unless that takes too much memory."""
        _, columns, bands = self.shape
        most = SLAB_BYTES // (columns * bands * self.dtype.itemsize)
        return max(1, min(self.array.chunks[self.axes[0]], most))

    def read(self, rows: slice, columns: slice = slice(None)) -> Rows:
        along = dict(zip(self.axes[:-1], (rows, columns), strict=False)) | {self.axes[-1]: slice(None)}
        others = iter(self.index)
        with reading(self.where, "zarr"):
            values = self.array[tuple(along.get(axis) or next(others) for axis in range(self.array.ndim))]
            valid = None if self.valid is None else self.valid[(rows, columns)[: self.valid.ndim]]
        values = values.transpose(np.argsort(np.argsort(self.axes)))
        values = values[:, None] if self.is_table else values
        valid = None if valid is None else valid.reshape(values.shape[:2])
        mask = all_valid(valid, *((values != fill).all(axis=-1) for fill in self.fills))
        return Rows(
            values if self._stays_packed else values.astype(self.dtype) * self.gain + self.offset, mask
        )


def _dimensions(array: Any) -> list[str]:
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS", ())
    return [str(name) for name in names]


def _fills(array: Any) -> tuple[float, ...]:
    fill = array.attrs.get("_FillValue")
    if isinstance(fill, str):  # This is how xarray keeps a float in v3, since JSON has no NaN.
        (fill,) = struct.unpack("<d", base64.standard_b64decode(fill))
    if array.metadata.zarr_format == 2 and "_ARRAY_DIMENSIONS" in array.attrs:
        fill = array.fill_value
    fills = [fill, *np.ravel(array.attrs.get("missing_value", []))]
    return tuple(float(value) for value in fills if value is not None and not np.isnan(value))


def _nanometres(name: str, coordinate: Any) -> np.ndarray | None:
    """A coordinate's wavelengths, or None if it only numbers or names the bands."""
    if coordinate.dtype.kind not in "uif":
        return None
    attributes = coordinate.attrs
    values = coordinate[:].astype(float) * attributes.get("scale_factor", 1) + attributes.get("add_offset", 0)
    unit = str(attributes.get("units", attributes.get("unit", "")))
    plausible = unit_in(unit) if unit else name.lower() in WAVELENGTH_NAMES or values.min() >= 200
    return nanometres(values, unit_in(unit)) if plausible else None


def _band_axis(array: Any, siblings: dict[str, Any]) -> tuple[int | None, np.ndarray | None]:
    dimensions = _dimensions(array)
    if not dimensions:
        return array.ndim - 1, None
    for name in sorted(siblings, key=lambda name: name.lower() not in WAVELENGTH_NAMES):
        along = _dimensions(siblings[name])
        if name.lower() in BAND_NAMES and len(along) == 1 and along[0] in dimensions:
            wavelengths = _nanometres(name, siblings[name])
            if wavelengths is not None:
                return dimensions.index(along[0]), wavelengths
    return next((i for i, name in enumerate(dimensions) if name.lower() in BAND_NAMES), None), None


def _variables(where: str, group: str, name: str, siblings: dict[str, Any]) -> Iterator[Variable]:
    array = siblings[name]
    if array.ndim < 2 or array.dtype.kind not in "uif" or not array.size:
        return
    band, wavelengths = _band_axis(array, siblings)
    dimensions = _dimensions(array) or [""] * array.ndim
    others = [axis for axis in range(array.ndim) if axis != band]
    if band is None and (array.ndim != 3 or array.shape[-1] > min(array.shape)):
        return
    if band is None:
        band = others.pop()
    places = [[i for i in others if dimensions[i].lower() in names] for names in (ROW_NAMES, COLUMN_NAMES)]
    plane = [found[0] for found in places] if all(places) else others[-2:]
    stacked = [axis for axis in others if axis not in plane]
    variable = Variable(
        where=where,
        group=group,
        name=name,
        array=array,
        axes=(*plane, band),
        index=(),
        wavelengths=wavelengths,
        band_names=_names(siblings.get(dimensions[band])),
        valid=_mask(where, siblings.get("mask"), [dimensions[axis] for axis in plane]),
        fills=_fills(array),
        gain=float(array.attrs.get("scale_factor", 1)),
        offset=float(array.attrs.get("add_offset", 0)),
    )
    labels = [_labels(siblings.get(dimensions[axis]), array.shape[axis]) for axis in stacked]
    for index in np.ndindex(*map(len, labels)):
        member = "_".join(label[i] for label, i in zip(labels, index, strict=True) if len(label) > 1)
        yield replace(variable, index=index, member=member)


def _mask(where: str, array: Any, plane: list[str]) -> Any:
    """Only our own mask counts: others may be true where a pixel is not valid."""
    if array is None or array.attrs.get("long_name") != MASK_NAME:
        return None
    if _dimensions(array) != plane:
        raise FastsrError(f"The mask in {where} must have the dimensions {', '.join(plane)}, in that order.")
    return array


def _names(coordinate: Any) -> tuple[str, ...] | None:
    is_text = coordinate is not None and coordinate.ndim == 1 and coordinate.dtype.kind in "OUT"
    return tuple(map(str, coordinate[:])) if is_text else None


def _labels(coordinate: Any, size: int) -> list[str]:
    """The names of a stack's cubes: their coordinate where that is distinct text, else their numbers."""
    names = [name.replace("/", "_") for name in _names(coordinate) or ()]
    return names if len(set(names)) == size else [f"{i:0{len(str(size - 1))}}" for i in range(size)]


def _arrays(where: str, group: Any, members: dict[str, Any]) -> dict[str, Any]:
    """The arrays among a group's members. ``where`` is the zarr that the group was opened from."""
    arrays = {name: member for name, member in members.items() if isinstance(member, zarr.Array)}
    if group.attrs.keys() & {"fastsr", "fastsr_result"}:
        for array in arrays.values():
            _require_chunks(Folder(f"{where}/{array.path}"), array)
    return arrays


def _require_chunks(folder: Folder, array: Any) -> None:
    """We write every chunk, so one that is missing was lost; zarr would read it as the fill value."""
    key_of = array.metadata.encode_chunk_key
    # A copy that xarray saved keeps our attributes and leaves out blank chunks, but its keys are not ours.
    if key_of((0,)) != "c.0":
        return
    for key in map(key_of, np.ndindex(array.cdata_shape)):
        if not folder.exists(key):  # A web server may not list its folders.
            raise FastsrError(
                f"{folder} is damaged: the chunk {key} is missing. Copy it again, or remake it with --force."
            )


def _walk(where: str, node: Any, path: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each group's path and arrays. As in a DataTree, a group inherits its parent's coordinates."""
    members = dict(sorted(node.members()))
    arrays = _arrays(where, node, members)
    yield path, arrays
    coordinates = {name: array for name, array in arrays.items() if array.ndim == 1}
    for name in sorted(members.keys() - arrays.keys()):
        for below, own in _walk(where, members[name], f"{path}_{name}" if path else name):
            yield below, coordinates | own


def find_variables(folder: Folder) -> list[Variable]:
    """Every cube at ``folder``: a group, searched in depth, or one array, whose group has its coordinates."""
    where = folder.location
    with reading(where, "zarr"):
        node = zarr.open(where, mode="r")
        if isinstance(node, zarr.Array):
            parent, _, name = where.rpartition("/")
            in_group = any(Folder(parent).exists(key) for key in ("zarr.json", ".zgroup"))
            group = zarr.open_group(parent, mode="r") if in_group else None
            siblings = {} if group is None else _arrays(parent, group, dict(group.arrays()))
            found = list(_variables(where, "", name, siblings | {name: node}))
        else:
            found = [
                variable
                for path, arrays in _walk(where, node)
                for name in arrays
                for variable in _variables(where, path, name, arrays)
            ]
    if not found:
        raise FastsrError(
            f"{where} holds no cube. Save an array with a dimension called wavelength, band or channel."
        )
    return found


def stamp(variable: Variable) -> str:
    """A digest of the names, sizes and times of an array's files, which changes when its pixels do."""
    folder = Folder(f"{variable.where}/{variable.array.path}".rstrip("/"))
    return digest((variable.where, variable.array.path, folder.listing()))
