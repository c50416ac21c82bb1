"""A file as text, in whichever encoding it was saved."""

from pathlib import Path

from charset_normalizer import from_bytes

from fastsr.errors import FastsrError

MAX_TEXT_BYTES = 2**29


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise FastsrError(f"{path} is over {MAX_TEXT_BYTES >> 20} MiB, too much text. Save it as .npy.")
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None or "\0" in str(text):
        raise FastsrError(
            f"{path} is not text, nor any other kind of file that is read. See docs/formats.md."
        )
    return str(text).lstrip("\ufeff")
