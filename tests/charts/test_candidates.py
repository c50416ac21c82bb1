import numpy as np
from chart_shots import CAMERA, classic, exposed
from numpy.testing import assert_allclose
from published import NM
from sklearn.linear_model import LinearRegression

from fastsr.charts.candidates import DARK_EMPHASIS, Candidate, Examples, solve
from fastsr.charts.sensitivities import estimate_sensitivities

CURVES = exposed(CAMERA)


def test_the_ridge_is_that_of_a_fit_to_noisy_pixels():
    means = classic() @ CURVES
    variances = 1e-3 * means * [1, 4, 9]
    pixels = means + np.random.default_rng(0).normal(size=(4000, 24, 3)) * np.sqrt(variances)
    weights = (classic().mean(axis=1) + 0.05) ** -DARK_EMPHASIS
    theirs = LinearRegression().fit(
        pixels.reshape(-1, 3), np.tile(classic(), (4000, 1)), np.tile(weights, 4000)
    )
    ours = solve(Candidate(1, False, True), Examples(means, variances, classic(), np.ones(24)))
    assert_allclose(ours, np.vstack([theirs.intercept_, theirs.coef_.T]), atol=0.015)


def test_a_chart_shows_a_camera_s_curves_and_black_level():
    responses = classic() @ CURVES + 0.02 + np.random.default_rng(0).normal(0, 1e-4, (24, 3))
    camera = estimate_sensitivities(NM, classic(), responses, with_offsets=True)
    assert_allclose(camera.curves, CURVES, atol=0.05 * CURVES.max())
    assert_allclose(camera.offsets, 0.02, atol=5e-4)
