"""``fastsr simulate``: spectra through a camera, into pictures."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.batch.plan import BatchInput, BatchResult, input_paths, inputs_in, output_folder, plan_inputs
from fastsr.batch.products import camera_pictures
from fastsr.batch.runner import run_batch, total_counts
from fastsr.batch.simulation import Exposure, Simulator, open_spectra
from fastsr.choices import matching_names
from fastsr.errors import FastsrError
from fastsr.io.finding import is_zarr
from fastsr.io.source import Hints, check_positive
from fastsr.io.stamps import digest
from fastsr.optics.camera import Channels, load_camera
from fastsr.optics.wavelengths import Wavelengths
from fastsr.progress import log
from fastsr.store.reader import open_store


@dataclass
class Simulated(BatchResult):
    camera: str = ""
    channels: tuple[str, ...] = ()
    bits: int = 32
    encoding: str = "linear"
    """Of the pictures. Tables are always linear, in 32 bits."""
    white: tuple[float, ...] | None = None
    """The linear responses to a perfect white, in the pictures' values. None for radiance."""
    values: int = 0
    clipped_values: int = 0


def simulate(
    store: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    camera: str | os.PathLike[str] | np.ndarray | None = None,
    channels: Channels | None = None,
    camera_wavelengths: Wavelengths | None = None,
    illuminant: str | os.PathLike[str] | None = None,
    scenes: str | Sequence[str] = (),
    format: str | None = None,
    bits: int | None = None,
    exposure: float = 1.0,
    force: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Simulated:
    """Render each scene into ``output/NAME.EXT``, with the responses that training simulates.

    An sRGB camera's integers are sRGB-encoded, and everything else is linear. A table gives CSV or .npy.
    PNG and TIFF pictures of reflectance record their white, which ``apply`` takes where it needs one.

    Parameters
    ----------
    store : path or URL
        A store; or a file, folder or glob of cubes that state their wavelengths, such as ``apply`` writes.
    output : path
        The folder to write to.
    camera : name, path or array of shape (bands, channels), default "cie1964"
        ``"cie1964"``, ``"cie1931"``, ``"srgb"``, a file of curves, or curves at the scenes' wavelengths.
    channels : str or sequence, optional
        Picks and orders the curves, by name or by number from 1.
    camera_wavelengths : str or sequence of float, optional
        The wavelengths in nm of a file of curves that states none.
    illuminant : name or path, optional
        The light on reflectances, such as ``"A"`` or ``"5000K"``. By default it is flat, and D65 for sRGB.
    scenes : str or sequence of str, default all
        Names or globs of the scenes to render.
    format : {"png", "tiff", "npy", "csv"}, optional
        By default PNG for three channels of integers, and otherwise TIFF.
    bits : {8, 16, 32}, optional
        32 is floats, which are never clipped. By default 8 for sRGB, and otherwise the most that fit.
    exposure : float, default 1.0
        Multiplies the light.
    force : bool, default False
        Replace the outputs that exist. Otherwise those that an earlier run finished are kept.
    workers : int, default all cores
        Threads to use.
    scheduler : str or distributed.Client, optional
        The dask cluster to run on.

    Returns
    -------
    Simulated
        The outputs ``written`` and ``kept``, why each input in ``failed`` was skipped, and what was clipped.

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> np.save("wall.npy", np.full((4, 6, 31), 0.18))
    >>> _ = fastsr.ingest("wall.npy", "s.zarr", wavelengths="400:700:10", quantity="reflectance")
    >>> result = fastsr.simulate("s.zarr", "photos", camera="srgb")
    >>> result.written[0].endswith("wall.png"), result.bits, result.encoding
    (True, 8, 'srgb')
    """
    check_positive("--exposure", exposure)
    result = Simulated(str(output_folder(output)))

    def expose(wavelengths: np.ndarray, quantity: str | None) -> Exposure:
        loaded = load_camera(
            camera,
            wavelengths,
            quantity=quantity,
            channels=channels,
            camera_wavelengths=camera_wavelengths,
            illuminant=illuminant,
        )
        return Exposure(loaded, wavelengths, quantity, float(exposure))

    if is_zarr(os.path.expanduser(store)):  # noqa: PTH111
        opened = open_store(store)
        shot = expose(opened.wavelengths, opened.quantity)
        inputs = _chosen([shot.of_scene(scene, opened) for scene in opened.scenes], scenes, store)
    else:
        paths = input_paths(store, Path(result.folder), spectra=True)
        files = _chosen(plan_inputs(paths, partial(inputs_in, Hints(spectra=True)), result), scenes, store)
        if not files:
            raise FastsrError(next(iter(result.failed.values())))
        first = open_spectra(files[0])
        shot = expose(np.asarray(first.wavelengths), first.quantity)
        inputs = list(map(shot.of_file, files))

    product = camera_pictures(shot.camera, shot.quantity, shot.gain, format, bits)
    result.white = product.header.white
    result.camera = shot.camera.name
    result.channels = shot.camera.channel_names
    result.bits = 8 * product.header.dtype.itemsize
    result.encoding = str(product.header.encoding)
    recipe = digest((shot.camera.curves.tobytes(), shot.gain, result.bits, result.encoding))
    simulator = Simulator(product, recipe)
    tallies = run_batch(inputs, simulator, result, force=force, workers=workers, scheduler=scheduler)
    counts = total_counts(tallies.values())
    result.values = counts["values"]
    result.clipped_values = counts["clipped_values"]
    if result.clipped_values > 0.01 * result.values:
        log.warning(
            "%.0f%% of the values lay outside 0 to 1 and were clipped. Lower --exposure, or use --bits 32.",
            100 * result.clipped_values / result.values,
        )
    return result


def _chosen(inputs: list[BatchInput], scenes: str | Sequence[str], store: object) -> list[BatchInput]:
    names = matching_names([one.name for one in inputs], scenes, "--scenes", store)
    return [one for one in inputs if one.name in names]
