"""No model but a bare or a consistent one gives a negative or a wild spectrum."""

import numpy as np
import pytest
import synthetic

import fastsr
from fastsr.models.safeguard import Safeguard

SMALL = {"rbfn": {"centres": 12}, "aplus": {"anchors": 16}, "aplusplus": {"anchors": 16}}


def box(channels):
    """Every mix of dark, dim and full channels, primaries included, and random saturated ones."""
    random = np.random.default_rng(0)
    return np.vstack(
        [random.choice([0, 0.01, 0.1, 1], (2000, channels)), random.random((2000, channels)) ** 3]
    )


def naive_safeguard(guard, responses, spectra):
    ceiling = guard.ceiling * np.maximum(responses.max(axis=1, keepdims=True) / guard.brightest, 1) ** 2
    clipped, tame = spectra.clip(0, ceiling), (responses @ guard.tame).clip(0)
    allowed = np.hypot(guard.reach * np.linalg.norm(tame, axis=1, keepdims=True), guard.dark)
    share = (np.linalg.norm(clipped - tame, axis=1, keepdims=True) / allowed - 1).clip(0, 1)
    return (1 - share) * clipped + share * np.minimum(tame, ceiling)


@pytest.mark.parametrize(("channels", "bands"), [(1, 1), (3, 31), (5, 70)])
def test_the_kernel_against_numpy(channels, bands):
    random = np.random.default_rng(0)
    guard = Safeguard(2.0, 1.0, random.normal(0.3, 0.3, (channels, bands)), 0.3, 0.01)
    responses = 1.2 * random.random((500, channels))
    strays = random.normal(0, 1, (500, bands)) * 10 ** random.uniform(-2, 1, (500, 1))
    spectra = (responses @ guard.tame + strays).astype(np.float32)
    expected = naive_safeguard(guard, responses, spectra)
    guard.apply(responses, spectra)
    np.testing.assert_allclose(spectra, expected, atol=2e-5)


@pytest.mark.parametrize("name", ["lr", "pr", "rpr", "rbfn", "aplus", "aplusplus", "lattice"])
@pytest.mark.parametrize(("pixels", "channels"), [(24, 3), (1600, 3), (200, 8)])
def test_no_response_gives_a_negative_or_wild_spectrum(name, pixels, channels):
    if name == "lattice" and channels != 3:
        channels = 3
    responses, spectra, nm = synthetic.pairs(pixels, 8, channels)
    model = fastsr.fit(responses, spectra, nm, model=name, method="rels", **SMALL.get(name, {}))
    estimates = model.apply(box(channels) * responses.max())
    assert 0 <= estimates.min() <= estimates.max() <= 3 * spectra.max()


def test_a_wild_map_falls_back_on_a_plausible_spectrum_and_gets_there_smoothly():
    spectra, camera = synthetic.spectra(1600, 8), synthetic.camera(8)
    options = {"camera": camera, "model": "rpr", "method": "rels", "gamma": 1e-12}
    safe, bare = (
        fastsr.fit(None, spectra, synthetic.wavelengths(8), guard=g, **options) for g in (True, False)
    )
    towards_yellow = np.column_stack([np.full((5000, 2), 0.1), np.linspace(0.1, 0, 5000)])
    assert np.abs(bare.apply(towards_yellow[-1])).max() > 3
    estimates = safe.apply(towards_yellow)
    np.testing.assert_allclose(estimates[-1] @ camera, towards_yellow[-1], atol=0.03)
    assert np.abs(np.diff(estimates, axis=0)).max() < 0.02
    np.testing.assert_allclose(estimates[0], bare.apply(towards_yellow[0]), atol=1e-6)


def test_the_guard_is_on_unless_it_is_switched_off(small_store, run, tmp_path):
    for words, guarded in ([], True), (["--no-guard"], False):
        run(
            "train",
            "--store",
            small_store,
            "--order",
            2,
            "--method",
            "ls",
            "-o",
            tmp_path / "m.npz",
            "--force",
            *words,
        )
        model = fastsr.load(tmp_path / "m.npz")
        assert (model.settings["guard"], model.safeguard is not None) == (guarded, guarded)


@pytest.mark.parametrize("name", ["lattice", "pr", "rpr"])
def test_models_of_cave_are_sound_on_the_whole_srgb_cube(cave_pixels, name):
    spectra = cave_pixels[:, :300, ::2].reshape(-1, 16)
    model = fastsr.fit(None, spectra, np.arange(400, 701, 20), camera="srgb", model=name, method="rels")
    estimates = model.apply((np.indices((18, 18, 18)).T * 15).astype(np.uint8))
    assert 0 <= estimates.min() <= estimates.max() <= 3 * spectra.max()


def test_values_beyond_float32_are_refused():
    responses, spectra, nm = synthetic.pairs(50)
    with pytest.raises(fastsr.FastsrError, match=r"reach .*e\+59.*scale="):
        fastsr.fit(responses * 1e60, spectra * 1e60, nm)
    model = fastsr.fit(responses, spectra, nm, method="wiener")
    with pytest.raises(fastsr.FastsrError, match="too large"):
        model.apply(responses * 1e60)
    with pytest.raises(fastsr.FastsrError, match="scale"):
        model.apply(responses, scale=1e-320)
