"""`calibrate`: its time on a large photograph, and its accuracy beside a pseudo-inverse on real data."""

import os
from pathlib import Path

import numpy as np
import scipy.io
import tifffile

import fastsr
from fastsr.charts.chart import load_chart
from fastsr.optics.camera import load_camera
from fastsr.optics.wavelengths import resampling_matrix

from . import measure, scenes
from .measure import QUICK, Figure, Timing, benchmark

NM = scenes.wavelengths()
CAMERAS = "Nikon_D7000_ssf.csv", "Canon_EOS_5D_Mark_II_380_780_5.json", "nikon_sensitivity.txt"
SETS = "munsell", "dupont", "objects"
FILTERS = 0.1 + 0.8 * np.exp(-0.5 * ((NM - 490) / 50) ** 2), 0.05 + 0.9 / (1 + np.exp((500 - NM) / 15))
NOISE = 0.005


def _chart(responses, pitch, margin=0):
    """A picture of 24 patches with black lines between them."""
    inside = np.abs((np.arange(6 * pitch) + 0.5) / pitch % 1 - 0.5) < 0.42
    picture = responses.astype(np.float32).reshape(4, 6, -1).repeat(pitch, axis=0).repeat(pitch, axis=1)
    picture *= (inside[: 4 * pitch, None] & inside)[..., None]
    return np.pad(picture, ((2 * margin, 2 * margin), (3 * margin, 3 * margin), (0, 0)))


def _rms(estimates, truth):
    return np.sqrt(np.mean((estimates - truth) ** 2, axis=-1)).mean()


@benchmark("Calibrating")
def track_calibrate():
    curves = scenes.curves(3)[:, ::-1]
    responses = load_chart("classic", NM).at(NM) @ curves / curves.sum(axis=0).max()
    picture = _chart(50_000 * responses, *((40, 20) if QUICK else (300, 700))).astype(np.uint16)
    with measure.scratch(0.3) as folder:
        tifffile.imwrite(folder / "chart.tif", picture)
        words = "calibrate", folder / "chart.tif", "--chart", "classic", "-o", folder / "model.npz", "--force"
        run = measure.best(lambda: measure.command(*words))
    job = f"Find a Classic chart in {picture[..., 0].size / 1e6:.0f} megapixels, and make its model"
    yield Timing(job, run.seconds, gibibytes=run.gibibytes)


def _gains(folder, curves, sets):
    """By how much the model's RMS is under the pseudo-inverse's, in each set."""
    random = np.random.default_rng(0)
    spectra = load_chart("classic", NM).at(NM)
    picture = _chart(spectra @ curves, 24)
    np.save(folder / "chart.npy", picture * random.normal(1, NOISE, picture.shape))
    done = fastsr.calibrate(folder / "chart.npy", None, chart="classic", corners="12,12 12,132 84,132 84,12")
    inverse = np.linalg.pinv(done.errors.patches.responses) @ spectra
    for truth in sets:
        responses = truth @ curves * random.normal(1, NOISE, (len(truth), curves.shape[1]))
        yield 100 - 100 * _rms(done.model.apply(responses), truth) / _rms(responses @ inverse, truth)


@benchmark(None)
def track_chart_accuracy():
    if not os.environ.get("FASTSR_DATA"):
        return
    data = Path(os.environ["FASTSR_DATA"])
    file = scipy.io.loadmat(data / "reflectance/SFU_1993.mat")
    sets = [file[name] @ resampling_matrix(file["wavelength"].ravel(), NM) for name in SETS]
    with measure.scratch() as folder:
        for camera in CAMERAS[: 1 if QUICK else None]:
            rgb = load_camera(data / "cameras" / camera, NM, illuminant="D65").curves
            filtered = np.hstack([rgb * glass[:, None] for glass in FILTERS])
            for kind, curves in (("RGB", rgb), ("two filters", filtered)):
                gains = list(_gains(folder, curves, sets))
                detail = ", ".join(f"{name} {gain:.1f}" for name, gain in zip(SETS, gains, strict=True))
                yield Figure(f"{camera}, {kind}", np.mean(gains), "% under the pseudo-inverse", detail)

    real = data / "chart-capture"
    done = fastsr.calibrate(real / "*.mat", None, chart=real / "spectra_averaged.csv", columns="13:36")
    responses = done.errors.patches.responses
    spectra = done.errors.measured
    theirs = [
        responses[patch] @ np.linalg.pinv(np.delete(responses, patch, 0)) @ np.delete(spectra, patch, 0)
        for patch in range(len(spectra))
    ]
    detail = f"the pseudo-inverse has {_rms(np.array(theirs), spectra):.4f}"
    yield Figure("A real capture, each patch left out", done.errors.rms.mean(), "RMS", detail)
