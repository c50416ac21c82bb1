"""Opens the files of an ingest, says how they are read, and remembers the state that they were in."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from fastsr.capture.capture_plan import CapturePlan, Settle
from fastsr.errors import FastsrError
from fastsr.io.finding import Inputs, absolute, find_inputs
from fastsr.io.opening import open_sources
from fastsr.io.source import NO_DATA, Hints, Rows, Source, all_valid
from fastsr.io.stages import changed
from fastsr.io.stamps import digest, inode_stamp, stamp
from fastsr.io.tables.columns import option_of_columns
from fastsr.progress import log
from fastsr.store.admission import folded


def _files_of(*sources: Source | None) -> list[str]:
    return [file for source in sources if source for file in source.paths]


def _mask_filled_in(rows: Rows, start: int) -> Rows:
    return rows if rows.flags is None else rows._replace(mask=all_valid(rows.mask, rows.flags & NO_DATA == 0))


class OpenedFiles:
    """Each file is stamped as its header is read."""

    def __init__(self, store: str | os.PathLike[str]) -> None:
        self.store = Path(store)
        self._stamps: dict[str, str] = {}
        self._inodes: dict[str, str] = {}

    def _note(self, file: str) -> None:
        if file not in self._stamps:
            self._stamps[file] = stamp(file)
            self._inodes[file] = inode_stamp(file)

    def open(self, inputs: Inputs, hints: Hints) -> list[Source]:
        """The sources among ``inputs``, with paths that mean the same on a worker."""
        paths = list(map(absolute, find_inputs(inputs, spectra=hints.spectra, skip=self.store)))
        sources = []
        # Responses may lie in one folder with the cubes that were opened before them.
        for path in [path for path in paths if path not in self._stamps] or paths:
            self._note(path)
            opened = open_sources(path, hints)
            for file in _files_of(*opened):
                self._note(file)
            sources += opened
        if hints.columns and not any(source.layout.startswith("table") for source in sources):
            raise FastsrError(
                f"{option_of_columns(hints)} picks from text tables and spreadsheets, and "
                f"{sources[0].path} is none. Leave it out."
            )
        _report(sources)
        return sources

    def open_captures(self, inputs: Inputs, capture: CapturePlan, settle: Settle) -> list[Source]:
        """The pictures that the shots among ``inputs`` make. Pixels that were filled in are masked."""
        found = find_inputs(inputs, skip=self.store, band_folders=not capture.stack)
        paths = [path for path in found if absolute(path) not in self._stamps] or found
        sources = []
        for picture in capture.find(paths):
            source = capture.open(picture, settle)
            for file in _files_of(source):
                self._note(file)
            sources.append(replace(changed(source, _mask_filled_in), has_mask=True))
        _report(sources)
        return sources

    def stamps(self, spectra: Source, responses: Source | None) -> dict[str, str]:
        return {file: self._stamps[file] for file in _files_of(spectra, responses)}

    def origin(self, spectra: Source, responses: Source | None) -> str:
        """Changes when a scene's files do, or the way that they are read. A false alarm only costs a read."""
        facts: list[object] = [
            (self._stamps[file], self._inodes[file]) for file in _files_of(spectra, responses)
        ]
        for source in filter(None, (spectra, responses)):
            facts += [source.layout, source.shape, source.scale, source.band_names, source.sample_names]
            facts.append(np.asarray(source.wavelengths).tolist())
        return digest(facts)


def _report(sources: list[Source]) -> None:
    """Say how the files are read: once for each layout, and once for each remark."""
    layouts = Counter(source.layout for source in sources)
    remarks: dict[str, str] = {}
    for source in sources:
        if count := layouts.pop(source.layout, 0):
            more = f" and {count - 1} more" if count > 1 else ""
            log.info("%s%s: %s; %s.", source.path, more, source.layout, source.size_in_words)
        for remark in source.remarks:
            remarks.setdefault(remark, source.path)
    for remark, path in remarks.items():
        log.warning("%s: %s", path, remark)


def scene_names(cubes: list[Source]) -> list[str]:
    seen: dict[str, Source] = {}
    for cube in cubes:
        if (other := seen.setdefault(folded(cube.name), cube)) is not cube:
            raise FastsrError(
                f"{other.path} and {cube.path} would both be the scene {cube.name}. Rename one."
            )
    return [cube.name for cube in cubes]


def known_quantity(cubes: list[Source]) -> str | None:
    known = {cube.quantity: cube.path for cube in cubes if cube.quantity}
    if len(known) > 1:
        raise FastsrError(
            f"{known['reflectance']} holds reflectance and {known['radiance']} radiance, which a store "
            "does not mix. Ingest them into separate stores."
        )
    return next(iter(known), None)
