import numpy as np
import pandas as pd
import pytest

from fastsr import FastsrError
from fastsr.io.frames import paired_frames
from fastsr.io.sample_names import rows_by_name


def rows(ours, theirs):
    return rows_by_name(ours.split(","), theirs.split(","), ("x.csv", "y.csv"))


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("a,b,c", "c,a,b", [1, 2, 0]),
        ("A:1,A:10,Dark Skin", "dark_skin,a10,A01", [2, 1, 0]),
        ("a,A", "A,a", [1, 0]),
        ("1,2,3", "3,1,2", [1, 2, 0]),
        ("0,1,2", "1,2,3", None),
        ("a,a,b", "a,a,b", None),
        ("sky,leaf", "A1,A2", None),
    ],
)
def test_samples_pair_by_name_however_it_is_spelt(ours, theirs, expected):
    assert rows(ours, theirs) == expected


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        ("A1,A2,B2,B2", "A1,B1,A2,B2", "x.csv has 2 samples called B2"),
        ("a,b,c", "b,b,a", "y.csv has 2 samples called b"),
        ("1,2,4", "2,3,4", "sample 2 is in different rows"),
    ],
)
def test_doubtful_names_are_refused(ours, theirs, cause):
    with pytest.raises(FastsrError, match=cause):
        rows(ours, theirs)


def test_dataframes_pair_by_their_labels():
    responses = pd.DataFrame([[1, 2], [3, 4]], ["sky", "leaf"], ["uv", "nir"])
    spectra = pd.DataFrame([[0.4, 0.3, "x"], [0.2, 0.1, "y"]], ["leaf", "sky"], ["500nm", "400nm", "note"])
    paired = paired_frames(responses, spectra, [400, 500])
    np.testing.assert_equal(paired, ([[3, 4], [1, 2]], [[0.3, 0.4], [0.1, 0.2]], ("uv", "nir")))
    with pytest.raises(FastsrError, match="none is at 450 nm"):
        paired_frames(responses, spectra, [400, 450])
