"""The files and folders that lie beside pictures and cubes without being any: masks, previews, references."""

import re
from collections.abc import Collection
from pathlib import Path

from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.formats import EXTRAS

_ROLES = {
    "masks": r"masks?|labels?|segmentations?",
    "previews": r"previews?|thumbs?|thumbnails?|quicklooks?",
    "reference frames": r"darks|flats|(dark|flat)[ _-]?(frame|field)s?",
    "flags and intervals": "|".join(EXTRAS),
}
_REFERENCE = re.compile(
    r"(dark|white|black)[ _-]?(ref(erence)?|current|cal(ib\w*)?|frame)s?(?![a-z])|flat[ _-]?(field|frame)"
    r"|(?<![a-z])ref(erence)?[ _-](dark|white)(?![a-z])"
)
_BARE_REFERENCE = re.compile(r"(dark|white)[ _-]?\d*")
"""For ENVI cubes only: a photograph of this name may well be a scene."""


def channels_of(picture: Path) -> int:
    """A picture that cannot be opened counts as RGB, so that it stays an input and is named later."""
    from fastsr.io.formats.pictures import open_file

    try:
        return open_file(picture).shape[2]
    except FastsrError:
        return 3


def folder_role(name: str) -> str | None:
    return next((role for role, words in _ROLES.items() if re.fullmatch(words, name.lower())), None)


def _picture_role(path: Path, stems: Collection[str]) -> str | None:
    """The word must start or end the name. A photograph of a mask is in colour, and names no other file."""
    for role in ("masks", "previews"):
        word = rf"({_ROLES[role]})"
        rest, found = re.subn(rf"^{word}($|[ _.-]+|(?=\d))|[ _.-]+{word}[ _-]?\d*$", "", path.stem.lower())
        if found and (
            not rest.strip("0123456789") or rest in stems or role == "previews" or channels_of(path) == 1
        ):
            return role
    return None


def file_role(path: Path, names: Collection[str], stems: Collection[str]) -> str | None:
    """What a file is, if it is no input. ``names`` and ``stems`` are those of its folder, in lower case."""
    stem = path.stem.lower()
    suffix = path.suffix.lower()
    if _REFERENCE.search(stem):
        return "reference frames"
    if suffix in suffixes.PICTURES:
        return _picture_role(path, stems)
    if suffix != ".hdr":
        return None
    name = suffixes.envi_name(path).lower()
    if _BARE_REFERENCE.fullmatch(name):
        return "reference frames"
    if re.search(r"(^|[ _.-])masks?$", name):
        return "masks"
    has_data = any(stem + end in names for end in suffixes.ENVI_DATA)
    if not has_data and any(stem + end in names for end in (".tif", ".tiff")):
        return "headers of other files"
    if (
        path.parent.name == "capture"
        and (path.parent.parent / "results" / f"REFLECTANCE_{path.name}").exists()
    ):
        return "counts whose reflectance is there too"  # As a Specim IQ saves them.
    return None
