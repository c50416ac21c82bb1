"""The model for any light against models for one, and the built-in model against colour.recovery.

They use the real scenes, cameras and lamps that FASTSR_DATA names, and synthetic ones without it.
"""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io
from imagecodecs import png_encode

import fastsr
from fastsr.optics import srgb
from fastsr.optics.lights import lamp_family, load_lights
from fastsr.training import augment

from . import measure, scenes
from .measure import QUICK, Figure, Timing, benchmark

DATA = None if QUICK or not os.environ.get("FASTSR_DATA") else Path(os.environ["FASTSR_DATA"])
NM = scenes.wavelengths()
FLOOR = 1e-3
SAMPLE = 3000
"""Pixels of each scene."""
CAMERAS = {
    "Nikon_D7000_ssf.csv": None,
    "Canon_EOS_5D_Mark_II_380_780_5.json": None,
    "sr_sonyimx135.mat": "2,1,3",
}
"""With the channels to pick."""
LEAST_ANGLE = 3.0
"""In degrees. A lamp whose spectrum lies closer to another's is a copy of it."""
RECOVERIES = {"Mallett 2019": 1, "Otsu 2018": 1, "Smits 1999": 1, "Jakob 2019": 1, "Meng 2015": 10}
"""With how many times fewer pixels each gets, for its slowness."""


def _store(folder: Path, name: str) -> Path:
    store = folder / f"{name}.zarr"
    if DATA:
        fastsr.ingest(sorted((DATA / name).iterdir()), store)
        return store
    for number in range(4):
        np.save(folder / f"{name}{number}.npy", scenes.mosaic(len(name) + number, 24, 24))
    fastsr.ingest(sorted(folder.glob(f"{name}?.npy")), store, wavelengths=NM, quantity="reflectance")
    return store


def _pixels(store: Path, each: int) -> np.ndarray:
    """A sample of each scene's spectra."""
    import zarr

    random = np.random.default_rng(0)
    cubes = [
        scene["spectra"][:].reshape(-1, len(NM))
        for _, scene in sorted(zarr.open_group(store, mode="r").groups())
    ]
    return (
        np.concatenate([random.choice(cube, min(each, len(cube)), replace=False) for cube in cubes]) / 65535
    )


def _mrae(estimates: np.ndarray, truth: np.ndarray) -> float:
    counted = truth > FLOOR
    return float(np.mean(np.abs(estimates - truth)[counted] / truth[counted]))


def _unlike(lamps: np.ndarray, others: np.ndarray) -> np.ndarray:
    cosines = lamps @ others.T / np.outer(np.linalg.norm(lamps, axis=1), np.linalg.norm(others, axis=1))
    return cosines.max(axis=1) < np.cos(np.radians(LEAST_ANGLE))


def _test_lamps() -> dict[str, np.ndarray]:
    """Lamps that are no copies of those in training. Constants were chosen on the other half of TM-30's."""
    if not DATA:
        return {"a black body": np.array(list(load_lights("3100K", NM).values()))}
    family = lamp_family(scenes.curves(3), NM)
    tm30 = np.array(list(load_lights(DATA / "lamps/IESTM30_15_Sspds.dat", NM).values()))
    nus = np.array(
        [scipy.io.loadmat(path)["illumination"].ravel() for path in sorted((DATA / "nus").iterdir())]
    )
    return {
        "20 TM-30 lamps": tm30[_unlike(tm30, family)][::12],
        "14 NUS lights": nus[_unlike(nus, family)][::3].astype(float),
    }


def _against_each_light(
    store: Path, camera: Path | str, channels: str | None, truth: np.ndarray
) -> Iterator[Figure]:
    """The models for each light are augmented, and share the flat light's gamma, which saves tuning them."""
    options = {"camera": camera, "channels": channels, "sample": SAMPLE}
    any_light = fastsr.train(store, illuminant="any", **options)
    flat = fastsr.train(store, illuminant="E", **options)
    spectra = _pixels(store, SAMPLE)
    varied = augment.vary_spectra(spectra, NM, np.random.default_rng(0))
    spectra = np.vstack([spectra, varied[np.arange(len(varied)) % 10 < 10 * augment.WEIGHT]])

    def errors_under(power: np.ndarray) -> list[float]:
        lit = flat.camera.under("a lamp", power)
        gamma = float(np.median(flat.gamma))
        very = fastsr.fit(None, spectra, NM, camera=lit.curves, model="lattice", gamma=gamma, augment=False)
        responses = truth @ lit.curves
        return [_mrae(one.apply(responses, white=lit.white), truth) for one in (any_light, very, flat)]

    for name, lamps in ({"the flat light": np.ones((1, len(NM)))} | _test_lamps()).items():
        ours, theirs, balanced = np.mean([errors_under(power) for power in lamps], axis=0)
        yield Figure(
            f"Any light, {Path(camera).stem}, {name}: MRAE",
            ours / theirs,
            "x a model for each very light",
            detail=f"{ours:.4f} against {theirs:.4f}; the flat light's model, {balanced:.4f}",
        )


@benchmark(None)
def track_any_light_accuracy():
    cameras = (
        {DATA / "cameras" / name: picked for name, picked in CAMERAS.items()} if DATA else {"cie1931": None}
    )
    with measure.scratch(1) as folder:
        store = _store(folder, "cave")
        truth = _pixels(_store(folder, "cave-half"), SAMPLE)
        for camera, channels in cameras.items():
            yield from _against_each_light(store, camera, channels, truth)


@benchmark(None)
def track_any_light_time():
    with measure.scratch(1) as folder:
        store = _store(folder, "cave")
        models = {}

        def train(light):
            models[light] = fastsr.train(store, camera=scenes.curves(3), illuminant=light)

        ours, theirs = (measure.seconds(lambda light=light: train(light), 2) for light in ("any", "E"))
    yield Timing("Train for any light", ours, "one light", theirs)

    picture = np.rint(65535 * models["E"].respond(scenes.mosaic(0))).astype(np.uint16)
    white = 65535 * models["E"].white
    out = models["E"].apply(picture)
    ours = measure.seconds(lambda: models["any"].apply(picture, out, white=white), 15)
    theirs = measure.seconds(lambda: models["E"].apply(picture, out), 15)
    yield Timing("Apply a model for any light", ours, "one light", theirs)


def _recover(method: str, pixels: np.ndarray) -> np.ndarray:
    """colour-science takes one pixel at a time. Each method is told of D65, and given what suits it."""
    with warnings.catch_warnings(action="ignore"):
        import colour

        if method == "Smits 1999":  # Its basis is for the flat light, under which it would tint D65's white.
            spectra = [colour.recovery.RGB_to_sd_Smits1999(rgb) for rgb in srgb.decode(pixels, 255)]
        else:
            spectra = [colour.XYZ_to_sd(xyz, method) for xyz in colour.sRGB_to_XYZ(pixels / 255)]
    return np.array([np.interp(NM, one.wavelengths, one.values) for one in spectra])


def _photograph(model: fastsr.Model, spectra: np.ndarray) -> np.ndarray:
    return np.rint(255 * srgb.encode(model.respond(spectra).clip(0, 1))).astype(np.uint8)


@benchmark(None)
def track_built_in_model():
    model = fastsr.load("srgb")
    photograph = _photograph(model, scenes.mosaic(0))
    with measure.scratch(1) as folder:
        truth = _pixels(_store(folder, "cave-half"), 1 if QUICK else 150)
        (folder / "photograph.png").write_bytes(png_encode(photograph))
        first = measure.best(
            lambda: measure.command(
                "apply", "srgb", folder / "photograph.png", "-o", folder / "out", "--force"
            )
        )
    yield Timing("fastsr apply srgb, on one photograph", first.seconds)

    pixel_seconds = measure.seconds(lambda: model.apply(photograph, workers=1)) / (photograph.size / 3)
    pixels = _photograph(model, truth)
    for method, step in RECOVERIES.items():
        _recover(method, pixels[:1])
        recovered = []
        seconds = measure.seconds(lambda: recovered.extend(_recover(method, pixels[::step])), 1)  # noqa: B023
        ours = _mrae(model.apply(pixels[::step]), truth[::step])
        theirs = _mrae(np.array(recovered), truth[::step])
        yield Figure(
            f"The built-in model against {method}: MRAE",
            100 - 100 * ours / theirs,
            "% lower",
            detail=f"{ours:.4f} against {theirs:.4f} on {len(recovered)} pixels, "
            f"and {seconds / len(recovered) / pixel_seconds:,.0f} times faster on one core",
        )
