"""``fastsr crossval``: Lin and Finlayson's experiment, on any store."""

import os
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from fastsr.api.evaluate import report_of
from fastsr.api.scoring_options import (
    Name,
    Names,
    Paths,
    choose_illuminants,
    find_predictions,
    listed,
    several,
)
from fastsr.api.train import choose_camera
from fastsr.batch.runner import output_folder
from fastsr.engine.executor import open_executor
from fastsr.errors import FastsrError
from fastsr.evaluation.crossval.cells import Cell, choose_rows
from fastsr.evaluation.crossval.experiment import Experiment
from fastsr.evaluation.crossval.groups import deal, read_groups, trials_of
from fastsr.evaluation.crossval.records import Records
from fastsr.evaluation.crossval.waves import WaveTrainer
from fastsr.evaluation.report.text import files_of
from fastsr.evaluation.results import Evaluation, Result, require_scores
from fastsr.evaluation.scorer import Scorer
from fastsr.evaluation.significance import compare_methods
from fastsr.io.outputs import claim
from fastsr.optics.camera import Camera, Channels
from fastsr.store.reading import open_store
from fastsr.store.scene import Store
from fastsr.training.settings import Settings
from fastsr.training.split import Globs, select
from fastsr.version import VERSION


def _camera_option(given: Name | np.ndarray | None, camera: Camera | None) -> str | None:
    if isinstance(given, str | os.PathLike) and Path(given).is_file():
        return os.fspath(given)
    return camera.name if camera else None


def crossval(
    store: Name | Store,
    output: Name,
    *,
    models: Names = None,
    methods: Names = None,
    groups: Paths = None,
    by_prefix: bool = False,
    scenes: Globs = None,
    paper: bool = False,
    camera: Name | np.ndarray | None = None,
    channels: Channels | None = None,
    illuminant: Name | None = None,
    illuminants: Names = None,
    observer: str = "cie1964",
    predictions: Paths = None,
    scale: float | None = None,
    variable: str | None = None,
    example: str | None = None,
    force: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Evaluation:
    """Train and test each model under each method in four trials, and write the results into ``output``.

    The keywords mirror the options of ``fastsr crossval``. ``settings`` are those of ``train`` that all
    cells share: ``floor``, ``guard``, ``consistent``, ``sample``, ``noise``, ``bits``, ``stops``, ``seed``.
    """
    store = store if isinstance(store, Store) else open_store(store)
    trainer = WaveTrainer(store, choose_camera(store, camera, channels, illuminant))
    shared = Settings(**settings)
    rows = choose_rows(trainer, shared, listed(models), listed(methods), paper)
    if not groups:
        dealt = deal(store, select(store, scenes, "--scenes"), by_prefix, shared.seed)
    elif by_prefix or scenes:
        raise FastsrError("--groups says where each scene goes. Leave out --by-prefix and --scenes.")
    else:
        dealt = read_groups(store, [Path(name).expanduser() for name in several(groups)])
    parts = tuple(sorted(part for group in dealt for part in group))
    shown = sorted({*select(store, example, "--example")} & {*parts})
    if not shown:
        raise FastsrError(f"--example {example} is in no group. Choose a scene that is.")
    others = find_predictions(predictions, store, parts, scale, variable, [row.name for row in rows])
    lights = choose_illuminants(store, illuminants or (), observer)
    scorer = Scorer(store, rows[0].settings.floor, illuminants=lights, other_exposures=True, seed=shared.seed)
    experiment = {
        "version": VERSION,
        "settings": shared,
        "paper": paper,
        "camera": trainer.camera and (trainer.camera.encoding, trainer.camera.curves.tolist()),
        "bands": store.wavelengths.tolist(),
        "quantity": store.quantity,
        # A scene with no fingerprint cannot be shown to be unchanged.
        "groups": [
            [(p.position, p.scene.name, p.scene.fingerprint or uuid4().hex) for p in g] for g in dealt
        ],
    }
    repeat = {
        "store": store.location,
        "models": list(dict.fromkeys(row.model for row in rows)),
        "methods": list(dict.fromkeys(row.settings.method for row in rows)),
        "groups": list(map(os.fspath, several(groups))),
        "by_prefix": by_prefix,
        "scenes": several(scenes),
        "paper": paper,
        "camera": _camera_option(camera, trainer.camera),
        "channels": channels,
        "illuminant": illuminant and os.fspath(illuminant),
        **{name: value for name, value in vars(shared).items() if name in settings or name == "seed"},
        "illuminants": listed(illuminants),
        "observer": observer if lights else None,
        "predictions": list(map(os.fspath, several(predictions))),
        "scale": scale,
        "variable": variable,
        "example": example,
    }
    with open_executor(workers, scheduler) as executor:
        # First, so that a bad file ends the run before the long work.
        foreign = executor.run(scorer.scores(others, parts)) if others else []
        with claim(output_folder(output)) as outputs:
            records = Records(outputs, experiment, force)
            trials = trials_of(dealt)
            trained = trainer.train_cells(executor, [Cell(row, t) for row in rows for t in trials], records)
            grid = Experiment(rows, trials, trained, scorer, records)
            results = grid.results(executor)
            require_scores(results[0], store.location)
            results += [Result(one.name, scenes) for one, scenes in zip(others, foreign, strict=True)]
            subjects = [*grid.models_testing(shown[0].scene.name), *others]
            executor.run(scorer.add_pictures(subjects, results, shown[0]))
            names = [[part.scene.name for part in group] for group in dealt]
            evaluation = Evaluation(
                results, store.wavelengths, store.quantity, repeat, names, compare_methods(results)
            )
            records.finish(files_of(evaluation) | {"report.html": report_of(evaluation)})
    return evaluation
