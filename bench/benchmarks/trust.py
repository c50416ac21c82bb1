"""Flags and intervals: how well they hold on scenes and samples that training did not see, and their cost."""

import os
from pathlib import Path
from unittest.mock import AsyncMock, patch

import numpy as np
from scipy.stats import spearmanr

import fastsr
from fastsr.optics.lights import load_lights

from . import measure, scenes
from .measure import QUICK, Figure, benchmark

LEVELS = (0.5, 0.8, 0.9, 0.95)
FLOOR = 1e-3
PIXELS = 500 if QUICK else 6000
"""Drawn from each scene."""


def _draw(store):
    """(scenes, PIXELS, bands), scaled."""
    import zarr

    random = np.random.default_rng(0)
    cubes = (scene["spectra"][:] for _, scene in sorted(zarr.open_group(store, mode="r").groups()))
    return np.array([random.choice(cube.reshape(-1, cube.shape[-1]), PIXELS) for cube in cubes]) / 65535


def _coverage(low, high, truth):
    return 100 * np.mean((low <= truth) & (truth <= high))


def _interval_score(low, high, truth):
    """Gneiting and Raftery's, at 90%: the width, plus 20 times any miss."""
    return high - low + 20 * (np.maximum(low - truth, 0) + np.maximum(truth - high, 0))


def _judge(job, views, truth):
    """``views`` holds a model and its responses for each scene of ``truth``."""
    spectra = np.array([model.apply(responses) for model, responses in views]).clip(1e-6)
    flags = np.array([model.flags(responses) for model, responses in views])
    ends = {level: np.stack([model.interval(one, level) for model, one in views], axis=1) for level in LEVELS}
    for level in LEVELS:
        yield Figure(f"{job}: coverage at {level:.0%}", _coverage(*ends[level], truth), "%")

    # The rival takes its quantiles from the test scenes themselves, so it covers exactly 90% of them.
    above = truth > FLOOR
    low, high = ends[0.9]
    ratios = np.quantile(truth / spectra, [0.05, 0.95], axis=(0, 1))
    ours = _interval_score(low, high, truth)
    theirs = _interval_score(spectra * ratios[0], spectra * ratios[1], truth)
    relative = np.mean(ours[above] / truth[above]) / np.mean(theirs[above] / truth[above])
    unit = "x one relative interval for each band"
    yield Figure(f"{job}: interval score", ours.mean() / theirs.mean(), unit)
    yield Figure(f"{job}: interval score over the truth", relative, unit)

    lit = above.any(axis=-1)
    errors = np.mean((abs(spectra - truth) / truth.clip(FLOOR))[lit], axis=-1, where=above[lit])
    widths = np.mean((high - low) / spectra.clip(FLOOR), axis=-1)[lit]
    unfamiliar = flags[lit] & 2 > 0
    yield Figure(f"{job}: Spearman correlation of width and error", spearmanr(widths, errors).statistic)
    yield Figure(f"{job}: unfamiliar pixels", 100 * unfamiliar.mean(), "%")
    yield Figure(
        f"{job}: their MRAE", errors[unfamiliar].mean() / errors[~unfamiliar].mean(), "x the others'"
    )


def _on_scenes(training, test):
    truth = _draw(test)
    for job, options in (("Default model", {}), ("PR", {"model": "pr"})):
        model = fastsr.train(training, **options)
        yield from _judge(job, [(model, model.respond(scene)) for scene in truth], truth)


def _under_unseen_lamps(training, test, data):
    """Each twentieth of each scene lies under another lamp of TM-30."""
    model = fastsr.train(training, camera=data / "cameras" / "Nikon_D7000_ssf.csv", illuminant="any")
    lamps = list(load_lights([data / "lamps" / "IESTM30_15_Sspds.dat"], model.wavelengths).items())
    truth = _draw(test).reshape(-1, PIXELS // 20, len(model.wavelengths))
    chosen = np.random.default_rng(0).choice(len(lamps), len(truth), replace=False)
    cameras = [model.camera.under(*lamps[number]) for number in chosen]
    views = [
        (model.for_white(one.white), part @ one.curves) for one, part in zip(cameras, truth, strict=True)
    ]
    yield from _judge("Any light", views, truth)


def _on_textiles(data):
    for name in ("cotton", "nylon", "poly"):
        responses = np.loadtxt(data / "textiles" / f"{name}_resp.txt", delimiter=",")
        spectra = np.loadtxt(data / "textiles" / f"{name}.txt")
        coverages = []
        for seed in range(5):
            fitted, tested = np.split(np.random.default_rng(seed).permutation(len(spectra)), 2)
            model = fastsr.fit(responses[fitted], spectra[fitted], scenes.wavelengths())
            coverages.append(_coverage(*model.interval(responses[tested]), spectra[tested]))
        detail = f"{min(coverages):.0f} to {max(coverages):.0f} in five halvings"
        yield Figure(f"Textiles, {name}: coverage at 90%", np.mean(coverages), "%", detail)


def _on_charts(data):
    from scipy.io import loadmat

    sets = loadmat(data / "reflectance" / "SFU_1993.mat")
    bands = np.isin(sets["wavelength"][0], np.arange(400, 701, 12))
    camera = data / "cameras" / "Nikon_D7000_ssf.csv"
    model = fastsr.fit(
        None, sets["macbeth"][:, bands], sets["wavelength"][0, bands], camera=camera, illuminant="E"
    )
    for name in ("munsell", "dupont", "objects"):
        truth = sets[name][:, bands]
        coverage = _coverage(*model.interval(model.respond(truth)), truth)
        yield Figure(f"A Classic chart, tested on {name}: coverage at 90%", coverage, "%")


@benchmark(None)
def track_coverage():
    if QUICK or not os.environ.get("FASTSR_DATA"):
        yield from _on_scenes(scenes.icvl_like(4, 16, 16), scenes.mosaics(4, 16, 16))
        return
    data = Path(os.environ["FASTSR_DATA"])
    with measure.scratch(1) as folder:
        for name in ("cave", "cave-half"):
            fastsr.ingest(sorted((data / name).iterdir()), folder / f"{name}.zarr")
        yield from _on_scenes(folder / "cave.zarr", folder / "cave-half.zarr")
        yield from _under_unseen_lamps(folder / "cave.zarr", folder / "cave-half.zarr", data)
    yield from _on_textiles(data)
    yield from _on_charts(data)


def _cost_to_training(job, store, **options):
    def train():
        return fastsr.train(store, **options)

    whole = measure.seconds(train)
    nothing = AsyncMock(return_value=None)
    with patch.multiple("fastsr.training.trainer", palette_of_scenes=nothing, error_table_of_folds=nothing):
        without = measure.seconds(train)
    detail = f"{whole:.2f} s against {without:.2f} s"
    return Figure(f"Train {job} with flags and intervals", whole / without, "x without", detail)


@benchmark(None)
def track_cost_to_training():
    store = (
        scenes.mosaics(4, 16, 16) if QUICK else scenes.mosaics(10, 512, 512)
    )  # As small as CAVE: the worst case.
    yield _cost_to_training("the default model", store)
    yield _cost_to_training("LR-LS", store, model="lr", method="ls")


@benchmark("Applying a model")
def track_flags_and_intervals():
    truth = scenes.mosaic(0, 16, 16) if QUICK else scenes.mosaic(0)
    sample = truth.reshape(-1, truth.shape[-1])[:: 1 if QUICK else 200] / 65535
    model = fastsr.fit(None, sample, scenes.wavelengths(), model="lattice", gamma=0.1, augment=False)
    picture = np.rint(model.respond(truth).clip(0, 1) * 65535).astype(np.uint16)
    spectra = measure.seconds(lambda: model.apply(picture), 5)
    for job, method in (("Flags", model.flags), ("Intervals", model.interval)):
        seconds = measure.seconds(lambda method=method: method(picture), 5)
        detail = f"{1000 * seconds:.1f} ms against {1000 * spectra:.1f} ms"
        yield Figure(f"{job} for a picture in memory", seconds / spectra, "x the lattice's spectra", detail)
