"""``fastsr crossval``: Lin and Finlayson's experiment, on any store."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import numpy as np

from fastsr.api.evaluate import draw_report
from fastsr.api.scoring_options import (
    REPEATED_OPTIONS,
    Names,
    Paths,
    check_crop,
    choose_illuminants,
    distinct_words,
    find_predictions,
    from_any_folder,
    settings_of,
    several,
)
from fastsr.batch.plan import output_folder
from fastsr.choices import Name
from fastsr.engine.executor import open_executor
from fastsr.errors import FastsrError
from fastsr.evaluation.crossval.experiment import Experiment
from fastsr.evaluation.crossval.grid_cells import choose_rows
from fastsr.evaluation.crossval.groups import deal, read_groups
from fastsr.evaluation.crossval.results_folder import ResultsFolder
from fastsr.evaluation.crossval.waves import WaveTrainer
from fastsr.evaluation.outsiders import Regressor
from fastsr.evaluation.report.calls import words_of_call
from fastsr.evaluation.report.score_files import data_files
from fastsr.evaluation.results import Evaluation
from fastsr.evaluation.scorer import Scorer
from fastsr.evaluation.suitability import choose_lamps
from fastsr.io.outputs import claim
from fastsr.optics.camera import Channels
from fastsr.optics.wavelengths import Wavelengths
from fastsr.store.reader import open_store
from fastsr.store.scene import Store
from fastsr.training.cameras import choose_camera
from fastsr.training.settings import Settings
from fastsr.training.split import Globs, Parts, select
from fastsr.version import VERSION

if TYPE_CHECKING:
    from distributed import Client


def _choose_groups(store: Store, groups: Paths, scenes: Globs, by_prefix: bool, seed: int) -> list[Parts]:
    if not groups:
        return deal(store, select(store, scenes, "--scenes"), by_prefix, seed)
    if by_prefix or scenes:
        raise FastsrError("--groups says where each scene goes. Leave out --by-prefix and --scenes.")
    return read_groups(store, [Path(name).expanduser() for name in several(groups)])


def _choose_example(store: Store, parts: Parts, example: str | None) -> str | None:
    if example is None:
        return None
    if not (matches := sorted(set(select(store, example, "--example")) & set(parts))):
        raise FastsrError(f"--example {example} is in no group. Choose a scene that is.")
    return matches[0].scene.name


def _check_others(others: Mapping[str, Regressor], taken: Sequence[str]) -> None:
    if not isinstance(others, Mapping):
        raise FastsrError('others= takes a dictionary, such as {"ridge": Ridge()}.')
    for name, regressor in others.items():
        if not name or not isinstance(name, str) or name in taken:
            raise FastsrError(f"others= cannot have the name {name!r}. Give each a name of its own, as text.")
        if isinstance(regressor, type) or not all(hasattr(regressor, one) for one in ("fit", "predict")):
            raise FastsrError(
                f"others[{name!r}] must be an object with fit() and predict(), such as Ridge()."
            )


def _identity(trainer: WaveTrainer, shared: Settings, paper: bool, groups: list[Parts]) -> object:
    """What all the cells depend on. A scene with no fingerprint cannot be shown to be unchanged."""
    store = trainer.store
    camera = trainer.camera and (
        trainer.camera.encoding,
        trainer.camera.illuminant,
        trainer.camera.curves.tolist(),
    )
    scenes = [[(p.position, p.scene.name, p.scene.fingerprint or uuid4().hex) for p in g] for g in groups]
    return VERSION, shared, paper, camera, store.wavelengths.tolist(), store.quantity, scenes


def crossval(
    store: Name | Store,
    output: Name,
    *,
    models: Names = None,
    methods: Names = None,
    others: Mapping[str, Regressor] | None = None,
    groups: Paths = None,
    by_prefix: bool = False,
    scenes: Globs = None,
    paper: bool = False,
    camera: Name | np.ndarray | None = None,
    camera_wavelengths: Wavelengths | None = None,
    channels: Channels | None = None,
    illuminant: Name | None = None,
    noise: float | None = None,
    bits: int | None = None,
    stops: float | None = None,
    solver: str | None = None,
    order: int | None = None,
    intercept: bool | None = None,
    components: int | None = None,
    centres: int | None = None,
    nodes: int | None = None,
    anchors: int | None = None,
    neighbours: int | None = None,
    blocks: int | None = None,
    filters: int | None = None,
    steps: int | None = None,
    patch_size: int | None = None,
    batch_size: int | None = None,
    gamma: float | None = None,
    floor: float | None = None,
    guard: bool = True,
    consistent: bool = False,
    augment: bool = True,
    sample: int | None = None,
    validation_sample: int | None = None,
    crop: int = 0,
    lights: Paths = None,
    illuminants: Names = None,
    observer: str = "cie1964",
    predictions: Paths = None,
    scale: float | None = None,
    variable: str | None = None,
    example: str | None = None,
    seed: int = 0,
    force: bool = False,
    workers: int | None = None,
    scheduler: "str | Client | None" = None,
    model: None = None,
    method: None = None,
) -> Evaluation:
    """Train and test each model under each method in four trials, and write the results into a folder.

    The scenes form four groups. Each trial trains on two, tunes on one and tests on the last. The same call
    resumes a run that was stopped.

    Parameters
    ----------
    store : path or URL
        The scenes, as ``fastsr.ingest`` stored them.
    output : path
        The folder for the report, the tables and the models.
    models : str or list of str, optional
        Such as ``"lr,pr:order=3:intercept=true"``. By default, all that suit the channels.
    methods : str or list of str, default "ls,ls-pc,rels,relad"
        Each runs on the models that it serves.
    others : dict, optional
        Your own methods, by name: any objects with ``fit(responses, spectra)`` and ``predict(responses)``,
        for arrays of (pixels, channels) and (pixels, bands) in which 1 is full scale. A copy is fitted to
        each trial's training scenes: to ``sample`` pixels of each, or else to at most 262,144 in all.
    groups : list of four paths, optional
        Files that name the scenes of groups A to D, one on each line. By default the scenes are dealt.
    by_prefix : bool, default False
        Deal scenes whose names start with the same word into one group.
    scenes : str or list of str, optional
        Names or globs of the scenes to deal. By default, all.
    paper : bool, default False
        Follow Lin and Finlayson's recipe: no floor, no guard, their samples, and Algorithm 1.
    camera : str, path or (bands, channels) array, optional
        "cie1964", "cie1931", "srgb", or curves. By default the store's measured responses, or else cie1964.
    channels : str or list, optional
        Picks and orders the camera's curves, by name or by number from 1.
    illuminant : str or path, optional
        The light on reflectance in training, as for ``train``.
    noise : float, optional
        The simulated sensor's standard deviation at full scale.
    bits : int, optional
        The depth that responses are clipped and rounded to.
    stops : float, optional
        Vary the exposure in training by up to this many stops each way.
    solver : {"newton", "irls"}, optional
        For RELAD. This option and the next eight go to the cells that have a use for them, and default as
        for ``train``.
    order : int, optional
        For PR and RPR.
    intercept : bool, optional
        A constant term, for LR, PR and RPR.
    components : int, optional
        For PLS.
    centres : int, optional
        For RBFN.
    nodes : int, optional
        For the lattice, along each colour axis.
    anchors : int, optional
        For A+ and A++.
    neighbours : int, optional
        Of each anchor.
    gamma : float, optional
        The penalty's weight. By default it is tuned.
    floor : float, optional
        True values at or below this, where 1 is full scale, are left out of relative errors. By default
        each scene has its own.
    blocks, filters, steps, patch_size, batch_size : int, optional
        For ``hscnn-r``, as for `train`. The network takes part only where `models` names it.
    augment : bool, default True
        Add varied copies of the lattice's training spectra, where that validates better.
    camera_wavelengths : str or array_like, optional
        In nm, for a file of curves that does not give them.
    guard : bool, default True
        False gives the papers' bare maps.
    consistent : bool, default False
        Make each spectrum give back exactly its responses.
    sample : int, optional
        Pixels of each scene to train on. By default, all.
    validation_sample : int, optional
        Pixels of each scene to tune on. By default, ``sample``.
    crop : int, default 0
        Pixels to leave out of the scores along each edge of every scene.
    lights : str, path or list of those, optional
        Lamps to score reflectance under, such as ``"A,FL2,5000K,lamps.csv"``. Each model is told their
        whites. By default a model for any light meets eight usual lamps, and any other its own light.
    illuminants : str or list of str, optional
        Names or files of the illuminants to give CIEDE2000 under. By default, none.
    observer : {"cie1964", "cie1931"}, default "cie1964"
        For CIEDE2000.
    predictions : path or list of paths, optional
        Folders of another method's cubes, each named after its scene, to score by the same rules.
    scale : float, optional
        The value in the predictions that means 1.0. By default, what their files say.
    variable : str, optional
        The array to read, in predictions' files that hold several.
    example : str, optional
        A scene for the report to picture, besides the best, the median and the worst.
    seed : int, default 0
        Seeds the groups, and every other random choice.
    force : bool, default False
        Start afresh in a folder that holds other results.
    workers : int, optional
        Threads to use. By default, every core.
    scheduler : str or distributed.Client, optional
        Run on this dask cluster.
    model : None
        Refused, in favour of ``models``.
    method : None
        Refused, in favour of ``methods``.

    Returns
    -------
    Evaluation
        ``evaluation["pr-rels"]`` has the scores that ``evaluate`` gives. ``best`` is the winner, and
        ``rivals`` and ``comparisons`` are the t-tests.

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> paints = np.random.default_rng(0).uniform(0.1, 0.3, (4, 8, 8, 3))
    >>> for name, paint in zip("abcd", paints):
    ...     np.save(f"{name}.npy", paint @ np.linspace([1, 0, 1], [0, 1, 2], 7).T ** 2 / 2)
    >>> _ = fastsr.ingest(["a.npy", "b.npy", "c.npy", "d.npy"], "s.zarr", wavelengths="400:700:50")
    >>> grid = fastsr.crossval("s.zarr", "results", models="lr", methods="ls")
    >>> grid.best.name, len(grid["lr-ls"].scenes)
    ('lr-ls', 4)
    """
    arguments = from_any_folder(locals())
    if model is not None or method is not None:
        raise FastsrError("crossval takes lists: give models= and methods=, not model= and method=.")
    store = store if isinstance(store, Store) else open_store(store)
    one_light_for = "--paper" if paper else "--consistent" if consistent else None
    trainer = WaveTrainer(
        store,
        choose_camera(store, camera, channels, illuminant, camera_wavelengths, one_light_for=one_light_for),
        workers=workers,
    )
    shared = Settings(**{field.name: arguments[field.name] for field in fields(Settings)})
    rows = choose_rows(
        trainer, shared, distinct_words(models, str.lower), distinct_words(methods, str.lower), paper
    )
    dealt = _choose_groups(store, groups, scenes, by_prefix, seed)
    parts = tuple(sorted(part for group in dealt for part in group))
    check_crop(crop, parts)
    example = _choose_example(store, parts, example)
    names = [row.name for row in rows]
    others = others or {}
    _check_others(others, names)
    cubes = find_predictions(predictions, store, parts, scale, variable, [*names, *others])
    scorer = Scorer(
        store,
        floor=rows[0].settings.floor,
        illuminants=choose_illuminants(store, illuminants or (), observer),
        lamps=choose_lamps(distinct_words(lights), {"each model": trainer.camera}, store),
        other_exposures=True,
        seed=seed,
        crop=crop,
    )
    settings = settings_of(arguments) | {
        "models": list(dict.fromkeys(row.model for row in rows)),
        "methods": list(dict.fromkeys(row.settings.method for row in rows)),
        "others": {name: repr(regressor) for name, regressor in others.items()},
        "camera": trainer.camera and trainer.camera.name,
    }
    with claim(output_folder(output)) as outputs, open_executor(workers, scheduler) as executor:
        folder = ResultsFolder(outputs, _identity(trainer, shared, paper, dealt), force)
        experiment = Experiment(rows, others, cubes, dealt, trainer, scorer, folder)
        evaluation = experiment.run(executor, settings, example)
        call = words_of_call(crossval, arguments | {"force": False}, repeated=REPEATED_OPTIONS)
        folder.finish(data_files(evaluation) | draw_report(evaluation, call))
    return evaluation
