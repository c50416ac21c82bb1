import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastsr import FastsrError
from fastsr.io.opening import open_source
from fastsr.io.source import Hints

VALUES = [[0.1, 0.25, 0.3], [0.45, 0.5, 0.625]]
ACROSS = "name,400nm,410nm,420nm\ncrème,0.1,0.25,0.3\ndark skin,0.45,0.5,0.625\n"
DOWN = "400,0.1,0.45\n410,0.25,0.5\n420,0.3,0.625\n"


def table(tmp_path, text, hints=None, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return open_source(tmp_path / "t.csv", hints or Hints(spectra=True))


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " ", ", "])
@pytest.mark.parametrize(
    "text",
    [
        ACROSS,
        ACROSS.replace("nm", ""),
        ACROSS.replace("\n", ",\r\n\r\n"),
        f"Saved 2020-01-02\nSamples,2\n\n{ACROSS}Total,0.55,0.75,0.925\nEnd\n",
        "id,L*,R400,R410,R420\n1,50.5,10%,25%,30%\n2,61,45%,50%,62.5%\n",
        "name,400,410,420,unit\nin %,,,,\na,10,25,30,x\nb,45,50,62.5,x\n",
        "# 400,410,420\n0.1,0.25,0.3\n0.45,0.5,0.625\n",
        "400,410,420\n0.1,0.25,0.3\n0.45,0.5,0.625\n",
        DOWN,
        f'# a "comment, 5\nWavelength (nm),a,b\n{DOWN}',
        f"nm,1,2\n{DOWN}",
        "wl (µm),a,b\n0.42,0.3,0.625\n0.41,0.25,0.5\n0.4,0.1,0.45\n",
        ",wavelength,a,b\n0,400,0.1,0.45\n1,410,0.25,0.5\n2,420,0.3,0.625\n",
    ],
)
def test_every_way_of_saving_gives_the_same_spectra(tmp_path, text, delimiter):
    text = text.replace(",", delimiter).replace(".", "," if delimiter in ";\t" else ".")
    raster = table(tmp_path, text)
    order = np.argsort(raster.wavelengths)
    assert raster.wavelengths[order].tolist() == [400, 410, 420]
    assert_allclose(raster.read().values[:, 0, order] / raster.scale, VALUES)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_names_survive_the_encoding(tmp_path, encoding):
    assert table(tmp_path, ACROSS, encoding=encoding).sample_names == ("crème", "dark skin")


@pytest.mark.parametrize(
    "text",
    [
        "1000,2000,3000\n900,2500,1200\n",
        "B,G,R,exposure\n3000,2000,1000,1\n1200,2500,900,2\n",
        "name,R,G,B\n,1000,2000,3000\n,900,2500,1200\n",
        ",1000,2000,3000\n,900,2500,1200\n",
        ",0,1,2\n0,1000,2000,3000\n1,900,2500,1200\n",
        "name;R;G;B\n#1;1.000,0;2.000;3.000\nb;900;2.500;1.200\n",
    ],
)
def test_responses_are_not_taken_for_wavelengths(tmp_path, text):
    assert table(tmp_path, text, Hints(3)).read().values[:, 0].tolist() == [
        [1000, 2000, 3000],
        [900, 2500, 1200],
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DOWN.replace("0.25", "0.2x"), "line 2, column 2: '0.2x'"),
        (DOWN.replace("0.1,", "O.1,"), "line 1, column 2"),
        ("#DIV/0!,0.2,0.3\n0.1,0.5,0.2\n0.3,0.1,0.7\n", "line 1, column 1"),
        (DOWN + "430,0.3\n", "line 4 has 2 cells"),
        ("nm,a,b\n" + DOWN + DOWN, "more than once"),
        ("a\tb\n1,234\t5\n2\t7,500\n", "thousands"),
        ("240nm,nm,nm,nm,nm,0,2500,2600\n1500,1400,1300\n900,1200,400\n", "unlike wavelengths"),
        ('400,1,2\n410,1,2\n420,a"b,"c\n430,d",e"\n440,1,2\n', "stray quote, at or below line 3"),
        ("just words\n", "no rows of numbers"),
        ("", "empty"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(FastsrError, match=cause):
        table(tmp_path, text)


def test_real_tables(data):
    path = data / "reflectance/SpectralReflectance_Classic24_SP64.csv"
    raster = open_source(path, Hints(spectra=True))
    expected = np.loadtxt(path, delimiter=",", skiprows=4, usecols=range(16, 47)) / 100
    assert_allclose(raster.read().values[:, 0] / raster.scale, expected)
    path = data / "reflectance/MacbethColorChecker.dat"
    assert_allclose(open_source(path).read().values[:, 0], np.loadtxt(path, delimiter=",")[:, 1:].T)
    for path in (data / "textiles").iterdir():
        expected = np.loadtxt(path, delimiter="," if "resp" in path.name else None)
        assert_allclose(open_source(path).read().values[:, 0], expected)


@pytest.mark.parametrize("delimiter", [" ", "\t", ";"])
@pytest.mark.parametrize("row", ["{},note", "{},7", "{}, a note", "name,{}"])
def test_a_band_behind_a_second_separator_is_not_lost(tmp_path, delimiter, row):
    text = "".join(row.format(delimiter.join(map(str, [*values, 0.7, 0.8]))) + "\n" for values in VALUES)
    with pytest.raises(FastsrError, match=r"line 1: .* same separator"):
        table(tmp_path, text)


def test_a_label_may_hold_a_separator(tmp_path):
    raster = table(tmp_path, '"1, dark skin",0.1,0.25,0.3\n"2, light skin",0.45,0.5,0.625\n')
    assert raster.sample_names == ("1, dark skin", "2, light skin")
    raster = table(tmp_path, '"Patch, 1",0.1,0.25,0.3\n"Patch, 2",0.45,0.5,0.625\n')
    assert raster.sample_names == ("Patch, 1", "Patch, 2")


def test_responses_left_out_beside_wavelengths_are_named(tmp_path):
    text = "id,415nm,445nm,480nm,clear\n1,0.1,0.2,0.3,0.9\n2,0.3,0.1,0.2,0.8\n"
    assert table(tmp_path, text, Hints()).remarks[0].endswith("not clear.")
    assert not table(tmp_path, text).remarks


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("last", "samples"),
    [
        ("Total,0.55,0.75,0.925", 2),
        ("Mean,0.28,0.38,0.46\nStd,0.247,0.177,0.230", 2),
        ("Std,0.2,0.3,0.4", 3),
        ("Total,0.2,0.3,0.4", 3),
        ("sand,0.55,0.75,0.925", 3),
    ],
)
def test_a_sample_is_a_total_only_if_it_is_one(tmp_path, last, samples, transposed):
    rows = [line.split(",") for line in (ACROSS + last).splitlines()]
    text = "\n".join(map(",".join, zip(*rows, strict=True) if transposed else rows))
    assert table(tmp_path, text).shape == (samples, 1, 3)


def test_a_first_sample_that_rises_is_not_taken_for_wavelengths(tmp_path):
    for hints in (Hints(), Hints(3), Hints(spectra=True)):
        assert table(tmp_path, "2400,2500,2600\n1500,1400,1300\n900,1200,400\n", hints).shape[0] == 3
    assert table(tmp_path, "450,550,650\n0.1,0.5,0.2\n0.4,0.2,0.1\n", Hints()).shape[0] == 2
    with pytest.raises(FastsrError, match="wavelengths or the first sample"):
        table(tmp_path, "450,550,650\n12,201,33\n254,99,7\n", Hints())


def test_spaces_in_names_do_not_beat_tabs(tmp_path):
    text = "Sample Name\tExposure ms\tR\tG\tB\tNIR level\nPatch 1 0.5\t20\t0.1\t0.2\t0.3\t0.9\n"
    source = table(tmp_path, text, Hints())
    assert (source.read().values.tolist(), source.sample_names) == ([[[0.1, 0.2, 0.3]]], ("Patch 1 0.5",))
    assert source.remarks == ("The channels are R, G, B, not Exposure ms, NIR level.",)


def test_one_of_two_sets_of_bands_must_be_chosen(tmp_path):
    text = "name,T400,T410,T420,R400,R410,R420\na,0,0,0,0.1,0.25,0.3\nb,0,0,0,0.45,0.5,0.625\n"
    with pytest.raises(FastsrError, match=r"T400, R400\. Choose one with --columns"):
        table(tmp_path, text)
    for source in (
        table(tmp_path, text, Hints(spectra=True, columns=("R*",))),
        table(tmp_path, text.replace("T4", "sd4")),
    ):
        assert (source.wavelengths.tolist(), source.read().values[:, 0].tolist()) == ([400, 410, 420], VALUES)


def test_limits_are_stated(tmp_path, monkeypatch):
    with pytest.raises(FastsrError, match="one line has 50,002 cells"):
        table(tmp_path, "a," * 50_001 + "\n" + "1,2\n" * 100)
    with pytest.raises(FastsrError, match="line 101 has 50,002 cells"):
        table(tmp_path, "1,2\n" * 100 + "1," * 50_001 + "\n" + "1,2\n" * 100)
    monkeypatch.setattr("fastsr.io.text.MAX_TEXT_BYTES", 10)
    with pytest.raises(FastsrError, match="too much text"):
        table(tmp_path, DOWN)


def test_rows_called_red_green_and_blue_are_channels_only_if_they_cannot_be_samples(tmp_path):
    rows = "red,0.1,0.2,0.3\ngreen,0.4,0.5,0.6\nblue,0.7,0.9,0.8\n"
    for text, first in (
        (f"name,sky,leaf,skin\n{rows}", [0.1, 0.4, 0.7]),
        (f"name,ch1,ch2,ch3\n{rows}", [0.1, 0.2, 0.3]),
        (f"{rows}white,1,1,1\n", [0.1, 0.2, 0.3]),
    ):
        assert table(tmp_path, text, Hints(3)).read().values[0, 0].tolist() == first
    with pytest.raises(FastsrError, match="may be the channels"):
        table(tmp_path, rows, Hints(3))


def test_a_faulty_first_sample_is_not_passed_over(tmp_path):
    with pytest.raises(FastsrError, match="line 1, column 1"):
        table(tmp_path, "#DIV/0!,2500,2600\n1500,1400,1300\n900,1200,400\n300,800,1100\n", Hints())


def test_samples_with_gaps_are_named(tmp_path):
    text = ACROSS.replace("0.625", "")
    assert table(tmp_path, text).remarks == ("Samples that lack a value are left out: dark skin.",)
    assert table(tmp_path, text, Hints(spectra=True, kept=(400, 410))).remarks == ()


def test_a_huge_quoted_cell_is_only_text(tmp_path):
    text = DOWN + '430,"' + "x" * 200_000 + '",0.7\n440,0.4,0.8\n450,0.5,0.9\n'
    with pytest.raises(FastsrError, match="line 4, column 2"):
        table(tmp_path, text)
