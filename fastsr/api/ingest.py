"""``fastsr ingest``: cubes, folders of bands and tables into a store."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastsr.api.ingestion.bands import (
    at_wavelengths,
    check_one_scale,
    store_wavelengths,
    with_scale,
    with_wavelengths,
)
from fastsr.api.ingestion.copying import Stamps, files_of, origin_of, plan_copy, run_copies
from fastsr.api.ingestion.pairing import channel_names, encoding_of, linear, pair
from fastsr.choices import ENCODINGS, QUANTITIES, check_choice
from fastsr.engine.executor import open_executor
from fastsr.errors import FastsrError
from fastsr.io.finding import Inputs, find_inputs
from fastsr.io.opening import open_sources
from fastsr.io.source import Hints, Source
from fastsr.optics.wavelengths import Wavelengths, parse_wavelengths
from fastsr.progress import log
from fastsr.store.admission import folded
from fastsr.store.writing import open_writer


@dataclass(frozen=True)
class Ingested:
    store: str
    wavelengths: list[float]
    quantity: str | None
    channels: int | None
    added: list[str]
    kept: list[str]
    """Scenes that the store already had, from the same files and options."""


def ingest(
    sources: Inputs,
    store: str | os.PathLike[str],
    *,
    wavelengths: Wavelengths | None = None,
    resample: Wavelengths | None = None,
    scale: float | None = None,
    variable: str | None = None,
    quantity: str | None = None,
    responses: Inputs | None = None,
    encoding: str | None = None,
    response_scale: float | None = None,
    force: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Ingested:
    """Add a scene to ``store`` for each cube, folder of bands or table in ``sources``.

    Every header is checked before anything is written. Scenes that an earlier run finished are kept. A source
    that turns out to be damaged raises FastsrError once the others are in the store.
    """
    check_choice("--quantity", quantity, QUANTITIES)
    check_choice("--encoding", encoding, ENCODINGS)
    if not responses and (encoding or response_scale):
        raise FastsrError("--encoding and --response-scale describe measured responses. Add --responses.")
    given = None if wavelengths is None else parse_wavelengths(wavelengths)
    grid = None if resample is None else parse_wavelengths(resample, "--resample")
    hints = Hints(None if given is None else len(given), variable, spectra=True)
    paths = _find(sources, store, spectra=True)
    stamps: dict[str, Stamps] = {}
    cubes = _open(paths, hints, stamps)
    _report(cubes)
    check_one_scale(cubes, scale, "--scale")
    cubes = [with_scale(with_wavelengths(cube, given), scale, "--scale", quantity) for cube in cubes]
    _check_names(cubes)
    quantity, bands = quantity or _known_quantity(cubes), store_wavelengths(cubes, grid)
    if dropped := len(grid if grid is not None else range(cubes[0].shape[2])) - len(bands):
        log.warning("Left out %d bands that are marked as bad.", dropped)

    measured: list[Source | None] = [None] * len(cubes)
    channels = None
    if responses:
        # Pictures may lie in one folder with their cubes.
        found, taken = _find(responses, store, spectra=False), set(paths)
        found = [path for path in found if path not in taken] or found
        paired = pair(cubes, _open(found, Hints(), stamps))
        _report(paired)
        check_one_scale(paired, response_scale, "--response-scale")
        (encoding,) = {encoding_of(cube, one, encoding) for cube, one in zip(cubes, paired, strict=True)}
        measured = [linear(with_scale(one, response_scale, "--response-scale"), encoding) for one in paired]
        channels = paired[0].shape[2]

    names = [cube.name for cube in cubes]
    header: dict[str, Any] = {"quantity": quantity, "channels": channels, "response_encoding": encoding}
    header["channel_names"] = channel_names([one for one in measured if one])
    with open_writer(store, bands, names, force=force, **header) as writer:
        copies = [
            plan_copy(writer, cube, at_wavelengths(cube, bands, grid), one, stamps)
            for cube, one in zip(cubes, measured, strict=True)
            if not writer.has(cube.name, origin_of(cube, one, stamps))
        ]
        with open_executor(workers, scheduler) as executor:
            failures = run_copies(copies, executor)
        if failures and writer.replacing:
            raise FastsrError("\n".join([*failures, f"{store} is as it was: no scene was replaced."]))
        if len(failures) == len(names):
            raise FastsrError("\n".join(failures))
    if failures:
        raise FastsrError("\n".join([*failures, f"The other {len(names) - len(failures)} are in {store}."]))
    added = [copy.spectra.name for copy in copies if not copy.draft.namesake]
    return Ingested(str(store), bands.tolist(), quantity, channels, added, sorted(set(names) - set(added)))


def _open(paths: list[str], hints: Hints, stamps: dict[str, Stamps]) -> list[Source]:
    """Read the headers, and add to ``stamps`` the state of each file that they describe."""
    sources = []
    for path in paths:
        stamps[path] = Stamps.of(path)
        opened = open_sources(path, hints)
        stamps |= {file: Stamps.of(file) for file in set(files_of(*opened)) - stamps.keys()}
        sources += opened
    return sources


def _find(sources: Inputs, store: str | os.PathLike[str], spectra: bool) -> list[str]:
    """Paths that mean the same on a worker, whatever its working folder."""
    found = find_inputs(sources, spectra=spectra, skip=Path(store))
    return [path if "://" in path else str(Path(path).absolute()) for path in found]


def _report(rasters: list[Source]) -> None:
    """Say how the files are read: once for each layout, and once for each remark."""
    layouts, remarks = Counter(raster.layout for raster in rasters), dict[str, str]()
    for raster in rasters:
        if count := layouts.pop(raster.layout, 0):
            more = f" and {count - 1} more" * (count > 1)
            log.info("%s%s: %s; %s.", raster.path, more, raster.layout, raster.size_in_words)
        for remark in raster.remarks:
            remarks.setdefault(remark, raster.path)
    for remark, path in remarks.items():
        log.warning("%s: %s", path, remark)


def _check_names(cubes: list[Source]) -> None:
    seen: dict[str, Source] = {}
    for cube in cubes:
        if (other := seen.setdefault(folded(cube.name), cube)) is not cube:
            raise FastsrError(
                f"{other.path} and {cube.path} would both be the scene {cube.name}. Rename one."
            )


def _known_quantity(cubes: list[Source]) -> str | None:
    known = {cube.quantity: cube.path for cube in cubes if cube.quantity}
    if len(known) > 1:
        raise FastsrError(
            f"{known['reflectance']} holds reflectance and {known['radiance']} radiance, which a store "
            "does not mix. Ingest them into separate stores."
        )
    return next(iter(known), None)
