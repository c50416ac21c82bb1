"""Accuracy on measured reflectances and cameras, and real photographs of charts."""

import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
from chart_shots import FILTERS, chart_picture, classic, corners_of, exposed, rms
from published import NM

import fastsr
from fastsr import FastsrError
from fastsr.optics.camera import load_camera
from fastsr.optics.wavelengths import resampling_matrix

pytestmark = pytest.mark.slow

CAMERAS = "Nikon_D7000_ssf.csv", "Canon_EOS_5D_Mark_II_380_780_5.json", "nikon_sensitivity.txt"
SETS = "munsell", "dupont", "objects"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def sfu(data):
    file = scipy.io.loadmat(data / "reflectance/SFU_1993.mat")
    return {name: file[name] @ resampling_matrix(file["wavelength"].ravel(), NM) for name in SETS}


def shots_of(data, camera, filtered):
    curves = load_camera(data / "cameras" / camera, NM, illuminant="D65").curves
    return [exposed(curves * glass[:, None]) for glass in FILTERS] if filtered else [exposed(curves)]


@pytest.mark.parametrize("filtered", [False, True])
@pytest.mark.parametrize("camera", CAMERAS)
def test_it_beats_the_pseudo_inverse_at_equal_noise(data, sfu, camera, filtered):
    curves = np.hstack(shots_of(data, camera, filtered))
    random = np.random.default_rng(0)

    def noisy(responses):
        return responses * random.normal(1, 0.005, responses.shape)

    picture, centres = chart_picture(classic() @ curves)
    np.save("chart.npy", noisy(picture))
    done = fastsr.calibrate("chart.npy", chart="classic", corners=corners_of(centres))
    inverse = np.linalg.pinv(done.errors.patches.responses) @ classic()
    gains = []
    for spectra in sfu.values():
        responses = noisy(spectra @ curves)
        gains.append(1 - rms(done.model.apply(responses), spectra) / rms(responses @ inverse, spectra))
    assert np.mean(gains) > (0 if filtered else 0.1)
    assert filtered or min(gains) > 0


@pytest.mark.parametrize("filtered", [False, True])
def test_a_flawed_capture_is_nearly_as_good_as_a_flawless_one(data, sfu, filtered):
    """With vignetting, a black level, the shot noise of 40,000 electrons, and a shifted second shot."""
    random = np.random.default_rng(0)
    samples = random.permutation(np.vstack(list(sfu.values())))[: 18 * 26]
    size = 240, 336
    falloff = 1 - 0.8 * (((np.indices(size).T - np.divide(size, 2)) / size) ** 2).sum(axis=-1).T[..., None]
    shots = shots_of(data, CAMERAS[0], filtered)

    def save(name, picture):
        electrons = random.poisson(40_000 * falloff * picture) + random.normal(0, 3, picture.shape)
        tifffile.imwrite(f"{name}.tif", np.rint(1024 + 1.5 * electrons).astype(np.uint16))

    for ending, curves, shift in zip("AB", shots, [(0, 0), (2.3, -3.6)], strict=False):
        save(f"chart_{ending}", chart_picture(classic() @ curves, pitch=40, size=size, shift=shift)[0])
        save(
            f"wall_{ending}", chart_picture(samples @ curves, (18, 26), 12, size=size, gap=0, shift=shift)[0]
        )
        for number in range(4):
            save(f"dark{number}_{ending}", np.zeros((*size, 3)))
            save(f"flat{number}_{ending}", np.ones((*size, 1)) * curves.sum(axis=0))
    capture = {"stack": "A,B" if filtered else None, "dark": "dark*", "flat": "flat*"}
    fastsr.calibrate("chart_*", chart="classic", **capture)
    (path,) = fastsr.apply("model.npz", "wall_*", "out", format="npy", **capture).written

    curves = np.hstack(shots)
    truth, centres = chart_picture(samples, (18, 26), 12, size=size, gap=0)
    flawless = truth @ curves @ np.linalg.pinv(classic() @ curves) @ classic()
    # Every pixel of each sample but its outermost, so two thirds of them are within 3 pixels of an edge.
    at = tuple(np.moveaxis(centres.astype(int)[:, None] + np.indices((9, 9)).reshape(2, -1).T - 4, -1, 0))
    ratio = rms(np.load(path)[at], truth[at]) / rms(flawless[at], truth[at])
    low, high = fastsr.load("model.npz").interval(samples @ curves * 60_000 / 65535)
    assert ratio <= 1.15
    assert np.mean((low <= samples) & (samples <= high)) > 0.85


def test_a_real_capture_under_seven_lights(data):
    folder = data / "chart-capture"
    done = fastsr.calibrate(folder / "*.mat", chart=folder / "spectra_averaged.csv", columns="13:36")
    labels = imagecodecs.imread(next(folder.glob("*labels.png")))
    assert labels[tuple(done.errors.patches.centres.astype(int).T)].tolist() == list(range(1, 25))
    assert done.describe()["held_out_of_all"]["rms"]["mean"] < 0.068


@pytest.mark.parametrize("turns", [0, 1, 2])
@pytest.mark.parametrize("number", [0, 1, 2])
def test_the_chart_is_found_in_photographs(data, number, turns):
    name, *numbers = (data / "chart-photos/masks.txt").read_text().splitlines()[number].split()
    outlines = np.array(numbers, float).reshape(2, 24, 4).transpose(1, 2, 0)[..., ::-1]
    if "Fuji" in name:  # Its masks start at the white patch.
        outlines = outlines.reshape(4, 6, 4, 2)[::-1].reshape(24, 4, 2)
    picture = imagecodecs.imread(data / "chart-photos" / name)
    np.save("chart.npy", np.rot90(picture, turns))
    centres = fastsr.calibrate("chart.npy", chart="classic", encoding="linear").errors.patches.centres
    origins = np.rot90(np.indices(picture.shape[:2]).transpose(1, 2, 0), turns)
    centres = origins[tuple(centres.round().astype(int).T)]
    # The outlines lie within the patches, and not always in their middles. A patch reaches 0.42 pitches.
    pitch = np.linalg.norm(np.diff(centres.reshape(4, 6, 2), axis=1), axis=2).mean()
    assert np.linalg.norm(centres - outlines.mean(axis=1), axis=1).max() < 0.3 * pitch


def test_pictures_with_no_chart_are_refused(data):
    squares = chart_picture(np.random.default_rng(0).uniform(0.1, 0.8, (24, 3)), pitch=40)[0]
    np.save("squares.npy", squares)
    for path in ("squares.npy", *sorted(data.glob("intel-tau/*.png"))[:4]):
        with pytest.raises(FastsrError, match="--corners"):
            fastsr.calibrate(path, chart="classic", encoding="linear")
