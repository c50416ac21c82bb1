"""One shot made linear and even: ``(shot - dark) / (flat - dark)``, times that flat's level at the centre."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np

from fastsr.capture.averages import average, streams
from fastsr.errors import FastsrError
from fastsr.io.source import Read, Rows, Source
from fastsr.kernels.arrays import read_only
from fastsr.kernels.captures import correct
from fastsr.optics import srgb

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

    def _flat_level(self, read_flat: Read, read_dark: Read | None) -> np.ndarray:
        """(channels,): the flat's mean at the centre, where a picture keeps its values."""
        assert self.flat is not None
        rows, columns = (_centre(size) for size in self.shot.shape[:2])
        flat = read_flat(rows.start, rows.stop).values[:, columns]
        if np.mean(flat >= self.saturation, axis=(0, 1)).max() > MOST_CLIPPED:
            raise FastsrError(f"The flat {self.flat.path} is clipped. Take it again with less exposure.")
        dark = self.linear(read_dark(rows.start, rows.stop).values[:, columns]) if read_dark else 0
        signal = np.subtract(self.linear(flat), dark, dtype=np.float32)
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

        def lines(values: np.ndarray) -> np.ndarray:
            linear = self.linear(values)
            native = linear.dtype.newbyteorder("=") if linear.dtype.kind == "u" else np.float32
            return read_only(np.ascontiguousarray(linear, native).reshape(len(values), -1))

        def read(start: int, stop: int) -> Rows:
            rows = read_shot(start, stop)
            shot = lines(rows.values)
            dark = lines(read_dark(start, stop).values if read_dark else np.zeros_like(rows.values[:1]))
            flat = lines(read_flat(start, stop).values) if read_flat else shot
            values = np.empty(shot.shape, np.float32)
            flags = np.zeros(rows.values.shape[:2], np.uint8) if rows.flags is None else rows.flags.copy()
            correct(shot, dark, flat, level, saturation, values, flags)
            return Rows(values.reshape(rows.values.shape), rows.mask, flags)

        # A shot that must be decoded whole waits on disk, or all would be in memory at once.
        is_plain = self.shot.dtype.kind != "f" and not self.shot.has_mask
        source = average([self.shot]) if is_plain and not streams(self.shot) else self.shot
        _, columns, channels = source.shape
        saturation = np.float32(self.linear(np.array(self.saturation, float)) * (1 - 1e-6))  # For rounding.
        with ExitStack() as stack:
            read_shot = stack.enter_context(source.reader())
            read_dark = stack.enter_context(self.dark.reader()) if self.dark else None
            read_flat = stack.enter_context(self.flat.reader()) if self.flat else None
            levels = self._flat_level(read_flat, read_dark) if read_flat else np.zeros(channels, np.float32)
            level = np.tile(levels, columns)
            yield read


def _centre(size: int) -> slice:
    side = min(max(size // 10, 4), CENTRE_SIDE, size)
    return slice((size - side) // 2, (size + side) // 2)
