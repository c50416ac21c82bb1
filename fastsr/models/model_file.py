"""Model files: a NumPy ``.npz`` of plain arrays, and a JSON header that names them. Never a pickle."""

import hashlib
import json
import os
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.outputs import written_aside

FORMAT = 1
HEADER = "fastsr_model"


def flatten(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """A value as JSON. Its arrays move into ``arrays``, and its dataclasses are tagged with their class."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if is_dataclass(value):
        own = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
        return {"class": type(value).__name__, "fields": flatten(own, name, arrays)["dict"]}
    if isinstance(value, dict):
        return {
            "dict": {key: flatten(item, f"{name}.{key}".lstrip("."), arrays) for key, item in value.items()}
        }
    return value.item() if isinstance(value, np.generic) else value


def _rebuild(value: Any, arrays: Any, classes: dict[str, type]) -> Any:
    if not isinstance(value, dict):
        return tuple(value) if isinstance(value, list) else value
    if "array" in value:
        return arrays[value["array"]]
    members = value["fields" if "class" in value else "dict"]
    items = {key: _rebuild(item, arrays, classes) for key, item in members.items()}
    return classes[value["class"]](**items) if "class" in value else items


def digest(value: Any) -> str:
    arrays: dict[str, np.ndarray] = {}
    result = hashlib.sha256(json.dumps(flatten(value, "", arrays)).encode())
    for array in arrays.values():
        result.update(array.tobytes())
    return result.hexdigest()[:16]


def write_model(model: Any, path: Path) -> None:
    arrays: dict[str, Any] = {}
    arrays[HEADER] = np.array(json.dumps({"format": FORMAT, "model": flatten(model, "", arrays)}).encode())
    with written_aside(path) as aside, aside.open("wb") as file:
        np.savez(file, **arrays)


def is_model_file(path: str | os.PathLike[str]) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{HEADER}.npy" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def read_model(path: Path, classes: list[type]) -> Any:
    if not path.exists():
        raise FastsrError(f"There is no model at {path}. Check the name, or make one with `fastsr train`.")
    if not is_model_file(path):
        raise FastsrError(
            f"{path} is not a fastsr model, or is cut short. "
            "Name the model first, or make one with `fastsr train`."
        )
    try:
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(arrays[HEADER].item())
            if header["format"] <= FORMAT:
                model = _rebuild(header["model"], arrays, {known.__name__: known for known in classes})
                if not isinstance(model, classes[0]):
                    raise ValueError("it holds no model")
                return model
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise FastsrError(f"The model {path} is damaged ({error}). Restore it, or train it again.") from error
    raise FastsrError(
        f"The model {path} has format {header['format']}, and this version reads format {FORMAT}. "
        "Upgrade fastsr."
    )
