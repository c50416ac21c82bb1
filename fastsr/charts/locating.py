"""A chart's patches in a picture: at the corners that were given, or where it is found; else a refusal."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastsr.charts.chart import USUAL_GRIDS, Chart
from fastsr.charts.detection import possible_grids
from fastsr.charts.geometry import PatchGrid
from fastsr.charts.matching import MOST_MISFIT, Match, match_chart
from fastsr.charts.patches import Patches
from fastsr.errors import FastsrError
from fastsr.io.shrinking import shrunk
from fastsr.io.source import Source
from fastsr.progress import log

PREVIEW_SIDE = 2400


@dataclass(frozen=True, eq=False)
class ChartPicture:
    source: Source
    """Linear and corrected."""
    shots: int
    chart: Chart
    grid: tuple[int, int]
    bands: np.ndarray
    """Those of the model."""

    @cached_property
    def colours(self) -> np.ndarray:
        """(rows, columns, 3), small: the shots' mean if they are in colour, else thirds of the channels."""
        channels = self.source.shape[2]
        weights = np.tile(np.eye(3), (self.shots, 1))
        if channels != 3 * self.shots:  # Narrow channels are mostly listed from blue to red.
            thirds = np.array_split(np.arange(max(channels, 3)) % channels, 3)[::-1]
            weights = np.column_stack([np.isin(range(channels), third) for third in thirds]).astype(float)
        return shrunk(self.source, weights, PREVIEW_SIDE)

    @property
    def shrinkage(self) -> int:
        """How many of the picture's pixels lie along one of ``colours``."""
        return -(-max(self.source.shape[:2]) // PREVIEW_SIDE)

    def match(self, grid: PatchGrid) -> Match:
        wavelengths = self.chart.seen_by_camera(self.bands)
        return match_chart(self.source, grid, wavelengths, self.chart.at(wavelengths))


def patches_at(picture: ChartPicture, corners: np.ndarray, option: str) -> Patches:
    """The patches between the (4, 2) centres of the corner ones, which ``option`` gave."""
    source = picture.source
    outside = np.any((corners < -0.5) | (corners > np.subtract(source.shape[:2], 0.5)), axis=1)
    for row, column in corners[outside]:
        raise FastsrError(
            f"{option} {row:g},{column:g} lies outside {source.path}, which has {source.shape[0]} rows and "
            f"{source.shape[1]} columns. The row comes first."
        )
    match = picture.match(PatchGrid.through(corners, *picture.grid))
    if match.misfit > MOST_MISFIT:
        raise _mismatch(
            picture, match, f"Check that {option} are the centres of the corner patches, row first; and"
        )
    if match.change:
        log.warning(
            "%s: the chart fits only if it is taken to be %s, and so it is.", source.path, match.change
        )
    return match.patches


def find_patches(picture: ChartPicture, option: str) -> Patches:
    """The patches of a Classic or a Digital SG, wherever it is. ``option`` is the way out."""
    chart = picture.chart
    cure = f"Give the centres of its four corner patches as {option}."
    if sorted(picture.grid) != sorted(USUAL_GRIDS.get(len(chart), ())):
        raise FastsrError(f"Only a ColorChecker is looked for, and {chart.name} has another grid. {cure}")
    matches = []
    for grid in _grids_in(picture):
        matches.append(picture.match(grid))
        if matches[-1].misfit <= MOST_MISFIT:
            if "mirrored" in matches[-1].change or "column" in matches[-1].change:
                log.info("%s: the chart is %s.", picture.source.path, matches[-1].change)
            return matches[-1].patches
        if len(matches) == 4:
            break
    if matches:
        raise _mismatch(picture, min(matches, key=lambda match: match.misfit), f"{cure} Or check")
    raise FastsrError(
        f"No chart was found in {picture.source.path}. If it holds one: {cure[0].lower()}{cure[1:]}"
    )


def _grids_in(picture: ChartPicture) -> Iterator[PatchGrid]:
    rows, columns = USUAL_GRIDS[len(picture.chart)]
    colours = picture.colours
    in_colour = picture.source.shape[2] == 3 * picture.shots
    for view in [colours] if in_colour else [colours, colours[..., ::-1]]:
        for grid in possible_grids(view, rows, columns):
            yield grid.zoomed(picture.shrinkage)


def _mismatch(picture: ChartPicture, match: Match, cure: str) -> FastsrError:
    faults = [fault for fault in match.patches.faults if fault]
    path = picture.source.path
    if len(faults) >= len(picture.chart) / 2:
        usual = max(sorted(faults), key=faults.count)
        cure = "Take it again with less exposure; or check" if usual == "clipped" else cure
        return FastsrError(
            f"{len(faults)} of the {len(picture.chart)} patches in {path} cannot be used, mostly as "
            f'"{usual}". {cure} that the chart is whole and in even light.'
        )
    return FastsrError(
        f"The patches in {path} do not fit the spectra of the chart {picture.chart.name}, however it is "
        f"turned or mirrored. {cure} that the table is this chart's, with its patches in order."
    )
