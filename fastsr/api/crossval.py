"""``fastsr crossval``: Lin and Finlayson's experiment, on any store."""

import os
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from fastsr.api.evaluate import write_report
from fastsr.api.scoring_options import (
    Name,
    Names,
    Paths,
    choose_lights,
    find_predictions,
    listed,
    several,
)
from fastsr.api.train import choose_camera
from fastsr.batch.runner import output_folder
from fastsr.engine.executor import open_executor
from fastsr.engine.jobs import Together
from fastsr.errors import FastsrError
from fastsr.evaluation.folder import REPORT, TABLES, open_folder
from fastsr.evaluation.grid import Grid, GridTrainer, choose_settings
from fastsr.evaluation.groups import deal, read_groups, trials_of
from fastsr.evaluation.report.text import write_files
from fastsr.evaluation.results import Evaluation, compare_methods
from fastsr.evaluation.scorer import Scorer, require_scores
from fastsr.models.model_file import digest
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
    trainer = GridTrainer(store, choose_camera(store, camera, channels, illuminant))
    shared = Settings(**settings)
    chosen = choose_settings(trainer, shared, listed(models), listed(methods), paper)
    if not groups:
        dealt = deal(store, select(store, scenes, "--scenes"), by_prefix, shared.seed)
    elif by_prefix or scenes:
        raise FastsrError("--groups says where each scene goes. Leave out --by-prefix and --scenes.")
    else:
        dealt = read_groups(store, [Path(name).expanduser() for name in several(groups)])
    parts = tuple(sorted(part for group in dealt for part in group))
    shown = [part.scene.name for part in sorted({*select(store, example, "--example")} & {*parts})[:1]]
    if not shown:
        raise FastsrError(f"--example {example} is in no group. Choose a scene that is.")
    others = find_predictions(
        predictions, store, parts, scale, variable, [f"{s.model}-{s.method}" for s in chosen]
    )
    lights = choose_lights(store, illuminants or (), observer)
    scorer = Scorer(store, chosen[0].floor, lights=lights, pictured=shown, bracket=True, seed=shared.seed)
    experiment = {
        "version": VERSION,
        "settings": shared,
        "paper": paper,
        "camera": trainer.camera,
        "bands": store.wavelengths,
        "quantity": store.quantity,
        # A scene with no fingerprint cannot be shown to be unchanged.
        "groups": [
            [(p.position, p.scene.name, p.scene.fingerprint or uuid4().hex) for p in g] for g in dealt
        ],
    }
    repeat = {
        "store": store.location,
        "models": list(dict.fromkeys(one.model for one in chosen)),
        "methods": list(dict.fromkeys(one.method for one in chosen)),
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
    with open_executor(workers, scheduler) as opened:
        # First, so that a bad file ends the run before the long work, and before --force removes anything.
        foreign = opened.run(Together(scorer.predictions(one, parts) for one in others))
        with open_folder(output_folder(output), experiment, force) as folder:
            grid = Grid(trainer, scorer, folder, digest(experiment))
            results = grid.results(opened, chosen, trials_of(dealt))
            require_scores(results, store)
            names = [[part.scene.name for part in group] for group in dealt]
            evaluation = Evaluation(
                results + foreign, store.wavelengths, store.quantity, repeat, names, compare_methods(results)
            )
            write_files(evaluation, *(folder.path / name for name in TABLES))
            write_report(evaluation, folder.path / REPORT)
    return evaluation
