"""CxF3 (ISO 17972), the XML in which X-Rite's and other colour tools exchange measurements."""

from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

from fastsr.errors import FastsrError
from fastsr.wording import some_of

_SPECTRA = ("ReflectanceSpectrum", "TransmittanceSpectrum", "EmissiveSpectrum")


def cxf_rows(path: Path, specification: str | None) -> list[list[str]]:
    """Headings, and a row for each object that has a spectrum.

    Where objects were measured under several conditions, ``specification`` names one. The few elements that
    matter are looked up by name, because makers' files stray from the schema.
    """
    root = ElementTree.parse(path).getroot()
    ranges = {
        one.get("Id"): one.find(".//{*}WavelengthRange") for one in root.iterfind(".//{*}ColorSpecification")
    }
    measured = defaultdict(list)
    for sample in root.iterfind(".//{*}Object"):
        for spectrum in sample.iter():
            if spectrum.tag.rpartition("}")[2] in _SPECTRA:
                name = sample.get("Name") or sample.get("Id", "")
                measured[spectrum.get("ColorSpecification", "")].append((name, spectrum))
    if not measured:
        raise FastsrError(f"{path} is CxF with no spectra. Export it as CxF3, with spectral data.")
    chosen = [one for key, some in measured.items() if specification in (None, key) for one in some]
    names = [{name for name, _ in some} for some in measured.values()]
    if not chosen or (specification is None and sum(map(len, names)) > len(set().union(*names))):
        raise FastsrError(
            f"{path} holds measurements under the conditions {some_of(list(measured))}. "
            "Choose one with --variable."
        )
    grids = set()
    rows = []
    for name, spectrum in chosen:
        span = ranges.get(spectrum.get("ColorSpecification"))
        if span is None:
            raise FastsrError(f"{path} gives no WavelengthRange for {name}. Export it again.")
        values = (spectrum.text or "").split()
        grids.add(
            (
                float(spectrum.get("StartWL") or span.attrib["StartWL"]),
                float(span.attrib["Increment"]),
                len(values),
            )
        )
        rows.append([name, *values])
    if len(grids) > 1:
        raise FastsrError(
            f"{path} holds spectra with unlike wavelengths. Export each kind to a file of its own."
        )
    start, step, bands = grids.pop()
    return [["name", *(f"{start + band * step:.8g}nm" for band in range(bands))], *rows]
