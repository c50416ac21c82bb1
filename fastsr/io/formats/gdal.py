"""What GDAL records of a TIFF's bands: their wavelengths, names, scales and value for no data."""

import html
import re
from collections import defaultdict
from dataclasses import replace
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np

from fastsr.io.facts import escaped, facts_of, with_facts
from fastsr.io.source import Header, Source
from fastsr.io.stages import calibrated, ignoring
from fastsr.io.units import nanometres, unit_in, wavelengths_in_names

GDAL_METADATA = 42112
GDAL_NODATA = 42113


def _wavelengths(lists: dict[str, list[str]], unit: str, labels: list[str], bands: int) -> np.ndarray | None:
    if "wavelength" in lists:
        return nanometres(
            np.array(lists["wavelength"], float), unit_in(lists.get("wavelength_units", [unit])[0])
        )
    named = wavelengths_in_names(lists.get("description", labels))
    if named and len(named[0]) == bands:
        return named[1]
    if "central_wavelength_um" in lists:
        return nanometres(np.array(lists["central_wavelength_um"], float), 1e3)
    return None


def described(source: Source, tags: Any, samples: list[int], labels: list[str]) -> Source:
    """With what the page's ``tags`` say of these ``samples``, which are its bands, or else its ``labels``."""
    items: dict[str, dict[int, str]] = defaultdict(dict)
    facts = {}
    for item in ElementTree.fromstring(tags.valueof(GDAL_METADATA) or "<GDALMetadata/>"):
        name = item.get("name", "").lower()
        text = html.unescape(item.text or "")
        if "sample" in item.attrib:
            items[name][int(item.attrib["sample"])] = text
        else:
            facts[name] = unquote(text)
    whole = [name for name, texts in items.items() if texts.keys() >= set(samples)]
    lists = {name: [items[name][sample] for sample in samples] for name in whole}
    wavelengths = _wavelengths(lists, facts.get("wavelength_units", ""), labels, len(samples))
    names = tuple(map(unquote, lists.get("description", ())))
    is_named = wavelengths is None and not all(
        re.fullmatch(r"(?i)(band|layer)[ _]?\d+", name) for name in names
    )
    source = replace(source, wavelengths=wavelengths, band_names=names if is_named else None)
    if no_data := tags.valueof(GDAL_NODATA):
        source = ignoring(source, float(no_data))
    # GDAL leaves out a scale of 1 and an offset of 0, or writes them for pictures that have neither.
    gain = np.array([items["scale"].get(sample, 1) for sample in samples], float)
    offset = np.array([items["offset"].get(sample, 0) for sample in samples], float)
    if np.any(gain != 1) or offset.any() or (items["scale"] and wavelengths is not None):
        source = calibrated(source, gain, offset)
    return with_facts(source, facts)


def gdal_metadata(header: Header) -> str:
    root = ElementTree.Element("GDALMetadata")

    def add(name: str, text: object, **place: str) -> None:
        # GDAL escapes the text once more than XML does.
        ElementTree.SubElement(root, "Item", {"name": name, **place}).text = html.escape(
            str(text), quote=False
        )

    for key, text in facts_of(header).items():
        add(key, escaped(text))
    for band in range(header.shape[2]):
        sample = str(band)
        if header.wavelengths is not None:
            nm = header.wavelengths[band]
            add("DESCRIPTION", f"{nm:.10g} nm", sample=sample, role="description")
            add("wavelength", f"{nm:.10g}", sample=sample)
            add("wavelength_units", "Nanometers", sample=sample)
            add("CENTRAL_WAVELENGTH_UM", f"{nm / 1000:.10g}", sample=sample, domain="IMAGERY")
        elif header.band_names:
            add("DESCRIPTION", escaped(header.band_names[band]), sample=sample, role="description")
        if header.scale is not None:
            add("SCALE", 1 / header.scale, sample=sample, role="scale")
            add("OFFSET", 0, sample=sample, role="offset")
    return ElementTree.tostring(root).decode()
