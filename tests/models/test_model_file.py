"""Model files: those of this format keep their meaning, and any other file is refused in words."""

import json
from pathlib import Path

import numpy as np
import pytest

import fastsr
from fastsr import FastsrError

KEPT = Path(__file__).with_name("format_1")
"""Models that synthetic spectra trained, and the spectra that they gave when they were written."""


@pytest.mark.parametrize("name", ["lr", "pr", "rpr", "rbfn", "aplus", "aplusplus", "lattice"])
def test_files_of_format_1_give_the_same_spectra(name):
    model = fastsr.load(KEPT / f"{name}.npz")
    with np.load(KEPT / "spectra.npz") as kept:
        np.testing.assert_allclose(model.apply(kept["responses"]), kept[name].clip(0), rtol=1e-4, atol=1e-5)
    assert model.describe()["settings"]["model"] == name


def rewritten(change):
    def rewrite(path):
        with np.load(path) as file:
            arrays = dict(file)
        header = json.loads(arrays["fastsr_model"].item())
        change(header, arrays)
        np.savez(path, **arrays | {"fastsr_model": np.array(json.dumps(header).encode())})

    return rewrite


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[content.index(fastsr.load(path).predictor.coefficients.tobytes("A")[:8])] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (Path.unlink, "There is no model"),
        (lambda path: path.write_bytes(b""), "not a fastsr model"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "cut short"),
        (lambda path: np.savez(path, weights=np.ones(3)), "not a fastsr model"),
        (flip_a_bit, "damaged"),
        (rewritten(lambda header, _: header.update(format=3)), "format 3.*Upgrade"),
        (rewritten(lambda header, _: header["model"].update({"class": "Unknown"})), "damaged"),
        (rewritten(lambda header, _: header.update(model=3)), "damaged"),
        (rewritten(lambda _, arrays: arrays.pop("gamma")), "damaged"),
        (rewritten(lambda _, arrays: arrays.update(gamma=np.array([{}]))), "damaged.*allow_pickle"),
        (rewritten(lambda _, arrays: arrays.update(wavelengths=np.arange(99.0))), "damaged"),
    ],
)
def test_a_bad_file_is_named(tmp_path, harm, cause):
    path = tmp_path / "model.npz"
    path.write_bytes((KEPT / "pr.npz").read_bytes())
    harm(path)
    with pytest.raises(FastsrError, match=cause) as raised:
        fastsr.load(path)
    assert str(path) in str(raised.value)


def test_a_save_that_fails_keeps_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError("No space left on device")

    (tmp_path / "model.npz").write_text("old")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(FastsrError, match=r"model\.npz cannot be written: No space"):
        fastsr.load(KEPT / "lr.npz").save(tmp_path / "model.npz")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
