"""The bytes of a chunk: zarr's ``bytes``, ``blosc`` and ``crc32c`` codecs, without zarr's event loop."""

from typing import Any, Literal, NamedTuple

import google_crc32c
import imagecodecs
import numpy as np

from fastsr.io.scratch import scratch

_blosc: Any = imagecodecs  # It takes any buffer, though its stubs say otherwise.

BLOSC_HEADER = 16
RESIDUE = 0x48674BC7
"""The CRC-32C of any bytes followed by their own. Checking this copies nothing, and frees the GIL."""


class Packing(NamedTuple):
    """How Blosc compresses, with lz4."""

    shuffle: Literal["shuffle", "bitshuffle"]
    level: int


BY_BYTES = Packing("shuffle", 5)
"""The fastest to decode, where each value has a byte that hardly changes."""
BY_BITS = Packing("bitshuffle", 1)
"""For values that fill 16 bits: smaller, and encoded in half the time."""


def encode(values: np.ndarray, packing: Packing | None = None) -> tuple[memoryview, bytes]:
    """The two parts of the file that holds C-ordered ``values``: the body, and its checksum.

    A compressed body lasts until this thread encodes another.
    """
    flat = values.reshape(-1)  # Blosc shuffles the items of the array that it is given.
    body = flat.view(np.uint8)
    if packing:
        room = scratch("compressed", (body.size + BLOSC_HEADER,), np.uint8)
        packed = _blosc.blosc_encode(
            flat, packing.level, compressor="lz4", shuffle=packing.shuffle, numthreads=1, out=room
        )
        body = room[: len(packed)]
    return body.data, google_crc32c.value(body).to_bytes(4, "little")


def is_intact(stored: bytes) -> bool:
    return google_crc32c.value(stored) == RESIDUE


def decode(stored: bytes, dtype: str, slot: str) -> np.ndarray:
    """The flat values of an intact compressed chunk, in this thread's buffer called ``slot``."""
    size = int.from_bytes(stored[4:8], "little")  # Blosc's header holds the decompressed size here.
    buffer = scratch(slot, (size,), np.uint8)
    _blosc.blosc_decode(memoryview(stored)[:-4], numthreads=1, out=buffer)
    return buffer.view(dtype)
