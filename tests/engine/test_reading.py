"""Which pixels training sees, and what the simulated sensor does to them."""

import naive
import numpy as np
import pytest
import synthetic

import fastsr
from fastsr.engine.reading import Batch, Part, Reading
from fastsr.optics.camera import load_camera
from fastsr.optics.sensor import Sensor
from fastsr.store.array_scene import store_of_arrays

NM, CUBE = synthetic.wavelengths(8), synthetic.spectra(120 * 100, 8).reshape(120, 100, 8)
CAMERA = load_camera(synthetic.camera(8), NM)


def read(spectra=CUBE, fold=0, folds=1, **options):
    """The positions, responses, spectra, floors and weights of all that is read."""
    scene, reading = store_of_arrays(None, spectra, NM).scenes[0], Reading(CAMERA, floor=0.01, **options)
    part = Part(0, scene, fold, folds)
    batches = [Batch(part, reading, index, scene.read(index)) for index in reading.chunks(part)]
    fields = ((b.positions, *b.pixels[:2], b.pixels.floor, b.pixels.weight) for b in batches)
    return [np.concatenate(field) for field in zip(*fields, strict=True)]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("fastsr.store.grid.CHUNK_PIXELS", 1000)


def test_the_folds_of_an_image_are_blocks_and_those_of_a_table_are_dealt_rows():
    owner = np.full(12000, -1)
    for fold in range(4):
        positions = read(fold=fold, folds=4)[0]
        assert (owner[positions] == -1).all()
        owner[positions] = fold
    owner = owner.reshape(120, 100)
    np.testing.assert_allclose(np.bincount(owner.ravel()), 3000, rtol=0.05)
    assert np.mean(owner[1:] == owner[:-1]) > 0.9 < np.mean(owner[:, 1:] == owner[:, :-1])
    assert read(CUBE[0], fold=2, folds=5)[0].tolist() == list(range(2, 100, 5))


def test_a_sample_is_exact_seeded_and_shared_by_the_folds():
    positions, responses, spectra, _, weights = read(sample=777)
    assert len(set(positions)) == weights.sum() == 777
    np.testing.assert_array_equal(spectra, CUBE.reshape(-1, 8)[positions])
    np.testing.assert_allclose(responses, spectra @ CAMERA.curves)
    assert sorted(np.concatenate([read(sample=777, fold=k, folds=4)[0] for k in range(4)])) == list(positions)
    assert list(read(sample=777, seed=1)[0]) != list(positions)


def test_a_thinned_reading_stands_for_all_the_pixels():
    weights = read(thinned=500, chunk_limit=4)[-1]
    assert len(weights) == pytest.approx(500, abs=4)
    assert weights.sum() == pytest.approx(12000)


def test_noise_is_shot_noise_of_the_deviation_given():
    _, responses, spectra, _, _ = read(sensor=Sensor(noise=0.02))
    clean = spectra @ CAMERA.curves
    scores = (responses - clean) / (0.02 * np.sqrt(0.01 + 0.99 * clean))
    assert (scores.mean(), scores.std()) == pytest.approx((0, 1), abs=0.02)
    assert abs(np.corrcoef(scores[:1000].ravel(), scores[1000:2000].ravel())[0, 1]) < 0.1


def test_stops_expose_a_pixels_responses_spectrum_and_floor_alike():
    _, responses, spectra, floors, _ = read(sensor=Sensor(stops=2))
    exposure = spectra[:, 0] / CUBE[..., 0].ravel()
    np.testing.assert_allclose(np.quantile(np.log2(exposure), [0, 0.25, 1]), [-2, -1, 2], atol=0.05)
    np.testing.assert_allclose(responses, spectra @ CAMERA.curves, rtol=1e-6)
    np.testing.assert_allclose(floors, 0.01 * exposure)


def test_bits_clip_and_round():
    _, responses, spectra, _, _ = read(CUBE * 2, sensor=Sensor(bits=4))
    np.testing.assert_allclose(responses * 15, np.rint(responses * 15), atol=1e-5)
    assert np.abs(responses - np.minimum(spectra @ CAMERA.curves, 1)).max() <= 0.5 / 15 + 1e-6


def test_a_model_trained_with_noise_withstands_it():
    curves, spectra = synthetic.camera(8, 6), synthetic.spectra(2000, 8, seed=1)
    clean = spectra @ curves
    noisy = clean + 0.03 * np.sqrt(clean) * np.random.default_rng(0).normal(size=clean.shape)
    plain, robust = (
        naive.mrae(
            fastsr.fit(None, CUBE, NM, camera=curves, method="rels", noise=noise).apply(noisy), spectra
        )
        for noise in (None, 0.03)
    )
    assert robust.mean() < 0.9 * plain.mean()


@pytest.mark.parametrize("unit", [1, 4095])
def test_a_model_for_8_bit_pictures_takes_what_it_responds(unit):
    model = fastsr.fit(None, CUBE * unit, NM, camera=CAMERA.curves, method="rels", order=2, bits=8)
    picture = np.rint(255 * model.respond(CUBE * unit)).astype(np.uint8)
    ideal = fastsr.fit(None, CUBE, NM, camera=CAMERA.curves, method="rels", order=2).apply(
        CUBE @ CAMERA.curves
    )
    assert np.abs(model.apply(picture) / unit - ideal).mean() < 0.02 * ideal.mean()
