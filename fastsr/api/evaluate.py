"""``fastsr evaluate``: score models, or cubes from any other method, on the scenes of a store."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.api.scoring_options import (
    Name,
    Names,
    Paths,
    choose_illuminants,
    distinct_names,
    find_predictions,
    listed,
    several,
)
from fastsr.engine.executor import open_executor
from fastsr.errors import FastsrError
from fastsr.evaluation.results import Evaluation, Result, require_scores
from fastsr.evaluation.scorer import Scorer, Subject
from fastsr.io.channels import misplaced
from fastsr.io.outputs import check_writable, written_aside
from fastsr.io.source import Source, check_positive, read_array
from fastsr.models.model import Model, load
from fastsr.optics.wavelengths import describe_wavelengths, same_wavelengths
from fastsr.progress import log
from fastsr.store.reading import open_store
from fastsr.store.scene import Store
from fastsr.training.settings import Settings
from fastsr.training.split import Globs, select

PICTURED_SCENES = 4


def _check_model(label: str, model: Model, store: Store, with_sensor: bool) -> None:
    if not same_wavelengths(model.wavelengths, store.wavelengths):
        raise FastsrError(
            f"The model {label} gives {describe_wavelengths(model.wavelengths)}, and {store.location} has "
            f"{describe_wavelengths(store.wavelengths)}. Ingest the scenes with --resample to match."
        )
    if model.camera is None and store.channels != model.channels:
        has = f"responses of {store.channels} channels" if store.channels else "no responses"
        raise FastsrError(
            f"The model {label} takes measured responses of {model.channels} channels, and "
            f"{store.location} has {has}. Ingest the scenes with --responses from the model's camera."
        )
    if model.camera is None and misplaced(model.channel_names, store.channel_names):
        raise FastsrError(
            f"The model {label} takes the channels {', '.join(model.channel_names)}, and {store.location} "
            f"has {', '.join(store.channel_names)}. Ingest responses with their columns in the model's order."
        )
    if model.camera is None and with_sensor:
        raise FastsrError(f"--noise and --bits are for simulated responses, and {label} takes measured ones.")
    if model.camera is not None and store.channels:
        log.warning(
            "%s is scored through its camera, %s, not on the measured responses.", label, model.camera.name
        )
    if model.quantity and store.quantity and model.quantity != store.quantity:
        log.warning(
            "%s was trained on %s, and %s holds %s.", label, model.quantity, store.location, store.quantity
        )


def _remark_on_seen(result: Result) -> None:
    remarks = {
        "trained": "%s was trained on %d of the %d scenes scored (%s), so those scores flatter it.",
        "tuned": "%s was tuned on %d of the %d scenes scored (%s), so those scores flatter it a little.",
        "same name": "%s may have seen %d of the %d scenes scored (%s): it trained on those names.",
    }
    for seen, remark in remarks.items():
        if names := [scene.scene for scene in result.scenes if scene.seen == seen]:
            some = ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")
            log.warning(remark, result.name, len(names), len(result.scenes), some)


def _named_models(given: list[Model | Name]) -> dict[str, Model]:
    paths = list(dict.fromkeys(Path(one) for one in given if not isinstance(one, Model)))
    stems, models = dict(zip(paths, distinct_names(paths), strict=True)), dict[str, Model]()
    for number, one in enumerate(given, 1):
        name, model = (one.name, one) if isinstance(one, Model) else (stems[Path(one)], load(one))
        models[f"{name} ({number})" if name in models else name] = model
    return models


def evaluate(
    model: Model | Name | Sequence[Model | Name] | None,
    store: Name | Store,
    *,
    scenes: Globs = None,
    exposure: float = 1.0,
    floor: float | None = None,
    illuminants: Names = None,
    observer: str = "cie1964",
    noise: float | None = None,
    bits: int | None = None,
    predictions: Paths = None,
    scale: float | None = None,
    variable: str | None = None,
    report: Name | None = None,
    seed: int = 0,
    force: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Evaluation:
    """Score one model, several or none, and any folders of ``predictions``, on the same values.

    The keywords mirror the options of ``fastsr evaluate``. With one model, ``.mrae`` is its score.
    """
    models = _named_models(several(model))
    if not models and not several(predictions):
        raise FastsrError("There is nothing to score. Give a model, or --predictions DIR.")
    check_positive("--exposure", exposure)
    Settings("lr", floor=floor, noise=noise, bits=bits, seed=seed).completed(1, 1)  # Checks their ranges.
    if report is not None:
        check_writable(report, force)
    store = store if isinstance(store, Store) else open_store(store)
    parts = select(store, scenes, "--scenes")
    for name, one in models.items():
        _check_model(name, one, store, bool(noise or bits))
    others = find_predictions(predictions, store, parts, scale, variable, models)
    lights = choose_illuminants(store, illuminants, observer)
    scorer = Scorer(store, floor, exposure, lights, noise, bits, report is not None, seed)
    with open_executor(workers, scheduler) as executor:
        subjects: list[Subject] = [*models.values(), *others]
        scores = executor.run(scorer.scores(subjects, parts))
        results = list(map(Result.of, models, models.values(), scores))
        results += map(Result, [one.name for one in others], scores[len(models) :])
        require_scores(results[0], store.location)
        for part in parts[:: -(-len(parts) // PICTURED_SCENES)] if report else ():
            executor.run(scorer.add_pictures(subjects, results, part))
    for result in results:
        _remark_on_seen(result)
    settings = {
        "models": [one.name if isinstance(one, Model) else os.fspath(one) for one in several(model)],
        "store": store.location,
        "scenes": several(scenes),
        "exposure": exposure,
        "floor": floor,
        "illuminants": listed(illuminants) or [light.name for light in lights],
        "observer": observer if lights else None,
        "noise": noise,
        "bits": bits,
        "predictions": list(map(os.fspath, several(predictions))),
        "scale": scale,
        "variable": variable,
        "seed": seed,
    }
    evaluation = Evaluation(results, store.wavelengths, store.quantity, settings)
    if report is not None:
        with written_aside(check_writable(report, force)) as aside:
            aside.write_bytes(report_of(evaluation))
    return evaluation


def report_of(evaluation: Evaluation) -> bytes:
    from fastsr.evaluation.report.page import page_of

    return page_of(evaluation, partial(colours_of, evaluation.wavelengths, evaluation.quantity))


def colours_of(wavelengths: np.ndarray, quantity: str | None, cube: np.ndarray) -> np.ndarray:
    """A cube in memory as an 8-bit sRGB picture."""
    from fastsr.api.preview import preview

    about: dict[str, Any] = {"name": "scene", "path": "scene", "layout": "array", "quantity": quantity}
    reader = partial(read_array, cube)
    return preview(
        Source(shape=cube.shape, dtype=cube.dtype, reader=reader, wavelengths=wavelengths, **about)
    )
