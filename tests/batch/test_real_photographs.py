"""Whites and misfits on INTEL-TAU's photographs and on CAVE's scenes."""

import json
from collections import Counter

import colour
import numpy as np
import pytest
from imagecodecs import imread

import fastsr
from fastsr.optics import srgb
from fastsr.optics.lights import load_light
from fastsr.store.reader import open_store

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stores(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    for name in ("cave", "cave-half"):
        fastsr.ingest(data / name, folder / f"{name}.zarr")
    return folder / "cave.zarr", folder / "cave-half.zarr"


@pytest.fixture(scope="module")
def model(data, stores):
    """For any light, and INTEL-TAU's camera."""
    camera = {"camera": data / "cameras/sr_sonyimx135.mat", "channels": "2,1,3"}
    return fastsr.train(stores[0], model="lattice", method="rels", sample=8000, **camera)


@pytest.fixture(scope="module")
def photographs(data):
    """Each photograph's path, and the colour of its light."""
    notes = {
        path: path.with_name(f"{path.stem}_metadata.json") for path in sorted(data.glob("intel-tau/*.png"))
    }
    assert len(notes) == 10
    return {
        path: np.array(json.loads(note.read_text())["illuminant_color_raw"]) for path, note in notes.items()
    }


def degrees(first, second):
    return np.degrees(np.arccos(first @ second / np.linalg.norm(first, axis=-1) / np.linalg.norm(second)))


def test_spectra_lit_as_the_picture_was_give_back_its_responses(model, photographs):
    nm = model.wavelengths
    daylights = [
        colour.sd_CIE_illuminant_D_series(colour.temperature.CCT_to_xy_CIE_D(kelvins))[nm]
        for kelvins in range(4000, 12001, 250)
    ]
    lights = np.array([*daylights, *(load_light(f"{kelvins}K", nm)[1] for kelvins in range(2000, 9001, 100))])
    curves = model.camera.sensitivities
    for path, white in photographs.items():
        spectra = np.load(*fastsr.apply(model, path, "out", white_colour=white, format="npy").written)
        assert spectra.min() >= 0
        responses = imread(path)
        ratios = (spectra * lights[degrees(lights @ curves, white).argmin()] @ curves)[responses > 0]
        ratios /= responses[responses > 0]
        assert np.median(np.abs(ratios / np.median(ratios) - 1)) < 0.1


def test_auto_beats_grey_world(model, photographs):
    result = fastsr.apply(model, list(photographs), "out", white="auto", bands=[550], format="npy")
    estimates = [np.array(white["white"].split(","), float) for white in result.whites.values()]
    ours = [degrees(estimate, white) for estimate, white in zip(estimates, photographs.values(), strict=True)]
    grey_world = [degrees(imread(path).mean(axis=(0, 1)), white) for path, white in photographs.items()]
    assert np.mean(ours) < np.mean(grey_world) and np.median(ours) < np.median(grey_world)


def counts(linear, top=65535):
    return np.rint(top * linear.clip(0, 1)).astype(np.uint16)


MISTAKES = {
    "red and blue swapped": (lambda linear: counts(linear[..., ::-1]), None, "--channel-order"),
    "sRGB taken as linear": (lambda linear: counts(srgb.encode(linear)), None, "--encoding srgb"),
    "linear taken as sRGB": (counts, "srgb", "--encoding linear"),
    "12 bits taken as 16": (lambda linear: counts(linear, 4095), None, "--scale"),
    "floats up to 255": (lambda linear: 255 * linear, None, "--scale"),
}
"""The file's values, the --encoding that is given, and the option that mends it."""


def test_mistakes_are_named_and_right_pictures_pass(model, stores, photographs):
    pictures = [(imread(path) / 65535, white) for path, white in photographs.items()]
    for scene, light in zip(open_store(stores[1]).scenes, ["A", "D65", "FL2"] * 4, strict=False):
        camera = model.camera.under(*load_light(light, model.wavelengths))
        spectra = np.vstack([scene.read(index).spectra.copy() for index in range(scene.chunks)]) / scene.scale
        pictures.append(((spectra @ camera.curves).reshape(*scene.shape, 3), camera.white))

    def apply(values, white, encoding=None):
        np.save("shot.npy", values)
        options = {
            "white_colour": white,
            "encoding": encoding,
            "bands": [550],
            "format": "npy",
            "force": True,
        }
        return fastsr.apply(model, "shot.npy", "out", **options)

    cases, named = Counter(), Counter()
    for linear, white in pictures:
        result = apply(counts(linear), white)
        assert not result.failed
        named["right"] += bool(result.remarks)
        right = model.apply(linear[::4, ::4], white_colour=white)
        for mistake, (spoil, encoding, option) in MISTAKES.items():
            wrong = model.apply(spoil(linear[::4, ::4]), white_colour=white, encoding=encoding)
            if np.mean(np.abs(wrong[right > 1e-3] / right[right > 1e-3] - 1)) >= 0.25:
                result = apply(spoil(linear), white, encoding)
                cases[mistake] += 1
                named[mistake] += option in " ".join([*result.remarks, *result.failed.values()])
    assert all(named[mistake] >= 0.8 * cases[mistake] > 0 for mistake in MISTAKES)
    assert named["right"] <= 3
