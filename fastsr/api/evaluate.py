"""``fastsr evaluate``: score models, or cubes from any other method, on the scenes of a store."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastsr.api.scoring_options import (
    REPEATED_OPTIONS,
    Names,
    Paths,
    check_crop,
    choose_illuminants,
    distinct_names,
    distinct_words,
    find_predictions,
    from_any_folder,
    settings_of,
    several,
)
from fastsr.choices import Name
from fastsr.engine.census import with_levels
from fastsr.engine.executor import open_executor
from fastsr.engine.jobs import Together
from fastsr.errors import FastsrError
from fastsr.evaluation.report.calls import check_report, words_of_call
from fastsr.evaluation.results import Evaluation, require_scores
from fastsr.evaluation.scorer import Scorer, Subject
from fastsr.evaluation.significance import compare_rivals
from fastsr.evaluation.suitability import check_model, check_scale, choose_lamps, remark_on_seen
from fastsr.io.outputs import written_aside
from fastsr.io.source import Source, check_positive, read_array
from fastsr.models.model import Model, load
from fastsr.store.reader import open_store
from fastsr.store.scene import Store
from fastsr.training.settings import Settings
from fastsr.training.split import Globs, select

if TYPE_CHECKING:
    from distributed import Client


def _named_models(given: list[Model | Name]) -> dict[str, Model]:
    paths = list(dict.fromkeys(Path(one) for one in given if not isinstance(one, Model)))
    stems = dict(zip(paths, distinct_names(paths), strict=True))
    models: dict[str, Model] = {}
    for number, one in enumerate(given, 1):
        name = one.name if isinstance(one, Model) else stems[Path(one)]
        models[f"{name} ({number})" if name in models else name] = (
            one if isinstance(one, Model) else load(one)
        )
    return models


def evaluate(
    model: Model | Name | Sequence[Model | Name] | None,
    store: Name | Store,
    *,
    scenes: Globs = None,
    exposure: float = 1.0,
    floor: float | None = None,
    crop: int = 0,
    lights: Paths = None,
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
    scheduler: "str | Client | None" = None,
) -> Evaluation:
    """Score one model, several or none, and any other method's cubes, on the same values of a store.

    Parameters
    ----------
    model : Model, path, list of those, or None
        What to score. Each model gets its responses through its own camera, or from the store if it was
        trained on measured ones.
    store : path or URL
        The scenes, as ``fastsr.ingest`` stored them.
    scenes : str or list of str, optional
        Names or globs of the scenes to score. By default, all.
    exposure : float, default 1
        Multiplies the true spectra, their responses and the floor.
    floor : float, optional
        True values at or below this, where 1 is full scale, are left out of relative errors. By default
        each scene has its own.
    crop : int, default 0
        Pixels to leave out along each edge of every scene. The NTIRE 2022 challenge leaves out 128.
    lights : str, path or list of those, optional
        Lamps to score reflectance under, such as ``"A,FL2,5000K,lamps.csv"``. Each model is told their
        whites. By default a model for any light meets eight usual lamps, and any other its own light.
    illuminants : str or list of str, optional
        Names or files of the illuminants to give CIEDE2000 under, or "none". By default D65 and F2 for
        reflectance.
    observer : {"cie1964", "cie1931"}, default "cie1964"
        For CIEDE2000.
    noise : float, optional
        The simulated sensor's standard deviation at full scale, or 0. By default, each model's own.
    bits : int, optional
        The depth that responses are clipped and rounded to, or 0. By default, each model's own.
    predictions : path or list of paths, optional
        Folders of another method's cubes, each named after its scene, to score by the same rules.
    scale : float, optional
        The value in the predictions that means 1.0. By default, what their files say.
    variable : str, optional
        The array to read, in predictions' files that hold several.
    report : path, optional
        Also write an HTML page, with plots and error maps.
    seed : int, default 0
        Seeds the noise, and the pixels that are sampled.
    force : bool, default False
        Replace a report that exists.
    workers : int, optional
        Threads to use. By default, every core.
    scheduler : str or distributed.Client, optional
        Run on this dask cluster.

    Returns
    -------
    Evaluation
        ``evaluation[name]`` has ``mrae``, ``mrae_p99``, ``rmse`` (1 is full scale), ``angle`` (degrees),
        ``psnr`` (dB) and ``by_band`` (bands,), as means over its ``scenes``, which have them too. With one
        model, so has the evaluation itself.

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> paints = np.random.default_rng(0).uniform(0.1, 0.3, (4, 8, 8, 3))
    >>> for name, paint in zip("abcd", paints):
    ...     np.save(f"{name}.npy", paint @ np.linspace([1, 0, 1], [0, 1, 2], 7).T ** 2 / 2)
    >>> _ = fastsr.ingest(["a.npy", "b.npy", "c.npy", "d.npy"], "s.zarr", wavelengths="400:700:50")
    >>> model = fastsr.train("s.zarr", train="[abc]", model="lr", method="ls")
    >>> scores = fastsr.evaluate(model, "s.zarr", scenes="d")
    >>> scores.mrae < 0.01, len(scores.by_band)
    (True, 7)
    """
    arguments = from_any_folder(locals())
    models = _named_models(several(model))
    if not models and not several(predictions):
        raise FastsrError("There is nothing to score. Give a model, or --predictions DIR.")
    check_positive("--exposure", exposure)
    Settings("lr", floor=floor, noise=noise, bits=bits, seed=seed).completed(1, 1)  # Checks their ranges.
    if report is not None:
        check_report(report, force)
    store = store if isinstance(store, Store) else open_store(store)
    parts = select(store, scenes, "--scenes")
    check_crop(crop, parts)
    for name, one in models.items():
        check_model(name, one, store, bool(noise or bits))
    cubes = find_predictions(predictions, store, parts, scale, variable, models)
    scorer = Scorer(
        store,
        floor=floor,
        exposure=exposure,
        lamps=choose_lamps(distinct_words(lights), {name: one.camera for name, one in models.items()}, store),
        illuminants=choose_illuminants(store, illuminants, observer),
        noise=noise,
        bits=bits,
        other_exposures=report is not None,
        seed=seed,
        crop=crop,
    )
    settings = settings_of(arguments)
    settings["models"] = settings.pop("model") or []
    subjects: dict[str, Subject] = {**models, **{one.name: one for one in cubes}}
    with open_executor(workers, scheduler) as executor:
        measured = executor.run(with_levels(parts))
        parts = tuple(part._replace(scene=measured[part.position]) for part in parts)
        known = [measured.get(position, scene).levels for position, scene in enumerate(store.scenes)]
        for name, one in models.items():
            follows_white = one.needs_white or scorer.lamps
            check_scale(name, one, store, [*filter(None, known)], None if follows_white else exposure)
        results = executor.run(scorer.results(subjects, parts))
        require_scores(results[0], store.location)
        evaluation = Evaluation(results, store.wavelengths, store.quantity, settings)
        evaluation.rivals = compare_rivals(evaluation)
        if report is not None:
            evaluation.pictured = evaluation.scenes_to_picture()
            pictured = [part for part in parts if part.scene.name in evaluation.pictured.values()]
            executor.run(Together(scorer.add_pictures([*subjects.values()], results, p) for p in pictured))
    for result in results:
        remark_on_seen(result)
    if report is not None:
        call = words_of_call(evaluate, arguments | {"force": True}, "model", REPEATED_OPTIONS)
        page = draw_report(evaluation, call)["report.html"]
        with written_aside(check_report(report, force)) as aside:
            aside.write_bytes(page)
    return evaluation


def draw_report(evaluation: Evaluation, call: Sequence[str]) -> dict[str, bytes]:
    from fastsr.evaluation.report.score_files import report_files

    return report_files(evaluation, partial(colours_of, evaluation.wavelengths, evaluation.quantity), call)


def colours_of(wavelengths: np.ndarray, quantity: str | None, cube: np.ndarray) -> np.ndarray:
    """A cube in memory as an 8-bit sRGB picture."""
    from fastsr.batch.preview import preview

    about: dict[str, Any] = {"name": "scene", "path": "scene", "layout": "array", "quantity": quantity}
    reader = partial(read_array, cube)
    return preview(
        Source(shape=cube.shape, dtype=cube.dtype, reader=reader, wavelengths=wavelengths, **about)
    )
