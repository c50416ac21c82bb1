"""Finds the colour space that a picture declares: by a profile, a PNG's chunks, Exif or OpenEXR's header."""

import re
import struct
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.io.colour_spaces import ADOBE_RGB, SRGB, ColourSpace, cicp_space, space_of

_PNG_COLOUR_CHUNKS = {b"cICP": 4, b"sRGB": 1, b"gAMA": 4, b"cHRM": 32}
"""With their lengths."""
_MOST_CHUNKS = 10_000
_EXIF_BYTES = 1 << 17
_OPTION_FILE = re.compile(b"(\0\1\0\2\0\0\0\4|\1\0\2\0\4\0\0\0)R03")
"""The entry by which cameras mark Adobe RGB, in either byte order. OpenImageIO does not give it."""
_UNCALIBRATED = 0xFFFF


def _png_chunks(path: Path) -> dict[bytes, bytes]:
    """OpenImageIO drops cHRM, and calls a PNG sRGB unless it says otherwise."""
    chunks = {}
    with path.open("rb") as file:
        file.seek(8)
        for _ in range(_MOST_CHUNKS):
            length, kind = struct.unpack(">I4s", file.read(8).ljust(8, b"\0"))
            if kind in (b"IDAT", bytes(4)):
                break
            end = file.tell() + length + 4
            if _PNG_COLOUR_CHUNKS.get(kind) == length:
                chunks[kind] = file.read(length).ljust(length, b"\0")
            file.seek(end)
    return chunks


def _png_space(chunks: dict[bytes, bytes]) -> ColourSpace | None:
    if b"sRGB" in chunks:
        return space_of("sRGB", SRGB, "srgb")
    exponent = int.from_bytes(chunks.get(b"gAMA", b""))
    chromaticities = np.frombuffer(chunks.get(b"cHRM", b""), ">u4") / 100_000
    if not len(chromaticities) and not exponent:
        return None
    if not len(chromaticities) and exponent == 100_000:  # As `simulate` marks any camera's responses.
        return ColourSpace("linear values of unknown primaries", None)
    gamma = 100_000 / exponent if exponent else 2.2
    if not len(chromaticities) or np.allclose(chromaticities, SRGB, atol=0.002):
        # Programs write these beside sRGB pixels, for readers that know no better.
        is_srgb = abs(gamma - 2.2) < 0.03
        return space_of(
            "sRGB" if is_srgb else f"sRGB with gamma {gamma:.3g}", SRGB, "srgb" if is_srgb else gamma
        )
    name = "Adobe RGB" if np.allclose(chromaticities, ADOBE_RGB, atol=0.002) else "the primaries of its cHRM"
    return space_of(name, chromaticities.tolist(), gamma)


def _is_adobe_rgb(path: Path, spec: Any) -> bool:
    code = spec.get_int_attribute("Exif:ColorSpace")
    if code != _UNCALIBRATED:
        return code == 2
    with path.open("rb") as file:
        return bool(_OPTION_FILE.search(file.read(_EXIF_BYTES)))


def declared_space(path: Path, spec: Any, kind: str) -> ColourSpace | None:
    """``spec`` and ``kind`` are OpenImageIO's. Where a file declares several, the order is PNG's own."""
    chunks = _png_chunks(path) if kind == "png" else {}
    if b"cICP" in chunks:
        return cicp_space(*chunks[b"cICP"][:2])
    if (profile := spec.getattribute("ICCProfile")) is not None:
        name = spec.get_string_attribute("ICCProfile:profile_description")
        return ColourSpace(name or "its ICC profile", bytes(profile))
    if chunks:
        return _png_space(chunks)
    if kind == "openexr" and np.shape(stated := spec.getattribute("chromaticities")) == (8,):
        return space_of("the linear primaries of its header", (*stated[6:], *stated[:6]), 1.0)
    return space_of("Adobe RGB", ADOBE_RGB, 563 / 256) if _is_adobe_rgb(path, spec) else None
