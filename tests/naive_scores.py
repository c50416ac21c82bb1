"""The scores of (pixels, bands) estimates, in plain float64 NumPy."""

import numpy as np


def scores(truth, estimates, floor):
    truth, estimates = np.asarray(truth, float), np.asarray(estimates, float)
    errors = np.ma.array(np.abs(estimates - truth), mask=truth <= floor) / truth
    lit = errors.count(axis=1) > 0
    lengths = np.linalg.norm(truth[lit], axis=1) * np.linalg.norm(estimates[lit], axis=1)
    cosines = (truth[lit] * estimates[lit]).sum(axis=1) / lengths
    return {
        "mrae": errors.mean(),
        "mrae_p99": np.percentile(errors[lit].mean(axis=1).data, 99),
        "rmse": np.sqrt(((estimates - truth) ** 2).mean(axis=1)).mean(),
        "angle": np.degrees(np.arccos(cosines.clip(-1, 1))).mean(),
        "cube_rmse": np.sqrt(((estimates - truth) ** 2).mean()),
        "by_band": errors.mean(axis=0).data,
        "left_out": errors.mask.sum(),
        "dark_pixels": (~lit).sum(),
        "pixels": len(truth),
    }


def by_brightness(truth, estimates, floor):
    lit = (truth > floor).any(axis=1)
    truth, estimates = truth[lit], estimates[lit]
    quarters = np.array_split(np.argsort(np.linalg.norm(truth, axis=1)), 4)
    return [scores(truth[rows], estimates[rows], floor)["mrae"] for rows in quarters]


def assert_scores(found, truth, estimates, floor):
    for name, expected in scores(truth, estimates, floor).items():
        np.testing.assert_allclose(getattr(found, name), expected, rtol=3e-5, err_msg=name)
