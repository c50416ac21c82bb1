"""Train a model on a store, or on arrays."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastsr.engine.executor import open_executor
from fastsr.errors import FastsrError
from fastsr.models.model import Model
from fastsr.optics.camera import Camera, Channels, load_camera
from fastsr.store.arrays import store_of_arrays
from fastsr.store.reading import open_store
from fastsr.store.scene import Store
from fastsr.threads import count_workers
from fastsr.training.record import remark
from fastsr.training.settings import Settings
from fastsr.training.split import Globs, split_store
from fastsr.training.trainer import Trainer

Name = str | os.PathLike[str]


def choose_camera(
    store: Store, camera: Name | np.ndarray | None, channels: Channels | None, illuminant: Name | None
) -> Camera | None:
    """None for the store's measured responses, which serve unless a camera is named."""
    if store.channels and camera is None:
        if channels is not None or illuminant is not None:
            raise FastsrError(
                "--channels and --illuminant describe a --camera, and these responses were measured."
            )
        return None
    return load_camera(
        camera, store.wavelengths, quantity=store.quantity, channels=channels, illuminant=illuminant
    )


def train(
    store: Name | Store,
    *,
    camera: Name | np.ndarray | None = None,
    channels: Channels | None = None,
    illuminant: Name | None = None,
    train: Globs = None,
    validate: Globs = None,
    workers: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Model:
    """Train on the scenes of a store: a folder or an fsspec URL.

    The keywords mirror the options of ``fastsr train``: ``model``, ``method``, ``solver``, ``order``,
    ``intercept``, ``components``, ``centres``, ``nodes``, ``anchors``, ``neighbours``, ``gamma``, ``floor``,
    ``guard``, ``consistent``, ``sample``, ``validation_sample``, ``noise``, ``bits``, ``stops`` and ``seed``.
    ``scheduler`` is an address or a ``distributed.Client``.
    """
    store = store if isinstance(store, Store) else open_store(store)
    trainer = Trainer(store, choose_camera(store, camera, channels, illuminant))
    completed = trainer.complete(Settings(**settings))
    split = split_store(store, train, validate, completed.tuned, completed.seed)
    with open_executor(workers, scheduler) as opened:
        model = opened.run(trainer.train(completed, split))
    trainer.shared.clear()
    remark(model)
    return model


def fit(
    responses: ArrayLike | None,
    spectra: ArrayLike,
    wavelengths: ArrayLike,
    *,
    scale: float | None = None,
    **options: Any,
) -> Model:
    """Train on responses (..., channels) and their spectra (..., bands), with the options of ``train``.

    With None for the responses, they are simulated through ``camera``. ``scale`` is the value that means 1.0.
    """
    if responses is not None and options.get("camera") is not None:
        raise FastsrError("Give either responses or a camera: with a camera, pass None for the responses.")
    if options.get("scheduler") is None:  # The arrays are here, so a client that is open is not used.
        options["workers"] = count_workers(options.get("workers"))
    return train(store_of_arrays(responses, spectra, wavelengths, scale), **options)
