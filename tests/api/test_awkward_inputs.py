"""What goes wrong for users of other tools, through the commands.

A 14 GB cube, bad bands and a missing unit are in test_ingest; odd pixels, 16-bit PNG and sRGB in test_apply.
"""

import json

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from published import NM, cube, save_envi, save_v73

import fastsr
from fastsr.store.reader import open_store

BANDS = ("--wavelengths", "400:700:10")
WAVES = np.stack([np.ones(31), np.linspace(-1, 1, 31), np.cos(np.linspace(0, 6, 31))])
SMOOTH = np.random.default_rng(0).uniform([0.3, -0.1, -0.1], [0.7, 0.1, 0.1], (20, 30, 3)) @ WAVES


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(run, source, *options):
    run("ingest", source, "--store", "s.zarr", *options)
    run("train", "--store", "s.zarr", "-o", "m.npz", "--model", "lr", "--method", "rels")
    return fastsr.load("m.npz")


def test_own_28_band_data_with_zeros(run):
    values = SMOOTH[..., :28].copy()
    values[:2] = 0
    np.save("own.npy", values)
    assert np.isfinite(train(run, "own.npy", "--wavelengths", "400:670:10").coefficients).all()
    printed = run("evaluate", "m.npz", "--store", "s.zarr", "--json").stdout
    json.loads(printed, parse_constant=pytest.fail)
    assert f": {2 * 30 * 28}" in printed


def test_bad_bands_are_neither_fitted_nor_scored(run, tmp_path):
    good = NM < 680
    flags = ",".join(map(str, good * 1))
    header = save_envi(
        tmp_path / "a.img", np.where(good, SMOOTH, 99).astype("f4"), extra=f"bbl = {{{flags}}}"
    )
    model = train(run, header)
    assert_array_equal(model.wavelengths, NM[good])
    assert_allclose(model.apply(model.respond(SMOOTH[..., good])), SMOOTH[..., good], atol=1e-3)


@pytest.mark.parametrize("format", ["zarr", "envi", "tiff", "mat", "csv"])
def test_a_reconstructed_cube_says_which_wavelengths_it_has(run, tmp_path, format):
    np.save("a.npy", SMOOTH)
    np.save("picture.npy", train(run, "a.npy", *BANDS).respond(SMOOTH))
    (path,) = fastsr.apply("m.npz", "picture.npy", "out", format=format).written
    assert "400:700:10 nm" in run("info", path).stdout
    assert "550," in run("show", path, "--at", "3" if format == "csv" else "3,4").stdout


@pytest.mark.parametrize("unit", [1, 4000])
def test_a_cube_sent_back_through_the_camera_gives_the_input(run, unit):
    np.save("a.npy", unit * SMOOTH)
    run("ingest", "a.npy", "--store", "s.zarr", *BANDS)
    run("simulate", "--store", "s.zarr", "-o", "pictures", "--format", "npy")
    fastsr.train("s.zarr", model="lr", method="ls").save("m.npz")
    run("apply", "m.npz", "pictures", "-o", "out")
    run("simulate", "--store", "out/a.zarr", "-o", "again", "--format", "npy")
    assert_allclose(np.load("again/a.npy"), np.load("pictures/a.npy"), rtol=1e-3)


def test_a_matlab_cube_that_is_not_square_and_has_another_name(run, tmp_path):
    save_v73(tmp_path / "a.mat", mine=cube().T)
    remarks = run("ingest", "a.mat", "--store", "s.zarr", *BANDS).stderr
    assert "v7.3 variable mine, (row, column, band); 6 x 9 x 31" in remarks
    assert_array_equal(open_store("s.zarr").scenes[0].read(0).spectra, cube().reshape(-1, 31))
    scipy.io.savemat("b.mat", {"one": cube(), "two": cube()})
    assert "one (6 x 9 x 31), two" in run("ingest", "b.mat", "--store", "s.zarr", *BANDS, status=1).output


@pytest.mark.parametrize("constant", [False, True])
def test_reference_shots_without_curves_give_a_spectrum_for_each_pixel(run, constant):
    responses = SMOOTH[..., [3, 12, 21, 28]] * [1, 1, 1, not constant] + [0, 0, 0, constant / 2]
    np.save("a.npy", SMOOTH)
    np.save("shot.npy", responses)
    model = train(run, "a.npy", *BANDS, "--responses", "shot.npy")
    run("apply", "m.npz", "shot.npy", "-o", "out", "--format", "npy")
    assert model.camera is None
    assert_allclose(np.load("out/shot.npy"), SMOOTH, atol=1e-3)


def test_fewer_samples_than_terms_give_a_sound_model(run):
    spectra = SMOOTH[0, :24]
    responses = np.c_[spectra[:, :30:2], np.full(24, 0.5)]
    np.savetxt("patches.txt", spectra)
    np.savetxt("camera.txt", responses)
    run("ingest", "patches.txt", "--responses", "camera.txt", "--store", "s.zarr", *BANDS)
    run("train", "--store", "s.zarr", "-o", "m.npz", "--model", "pr")
    model, unseen = fastsr.load("m.npz"), SMOOTH[1]
    assert len(model.coefficients) > len(spectra)
    assert_allclose(model.apply(np.c_[unseen[:, :30:2], np.full(30, 0.5)]), unseen, atol=0.02)


def test_a_table_of_counts_is_read_again_at_its_scale(run):
    spectra = SMOOTH[0]
    np.savetxt("patches.txt", spectra)
    np.savetxt("camera.txt", 4095 * spectra[:, [3, 12, 28]])
    train(run, "patches.txt", *BANDS, "--responses", "camera.txt", "--response-scale", 4095)
    run("apply", "m.npz", "camera.txt", "-o", "out")
    assert_allclose(np.loadtxt("out/camera.csv", delimiter=",", skiprows=1), spectra, atol=1e-3)
