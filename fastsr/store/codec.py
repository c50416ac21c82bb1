"""The bytes of a chunk: zarr's ``bytes``, ``blosc`` and ``crc32c`` codecs, without zarr's event loop."""

import google_crc32c
import imagecodecs
import numpy as np

from fastsr.files.scratch import scratch

BLOSC_HEADER = 16
RESIDUE = 0x48674BC7
"""The CRC-32C of any bytes followed by their own. Checking this copies nothing, and frees the GIL."""


def codecs(dtype: np.dtype, level: int) -> list[dict]:
    """How zarr metadata describes ``encode``. Byte shuffle decodes twice as fast as bit shuffle."""
    settings = {
        "typesize": dtype.itemsize,
        "cname": "lz4",
        "clevel": level,
        "shuffle": "shuffle",
        "blocksize": 0,
    }
    compression = [{"name": "blosc", "configuration": settings}] if level else []
    return [{"name": "bytes", "configuration": {"endian": "little"}}, *compression, {"name": "crc32c"}]


def encode(values: np.ndarray, level: int) -> tuple[memoryview, bytes]:
    """The two parts of the file that holds C-ordered ``values``: the body, and its checksum.

    A compressed body lasts until this thread encodes another.
    """
    body = values.reshape(-1).view(np.uint8)
    if level:
        room = scratch("compressed", (body.size + BLOSC_HEADER,), np.uint8)
        # What is shuffled are the items of the array that is given, whatever ``typesize`` says.
        packed = imagecodecs.blosc_encode(
            values.reshape(-1), level, compressor="lz4", shuffle=1, numthreads=1, out=room
        )
        body = room[: len(packed)]
    return body.data, google_crc32c.value(body).to_bytes(4, "little")


def is_intact(stored: bytes) -> bool:
    return google_crc32c.value(stored) == RESIDUE


def decode(stored: bytes, dtype: str, slot: str) -> np.ndarray:
    """The flat values of an intact compressed chunk, in this thread's buffer called ``slot``."""
    size = int.from_bytes(stored[4:8], "little")  # Blosc's header holds the decompressed size here.
    buffer = scratch(slot, (size,), np.uint8)
    imagecodecs.blosc_decode(memoryview(stored)[:-4], numthreads=1, out=buffer)
    return buffer.view(dtype)
