"""Moves a shot onto the first of its picture."""

import numpy as np

from fastsr.kernels.jit import kernel, subroutine

NO_DATA = 8


@kernel
def flag_pixels(found: np.ndarray, bit: int, flags: np.ndarray) -> None:
    """Set ``bit`` in (rows, columns) ``flags`` wherever any channel of ``found`` is true."""
    for row in range(found.shape[0]):
        for column in range(found.shape[1]):
            for channel in range(found.shape[2]):
                if found[row, column, channel]:
                    flags[row, column] |= bit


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
