"""The text of an ENVI header, in the spellings that cameras and programs write."""

import re
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import reading
from fastsr.io.text import read_text

MAX_HEADER_BYTES = 2**24
_SPELLINGS = {
    "wavelengths": "wavelength",
    "wavelength unit": "wavelength units",
    "wavelengths units": "wavelength units",
    "bad band list": "bbl",
    "datatype": "data type",
    "byteorder": "byte order",
}
_CLOSERS = {"{": "}", "[": "]"}


def _fields(text: str) -> dict[str, str]:
    """A value ends with its line, unless it opens a bracket there or at the start of the next."""
    entries = list[tuple[str, list[str]]]()
    opener = ""
    depth = 0
    for line in map(str.strip, text.splitlines()):
        if not line or line.startswith(";"):
            continue
        if depth <= 0:
            awaits_value = entries and entries[-1][1] == [""] and line[0] in _CLOSERS
            if not awaits_value:
                key, equals, line = (part.strip() for part in line.partition("="))
                if not equals:
                    continue
                entries.append((key, []))
            opener = line[:1] if line[:1] in _CLOSERS else ""
            depth = 0
        entries[-1][1].append(line)
        if opener:
            depth += line.count(opener) - line.count(_CLOSERS[opener])
    if depth > 0:
        raise ValueError(f"the bracket after `{entries[-1][0][:40]}` is never closed")
    return {_key(key): "\n".join(lines).strip() for key, lines in entries}


def _key(spelt: str) -> str:
    key = " ".join(spelt.lower().split())
    key = key if key.startswith("fastsr_") else key.replace("_", " ")
    return _SPELLINGS.get(key, key)


class EnviHeader:
    """The fields of a header, by their names in lower case."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            is_radiance = file.read(2) == b"#?"
        if is_radiance or path.stat().st_size > MAX_HEADER_BYTES:
            raise FastsrError(
                f"{path} is not an ENVI header. If it is a Radiance picture, save it as OpenEXR."
            )
        text = read_text(path)
        if not text.lstrip().upper().startswith("ENVI"):
            what = "an ESRI header, not" if "nrows" in text.lower() else "not"
            raise FastsrError(
                f"{path} is {what} an ENVI header, whose first line is ENVI. "
                "Convert the cube, for instance with `gdal_translate -of ENVI`."
            )
        self.path = path
        with reading(path, "an ENVI header"):
            self.fields = _fields(text)

    def words(self, key: str) -> list[str]:
        """The items of a list, or the one value before any comment."""
        value = self.fields.get(key, "")
        items = (
            value[1:].rpartition(_CLOSERS[value[0]])[0] if value[:1] in _CLOSERS else value.partition(";")[0]
        )
        return [word for item in items.split(",") if (word := item.strip().strip("'\""))]

    def numbers(self, key: str) -> np.ndarray:
        try:
            return np.array(re.sub(r"[][;]", " ", " ".join(self.words(key))).split(), np.float64)
        except ValueError as error:
            raise FastsrError(f"{self.path}: `{key}` must hold numbers ({str(error)[:80]}).") from error

    def count(self, key: str, default: int | None = None) -> int:
        numbers = self.numbers(key)
        if not len(numbers) and default is not None:
            return default
        if len(numbers) != 1 or not 0 <= numbers[0] < 2**63 or numbers[0] % 1:
            raise FastsrError(f"{self.path} needs a line `{key} = N`, with a whole number.")
        return int(numbers[0])
