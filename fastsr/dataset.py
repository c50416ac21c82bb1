"""Patches of a store as a PyTorch dataset, for networks of your own. It needs the ``torch`` extra."""

from dataclasses import replace

import numpy as np

from fastsr.choices import Name
from fastsr.engine.executor import open_executor
from fastsr.errors import FastsrError
from fastsr.io.curves import Channels
from fastsr.network.pytorch import torch
from fastsr.network.random_patches import RandomPatches
from fastsr.optics.wavelengths import Wavelengths
from fastsr.store.reader import open_store
from fastsr.training.cameras import choose_camera
from fastsr.training.settings import Settings
from fastsr.training.split import Globs, Split, select
from fastsr.training.trainer import Trainer


class PatchDataset(torch.utils.data.Dataset[tuple[torch.Tensor, torch.Tensor]]):
    """Random square patches of (responses, spectra), read as they are asked for.

    Each is a pair of float32 tensors, (channels, size, size) and (bands, size, size), where 1 is full scale.
    A pixel without data is 0 in both. A patch depends only on the seed and its index, so any number of loader
    workers gives the same. They are shuffled already, and eight in a row share one read: do not shuffle them.

    Parameters
    ----------
    store : path or URL
        The scenes, as `fastsr.ingest` stored them.
    size : int, default 50
        Pixels a side.
    length : int, default 10000
        How many patches there are.
    scenes : str or list of str, optional
        Globs of the scenes to draw from, each equally often. By default, all.
    camera, camera_wavelengths, channels, illuminant, noise, bits, stops : optional
        How responses are simulated, as for `fastsr.train`. A patch has one exposure and, under ``"any"``
        light, one lamp, for whose white its responses have been adapted.
    seed : int, default 0
        Give another for each epoch.

    Attributes
    ----------
    wavelengths : ndarray, shape (bands,)
        In nm.

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> from fastsr.dataset import PatchDataset
    >>> np.save("scene.npy", np.random.default_rng(0).random((16, 16, 4)))
    >>> added = fastsr.ingest("scene.npy", "scenes.zarr", wavelengths="400:700:100")
    >>> [tuple(tensor.shape) for tensor in PatchDataset("scenes.zarr", size=8)[0]]
    [(3, 8, 8), (4, 8, 8)]
    """

    def __init__(
        self,
        store: Name,
        *,
        size: int = 50,
        length: int = 10_000,
        scenes: Globs = None,
        camera: Name | np.ndarray | None = None,
        camera_wavelengths: Wavelengths | None = None,
        channels: Channels | None = None,
        illuminant: Name | None = None,
        noise: float | None = None,
        bits: int | None = None,
        stops: float | None = None,
        seed: int = 0,
    ) -> None:
        if min(size, length) < 1:
            raise FastsrError(f"size= and length= must be at least 1, not {size} and {length}.")
        opened = open_store(store)
        trainer = Trainer(opened, choose_camera(opened, camera, channels, illuminant, camera_wavelengths))
        settings = trainer.complete(Settings(model="lr", noise=noise, bits=bits, stops=stops, seed=seed))
        with open_executor(1, None) as executor:
            surveyed = executor.run(trainer.survey(settings, Split((select(opened, scenes, "scenes="),), ())))
        self.wavelengths = opened.wavelengths
        self._length = length
        self._units = surveyed.reading.units
        self._patches = RandomPatches(surveyed.training[0].parts, replace(surveyed.reading, noise=0.0), size)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        responses, spectra, _ = self._patches[range(self._length)[index]]
        response_unit, spectral_unit = self._units
        return torch.from_numpy(responses * response_unit), torch.from_numpy(spectra * spectral_unit)
