"""Which kind of file each suffix means."""

from pathlib import Path

PICTURES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".exr", ".bmp", ".webp", ".ppm", ".pgm", ".jp2"}
RAW = {".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw", ".3fr", ".iiq"}
CONTAINERS = {".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf", ".he5", ".nc"}
SPREADSHEETS = {".xlsx", ".xls", ".xlsm", ".xlsb", ".ods"}
_COLOUR_TOOLS = {".ti3", ".cie", ".sp", ".cgats", ".it8", ".cxf", ".mxf"}
_INSTRUMENTS = {".sed", ".sig", ".jaz", ".jazirrad", ".transmission", ".reflection", ".ttt", ".trt", ".irr"}
TABLES = (
    {".csv", ".tsv", ".txt", ".dat", ".tab", ".asc", ".prn"} | SPREADSHEETS | _COLOUR_TOOLS | _INSTRUMENTS
)
ENVI_DATA = (".img", ".raw", ".dat", ".bsq", ".bil", ".bip", ".bin", ".sli", ".cube", ".envi", ".hyspex")
CUBES = CONTAINERS | {".hdr", ".tif", ".tiff", ".exr"}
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
