"""Corrects a shot by its dark and flat frames, and moves it onto the first of its picture."""

import numpy as np

from fastsr.kernels.jit import kernel, subroutine

CLIPPED = 1
NO_DATA = 8
LEAST_LIGHT = np.float32(1 / 50)
"""Where the flat is under this share of its level at the centre, the pixel is dead or no light reaches it."""


@kernel
def correct(
    shot: np.ndarray,
    dark: np.ndarray,
    flat: np.ndarray,
    level: np.ndarray,
    saturation: np.float32,
    out: np.ndarray,
    flags: np.ndarray,
) -> None:
    """``(shot - dark) / (flat - dark) * level``, and flags for the pixels that are clipped or unlit.

    The arrays are (rows, columns * channels), but ``level`` is one such row, and ``flags`` (rows, columns).
    ``dark`` may be one row for all. Where ``level`` is 0, the flat is not used.
    """
    channels = shot.shape[1] // flags.shape[1]
    for row in range(len(shot)):
        values = shot[row]
        blacks = dark[min(row, len(dark) - 1)]
        whites = flat[row]
        line = out[row]
        doubtful = False
        for i in range(len(line)):
            value = np.float32(values[i])
            light = np.float32(whites[i]) - np.float32(blacks[i])
            least = LEAST_LIGHT * level[i]
            gain = level[i] / (light if light > least else least) if least > 0 else np.float32(1)
            line[i] = (value - np.float32(blacks[i])) * gain
            doubtful |= (value >= saturation) | ((least > 0) & (not light > least))
        for column in range(flags.shape[1] if doubtful else 0):
            for i in range(column * channels, (column + 1) * channels):
                light = np.float32(whites[i]) - np.float32(blacks[i])
                if np.float32(values[i]) >= saturation:
                    flags[row, column] |= CLIPPED
                if level[i] > 0 and not light > LEAST_LIGHT * level[i]:
                    flags[row, column] |= NO_DATA


@subroutine
def _cubic(fraction: float) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """Catmull and Rom's weights of the four pixels around a place, which lies this far past the second."""
    rest = 1 - fraction
    return (
        np.float32(-0.5 * fraction * rest * rest),
        np.float32(1 + fraction * fraction * (1.5 * fraction - 2.5)),
        np.float32(1 + rest * rest * (1.5 * rest - 2.5)),
        np.float32(-0.5 * rest * fraction * fraction),
    )


@subroutine
def _blend(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, fraction: float, out: np.ndarray
) -> None:
    if fraction == 0:  # Nothing leaks in from the neighbours, not even NaN.
        for i in range(len(out)):
            out[i] = b[i]
    else:
        wa, wb, wc, wd = _cubic(fraction)
        for i in range(len(out)):
            out[i] = wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]


@subroutine
def _nearest(index: int, count: int) -> int:
    return min(max(index, 0), count - 1)


@kernel
def resample(
    shot: np.ndarray,
    shot_flags: np.ndarray,
    shot_top: int,
    shot_rows: int,
    displacement: np.ndarray,
    run: int,
    top: int,
    channel: int,
    out: np.ndarray,
    flags: np.ndarray,
) -> None:
    """Fill some channels of ``out``, from ``channel``, by cubic interpolation, and add the shot's flags.

    ``shot`` holds rows from ``shot_top`` of a shot of ``shot_rows``, and ``out`` rows from ``top``. The pixel
    (row, column) lies in the shot at that place plus ``displacement @ (1, row, column)``. Each ``run`` of
    columns shares one shift, so that both passes run along memory. Beyond the shot its nearest pixel serves,
    flagged as having no data.
    """
    held, width, depth = shot.shape
    lines = shot.reshape(held, width * depth)
    column_blend = np.empty((run + 3) * depth, np.float32)
    blend = np.empty(run * depth, np.float32)
    for row in range(out.shape[0]):
        for left in range(0, out.shape[1], run):
            count = min(run, out.shape[1] - left)
            middle = left + (count - 1) / 2
            y = (
                top
                + row
                + displacement[0, 0]
                + displacement[0, 1] * (top + row)
                + displacement[0, 2] * middle
            )
            x = left + displacement[1, 0] + displacement[1, 1] * (top + row) + displacement[1, 2] * middle
            above, before = int(np.floor(y)) - shot_top, int(np.floor(x))
            down, across = y - np.floor(y), x - np.floor(x)

            # Down the columns from before - 1 to before + count + 1: those in the shot, then the others.
            first = _nearest(before - 1, width)
            last = _nearest(before + count + 1, width)
            start = min(max(first - (before - 1), 0), count + 2)
            stop = start + last - first + 1
            part = slice(first * depth, (last + 1) * depth)
            _blend(
                lines[_nearest(above - 1, held), part],
                lines[_nearest(above, held), part],
                lines[_nearest(above + 1, held), part],
                lines[_nearest(above + 2, held), part],
                down,
                column_blend[start * depth : stop * depth],
            )
            for i in range(start * depth - 1, -1, -1):
                column_blend[i] = column_blend[i + depth]
            for i in range(stop * depth, (count + 3) * depth):
                column_blend[i] = column_blend[i - depth]

            shifted = (column_blend[depth:], column_blend[2 * depth :], column_blend[3 * depth :])
            _blend(column_blend, shifted[0], shifted[1], shifted[2], across, blend[: count * depth])
            pixels = out[row, left : left + count]
            for offset in range(depth):
                for i in range(count):
                    pixels[i, np.uint64(channel + offset)] = blend[np.uint64(i * depth + offset)]

            upper = shot_flags[_nearest(above, held)]
            lower = shot_flags[_nearest(above + (down > 0), held)]
            row_flag = 0 if -0.5 <= y <= shot_rows - 0.5 else NO_DATA
            marks = flags[row, left : left + count]
            for i in range(count):
                one = np.uint64(_nearest(before + i, width))
                other = np.uint64(_nearest(before + i + (across > 0), width))
                beyond = 0 if -0.5 <= x + i <= width - 0.5 else NO_DATA
                marks[i] |= upper[one] | upper[other] | lower[one] | lower[other] | row_flag | beyond
