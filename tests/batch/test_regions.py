from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from imagecodecs import png_encode
from numpy.testing import assert_allclose

import fastsr
from fastsr import FastsrError

MEANS = [f"{nm}nm" for nm in range(400, 701, 10)]
LABELS = np.zeros((30, 44), np.uint8)
LABELS[2:20, 3:9] = 7
LABELS[10:, 30:] = 200


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr("fastsr.batch.tasks.BLOCK_VALUES", 4 * 44 * 31)


def table(model, regions, inputs="picture.npy", **options):
    (path,) = fastsr.apply(model, inputs, "out", regions=regions, **options).written
    return pd.read_csv(path, index_col="region", dtype={"region": str})


def assert_describes(row, model, responses):
    spectra = model.apply(responses[model.flags(responses) == 0])
    assert row["pixels"] == len(spectra)
    assert_allclose(row[MEANS], spectra.mean(axis=0), atol=1e-6)
    assert_allclose(row[[f"sd_{band}" for band in MEANS]], spectra.std(axis=0), atol=1e-6)


@pytest.mark.parametrize("name", ["labels.png", "labels.npy", "grey.png", "colours.png"])
def test_labels_give_each_regions_mean_spread_and_count(trained, picture, name):
    np.save("labels.npy", LABELS.astype(np.int64))
    Path("labels.png").write_bytes(png_encode(LABELS))
    Path("grey.png").write_bytes(png_encode(np.dstack([LABELS] * 3)))
    Path("colours.png").write_bytes(png_encode(np.dstack([LABELS, 0 * LABELS, LABELS // 2])))
    found = table(trained(), name)
    assert found.index.tolist() == (["#070003", "#c80064"] if name == "colours.png" else ["7", "200"])
    for (_, row), label in zip(found.iterrows(), (7, 200), strict=True):
        assert_describes(row, trained(), picture[label == LABELS])


def test_squares_lie_around_their_centres_and_may_overlap(trained, picture):
    Path("places.csv").write_text("Name;Size;Column;Row\nsky;5;10;6\n=sum(1);12;12;9\ndot;1;43;29\n")
    found = table(trained(), "places.csv")
    assert found.index.tolist() == ["sky", "'=sum(1)", "dot"]
    assert_describes(found.iloc[0], trained(), picture[4:9, 8:13])
    assert_describes(found.iloc[1], trained(), picture[3:15, 6:18])
    assert_describes(found.iloc[2], trained(), picture[29:, 43:])


def test_flagged_pixels_are_left_out_and_counted(trained, picture, caplog):
    picture[4, 8:11] = 0.95
    picture[5, 8] = np.nan
    np.save("picture.npy", picture)
    Path("places.csv").write_text("sky,6,10,5\nglare,4,9,1\n")
    found = table(trained(), "places.csv", saturation=0.9)
    assert found.loc["sky", ["clipped", "no_data"]].tolist() == [3, 1]
    assert found.loc["sky", "pixels"] + found.loc["sky", "flagged"] == 25
    square = picture[4:9, 8:13]
    assert_describes(found.loc["sky"], trained(), square[(square < 0.9).all(axis=2)])
    assert found.loc["glare", MEANS].isna().all()
    assert "such as glare, have no spectrum" in caplog.text


def test_labels_among_the_pictures_are_no_input_and_a_change_to_them_is_noticed(trained, picture):
    Path("labels.png").write_bytes(png_encode(LABELS))
    assert len(table(trained(), "labels.png", ".")) == 2
    assert not fastsr.apply(trained(), ".", "out", regions="labels.png").failed
    Path("labels.png").write_bytes(png_encode(LABELS[::-1].copy()))
    with pytest.raises(FastsrError, match="other options"):
        table(trained(), "labels.png")


def test_regions_that_do_not_fit_a_picture_are_named(trained, picture):
    Path("places.csv").write_text("name,row,column,size\nsky,6,10,5\nedge,28,10,6\n")
    Path("labels.png").write_bytes(png_encode(LABELS[1:]))
    for regions, cause in (("places.csv", "The region edge"), ("labels.png", "are 29 x 44")):
        (failure,) = fastsr.apply(trained(), "picture.npy", "out", regions=regions).failed.values()
        assert cause in failure


@pytest.mark.parametrize(("labels", "cause"), [(0 * LABELS, "no region"), (LABELS / 3, "whole numbers")])
def test_what_is_no_picture_of_labels_is_refused(trained, picture, labels, cause):
    np.save("labels.npy", labels)
    with pytest.raises(FastsrError, match=cause):
        table(trained(), "labels.npy")
