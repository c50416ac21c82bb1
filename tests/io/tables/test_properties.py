"""Random tables, saved in every ordinary way, are read back as they were."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastsr.io.opening import open_source
from fastsr.io.source import Hints

NAMES = ["crème", "Patch 1", "Vat Green 3 0.1", "5R 4/2", "Std", "dark skin", "a, b", "B;2", '5" tile', "#12"]
TITLES = ["Measured 2020-01-02", "# exported, by hand", "Samples: 12", "Gain\t2", "", "Über 5 Proben; ä"]


@st.composite
def savers(draw):
    """A function that saves rows of text and floats, in one way."""
    separator = draw(st.sampled_from(",;\t| "))
    decimal = draw(st.sampled_from(".,"))
    form = draw(st.sampled_from(["{:.4f}", "{:.5e}", "{!r}"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    line_end = draw(st.sampled_from(["\n", "\r\n", "\r", "\n\n"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    titles = draw(st.lists(st.sampled_from(TITLES), max_size=3))
    padding = [""] * draw(st.integers(0, 0 if separator == " " else 2))
    transposed = draw(st.booleans())
    upper = draw(st.booleans())

    def save(path, rows):
        rows = [[cell.upper() if upper else cell for cell in rows[0]], *rows[1:]]
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_end)
        for row in zip(*rows, strict=True) if transposed else rows:
            cells = [
                cell if isinstance(cell, str) else form.format(cell).replace(".", decimal) for cell in row
            ]
            writer.writerow(cells + padding)
        path.write_bytes((line_end.join([*titles, ""]) + text.getvalue()).encode(encoding))

    return save


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


names = st.lists(st.sampled_from(NAMES), min_size=2, max_size=6, unique=True)
seeds = st.integers(0, 99)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    save=savers(),
    names=names,
    seed=seeds,
    bands=st.integers(5, 40),
    step=st.sampled_from([2, 10, -10]),
    heading=st.sampled_from(["{}", "{}nm", "{} nm", "R{}"]),
    scale=st.sampled_from([1, 100]),
)
def test_spectra(path, save, names, seed, bands, step, heading, scale):
    wavelengths = 780 + step * np.arange(bands)
    values = (scale * np.random.default_rng(seed).uniform(0.1, 0.9, (len(names), bands))).round(4)
    rows = [[name, *sample] for name, sample in zip(names, values.tolist(), strict=True)]
    save(path, [["name", *map(heading.format, wavelengths)], *rows])
    source = open_source(path, Hints(spectra=True, quantity="reflectance"))
    assert source.wavelengths.tolist() == wavelengths.tolist()
    assert (source.scale, source.sample_names) == (scale, tuple(names))
    assert_allclose(source.read().values[:, 0], values, rtol=1e-12)


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(
    save=savers(), names=names, seed=seeds, order=st.permutations(range(4)), scale=st.sampled_from([1, 99])
)
def test_responses(path, save, names, seed, order, scale):
    values = (scale * np.random.default_rng(seed).random((len(names), 4))).round(4)
    headings = np.array(["red", "green", "blue", "exposure ms"])[order]
    rows = [[name, *sample] for name, sample in zip(names, values[:, order].tolist(), strict=True)]
    save(path, [["name", *headings], *rows])
    source = open_source(path)
    assert source.sample_names == tuple(names)
    assert_allclose(source.read().values[:, 0], values[:, :3], rtol=1e-12)
