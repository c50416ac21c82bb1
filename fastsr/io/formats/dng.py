"""The gain maps by which a DNG, above all a phone's, undoes its lens's shading. LibRaw ignores them."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

_OPCODE_LISTS = (51008, 51009, 51022)
"""The tags of the steps for the stored values, for the linear mosaic, and for the demosaiced picture."""
_RADIAL_VIGNETTING = 3
_GAIN_MAP = 9
_GAIN_MAP_HEAD = struct.Struct(">10I4dI")
_MOST_MAPS = 16


class GainMap(NamedTuple):
    sites: tuple[slice, slice]
    origin: tuple[float, float]
    """Of the grid of gains, as shares of the picture's height and width."""
    spacing: tuple[float, float]
    gains: np.ndarray
    """(rows, columns, planes)."""

    def _weights(self, axis: int, size: int) -> np.ndarray:
        """(sites, points of the grid): linear interpolation along one axis."""
        places = (np.arange(size)[self.sites[axis]] + 0.5) / size
        points = np.arange(self.gains.shape[axis])
        at = ((places - self.origin[axis]) / (self.spacing[axis] or 1)).clip(0, points[-1])
        return np.maximum(1 - np.abs(at[:, None] - points), 0).astype(np.float32)

    def apply(self, mosaic: np.ndarray, black: float, white: float) -> None:
        """In place, on (rows, columns), or on (rows, columns, colours) where the file is not a mosaic."""
        down, across = (self._weights(axis, mosaic.shape[axis]) for axis in (0, 1))
        sites = np.atleast_3d(mosaic[self.sites])
        for colour in range(sites.shape[2]):
            gains = down @ self.gains[..., min(colour, self.gains.shape[2] - 1)] @ across.T
            gained = (sites[..., colour] - np.float32(black)) * gains + black
            sites[..., colour] = np.rint(gained).clip(0, white)


def _opcodes(content: bytes) -> Iterator[tuple[int, bytes]]:
    position = 4
    for _ in range(int.from_bytes(content[:4])):
        code, _, _, size = struct.unpack_from(">4I", content, position)
        yield code, content[position + 16 : position + 16 + size]
        position += 16 + size


def _gain_map(content: bytes) -> GainMap:
    top, left, bottom, right, _, _, row_step, column_step, *grid, planes = _GAIN_MAP_HEAD.unpack_from(content)
    points = grid[:2]
    spacing = grid[2:4]
    origin = grid[4:]
    gains = np.frombuffer(content, ">f4", offset=_GAIN_MAP_HEAD.size).reshape(*points, planes)
    is_sound = gains.size and max(points) <= 4096 and row_step and column_step and np.isfinite(grid).all()
    if not is_sound or not np.all((gains >= 0) & (gains < 1000)):
        raise ValueError("its gain map is damaged")
    sites = (slice(top, bottom, row_step), slice(left, right, column_step))
    return GainMap(sites, (origin[0], origin[1]), (spacing[0], spacing[1]), gains.astype(np.float32))


def shading_of(path: Path) -> tuple[list[GainMap], tuple[str, ...]]:
    """The maps to apply to a raw file's mosaic, and a remark if it has others that are not applied."""
    if path.suffix.lower() != ".dng":
        return [], ()
    import tifffile

    with tifffile.TiffFile(path) as file:
        pages = [file.pages.first, *(file.pages.first.pages or ())]
        main = next((page.aspage() for page in pages if not page.subfiletype), file.pages.first)
        lists = [list(_opcodes(bytes(main.tags.valueof(tag, b"")))) for tag in _OPCODE_LISTS]
    maps = [_gain_map(content) for code, content in lists[1] if code == _GAIN_MAP][:_MOST_MAPS]
    shading = sum(code in (_RADIAL_VIGNETTING, _GAIN_MAP) for opcodes in lists for code, _ in opcodes)
    remark = "Its correction of the lens's shading is not applied. Give flat frames with --flat."
    return maps, (remark,) if shading > len(maps) else ()
