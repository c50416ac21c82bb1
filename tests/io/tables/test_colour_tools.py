"""CGATS, CxF3 and spreadsheets."""

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose

import fastsr
from fastsr import FastsrError
from fastsr.io.opening import open_source
from fastsr.io.source import Hints
from fastsr.store.reader import open_store

VALUES = np.array([[0.1, 0.25, 0.3], [0.45, 0.5, 0.625]])


def check(path, names=("A1", "dark skin"), wavelengths=(400, 410, 420), **hints):
    source = open_source(path, Hints(spectra=True, quantity="reflectance", **hints))
    assert_allclose(source.wavelengths, wavelengths)
    assert_allclose(source.read().values[:, 0] / source.scale, VALUES)
    assert source.sample_names == names


def cgats(fields, records, head="CGATS.17"):
    return (
        f'{head}\nDESCRIPTOR "two patches"\n# a comment\nBEGIN_DATA_FORMAT\n{fields}\nEND_DATA_FORMAT\n'
        f"NUMBER_OF_SETS 2\nBEGIN_DATA\n{records}\nEND_DATA\n"
    )


PERCENT = '1 A1 10 25 30\n2 "dark skin" 45 50 62.5'
ARGYLL = cgats("SAMPLE_ID SAMPLE_LOC SPEC_400 SPEC_410 SPEC_420", PERCENT, "CTI3")


@pytest.mark.parametrize(
    "text",
    [
        ARGYLL,
        ARGYLL.replace(" 25 ", "\n25 ").replace(" SPEC_410", "\nSPEC_410").replace("\n", "\r\n"),
        ARGYLL + cgats("RGB_I RGB_R", "0 0\n1 1", "CAL"),
        cgats("SampleID SAMPLE_NAME nm400 nm410 nm420", PERCENT),
        cgats(
            "SAMPLE_ID\tSAMPLE_NAME\tRGB_R\tRGB_G\tRGB_B\tSPECTRAL_NM400\tSPECTRAL_NM410\tSPECTRAL_NM420\t",
            "1\tA1\t255\t0\t0\t0,1\t0,25\t0,3\t\n2\tdark skin\t0\t9\t0\t0,45\t0,5\t0,625\t",
        ),
        cgats(
            "SAMPLE_NAME" + " SPECTRAL_NM SPECTRAL_PCT" * 3,
            'A1 400 10 410 25 420 30\n"dark skin" 400 45 410 50 420 62.5',
        ),
    ],
)
def test_cgats(tmp_path, text):
    (tmp_path / "chart.txt").write_bytes(text.encode())
    check(tmp_path / "chart.txt")


def test_cgats_keywords_outrank_rounded_names(tmp_path):
    head = 'SPECT\nSPECTRAL_START_NM "400.0"\nSPECTRAL_END_NM "406.666667"\nSPECTRAL_NORM "1000"'
    (tmp_path / "a.sp").write_text(cgats("SPEC_400 SPEC_403 SPEC_407", "100 250 300\n450 500 625", head))
    check(tmp_path / "a.sp", None, [400, 403.3333, 406.6667])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ARGYLL.removesuffix("END_DATA\n"), "cut short"),
        (ARGYLL.replace(" 25 ", " "), "'1 A1' has 4"),
        (ARGYLL.replace("CTI3", "CTI3\nSPECTRAL_NORM one"), "cannot be read as a table"),
        (ARGYLL.replace("SETS 2", "SETS 3"), "NUMBER_OF_SETS"),
        (ARGYLL.replace("SPEC_4", "LAB_"), "names no wavelengths, only LAB_00"),
    ],
)
def test_faulty_cgats(tmp_path, text, cause):
    (tmp_path / "a.ti3").write_text(text)
    with pytest.raises(FastsrError, match=cause):
        fastsr.ingest(tmp_path / "a.ti3", tmp_path / "s.zarr")


def test_a_folder_of_argyll_charts_pairs_with_a_scan(tmp_path):
    (tmp_path / "charts").mkdir()
    (tmp_path / "charts/chart.ti3").write_text(ARGYLL.replace('"dark skin"', "A2"))
    (tmp_path / "charts/notes.xlsx").write_text("Not read.")
    fields = "SAMPLE_ID XYZ_X XYZ_Y XYZ_Z RGB_R RGB_G RGB_B STDEV_R STDEV_G STDEV_B"
    (tmp_path / "scan.ti3").write_text(
        cgats(fields, "A02 1 2 3 21 22 23 1 1 1\nA01 1 2 3 11 12 13 1 1 1", "CTI3")
    )
    fastsr.ingest(tmp_path / "charts", tmp_path / "s.zarr", responses=tmp_path / "scan.ti3")
    assert open_store(tmp_path / "s.zarr").channel_names == ("RGB_R", "RGB_G", "RGB_B")
    stored = open_source(tmp_path / "s.zarr/chart/responses")
    assert_allclose(stored.read().values[:, 0] / stored.scale, [[0.11, 0.12, 0.13], [0.21, 0.22, 0.23]])


def cxf(conditions):
    objects = "".join(
        f'<cc:Object Name="{name}"><cc:ColorValues><cc:ReflectanceSpectrum ColorSpecification="{condition}">'
        f"{' '.join(map(str, values * gain))}</cc:ReflectanceSpectrum></cc:ColorValues></cc:Object>"
        for condition, gain in conditions.items()
        for name, values in zip(("A1", "dark skin"), VALUES, strict=True)
    )
    specifications = "".join(
        f'<cc:ColorSpecification Id="{condition}"><cc:MeasurementSpec>'
        '<cc:WavelengthRange StartWL="400" Increment="10"/></cc:MeasurementSpec></cc:ColorSpecification>'
        for condition in conditions
    )
    return (
        '<?xml version="1.0"?>\n<cc:CxF xmlns:cc="http://colorexchangeformat.com/CxF3-core"><cc:Resources>'
        f"{objects}{specifications}</cc:Resources></cc:CxF>"
    )


def test_cxf(tmp_path):
    path = tmp_path / "a.cxf"
    path.write_text(cxf({"M0": 1}), encoding="utf-16")
    check(path)
    path.write_text(cxf({"M0": 1.1, "M2": 1}))
    with pytest.raises(FastsrError, match=r"M0, M2\. Choose one with --variable"):
        check(path)
    check(path, variable="M2")


def test_spreadsheets(tmp_path):
    path = tmp_path / "a.xlsx"
    workbook = openpyxl.Workbook()
    workbook.active.append(["Measured on Monday"])
    sheet = workbook.create_sheet("Data")
    for row in (["A title"], [], [None, "id", 400, 410, 420], [None, 1, *VALUES[0]], [None, 2, *VALUES[1]]):
        sheet.append(row)
    workbook.save(path)
    check(path, ("1", "2"))
    workbook.copy_worksheet(sheet)["D5"] = "#DIV/0!"
    workbook.save(path)
    with pytest.raises(FastsrError, match=r"Data, Data Copy\. Choose one with --variable"):
        check(path)
    check(path, ("1", "2"), variable="data")
    sheet["XFD1000000"] = 1
    workbook.save(path)
    with pytest.raises(FastsrError, match="reaches XFD1000000"):
        check(path)
