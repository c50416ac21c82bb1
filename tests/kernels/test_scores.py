import numpy as np
import pytest

from fastsr.kernels.arrays import read_only
from fastsr.kernels.scores import BINS, RUN, bin_by_brightness, compare, conclude, survey
from fastsr.kernels.tiles import aligned, padded_columns

FLOOR = 5.0


def score(truth, estimates):
    """Each pixel's MRAE, RMSE and angle, the counts and the sums by band, and the bins that are not empty."""
    pixels, bands = truth.shape
    dtype = np.result_type(truth, np.float32)
    counts, by_band = (aligned((-(-pixels // RUN), padded_columns(bands, dtype)), dtype) for _ in range(2))
    surveyed, errors = (aligned((rows, padded_columns(pixels, "f4")), "f4") for rows in (2, 3))
    survey(read_only(truth), FLOOR, 0.01, counts, surveyed)
    compare(read_only(truth), read_only(estimates.astype(np.float32)), FLOOR, 0.01, 0.01, by_band, errors)
    conclude(surveyed, bands, errors)
    bin_by_brightness(surveyed, errors[0, :pixels], bins := np.zeros((BINS, 3)))
    return errors[:, :pixels], counts.sum(axis=0)[:bands], by_band.sum(axis=0)[:bands], bins[bins[:, 0] > 0]


@pytest.mark.parametrize("dtype", ["uint16", "float64"])
@pytest.mark.parametrize("bands", [2, 16, 31, 70])
@pytest.mark.parametrize("miss", [1e-2, 1, 200])
def test_against_numpy(dtype, bands, miss):
    random = np.random.default_rng(0)
    truth = random.integers(0, 100, (RUN + 37, bands)).astype(dtype)
    truth[:, 0] += 6
    estimates = (truth + miss * random.normal(size=truth.shape)).astype(np.float32).astype(float)
    (mrae, rmse, angle), counts, by_band, bins = score(truth, estimates)
    relative = np.ma.array(np.abs(estimates - truth), mask=truth <= FLOOR) / truth
    cosine = np.vecdot(truth, estimates) / np.linalg.norm(truth, axis=1) / np.linalg.norm(estimates, axis=1)
    close = {"rtol": 1e-5 + 2e-5 / miss, "atol": 1e-6}
    np.testing.assert_array_equal(counts, relative.count(axis=0))
    np.testing.assert_allclose(mrae, relative.mean(axis=1), **close)
    np.testing.assert_allclose(by_band, relative.sum(axis=0), **close)
    np.testing.assert_allclose(bins.sum(axis=0), [len(truth), relative.count(), relative.sum()], **close)
    np.testing.assert_allclose(rmse, np.sqrt(np.mean((estimates - truth) ** 2, axis=1)) / 100, **close)
    np.testing.assert_allclose(angle, np.arccos(cosine), rtol=1e-3, atol=2e-4 * miss**0.5)


def test_dark_pixels_have_no_mrae_and_nan_is_infinitely_wrong():
    truth = np.array([[5, 0, 1], [9, 9, 9], [9, 9, 9], [9, 9, 9]], np.uint16)
    estimates = np.array([[7, 7, 7], [9, np.nan, 9], [0, 0, 0], [9, 9, 9]])
    (mrae, rmse, angle), _, _, bins = score(truth, estimates)
    np.testing.assert_allclose(mrae, [-1, np.inf, 1, 0], atol=1e-6)
    np.testing.assert_allclose(angle, [0, np.pi / 2, np.pi / 2, 0], atol=1e-6)
    np.testing.assert_allclose(bins, [[3, 9, np.inf]])
    assert rmse[1] == np.inf
