"""One shot made linear and even: ``(shot - dark) / (flat - dark)``, times that flat's level at the centre."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np

from fastsr.capture.averages import average, streams
from fastsr.errors import FastsrError
from fastsr.io.source import CLIPPED, NO_DATA, Read, Rows, Source
from fastsr.kernels.captures import flag_pixels
from fastsr.optics import srgb

MOST_GAIN = 50
"""Where the flat is so many times darker than at its centre, the pixel is dead or no light reaches it."""
CENTRE_SIDE = 128
MOST_CLIPPED = 0.05
"""The share of a flat's centre that may be clipped."""


@dataclass(frozen=True)
class CorrectedShot:
    shot: Source
    """With its ``scale`` and ``encoding`` settled. The frames share them."""
    dark: Source | None
    flat: Source | None
    saturation: float
    """In the shot's own values."""

    def linear(self, values: np.ndarray) -> np.ndarray:
        if self.shot.encoding != "srgb":
            return values
        scale = self.shot.scale or 1.0
        return srgb.decode(values, scale) * np.float32(scale)

    def _less(self, values: np.ndarray, dark: np.ndarray | int) -> np.ndarray:
        return np.subtract(self.linear(values), dark, dtype=np.float32, order="C")

    def _flat_level(self, read_flat: Read, read_dark: Read | None) -> np.ndarray:
        """(channels,): the flat's mean at the centre, where a picture keeps its values."""
        assert self.flat is not None
        rows, columns = (_centre(size) for size in self.shot.shape[:2])
        flat = read_flat(rows.start, rows.stop).values[:, columns]
        if np.mean(flat >= self.saturation, axis=(0, 1)).max() > MOST_CLIPPED:
            raise FastsrError(f"The flat {self.flat.path} is clipped. Take it again with less exposure.")
        dark = self.linear(read_dark(rows.start, rows.stop).values[:, columns]) if read_dark else 0
        signal = self._less(flat, dark)
        level = np.nanmean(signal, axis=(0, 1), dtype=np.float64)
        # A channel that a filter or a narrow light leaves dark has only noise, and is left as it is.
        lit = level > np.nanstd(signal, axis=(0, 1), dtype=np.float64)
        if not lit.any():
            raise FastsrError(
                f"The flat {self.flat.path} is no brighter than the dark, or is uneven at its centre. "
                "--flat takes pictures of an even white surface, and --dark those of the lens cap."
            )
        return np.where(lit, level, 0).astype(np.float32)

    @contextmanager
    def open(self) -> Iterator[Read]:
        """Yield a ``read`` of C-ordered float32, always with flags."""

        def read(start: int, stop: int) -> Rows:
            rows = read_shot(start, stop)
            shot = np.ascontiguousarray(rows.values, self.shot.dtype)
            flags = np.zeros(shot.shape[:2], np.uint8) if rows.flags is None else rows.flags.copy()
            _flag(shot >= saturation, CLIPPED, flags)
            dark = self.linear(read_dark(start, stop).values) if read_dark else 0
            values = self._less(shot, dark)
            if read_flat:
                flat = self._less(read_flat(start, stop).values, dark)
                _flag(flat < least, NO_DATA, flags)
                if len(unlit):
                    flat[..., unlit] = 1
                values *= kept
                values /= np.maximum(flat, floor, out=flat)
            return Rows(values, rows.mask, flags)

        # A shot that must be decoded whole waits on disk, or all would be in memory at once.
        is_plain = self.shot.dtype.kind != "f" and not self.shot.has_mask
        shot = average([self.shot]) if is_plain and not streams(self.shot) else self.shot
        saturation = self.saturation
        if shot.dtype.kind != "f" and saturation <= np.iinfo(shot.dtype).max:
            saturation = int(np.ceil(saturation))  # NumPy then compares without converting the values.
        with ExitStack() as stack:
            read_shot = stack.enter_context(shot.reader())
            read_dark = stack.enter_context(self.dark.reader()) if self.dark else None
            read_flat = stack.enter_context(self.flat.reader()) if self.flat else None
            if read_flat:
                # Whole rows of these let NumPy run along a row, and not along three channels.
                level = np.tile(self._flat_level(read_flat, read_dark), (shot.shape[1], 1))
                unlit = np.flatnonzero(level[0] == 0)
                kept = np.where(level > 0, level, np.float32(1))
                floor = kept / MOST_GAIN
                least = np.where(level > 0, floor, np.float32(-np.inf))
            yield read


def _centre(size: int) -> slice:
    side = min(max(size // 10, 4), CENTRE_SIDE, size)
    return slice((size - side) // 2, (size + side) // 2)


def _flag(found: np.ndarray, bit: int, flags: np.ndarray) -> None:
    if found.any():
        flag_pixels(np.ascontiguousarray(found), bit, flags)
