"""A result of ``apply`` as zarr: one group with ``spectra`` and ``wavelength``, which xarray opens."""

import json

import numpy as np

from fastsr.io.writers.canvas import Canvas
from fastsr.store import codec, metadata
from fastsr.store.folder import Folder
from fastsr.store.grid import Grid
from fastsr.store.metadata import DOCUMENT
from fastsr.version import VERSION


class ZarrCanvas(Canvas):
    """Checksummed but not compressed: lz4 saves little on floats, and takes longer than the model."""

    suffixes = (".zarr",)
    is_folder = True
    piece = 1 << 15

    @staticmethod
    def owns(folder: str) -> bool:
        try:
            return "fastsr_result" in json.loads(Folder(folder).get(DOCUMENT) or b"{}").get("attributes", {})
        except (ValueError, AttributeError):
            return False

    def start(self) -> None:
        sheet, self.folder = self.sheet, Folder(self.paths[0])
        assert sheet.wavelengths is not None
        rows, columns, bands = sheet.shape
        self.grid = Grid(rows, columns, self.height, columns)
        attributes: metadata.Document = {"source": sheet.source, "quantity": sheet.quantity or "unknown"}
        if sheet.scale is not None:
            attributes |= {"scale_factor": 1 / sheet.scale, "_FillValue": sheet.no_data}
        depth = {"wavelength": bands}
        members = {
            "spectra": metadata.pixel_array(
                self.grid, sheet.is_table, depth, sheet.dtype.name, attributes, None
            ),
            "wavelength": metadata.wavelength_array(bands),
        }
        header = {"fastsr_result": VERSION, **sheet.map_info}
        self.folder.put(DOCUMENT, metadata.dump(metadata.group(header, members)))
        for name, document in members.items():
            self.folder.put(f"{name}/{DOCUMENT}", metadata.dump(document))
        self.folder.put("wavelength/c.0", *codec.encode(np.ascontiguousarray(sheet.wavelengths, float)))

    def write(self, top: int, values: np.ndarray) -> None:
        key = metadata.chunk_key(self.grid, top // self.height, self.sheet.is_table, True)
        if missing := self.height - len(values):  # zarr stores the last chunk at the full size too.
            values = np.pad(values, ((0, missing), (0, 0), (0, 0)))
        self.folder.put(f"spectra/{key}", *codec.encode(values))
