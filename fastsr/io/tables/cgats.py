"""CGATS (ISO 28178), as colour instruments, i1Profiler and Argyll write it."""

import re
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError

_TOKEN = re.compile(r'"[^"\n]*"|#.*|[^\s"]+')
_SPECTRAL = re.compile(r"(spec(tral)?|nm|r)_?(nm)?_?(\d{3,}(\.\d+)?)(nm)?", re.IGNORECASE)


def cgats_rows(path: Path, text: str, spectra: bool) -> tuple[list[list[str]], float | None]:
    """The headings and records of the file's first table, and their full scale where the file fixes it."""
    head, _, rest = text.partition("BEGIN_DATA_FORMAT")
    format_, _, rest = rest.partition("END_DATA_FORMAT")
    middle, _, rest = rest.partition("BEGIN_DATA")
    data, end, _ = rest.partition("END_DATA")
    fields = _tokens(format_)
    if not end or not fields:
        raise FastsrError(
            f"{path} is CGATS, and lacks its fields or END_DATA. If it is cut short, copy it again."
        )
    lines = (_tokens(line) for line in f"{head}\n{middle}".splitlines())
    keywords = {words[0].upper(): words[1].replace(",", ".") for words in lines if len(words) > 1}
    records = _records(path, data, len(fields))
    if keywords.get("NUMBER_OF_SETS", "").isdecimal() and int(keywords["NUMBER_OF_SETS"]) > len(records):
        raise FastsrError(
            f"{path} has {len(records)} records, and NUMBER_OF_SETS says {keywords['NUMBER_OF_SETS']}. "
            "Correct whichever is wrong."
        )
    bands, scale = _bands(fields, records[0], keywords)
    by_argyll = head.lstrip().startswith("CTI")
    headings = [bands.get(place, field) if spectra else field for place, field in enumerate(fields)]
    kept = [place for place, field in enumerate(fields) if field != "SPECTRAL_NM"]
    if not spectra and any(
        not field.startswith("SAMPLE") for field in set(fields) - {fields[i] for i in bands}
    ):
        kept = [place for place in kept if place not in bands]
    rows = [[row[place] for place in kept] for row in (headings, *records)]
    return rows, (spectra and scale) or (100.0 if by_argyll else None)


def _tokens(text: str) -> list[str]:
    return [token.strip('"') for token in _TOKEN.findall(text) if token[0] != "#"]


def _records(path: Path, data: str, fields: int) -> list[list[str]]:
    """A record is usually a line, but may run over several. Between tabs, names may lack their quotes."""
    lines = [line for line in data.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    records = [[cell.strip('" ') for cell in line.rstrip().split("\t")] for line in lines]
    if any(len(record) != fields for record in records):
        records = [_tokens(line) for line in lines]
    if records and all(len(record) == fields for record in records):
        return records
    ends = np.cumsum([len(record) for record in records], dtype=int)
    if not len(ends) or ends[-1] % fields or np.sum(ends % fields == 0) != ends[-1] // fields:
        odd = next((record for record in records if len(record) != fields), [])
        raise FastsrError(
            f"{path} names {fields} fields, and the record {' '.join(odd[:2])[:40]!r} has {len(odd)}. "
            "Complete it, and put quotes around a name with spaces."
        )
    tokens = [token for record in records for token in record]
    return [tokens[start : start + fields] for start in range(0, len(tokens), fields)]


def _bands(
    fields: list[str], record: list[str], keywords: dict[str, str]
) -> tuple[dict[int, str], float | None]:
    """A heading such as ``400nm`` for each spectral field, by its place; and their full scale, if stated."""
    pairs = [place for place, field in enumerate(fields[:-1]) if field == "SPECTRAL_NM"]
    if pairs:  # Each value follows its wavelength.
        scale = 100.0 if fields[pairs[0] + 1] == "SPECTRAL_PCT" else 1.0
        return {place + 1: f"{record[place]}nm" for place in pairs}, scale
    matches = {place: _SPECTRAL.fullmatch(field) for place, field in enumerate(fields)}
    wavelengths = {place: float(match[4]) for place, match in matches.items() if match}
    if {"SPECTRAL_START_NM", "SPECTRAL_END_NM"} <= set(keywords) and len(wavelengths) > 1:
        # The fields' names are rounded to whole nanometres, or are in thousandths of one.
        even = np.linspace(
            float(keywords["SPECTRAL_START_NM"]), float(keywords["SPECTRAL_END_NM"]), len(wavelengths)
        )
        named = np.array(list(wavelengths.values()))
        if np.allclose(named, even, atol=0.51) or np.allclose(named / 1000, even, atol=0.51):
            wavelengths = dict(zip(wavelengths, even, strict=True))
    norm = float(keywords.get("SPECTRAL_NORM", 0))
    return {place: f"{nm:.8g}nm" for place, nm in wavelengths.items()}, norm if 0 < norm < np.inf else None
