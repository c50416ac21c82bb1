"""Each export has a maker's layout around one spectrum, which is 0.3 at 550 nm."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastsr import FastsrError
from fastsr.io.opening import open_source
from fastsr.io.source import Hints

NM = np.arange(380.0, 731, 2)
OVERLAPPING = np.r_[np.arange(350.0, 1011, 4), np.arange(975.0, 1400, 8)]
UNEVEN = np.r_[np.arange(380.0, 800, 2), np.arange(800.0, 60_000, 500)][::-1]


def spectrum(nm):
    return 0.3 + 0.1 * np.sin((nm - 550) / 70)


def rows(form, wavelengths=NM):
    """``form`` may use nm, um, pixel, the fraction r, the percentage p, and dark, white and raw counts."""
    lines = []
    for pixel, nm in enumerate(wavelengths):
        r = spectrum(nm)
        dark = 900 + pixel % 7
        white = 20_000 + 9 * pixel
        cells = {
            "nm": nm,
            "um": nm / 1000,
            "pixel": pixel,
            "r": r,
            "p": 100 * r,
            "dark": dark,
            "white": white,
        }
        lines.append(form.format(**cells, raw=dark + r * (white - dark), target=r * white) + "\n")
    return "".join(lines)


OCEAN = "Date: Mon Apr 25 12:49:02 2016\nIntegration Time (usec): 748000 (USB4)\nNumber of Pixels: 176\n"
SED = "Comment: \nVersion: 2.2\nTemperature (C): 26.14,8.47,-5.77\nWavelength Range: 350,2500\nData:\n"
SIG = "name= a.sig\nintegration= 330.0, 30.0, 10.0, 1000.0\nbattery= 7.8, 7.9\nmemory slot= 0, 0\ndata= \n"
EXPORTS = {
    "spectrasuite.txt": f"SpectraSuite Data File\n++++++\n{OCEAN}>>>>>Begin Processed Spectral Data<<<<<\n"
    + rows("{nm:.2f}\t{p:.2f}")
    + ">>>>>End Processed Spectral Data<<<<<\n",
    "spanish.txt": "Número de píxeles: 176\n>>>>> Comienza Data<<<<< Espectral Procesado Del EL\n"
    + rows("{nm:.3f}\t{p:.3f}").replace(".", ","),
    "series.txt": f"{OCEAN}>>>>>Begin Spectral Data<<<<<\n\t\t"
    + rows("{nm:.3f}").replace("\n", "\t")
    + "\n2020-01-01 12:00:00.120\t1577880000120\t"
    + rows("{p:.2f}").replace("\n", "\t"),
    "a.jaz": f"Jaz Data File\n{OCEAN}>>>>>Begin Processed Spectral Data<<<<<\nW\tD\tR\tS\tP\n"
    + rows("{nm:f}\t{dark:f}\t{white:f}\t{raw:f}\t{p:f}").replace(".", ","),
    "a.JazIrrad": f"{OCEAN}>>>>>Begin Processed Spectral Data<<<<<\nW\tD\tS\tP\n"
    + rows("{nm:f}\t{dark:f}\t{raw:f}\t{r:f}")
    + ">>>>>End Processed Spectral Data<<<<<\n>>>>>Begin Calibration Data<<<<<\n[uJoule/count]\n"
    + rows("{r:e}"),
    "avantes.ttt": "M- \nIntegration time: 175 ms\nWave   ;Dark     ;Ref      ;Sample   ;Transmittance\n"
    "[nm]   ;[counts] ;[counts] ;[counts] ;[% transmittance] \n"
    + rows("{nm:.2f};{dark:.1f};{white};{raw:.0f};{p:.3f}").replace(".", ","),
    "unnamed.txt": rows("{nm:.2f};{raw:.2f};{dark};{white};{p:.3f}"),
    "wasatch.csv": "ENLIGHTEN Version,2.2.7\nNote,\nCCD C0,247.93\nPixel Count,176\n\n"
    "Pixel,Wavelength,Processed,Raw,Dark,Reference\n"
    + rows("{pixel},{nm:.2f},{p:.5f},{raw:f},{dark:f},{white:f}"),
    "percent.sed": f"{SED}Wvl\tRad. (Ref.)\tRad. (Target)\t-log Reflect.\tReflect. %\n"
    + rows("{nm:6.1f}\t{white:E}\t{target:E}\t0.52\t{p:8.4f}"),
    "fraction.sed": f"{SED}Chan.#\tWvl\tRef. DN\tTgt. DN\tReflect. [1.0]\tReflect. %\n"
    + rows("{pixel}\t{nm:6.1f}\t{white}\t{target:.0f}\t{r:.5f}\t{p:.3f}"),
    "svc.sig": f"/*** Spectra Vista SIG Data ***/\n{SIG}"
    + rows("{nm:.1f}  {white:.2f}  {raw:.2f}  {p:.2f}", OVERLAPPING),
    "ger.sig": f"///GER SIGNATUR FILE///\n{SIG}" + rows("{nm:.2f} {white} {target:.0f} {p:.2f}"),
    "aster.txt": "Name: Dry grass\nParticle Size: 45-125 um\nDescription: 5% quartz\n"
    "X Units: Wavelength (micrometers)\nY Units:Reflectance (percent)\nNumber of X Values: 329\n\n"
    + rows(" {um:.4f}\t {p:.4f}", UNEVEN),
    "no-unit.txt": "X Units:\nY Units:\n" + rows("{um:.4f}\t{r:.4f}"),
    "usgs.asc": "USGS Spectral Library\nwavelength reflectance standard deviation\nGrass W1R1Ba AREF\n"
    + rows("   {um:f}   {r:f}   0.001"),
    "deviations.csv": "Humidity in %: 45\nwavenumber,nm,leaf_mean,leaf_sd\n" + rows("{white},{nm},{r},0.01"),
    "li1800.PRN": '"FILE:RGD1"\n"REM: REFL GREEN AD 1 "\n"LIMS: 380- 730NM"\n"MIN:  438NM  2.000E-01"\n'
    + rows(" {nm:.0f}  {r:.3E}"),
    "li180.txt": "Model Name\tLI-180\nTime\t09:24:26\nPPFD\t129.4\nPFD-B\t30.5\nLambdaP\t660\n"
    + rows("{nm:.0f}nm(mW/m^2)\t{r:f}")
    + "CRI\t80.1\nR1\t78.0\n",
    "asd.txt": "Text conversion of header\n ---\nxmin = 350 xmax= 2500\nAveraging  0\nHumid (%)  0.0\n\n"
    "Wavelength\tpanel-00015.asd\n" + rows("{nm:.0f}\t {r} "),
    "jasco.csv": "TITLE,\nXUNITS,NANOMETERS\nYUNITS,%R\nNPOINTS,176\nXYDATA\n"
    + rows("{nm:.1f},{p:.3f}", NM[::-1])
    + "\n##### Extended Information\n[Comments]\nData points,176\nData interval,2 nm\n",
    "cary.csv": "Baseline 100%T,,leaf,,\nWavelength (nm),%R,Wavelength (nm),%R,\n"
    + rows("{nm},99.9,{nm},{p:.3f},")
    + "\nleaf,\nScan Rate (nm/min)   600.000\n",
    "bare.txt": rows("{nm:.2f}\t{r:.4f}", np.arange(176.5, 900, 1.5)),
    "nul.txt": "Run 7" + "\0" * 30 + "\nWave;Reflectance\n" + rows("{nm};{r:.4f}"),
    "spaced-unit.txt": rows("{nm:.0f} nm {p:.2f} %"),
    "no-break-spaces.txt": rows("{nm:.0f}\xa0 {r:.4f}"),
    "tab-and-comma.csv": rows("{nm:.2f},\t{r:.4f}"),
}


def read(tmp_path, name, text, **hints):
    (tmp_path / name).write_bytes(text.encode("cp1252"))
    return open_source(tmp_path / name, Hints(spectra=True, **hints))


def at_550(source):
    order = np.argsort(source.wavelengths)
    values = source.read().values[:, 0, order] / source.scale
    return [np.interp(550, source.wavelengths[order], sample) for sample in values]


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_one_result(tmp_path, name):
    source = read(tmp_path, name, EXPORTS[name], quantity="reflectance")
    assert source.shape[0] == 1
    assert_allclose(source.read().values[0, 0] / source.scale, spectrum(source.wavelengths), atol=1e-3)
    assert source.shape[2] >= len(NM)


def test_what_was_read_is_said(tmp_path):
    assert read(tmp_path, "a.ttt", EXPORTS["avantes.ttt"]).layout == (
        "table, a sample in each column, 380 to 730 nm, in percent, without Dark, Ref, Sample"
    )


@pytest.mark.parametrize(
    ("text", "hints", "cause"),
    [
        ("Wave;Sample;Dark;Reference\n" + rows("{nm};{raw};{dark};{white}"), {}, "readings.*--columns"),
        (f"{SED}Wvl\tDN (Ref.)\tDN (Target)\n" + rows("{nm}\t{white}\t{raw}"), {}, "readings.*--columns"),
        (EXPORTS["percent.sed"], {"quantity": "radiance"}, "--columns"),
        ("Wavelength,Abs\n" + rows("{nm},{r}"), {"quantity": "reflectance"}, "absorbance"),
        ("Wavenumber (cm-1),a\n" + rows("{nm},{r}"), {}, "wavenumbers"),
        ("nm,a,nm,b\n" + rows("{nm},{r},{white},{r}"), {}, "unlike wavelengths"),
        ("##TITLE=a\n##JCAMP-DX=4.24\n##XYDATA=(X++(Y..Y))\n400 1 2 3\n404 4 5 6\n", {}, "JCAMP"),
        (EXPORTS["percent.sed"], {"columns": ("Reflekt",)}, "--columns Reflekt: .* Wvl, Rad"),
    ],
)
def test_what_is_no_reflectance_is_refused_by_its_cause(tmp_path, text, hints, cause):
    with pytest.raises(FastsrError, match=cause):
        read(tmp_path, "a.txt", text, **hints)


@pytest.mark.parametrize("column", ["Rad. (Target)", "rad.(target)", "*target*", "3", "3:3"])
def test_a_reading_can_be_chosen(tmp_path, column):
    source = read(tmp_path, "a.sed", EXPORTS["percent.sed"], columns=(column,), quantity="radiance")
    assert_allclose(at_550(source), [0.3 * (20_000 + 9 * 85)], rtol=1e-5)


def test_samples_called_dark_or_reference_are_samples(tmp_path):
    for names in ("reference,sample", "dark,light", "dark skin,reflectance"):
        assert_allclose(at_550(read(tmp_path, "a.csv", f"nm,{names}\n" + rows("{nm},{r},{r}"))), [0.3, 0.3])


def table_of(values, heading="nm"):
    return f"{heading}\n" + "".join(",".join(map(str, row)) + "\n" for row in np.c_[NM, np.transpose(values)])


FLAT = np.full(len(NM), 0.3)
FLUORESCENT = 0.3 + 2.2 * np.exp(-(((NM - 600) / 20) ** 2))
NOISY_END = np.where(NM < 440, 850, FLAT)


@pytest.mark.parametrize(
    ("values", "heading", "kept", "scale"),
    [
        ([FLAT, FLAT, FLUORESCENT], "nm,a,b,c", None, 1),
        ([np.where(NM == 600, 30, FLAT)], "nm,a", None, 1),
        ([np.where(NM == 600, 850, 100 * FLAT)], "nm,a", None, 100),
        ([NOISY_END], "nm,a", (450, 650), 1),
        ([10 * FLAT], "nm,a", None, 100),
        ([FLAT], "nm,R (%)", None, 100),
        ([FLAT], "nm,18% grey", None, 1),
        ([FLUORESCENT], "nm,a", None, None),
        ([100 * FLAT, FLAT], "nm,a (%),b", None, None),
        ([FLAT, FLAT, 100 * FLAT], "nm,a,b,c", None, None),
        ([10_000 * FLAT], "nm,a", None, None),
    ],
)
def test_a_stated_unit_outranks_a_robust_guess(tmp_path, values, heading, kept, scale):
    assert (
        read(tmp_path, "a.csv", table_of(values, heading), quantity="reflectance", kept=kept).scale == scale
    )
