"""Reading a text table of many spectra, beside pandas told nothing but the file's name."""

import numpy as np
import pandas as pd

from fastsr.io.opening import open_source
from fastsr.io.source import Hints

from . import scenes
from .measure import QUICK, Figure, Timing, benchmark, scratch, seconds

ROWS = 100 if QUICK else 100_000


def _save(path, rows):
    """Named samples in percent, under headings such as 400nm."""
    values = np.random.default_rng(0).uniform(1, 90, (min(rows, 1000), 31))
    lines = [",".join(f"{value:.3f}" for value in sample) for sample in values]
    with path.open("w") as file:
        file.write(",".join(["name", *(f"{nm:g}nm" for nm in scenes.wavelengths())]) + "\n")
        file.writelines(f"sample {row},{lines[row % len(lines)]}\n" for row in range(rows))
    return path


def _read(path):
    return open_source(path, Hints(spectra=True, quantity="reflectance")).read().values[:, 0]


@benchmark("Ingesting")
def track_text_table():
    with scratch(0.3) as folder:
        path = _save(folder / "spectra.csv", ROWS)
        np.testing.assert_array_equal(_read(path), pd.read_csv(path, index_col=0))
        ours = seconds(lambda: _read(path), 5)
        theirs = seconds(lambda: pd.read_csv(path), 5)
        yield Timing(f"Read a CSV of {ROWS:,} spectra, finding its layout and unit", ours, "pandas", theirs)
        longer = _save(folder / "longer.csv", 10 * ROWS)
        yield Figure("Ten times as many spectra take", seconds(lambda: _read(longer)) / ours, "x as long")
