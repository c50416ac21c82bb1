"""Captures through ``ingest``, ``train`` and ``apply``."""

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from scipy import ndimage

import fastsr
from fastsr import FastsrError
from fastsr.cli import main

SIZE = (48, 60)
NM = np.arange(400, 701, 50)


@pytest.fixture
def truth(tmp_path, monkeypatch):
    """Two 12-bit shots of a scene of six degrees of freedom, the second two pixels to the left."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    responses = rng.uniform(0.1, 0.7, (4, 5, 6)).repeat(12, 0).repeat(12, 1)
    spectra = responses @ rng.uniform(0, 0.2, (6, len(NM)))
    falloff = 1 - np.linspace(-0.6, 0.6, SIZE[1])[:, None] ** 2 * np.ones((*SIZE, 3))
    shots = {
        "A": responses[..., :3],
        "B": ndimage.shift(responses[..., 3:], (0, -2, 0), order=0, mode="nearest"),
    }
    (tmp_path / "shots").mkdir()
    for ending, shot in shots.items():
        for name, light in (("x", shot), ("flat", 0.9), ("dark", 0)):
            counts = np.rint(3800 * light * falloff + 200).astype(np.uint16)
            tifffile.imwrite(f"shots/{name}_{ending}.tif", counts, photometric="rgb")
    np.save("x.npy", spectra)
    return spectra


def test_a_model_remembers_the_capture_of_its_store_and_apply_needs_it(truth, tmp_path):
    capture = {"stack": "A,B", "dark": "shots/dark*", "flat": "shots/flat*"}
    fastsr.ingest("x.npy", "s", wavelengths=NM, responses="shots", response_scale=4095, **capture)
    with pytest.raises(FastsrError, match="corrected otherwise"):
        fastsr.ingest("x.npy", "s", wavelengths=NM, responses="shots/x*", stack="A,B")
    model = fastsr.train("s", model="lr", method="ls")
    model.save("m.npz")
    for option, wrong in (("stack", "B,A"), ("stack", None), ("dark", None), ("flat", None)):
        with pytest.raises(FastsrError, match=f"read with --{option}"):
            fastsr.apply("m.npz", "shots", "out", **capture | {option: wrong})

    (tmp_path / "shots/y_A.tif").write_bytes(b"")
    words = [f"--{option}={value}" for option, value in capture.items()]
    ran = CliRunner().invoke(main, ["apply", "m.npz", "shots", "-o", "out", "--format", "npy", *words])
    assert ran.exit_code == 1 and "y_A.tif lacks its shot B" in ran.output and "96 filled in" in ran.output
    np.testing.assert_allclose(np.load("out/x.npy"), truth, atol=0.003)
    np.testing.assert_array_equal(np.load("out/flags/x.npy") & 9, 8 * (np.indices(SIZE)[1] < 2))

    assert len(fastsr.apply(model, "shots/x*", "out", format="npy", **capture).kept) == 1
    tifffile.imwrite("shots/dark_A.tif", np.zeros((*SIZE, 3), np.uint16))
    with pytest.raises(FastsrError, match="other options"):
        fastsr.apply(model, "shots/x*", "out", format="npy", **capture)
