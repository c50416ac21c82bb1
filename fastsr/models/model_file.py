"""Model files: a NumPy ``.npz`` of plain arrays, and a JSON header that names them. Never a pickle."""

import hashlib
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.outputs import written_aside
from fastsr.models.format_1 import migrate
from fastsr.models.schema import FORMAT, MODEL, SCHEMA

HEADER = "fastsr_model"
MOST_BYTES = 2**32
"""A file whose entries claim more is damaged: the largest model, A++ with 240 bands, takes a sixtieth."""
BUILT_IN_SRGB = Path(__file__).with_name("srgb.npz")
"""Made by ``fastsr train --camera srgb``, from the built-in reflectances alone."""


def fingerprint_of(value: Any) -> str:
    """A short name for anything that a model file can hold, which changes when that does."""
    arrays: dict[str, np.ndarray] = {}
    result = hashlib.sha256(json.dumps(SCHEMA.pack(value, arrays)).encode())
    for array in arrays.values():
        result.update(array.tobytes())
    return result.hexdigest()[:16]


def write_model(model: Any, path: Path) -> None:
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT, "model": SCHEMA.pack(model, arrays)}
    arrays[HEADER] = np.array(json.dumps(header).encode())
    with written_aside(path) as aside, aside.open("wb") as file:
        np.savez(file, **arrays)


def locate_model(name: str | os.PathLike[str]) -> Path:
    """The file that a user means. ``srgb`` is the built-in model, unless there is a file of that name."""
    path = Path(name).expanduser()
    return BUILT_IN_SRGB if os.fspath(name).lower() == "srgb" and not path.is_file() else path


def is_model_file(path: str | os.PathLike[str]) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{HEADER}.npy" in archive.namelist()
    except OSError, zipfile.BadZipFile, NotImplementedError, ValueError:
        return False


def read_model(path: Path) -> Any:
    """The Model in a file of this format or an earlier one."""
    if not path.exists():
        raise FastsrError(
            f"There is no model at {path}. Check the name, give srgb for the built-in one, "
            "or make one with `fastsr train`."
        )
    if not is_model_file(path):
        raise FastsrError(
            f"{path} is not a fastsr model, or is damaged or cut short. "
            "Name the model first, or make one with `fastsr train`."
        )
    try:
        arrays = _read_arrays(path)
        header = json.loads(arrays[HEADER].item())
        if header["format"] == 1:
            return migrate(header["model"], arrays)
        if header["format"] <= FORMAT:
            if header["model"]["record"] != MODEL.name:
                raise ValueError("it holds no model")
            return SCHEMA.unpack(header["model"], arrays)
    except Exception as error:  # zipfile and NumPy meet damage with a dozen kinds of exception.
        raise FastsrError(f"The model {path} is damaged ({error}). Restore it, or train it again.") from error
    raise FastsrError(
        f"The model {path} has format {header['format']}, and this version reads up to format {FORMAT}. "
        "Upgrade fastsr."
    )


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as archive:
        if sum(entry.file_size for entry in archive.zip.infolist()) > MOST_BYTES:
            raise ValueError(f"it claims over {MOST_BYTES // 2**30} GiB")
        # NumPy stops reading where an entry's header says, which may be before its checksum is checked.
        if damaged := archive.zip.testzip():
            raise ValueError(f"{damaged} fails its checksum")
        return dict(archive)
