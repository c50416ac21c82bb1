"""Train a model on a store, or on arrays."""

from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fastsr.choices import Name
from fastsr.engine.executor import open_executor
from fastsr.errors import FastsrError
from fastsr.io.curves import Channels
from fastsr.io.frames import paired_frames
from fastsr.models.model import Model
from fastsr.optics.wavelengths import Wavelengths
from fastsr.store.array_scene import store_of_arrays
from fastsr.store.reader import open_store
from fastsr.store.scene import Store
from fastsr.threads import count_workers
from fastsr.training.cameras import choose_camera
from fastsr.training.library import library_store
from fastsr.training.record import remark
from fastsr.training.settings import Settings
from fastsr.training.split import Globs, split_store
from fastsr.training.trainer import Trainer

if TYPE_CHECKING:
    from distributed import Client


def train(
    store: Name | None = None,
    *,
    resample: Wavelengths | None = None,
    model: str | None = None,
    method: str | None = None,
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
    checkpoint: Name | None = None,
    gamma: float | None = None,
    floor: float | None = None,
    guard: bool = True,
    consistent: bool = False,
    augment: bool = True,
    camera: Name | np.ndarray | None = None,
    camera_wavelengths: Wavelengths | None = None,
    channels: Channels | None = None,
    illuminant: Name | None = None,
    noise: float | None = None,
    bits: int | None = None,
    stops: float | None = None,
    train: Globs = None,
    validate: Globs = None,
    sample: int | None = None,
    validation_sample: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: "str | Client | None" = None,
) -> Model:
    """Train a model on the scenes of a store, or on the built-in reflectances.

    Parameters
    ----------
    store : path or URL, optional
        The scenes, as `ingest` stored them, or a zarr of your own. By default, 328 built-in reflectances.
    resample : str or array_like, default "400:700:10"
        The bands of the built-in reflectances, in nm, from 380 to 780.
    model : {"auto", "lattice", "lr", "pr", "rpr", "rbfn", "aplus", "aplusplus", "hscnn-r"}, optional
        By default ``auto``: the lattice for three channels and ample data, or else the candidate that
        validates best. An option that belongs to one model, such as `order`, implies that model.
    method : {"relad", "rels", "ls", "ls-pc", "pls", "wiener"}, optional
        By default ``relad``, unless ``auto`` finds a better one.
    solver : {"newton", "irls"}, optional
        For RELAD: to the optimum, which is the default, or by the paper's Algorithm 1.
    order : int, optional
        For ``pr`` and ``rpr``. By default 6, or 2 for over three channels.
    intercept : bool, optional
        A constant term. By default only for ``pr`` over three channels, and for PLS.
    components : int, optional
        For PLS. By default it is tuned.
    centres : int, default 45
        For ``rbfn``.
    nodes : int, default 12
        For the lattice, along each colour axis.
    anchors, neighbours : int, optional
        By default 1,024 with 8,192 each for ``aplus``, and 8,192 with 1,024 each for ``aplusplus``.
    blocks, filters : int, default 16 and 64
        The depth and the width of ``hscnn-r``.
    steps, patch_size, batch_size : int, default 20000, 50 and 64
        It trains for at most so many steps, each on so many patches of so many pixels a side.
    checkpoint : path, optional
        Where it saves its progress, and resumes from. Delete it once you have saved the model.
    gamma : float, optional
        The weight of the penalty. By default it is tuned on the validation MRAE.
    floor : float, optional
        Scaled true values at or below it are left out of relative errors. By default each scene has its own.
    guard : bool, default True
        False gives the paper's bare map, whose spectra can be negative or wild.
    consistent : bool, default False
        Make each spectrum give back exactly its responses.
    augment : bool, default True
        Add varied copies of the lattice's training spectra, where that validates better.
    camera : {"cie1964", "cie1931", "srgb"}, path or ndarray of shape (bands, channels), optional
        The curves that responses are simulated through. By default the store's measured responses serve, or
        else ``cie1964``.
    camera_wavelengths : str or array_like, optional
        In nm, for a file of curves that does not give them.
    channels : str or list, optional
        Picks and orders the curves, by name or by number from 1.
    illuminant : str or path, optional
        The light on reflectance data: a name such as ``"D65"`` or ``"E"``, a black body such as ``"5000K"``,
        a file, or ``"any"`` for a model that serves every light, given a picture's white. That is the default
        for your own curves and a store of reflectance. Otherwise the light is flat, or D65 for ``srgb``.
    noise : float, optional
        The deviation of the sensor's noise at full scale. By default 0, and 0.005 for ``srgb``.
    bits : int, optional
        Clips and rounds the responses. By default they are left, or have 8 bits for ``srgb``.
    stops : float, optional
        Varies each pixel's exposure by up to so many stops each way. By default 0, and 1 for ``srgb``.
    train, validate : str or list of str, optional
        Globs of the scenes to fit and to tune on. By default some are held out to tune, and then all fitted.
    sample, validation_sample : int, optional
        Pixels of each scene. By default, all.
    seed : int, default 0
        Seeds every random choice.
    workers : int, optional
        Threads to use. By default, all cores.
    scheduler : str or distributed.Client, optional
        A dask cluster to run on.

    Returns
    -------
    Model
        It is not written anywhere until you call `Model.save`.

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> np.save("scene.npy", np.random.default_rng(0).random((16, 16, 4)))
    >>> added = fastsr.ingest("scene.npy", "scenes.zarr", wavelengths="400:700:100")
    >>> fastsr.train("scenes.zarr", model="lr", method="rels")
    <fastsr.Model lr-rels: 3 channels to 4 bands>
    """
    arguments = dict(locals())
    if store is None:
        if train or validate:
            raise FastsrError("--train and --validate choose among the scenes of a store. Give --store.")
        return _train(library_store(resample), arguments)
    if resample is not None:
        raise FastsrError("A store has its bands already. To change them, use ingest --resample.")
    return _train(open_store(store), arguments)


def fit(
    responses: ArrayLike | None,
    spectra: ArrayLike,
    wavelengths: ArrayLike,
    *,
    scale: float | None = None,
    model: str | None = None,
    method: str | None = None,
    solver: str | None = None,
    order: int | None = None,
    intercept: bool | None = None,
    components: int | None = None,
    centres: int | None = None,
    nodes: int | None = None,
    anchors: int | None = None,
    neighbours: int | None = None,
    gamma: float | None = None,
    floor: float | None = None,
    guard: bool = True,
    consistent: bool = False,
    augment: bool = True,
    camera: Name | np.ndarray | None = None,
    camera_wavelengths: Wavelengths | None = None,
    channels: Channels | None = None,
    illuminant: Name | None = None,
    noise: float | None = None,
    bits: int | None = None,
    stops: float | None = None,
    train: Globs = None,
    validate: Globs = None,
    sample: int | None = None,
    validation_sample: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: "str | Client | None" = None,
) -> Model:
    """Train a model on arrays.

    Parameters
    ----------
    responses : array_like of shape (..., channels), or None
        Linear responses. With None, they are simulated through `camera`. A DataFrame's columns name the
        channels, and its rows are paired by their labels.
    spectra : array_like, shape (..., bands)
        Two dimensions make a table of samples, and more a picture. Masked and non-finite pixels are left out.
    wavelengths : array_like, shape (bands,)
        In nm, rising.
    scale : float, optional
        The value that means 1.0. By default 255 or 65535 for unsigned 8 and 16 bits, and 1 for floats.
    model, method, solver, order, intercept, components, centres, nodes, anchors, neighbours : optional
        The model and how it is fitted, as for `train`.
    gamma, floor, guard, consistent, augment : optional
        As for `train`.
    camera, camera_wavelengths, channels, illuminant, noise, bits, stops : optional
        How responses are simulated, as for `train`.
    train, validate, sample, validation_sample, seed, workers, scheduler : optional
        As for `train`. The arrays are one scene, called ``arrays``.

    Returns
    -------
    Model

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> spectra = np.random.default_rng(0).random((24, 4))
    >>> responses = spectra @ [[0, 0, 0.5], [0, 0.5, 0.5], [0.5, 0.5, 0], [0.5, 0, 0]]
    >>> fastsr.fit(responses, spectra, [400, 500, 600, 700], method="ls")
    <fastsr.Model lr-ls: 3 channels to 4 bands>
    """
    arguments = dict(locals())
    if responses is not None and camera is not None:
        raise FastsrError("Give either responses or a camera: with a camera, pass None for the responses.")
    if scheduler is None:  # The arrays are here, so a client that is open is not used.
        arguments["workers"] = count_workers(workers)
    responses, spectra, channel_names = paired_frames(responses, spectra, wavelengths)
    store = store_of_arrays(responses, spectra, wavelengths, scale)
    return _train(replace(store, channel_names=channel_names), arguments)


def _train(store: Store, arguments: dict[str, Any]) -> Model:
    """``arguments`` has the keywords that `train` and `fit` share."""
    camera = choose_camera(
        store,
        arguments["camera"],
        arguments["channels"],
        arguments["illuminant"],
        arguments["camera_wavelengths"],
        one_light_for="--consistent" if arguments["consistent"] else None,
    )
    checkpoint = Path(arguments["checkpoint"]).expanduser() if arguments.get("checkpoint") else None
    trainer = Trainer(store, camera, workers=arguments["workers"], checkpoint=checkpoint)
    given = {field.name: arguments[field.name] for field in fields(Settings) if field.name in arguments}
    settings = trainer.complete(Settings(**given))
    if checkpoint and not settings.steps:
        raise FastsrError("checkpoint= is for a network, and this model trains at once. Leave it out.")
    split = split_store(store, arguments["train"], arguments["validate"], settings.tuned, settings.seed)
    with open_executor(arguments["workers"], arguments["scheduler"]) as executor:
        model = executor.run(trainer.train(settings, split))
    trainer.shared.clear()
    remark(model)
    return model
