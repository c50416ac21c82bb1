import numpy as np
import pytest
import synthetic

import fastsr
from fastsr.training.trust import HeldOut, learn_error_table, learn_palette


def _covered(ends, truth):
    low, high = ends
    return (low <= truth) & (truth <= high)


def _with_errors(count, seed):
    """Estimates whose errors are skewed, and are ten times larger for reddish colours than for bluish."""
    responses, estimates, _ = synthetic.pairs(count, seed=seed)
    reddish = responses[:, 2] > responses[:, 0]
    noise = np.random.default_rng(seed).gumbel(0, np.where(reddish, 0.1, 0.01)[:, None], estimates.shape)
    return HeldOut(responses, estimates * (1 + noise), estimates.astype(np.float32), np.arange(count))


def _interval(held_out, others, level):
    palette = learn_palette(held_out.responses, held_out.groups)
    table = learn_error_table(palette, held_out)
    return table.around(others.estimates, palette.axes.places(others.responses), table.multipliers(level))


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_intervals_cover_their_level_and_follow_the_colour(level):
    others = _with_errors(6000, seed=1)
    low, high = _interval(_with_errors(6000, seed=0), others, level)
    assert _covered((low, high), others.spectra).mean() == pytest.approx(level, abs=0.02)
    widths = ((high - low) / others.estimates).mean(axis=1)
    redness = others.responses[:, 2] / others.responses[:, 0]
    assert np.median(widths[redness > 1.5]) > 4 * np.median(widths[redness < 1 / 1.5])


def test_two_dozen_samples_give_honest_intervals_on_average():
    others = _with_errors(500, seed=100)
    coverages = [
        _covered(_interval(_with_errors(24, seed), others, 0.9), others.spectra) for seed in range(12)
    ]
    assert 0.87 < np.mean(coverages) < 0.95


def test_repeated_samples_change_nothing():
    once = _with_errors(40, seed=0)
    palette = learn_palette(once.responses, once.groups)
    rows = np.r_[:40, [0, 1] * 10]
    repeated = HeldOut(*(values[rows] for values in once))._replace(groups=np.arange(60))
    expected = learn_error_table(palette, once).quantiles
    np.testing.assert_array_equal(learn_error_table(palette, repeated).quantiles, expected)


def test_many_pixels_of_a_patch_are_one_sample():
    patches = _with_errors(24, seed=0)
    pixels = HeldOut(*(values.repeat(13, axis=0) for values in patches))
    table = learn_error_table(learn_palette(pixels.responses, pixels.groups), pixels)
    assert table.tails[0] == 1 / 25


@pytest.mark.parametrize("case", ["two samples", "one colour", "no error", "mostly black", "hot pixel"])
def test_degenerate_samples_give_finite_intervals(case):
    responses, spectra, estimates, groups = _with_errors(2 if case == "two samples" else 200, seed=0)
    if case == "one colour":
        responses[:] = responses[0]
    elif case == "no error":
        spectra = estimates
    elif case == "mostly black":
        responses[1:] = spectra[1:] = estimates[1:] = 0
    elif case == "hot pixel":
        responses[0, 0] = spectra[0, 0] = 1e6
    others = _with_errors(50, seed=1)
    assert (_interval(HeldOut(responses, spectra, estimates, groups), others, 0.9) < 10).all()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"model": "lr", "method": "ls", "gamma": 0},
        {"model": "pr", "method": "ls", "order": 3},
        {"model": "aplus", "anchors": 8, "neighbours": 400},
    ],
    ids=str,
)
def test_every_trained_model_has_calibrated_intervals(options):
    responses, spectra, wavelengths = synthetic.pairs(6000)
    responses *= 3000  # Far from the units that a model works in.
    spectra *= 500
    model = fastsr.fit(responses[:2000], spectra[:2000], wavelengths, workers=1, **options)
    assert _covered(model.interval(responses[2000:]), spectra[2000:]).mean() == pytest.approx(0.9, abs=0.025)
    assert 0.005 < (model.flags(responses[2000:]) > 0).mean() < 0.06
