"""Pairs measured responses with their spectra: files and the rows of tables, by name."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from fastsr.capture.capture_plan import stated_encoding
from fastsr.errors import FastsrError
from fastsr.io.channels import in_order, real_names
from fastsr.io.data_sets import ARAD
from fastsr.io.sample_names import rows_by_name
from fastsr.io.source import Rows, Source, read_array
from fastsr.io.stages import changed
from fastsr.optics import srgb
from fastsr.store.ingest.scales import with_scales

_ROLE = re.compile(r"[ _.-](ms|hsi?|cube|spectra|refl(ectances?)?|s?rgb|resp(onses?)?|clean|realworld)$")


def pair(cubes: list[Source], responses: list[Source]) -> list[Source]:
    """The responses of each cube. Names may differ in case, and by an ending such as _ms or _rgb."""
    if len(cubes) == len(responses) == 1:
        return [_fitted(cubes[0], responses[0])]
    exact = defaultdict(list)
    loose = defaultdict(list)
    for source in responses:
        exact[source.name.lower()].append(source)
        loose[_ROLE.sub("", source.name.lower())].append(source)
    matches = [exact.get(cube.name.lower()) or loose[_ROLE.sub("", cube.name.lower())] for cube in cubes]
    for cube, found in zip(cubes, matches, strict=True):
        if not found:
            raise FastsrError(f"{cube.path} has no responses called {cube.name}. Add them, or leave it out.")
        if len(found) > 1:
            raise FastsrError(
                f"Both {found[0].path} and {found[1].path} pair with {cube.path}. Give only one."
            )
    paired = {found[0] for found in matches}
    for source in responses:
        if source not in paired:
            raise FastsrError(
                f"{source.path} has no spectra called {source.name}. Add them, or leave it out."
            )
        if source.shape[2] != responses[0].shape[2]:
            counts = [f"{one.path} has {one.shape[2]}" for one in (source, responses[0])]
            raise FastsrError(f"{counts[0]} channels, but {counts[1]}. A store holds one camera's responses.")
    names = channel_names(responses)
    return [_fitted(cube, in_order(found[0], names)) for cube, found in zip(cubes, matches, strict=True)]


def channel_names(responses: list[Source]) -> tuple[str, ...]:
    """Those of the first that names its channels."""
    return next(filter(None, (real_names(source.band_names) for source in responses)), ())


def _fitted(cube: Source, responses: Source) -> Source:
    if cube.shape[:2] != responses.shape[:2]:
        sizes = [
            f"{one.path} has {one.shape[0]} " + ("samples" if one.is_table else f"x {one.shape[1]} pixels")
            for one in (responses, cube)
        ]
        raise FastsrError(
            f"{sizes[0]}, but {sizes[1]}. Each spectrum needs its own response, in the same place."
        )
    rows = rows_by_name(cube.sample_names or (), responses.sample_names or (), (cube.path, responses.path))
    if rows is None:
        return responses
    return replace(responses, reader=partial(read_array, responses.read().values[rows]))


def linear_pairs(
    cubes: list[Source], responses: list[Source], encoding: str | None, scale: float | None
) -> tuple[list[Source], str]:
    """The responses of each cube, linear and with their full scale, and the encoding that they had."""
    paired = pair(cubes, responses)
    (encoding,) = {_encoding_of(cube, one, encoding) for cube, one in zip(cubes, paired, strict=True)}
    return [_linear(one, encoding) for one in with_scales(paired, scale, "--response-scale")], encoding


def _encoding_of(cube: Source, responses: Source, given: str | None) -> str:
    return (given or "linear") if cube.layout.startswith(ARAD) else stated_encoding(given, responses)


def _linear(responses: Source, encoding: str) -> Source:
    if encoding == "linear" or responses.linearise:
        return responses
    decoded = changed(responses, partial(_decode, responses.scale or 1.0))
    return replace(decoded, dtype=np.result_type(responses.dtype, np.float32), scale=1.0)


def _decode(scale: float, rows: Rows, start: int) -> Rows:
    return rows._replace(values=srgb.decode(rows.values, scale))
