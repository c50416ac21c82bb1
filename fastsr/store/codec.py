"""The bytes of a chunk: zarr's ``bytes``, ``blosc`` and ``crc32c`` codecs, without zarr's event loop."""

import google_crc32c
import numpy as np
from numcodecs import blosc

from fastsr.files.scratch import scratch

# On the main thread Blosc would otherwise start threads of its own, beyond --workers.
blosc.use_threads = False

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


def encode(values: np.ndarray, level: int) -> tuple[bytes | memoryview, bytes]:
    """The two parts of the file that holds C-ordered ``values``: the body, and its checksum."""
    if level:
        body = blosc.compress(values, b"lz4", level, blosc.SHUFFLE, 0)
        return body, google_crc32c.value(body).to_bytes(4, "little")
    octets = values.reshape(-1).view(np.uint8)
    return octets.data, google_crc32c.value(octets).to_bytes(4, "little")


def is_intact(stored: bytes) -> bool:
    return google_crc32c.value(stored) == RESIDUE


def decode(stored: bytes, dtype: str, slot: str) -> np.ndarray:
    """The flat values of an intact compressed chunk, in this thread's buffer called ``slot``."""
    size = int.from_bytes(stored[4:8], "little")  # Blosc's header holds the decompressed size here.
    buffer = scratch(slot, (size,), np.uint8)
    blosc.decompress(memoryview(stored)[:-4], buffer)
    return buffer.view(dtype)
