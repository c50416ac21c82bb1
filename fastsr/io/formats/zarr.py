"""Zarr v2 and v3, on disk or at a URL: users' own as xarray reads them, our results, and our stores."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec
from zarr.storage import LocalStore

from fastsr.io.formats.base import FormatWriter, Write, facts_of
from fastsr.io.source import Header
from fastsr.version import VERSION

# xarray reads it, and finds the members of a group by it on a server that lists nothing.
warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")

_LAYOUT: dict[str, Any] = {
    # Checksummed but not compressed: lz4 saves little on floats, and takes longer than the model.
    "compressors": [Crc32cCodec()],
    # With this separator an array is one folder, not a folder for every chunk.
    "chunk_key_encoding": {"name": "default", "separator": "."},
}
_EVERY_CHUNK: Any = {"write_empty_chunks": True}
"""So a chunk that is missing was lost, and is not blank."""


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

    def create(self) -> None:
        header, store = self.header, LocalStore(self.path)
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

    @contextmanager
    def open(self) -> Iterator[Write]:
        group: Any = zarr.open_group(LocalStore(self.path), mode="r+")
        arrays = {
            name: zarr.Array(zarr.AsyncArray(array.metadata, array.store_path, _EVERY_CHUNK))
            for name, array in group.arrays()
        }

        def write(top: int, values: np.ndarray, **extras: np.ndarray) -> None:
            for name, rows in {self._name: values, **extras}.items():
                array = arrays[name]
                array[top : top + len(rows)] = rows.reshape(len(rows), *array.shape[1:])

        yield write
