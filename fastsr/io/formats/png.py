"""PNG, which is read as any picture is. It is written here, since libpng's deflate would take half a job."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from isal import isal_zlib

from fastsr.io.facts import escaped, facts_of
from fastsr.io.formats.base import FormatWriter, Write
from fastsr.io.formats.pictures import open_file as open_file

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 3: 2}
"""By the number of channels: grey and RGB."""
_FILTER_UP = 2
"""Each row is stored as its difference from the last, which suits noisy pictures as well as any filter."""
_GAMMA_OF_ONE = 100_000


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = isal_zlib.crc32(content, isal_zlib.crc32(kind))
    return b"".join([struct.pack(">I", len(content)), kind, content, struct.pack(">I", checksum)])


class PngWriter(FormatWriter):
    """Of 8 or 16 bits, grey or with three channels."""

    def _before_the_pixels(self) -> Iterator[bytes]:
        header = self.header
        rows, columns, channels = header.shape
        depth = 8 * header.dtype.itemsize
        yield _SIGNATURE
        yield _chunk(b"IHDR", struct.pack(">IIBB3x", columns, rows, depth, _COLOUR_TYPES[channels]))
        if header.icc_profile:
            yield _chunk(b"iCCP", b"ICC profile\0\0" + isal_zlib.compress(header.icc_profile))
        elif header.encoding == "srgb":
            yield _chunk(b"sRGB", b"\0")
        else:
            yield _chunk(b"gAMA", struct.pack(">I", _GAMMA_OF_ONE))
        for key, text in facts_of(header).items():
            yield _chunk(b"tEXt", f"{key}\0{escaped(text)}".encode())

    @contextmanager
    def open(self) -> Iterator[Write]:
        deflate = isal_zlib.compressobj(level=1)
        above = np.zeros(self.header.row_bytes, np.uint8)

        def write(top: int, values: np.ndarray, **extras: np.ndarray) -> None:
            big_endian = values.astype(values.dtype.newbyteorder(">"), copy=False)
            rows = big_endian.reshape(len(values), -1).view(np.uint8)
            lines = np.empty((len(rows), 1 + len(above)), np.uint8)
            lines[:, 0] = _FILTER_UP
            np.subtract(rows[0], above, out=lines[0, 1:])
            np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
            above[:] = rows[-1]
            if compressed := deflate.compress(lines.data):
                file.write(_chunk(b"IDAT", compressed))

        with self.path.open("wb") as file:
            file.writelines(self._before_the_pixels())
            yield write
            file.write(_chunk(b"IDAT", deflate.flush()) + _chunk(b"IEND", b""))
