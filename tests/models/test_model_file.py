"""Model files: those of this format keep their meaning, and any other file is refused in words."""

import json
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import fastsr
from fastsr import FastsrError
from fastsr.models.schema import SCHEMA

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


def test_no_flipped_bit_gives_another_model_or_a_traceback(tmp_path):
    path = tmp_path / "model.npz"
    fastsr.load(KEPT / "lr.npz").save(path)
    content, expected = path.read_bytes(), fastsr.load(path).describe()
    headers = [found.start() for found in re.finditer(rb"PK[\1\3\5]|NUMPY", content)]
    for place in {start + offset for start in (*headers[:4], *headers[-2:]) for offset in range(0, 70)}:
        damaged = bytearray(content)
        damaged[place % len(content)] ^= 1 << place % 8
        path.write_bytes(damaged)
        with suppress(FastsrError):
            assert fastsr.load(path).describe() == expected


def test_the_manual_gives_every_record_and_key():
    manual = (Path(__file__).parents[2] / "docs/model-file.md").read_text(encoding="utf-8")
    words = {word for record in SCHEMA.by_name.values() for word in (record.name, *record.keys)}
    assert {word for word in words if f"`{word}`" not in manual} == set()


def test_a_consistent_models_fingerprint_does_not_depend_on_the_cpu(monkeypatch):
    path = Path(__file__).parents[1] / "released/0.2.0/pr-consistent.npz"
    expected = fastsr.load(path).fingerprint
    for width in 16, 32, 64:
        monkeypatch.setattr("fastsr.kernels.tiles.VECTOR_BYTES", width)
        assert fastsr.load(path).fingerprint == expected
