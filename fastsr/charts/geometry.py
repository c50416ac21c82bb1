"""Where a chart's patches lie in a picture: a grid, seen in perspective."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastsr.errors import FastsrError

GivenCorners = str | Sequence[str] | Sequence[Sequence[float]] | np.ndarray


@dataclass(frozen=True, eq=False)
class PatchGrid:
    rows: int
    columns: int
    homography: np.ndarray
    """(3, 3): from (row, column, 1) in patches, from the first one's centre, to the picture's pixels."""
    bends: np.ndarray | float = 0.0
    """(patches, 2), in patches: how far each one is from its place, where the chart is not flat."""

    @classmethod
    def through(cls, corners: np.ndarray, rows: int, columns: int) -> PatchGrid:
        """From the (4, 2) centres of the first patch, the end of its row, the last, and its row's start."""
        points = np.column_stack([corner_places(rows, columns), np.ones(4)])
        return cls(
            rows,
            columns,
            _from_basis(np.column_stack([corners, np.ones(4)])) @ np.linalg.inv(_from_basis(points)),
        )

    def pixels(self, places: np.ndarray) -> np.ndarray:
        """The (..., 2) rows and columns in the picture, of (..., 2) places on the chart."""
        projected = places @ self.homography[:, :2].T + self.homography[:, 2]
        return projected[..., :2] / projected[..., 2:]

    @property
    def places(self) -> np.ndarray:
        """(patches, 2): each one's row and column on the chart."""
        return np.indices((self.rows, self.columns), float).reshape(2, -1).T

    @property
    def middles(self) -> np.ndarray:
        return self.places + self.bends

    @property
    def centres(self) -> np.ndarray:
        """(patches, 2), in the picture."""
        return self.pixels(self.middles)

    def zoomed(self, zoom: np.ndarray | float) -> PatchGrid:
        """The grid in the same picture with so many times the pixels, along both axes or along each."""
        scaling = np.diag([*np.broadcast_to(zoom, 2), 1.0])
        scaling[:2, 2] = (np.asarray(zoom) - 1) / 2
        return replace(self, homography=scaling @ self.homography)

    @property
    def corners(self) -> np.ndarray:
        return self.pixels(corner_places(self.rows, self.columns))

    @property
    def pitch(self) -> float:
        """The shortest distance between the centres of neighbours, in pixels."""
        centres = self.centres.reshape(self.rows, self.columns, 2)
        return min(float(np.linalg.norm(np.diff(centres, axis=axis), axis=2).min()) for axis in (0, 1))


def corner_places(rows: int, columns: int) -> np.ndarray:
    return np.array([[0, 0], [0, columns - 1], [rows - 1, columns - 1], [rows - 1, 0]], float)


def _turns(corners: np.ndarray) -> np.ndarray:
    """At each of (4, 2) corners: negative where the way round turns clockwise in the picture."""
    sides = np.roll(corners, -1, axis=0) - corners
    return sides[:, 0] * np.roll(sides[:, 1], -1) - sides[:, 1] * np.roll(sides[:, 0], -1)


def clockwise(corners: np.ndarray) -> np.ndarray:
    """As those of a chart that is not mirrored. The first side stays a row."""
    return corners if _turns(corners).sum() < 0 else corners[::-1]


def _from_basis(points: np.ndarray) -> np.ndarray:
    """The homography that takes the three axes, and (1, 1, 1), to four homogeneous points."""
    return points[:3].T * np.linalg.solve(points[:3].T, points[3])


def parse_corners(corners: GivenCorners | None, option: str) -> np.ndarray | None:
    """(4, 2) rows and columns that go round a convex shape, from ``ROW,COL`` four times or from pairs."""
    if corners is None or not len(corners):
        return None
    order = "the first patch, the end of its row, the last patch, and the start of the last row"
    try:
        if isinstance(corners[0], str):
            text = corners if isinstance(corners, str) else " ".join(map(str, corners))
            points = np.array(re.findall(r"[^\s,;()]+", text), np.float64).reshape(4, 2)
        else:
            points = np.array(corners, np.float64).reshape(4, 2)
    except (ValueError, TypeError) as error:
        raise FastsrError(f"{option} takes ROW,COL four times: the centres of {order}.") from error
    with np.errstate(all="ignore"):
        turns = _turns(points)
    if not (np.isfinite(turns).all() and (np.all(turns >= 1) or np.all(turns <= -1))):
        raise FastsrError(f"{option} must go round the chart, through the centres of {order}.")
    return points
