"""A file as text, in whichever encoding it was saved."""

import math
from pathlib import Path

from charset_normalizer import from_bytes

from fastsr.errors import FastsrError

MAX_TEXT_BYTES = 2**29
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
"""The last takes any bytes, so that a title in another script never hides the numbers below it."""


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise FastsrError(f"{path} is over {MAX_TEXT_BYTES >> 20} MiB, too much text. Save it as .npy.")
    return str(from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf).best())
