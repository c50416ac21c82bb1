"""Which kind of file each suffix means."""

from pathlib import Path

PICTURES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".exr", ".bmp", ".webp", ".ppm", ".pgm", ".jp2"}
RAW = {".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw", ".3fr", ".iiq"}
CONTAINERS = {".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf", ".he5", ".nc"}
TABLES = {".csv", ".tsv", ".txt", ".dat", ".tab", ".asc", ".prn"}
ENVI_DATA = (".img", ".raw", ".dat", ".bsq", ".bil", ".bip", ".bin", ".sli", ".cube", ".envi", ".hyspex")
SPREADSHEETS = {".xlsx", ".xls", ".xlsm", ".ods", ".numbers"}
CUBES = CONTAINERS | {".hdr", ".tif", ".tiff", ".exr"}
_SELF_DESCRIBING = PICTURES | RAW | CONTAINERS | {".csv", ".tsv", ".txt", ".json"}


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
