"""Notices a whole picture that does not fit its model."""

import numpy as np

from fastsr.batch.scaling import Scaling, sample_of
from fastsr.io.source import Source

DARK_SHARE = 0.1


@np.errstate(all="ignore")
def check_fit(source: Source, scaling: Scaling, brightest: np.ndarray) -> list[str]:
    """Remarks on a picture, given the (channels,) ``brightest`` linear responses that the model knows."""
    sample = sample_of(source, 16, 64)
    responses = scaling.linear(sample.values[np.isfinite(sample.values).all(axis=2)])
    if len(responses) and 0 < responses.max() < DARK_SHARE * brightest.max():
        return [f"{source.path} is far below the training range. Check --scale and --encoding."]
    return []
