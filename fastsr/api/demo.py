"""``fastsr demo``: ingest, train, apply and evaluate, on scenes that it renders."""

import os
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from fastsr.api.apply import apply
from fastsr.api.evaluate import colours_of, evaluate
from fastsr.api.ingest import ingest
from fastsr.api.train import train
from fastsr.errors import FastsrError
from fastsr.evaluation.report.demo_picture import draw_demo
from fastsr.evaluation.results import Evaluation
from fastsr.optics.still_life import WAVELENGTHS, measured_paints, render
from fastsr.progress import log
from fastsr.shell import command_line

NAMES = [*(f"train_{number:02}" for number in range(1, 13)), "test_1", "test_2"]
MARK = ".fastsr-demo"


@dataclass
class Demo:
    folder: Path
    picture: Path
    report: Path
    evaluation: Evaluation


def _claim(given: str | os.PathLike[str] | None, force: bool) -> Path:
    """The folder given, or the first of fastsr-demo, fastsr-demo-2 and so on that is free."""
    if given is None:
        names = (Path("fastsr-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
        given = next(name for name in names if not name.exists() or (force and (name / MARK).exists()))
    folder = Path(given).expanduser()
    if (folder / MARK).exists():
        if not force:
            raise FastsrError(
                f"{folder} holds an earlier demo. Choose another folder, or replace it with --force."
            )
    elif folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise FastsrError(
            f"{folder} exists and is not the demo's, so not even --force touches it. Choose another."
        )
    for name in ("scenes", "responses"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / MARK).touch()
    return folder


def _announce(*words: object) -> None:
    log.info("\n$ fastsr %s", command_line(words))


def demo(
    folder: str | os.PathLike[str] | None = None, *, force: bool = False, workers: int | None = None
) -> Demo:
    """Run the four steps in ``folder``, and log each as the command that does the same."""
    home = _claim(folder, force)
    scenes, store, file, responses, spectra, report, picture = (
        home / name
        for name in ("scenes", "scenes.zarr", "model.npz", "responses", "spectra", "report.html", "demo.png")
    )
    log.info(
        "Rendering %d synthetic scenes from measured reflectances and daylights, into %s.", len(NAMES), scenes
    )
    paints = measured_paints()
    for seed, name in enumerate(NAMES):
        np.save(scenes / f"{name}.npy", render(paints, seed))

    _announce("ingest", scenes, "--store", store, "--wavelengths", "400:700:10", "--quantity", "radiance")
    ingest(scenes, store, wavelengths=WAVELENGTHS, quantity="radiance", force=force, workers=workers)

    _announce("train", "--store", store, "--train", "train_*", "--method", "rels", "-o", file)
    model = train(store, train="train_*", method="rels", workers=workers)
    model.save(file)
    for path in scenes.glob("test_*.npy"):
        np.save(responses / path.name, model.respond(np.load(path)).astype(np.float32))
    log.info("The camera's three-channel pictures of the held-out scenes are in %s.", responses)

    _announce("apply", file, responses, "-o", spectra, "--format", "npy")
    apply(file, responses, spectra, format="npy", force=force, workers=workers)

    _announce("evaluate", file, "--store", store, "--scenes", "test_*", "--report", report)
    evaluation = evaluate(file, store, scenes="test_*", report=report, force=force, workers=workers)
    shown = evaluation.scenes[0].picture
    draw_demo(shown, colours_of(WAVELENGTHS, "radiance", shown.truth), WAVELENGTHS, picture)
    return Demo(home, picture, report, evaluation)
