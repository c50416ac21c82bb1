"""``fastsr apply``: a batch of pictures, arrays or tables to spectra, or straight to what is made of them."""

import os
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.batch.captures import check_capture, plan_captures
from fastsr.batch.pixel_products import PixelConverter
from fastsr.batch.plan import BatchResult, input_paths, inputs_in, output_folder, plan_inputs
from fastsr.batch.products import ProductOptions
from fastsr.batch.reconstruction import Reconstructor
from fastsr.batch.region_tables import RegionConverter
from fastsr.batch.regions import read_regions
from fastsr.batch.runner import run_batch, total_counts
from fastsr.batch.scaling import parse_order
from fastsr.batch.tasks import Converter
from fastsr.batch.white import Numbers, way_to_white
from fastsr.capture.capture_plan import plan_capture
from fastsr.capture.names import Stack
from fastsr.choices import ENCODINGS, check_choice
from fastsr.io.curves import Channels
from fastsr.io.finding import Inputs
from fastsr.io.source import check_positive
from fastsr.io.stamps import digest, stamp
from fastsr.models.model import Model, load
from fastsr.optics.wavelengths import Wavelengths
from fastsr.progress import log

FAR_SHARE = 0.25
"""A batch with this share of its pixels beyond the training range is remarked on."""
GAMUT_SHARE = 0.05
"""A few colours lie outside any gamut. More clipped values than this share of the pixels are remarked on."""


@dataclass
class Applied(BatchResult):
    """The counts are of the pixels that this run wrote."""

    model: str = ""
    """The model's ID, which its outputs carry too."""
    camera: str | None = None
    wavelengths: list[float] = field(default_factory=list)
    """Of the outputs' bands, in nm. Renderings and cameras have ``channels`` instead."""
    channels: list[str] = field(default_factory=list)
    whites: dict[str, dict[str, str]] = field(default_factory=dict)
    """What each output records of its white: ``white``, ``white_from`` and ``reflectance``."""
    pixels: int = 0
    masked: int = 0
    saturated: int = 0
    unfamiliar: int = 0
    too_dark: int = 0
    not_finite: int = 0
    filled_in: int = 0
    """Not reached by a later shot of the stack, or unlit in the flat."""
    beyond_range: int = 0
    clipped_values: int = 0
    """Values that integers could not hold."""


def _remark(counts: Counter[str], is_picture: bool) -> None:
    counted = counts["pixels"] - counts["masked"] - counts["not_finite"]
    cure = "Check --scale and --encoding, and that the model is for this camera."
    if counts["beyond_range"] > FAR_SHARE * counted:
        share = 100 * counts["beyond_range"] / counted
        log.warning("%.0f%% of the pixels are beyond the training range. %s", share, cure)
    clipped = counts["clipped_values"]
    if clipped > (GAMUT_SHARE * counted if is_picture else 0):
        log.warning(
            "%d values were negative or too large for integers, and were clipped. --bits 32 keeps them.",
            clipped,
        )


def apply(
    model: Model | str | os.PathLike[str],
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    white: Numbers | os.PathLike[str] | None = None,
    white_colour: Numbers | os.PathLike[str] | None = None,
    card: Numbers | None = None,
    card_reflectance: float | None = None,
    stack: Stack | None = None,
    dark: Inputs | None = None,
    flat: Inputs | None = None,
    bands: Wavelengths | None = None,
    render: str | None = None,
    camera: str | os.PathLike[str] | np.ndarray | None = None,
    regions: str | os.PathLike[str] | None = None,
    intervals: float | None = None,
    illuminant: str | os.PathLike[str] | None = None,
    channels: Channels | None = None,
    camera_wavelengths: Wavelengths | None = None,
    format: str | None = None,
    bits: int | None = None,
    channel_order: Channels | None = None,
    encoding: str | None = None,
    scale: float | None = None,
    saturation: float | None = None,
    variable: str | None = None,
    force: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Applied:
    """Reconstruct every input into ``output/STEM.EXT``: a cube, or one product that needs no cube.

    Cubes and bands come with flags. Outputs that an earlier run finished with the same model, options and
    input are kept. A bad input raises nothing: it is logged, and listed in the result's ``failed``.

    Parameters
    ----------
    model : Model, path or "srgb"
        ``"srgb"`` is the built-in model for ordinary photographs.
    inputs : path or iterable of paths
        Files, folders and globs of pictures, arrays or tables of responses.
    output : path
        The folder to write to.
    white : sequence of float of shape (channels,), path, "auto" or "balanced", optional
        The responses to a perfect white, in the files' own values; or a table of picture names and those.
        A model for any light needs a white, and by default takes the one that a picture records.
    white_colour : sequence of float of shape (channels,) or path, optional
        The same, linear and known only up to a factor. So is the reflectance, then.
    card : (row, column, size), optional
        The centre and the side, in pixels, of a square on a grey card in every picture.
    card_reflectance : float, default 0.18
        The card's reflectance.
    stack : str or sequence, optional
        Such as ``"A,B"`` or ``"1:16"``: register the shots ``x_A`` and ``x_B``, and join them as ``x``.
    dark, flat : path or iterable of paths, optional
        Frames with no light, and of an even white, that correct each shot. Several are averaged.
    bands : str or sequence of float, optional
        Write only these wavelengths, in nm.
    render : {"srgb", "display-p3", "prophoto", "xyz", "lab"}, optional
        Write a picture in this colour space, under `illuminant`.
    camera : name, path or array of shape (bands, channels), optional
        Write what this camera would have seen, under `illuminant`.
    regions : path, optional
        A picture of labels, or a table of name, row, column and size. Write a table of their mean spectra.
    intervals : float, optional
        Also write the ends of intervals that hold this share of the true values, such as 0.9.
    illuminant : name or path, optional
        Such as ``"A"`` or ``"5000K"``. By default D65 for `render`, and as in `simulate` for `camera`.
    channels : str or sequence, optional
        Picks and orders the curves of `camera`, by name or by number from 1.
    camera_wavelengths : str or sequence of float, optional
        The wavelengths in nm of a file of curves that states none.
    format : {"zarr", "envi", "tiff", "mat", "npy", "csv", "png"}, optional
        By default zarr for spectra, PNG or TIFF for pictures, and CSV for tables.
    bits : {8, 16, 32}, optional
        32 is floats, the default for spectra. 8 is for pictures only.
    channel_order : str or sequence, optional
        The inputs' channels, such as ``"B,G,R"``, by the model's names or numbers for them.
    encoding : {"linear", "srgb"}, optional
        How the inputs are encoded, where their files leave that in doubt.
    scale : float, optional
        The input value that means 1.0. By default the file's, that of training, or 255, 65535 or 1.
    saturation : float, optional
        The input value from which on a channel is clipped. By default the model's, the file's or full scale.
    variable : str, optional
        The array to read, in files that hold several.
    force : bool, default False
        Replace the outputs that exist.
    workers : int, default all cores
        Threads to use.
    scheduler : str or distributed.Client, optional
        The dask cluster to run on.

    Returns
    -------
    Applied
        The outputs ``written`` and ``kept``, why each input in ``failed`` was skipped, and counts of pixels.

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> spectra = np.random.default_rng(0).random((200, 31))
    >>> model = fastsr.fit(None, spectra, np.arange(400, 701, 10), model="lr", method="ls")
    >>> np.save("picture.npy", model.respond(spectra).reshape(10, 20, 3))
    >>> result = fastsr.apply(model, "picture.npy", "out", bands=[450, 550], format="npy")
    >>> np.load(result.written[0]).shape
    (10, 20, 2)
    """
    check_choice("--encoding", encoding, ENCODINGS)
    check_positive("--scale", scale)
    check_positive("--saturation", saturation)
    model = model if isinstance(model, Model) else load(model)
    saturation = saturation or model.saturation
    wanted = ProductOptions(
        bands=bands,
        render=render,
        camera=camera,
        regions=regions,
        intervals=intervals,
        illuminant=illuminant,
        channels=channels,
        camera_wavelengths=camera_wavelengths,
        format=format,
        bits=bits,
    )
    product, weights = wanted.for_model(model)
    reconstructor = Reconstructor(
        model=model,
        weights=weights,
        order=None if channel_order is None else parse_order(channel_order, model),
        white=way_to_white(model, white, white_colour, card, card_reflectance),
        encoding=encoding,
        scale=scale and float(scale),
        saturation=saturation and float(saturation),
        level=intervals and float(intervals),
    )
    hints = reconstructor.hints(variable)
    capture = plan_capture(stack, dark, flat, saturation, hints)
    check_capture(capture, model)
    regions_stamp = regions and stamp(Path(regions).expanduser())
    recipe = digest((reconstructor.recipe, product.recipe, capture.recipe, variable, regions_stamp))
    converter: Converter = PixelConverter(reconstructor, product, recipe)
    if regions is not None:
        converter = RegionConverter(reconstructor, read_regions(regions), recipe)

    header = product.header
    result = Applied(
        str(output_folder(output)),
        model=model.fingerprint,
        camera=model.camera.name if model.camera else None,
        wavelengths=[] if header.wavelengths is None else header.wavelengths.tolist(),
        channels=list(header.band_names or ()),
    )
    aids = (white, white_colour, camera, illuminant, regions)
    paths = input_paths(inputs, Path(result.folder), aids=aids, band_folders=not capture.stack)
    if capture:
        planned = plan_captures(paths, capture, reconstructor, result)
    else:
        planned = plan_inputs(paths, partial(inputs_in, hints), result)
    wanted.check_tables(planned)
    product.check_suits(planned)
    planned = reconstructor.white.plan(planned, model)
    tallies = run_batch(planned, converter, result, force=force, workers=workers, scheduler=scheduler)
    result.whites = {path: tally.white for path, tally in tallies.items() if tally.white}
    counts = total_counts(tallies.values())
    vars(result).update({name: counts[name] for name in vars(result).keys() & counts})
    _remark(counts, is_picture=header.wavelengths is None)
    return result
