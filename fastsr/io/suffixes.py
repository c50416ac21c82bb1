"""Which kind of file each suffix means."""

from pathlib import Path

from fastsr.io.formats import FORMATS, suffixes_of

PICTURES = suffixes_of("picture")
RAW = suffixes_of("raw")
CONTAINERS = suffixes_of("arrays")
CUBES = suffixes_of("cube")
TABLES = suffixes_of("table")
SPREADSHEETS = set(FORMATS["spreadsheet"].suffixes.split())
ENVI_DATA = (".img", ".raw", ".dat", ".bsq", ".bil", ".bip", ".bin", ".sli", ".cube", ".envi", ".hyspex")
_SELF_DESCRIBING = PICTURES | RAW | CONTAINERS | TABLES - {".dat"} | {".json"}


def envi_header(path: Path) -> Path | None:
    """The header that makes ``path`` an ENVI cube: itself, or the one beside it."""
    if (suffix := path.suffix.lower()) == ".hdr":
        return path
    if suffix in _SELF_DESCRIBING or not path.is_file():
        return None
    beside = (path.with_name(stem + end) for stem in (path.name, path.stem) for end in (".hdr", ".HDR"))
    return next((header for header in beside if header.is_file()), None)


def envi_name(header: Path) -> str:
    """The scene's name: ``field`` for both ``field.hdr`` and ``field.bip.hdr``."""
    data = Path(header.stem)
    return data.stem if data.suffix.lower() in ENVI_DATA else header.stem
