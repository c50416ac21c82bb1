"""How an input's values become linear responses, where its file, the model and the user each have a say."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastsr.choices import words_in
from fastsr.errors import FastsrError
from fastsr.io.channels import places_of, real_names
from fastsr.io.curves import Channels
from fastsr.io.source import Rows, Source, joined, usual_scale
from fastsr.io.stages import with_bands
from fastsr.models.model import Model
from fastsr.optics import srgb

SMALL_PIXELS = 1 << 17
"""Such a source is sampled more quickly by reading all of it."""


class Scaling(NamedTuple):
    scale: float
    """The value that means 1.0."""
    encoding: str
    saturation: float | None
    """The value from which on a channel is clipped, unless that is full scale."""

    def linear(self, values: np.ndarray) -> np.ndarray:
        """Responses, with 1.0 at full scale, from the file's values."""
        return srgb.decode(values, self.scale) if self.encoding == "srgb" else values / self.scale

    def stored(self, responses: np.ndarray) -> np.ndarray:
        """The file's values for these responses, neither rounded nor clipped."""
        return (srgb.encode(responses) if self.encoding == "srgb" else responses) * self.scale

    @property
    def keywords(self) -> dict[str, Any]:
        """For the methods of a model."""
        return {"scale": self.scale, "encoding": self.encoding}

    def usable(self, rows: Rows) -> np.ndarray:
        """(rows, columns): which pixels are there, finite and not clipped."""
        is_plain_floats = rows.values.dtype.kind == "f" and self.scale == 1 and not self.saturation
        clipped = rows.values == 1 if is_plain_floats else rows.values >= (self.saturation or self.scale)
        usable = (np.isfinite(rows.values) & ~clipped).all(axis=2)
        if rows.mask is not None:
            usable &= rows.mask
        return usable if rows.flags is None else usable & (rows.flags == 0)


def sample_of(source: Source, rows: int, columns: int) -> Rows:
    """A grid of at most so many of the source's rows and columns, evenly spread."""
    height, width, _ = source.shape
    down = -(-height // rows)
    across = -(-width // columns)
    with source.open() as read:
        if height * width <= SMALL_PIXELS:
            return read(0, height).each(lambda array: array[down // 2 :: down, across // 2 :: across])
        lines = (read(row, row + 1) for row in range(down // 2, height, down))
        return joined([line.each(lambda array: array[:, across // 2 :: across].copy()) for line in lines])


def encoding_of(source: Source, model: Model) -> str:
    if model.encoding == "srgb" and source.encoding in ("srgb", "linear"):
        return "srgb" if source.dtype == np.uint8 else source.encoding
    if model.encoding == "linear" and not source.may_be_encoded:
        return "linear"
    raise FastsrError(
        f"{source.path} ({source.layout}) has {8 * source.dtype.itemsize} bits, which may be sRGB-encoded "
        f"or linear, and the model was trained for {model.encoding} pictures. Say which with --encoding srgb "
        "or --encoding linear."
        + (" For ordinary photographs, use the model srgb." if model.encoding == "linear" else "")
    )


def scale_of(source: Source, model: Model) -> float:
    stated = source.scale != usual_scale(source.dtype)
    if source.dtype.kind == "f" and not stated:
        return model.float_scale
    if model.scale is None or stated:
        if source.scale is not None:
            return source.scale
        problem = "which has no usual full scale"
    elif (source.dtype.itemsize == 1) == (model.scale <= 255):
        return model.scale
    else:
        problem = f"and the model was trained on pictures with a full scale of {model.scale:g}"
    raise FastsrError(
        f"{source.path} holds {source.dtype}, {problem}. Give the value that means 1.0 as --scale."
    )


def in_colour(source: Source, model: Model) -> Source:
    """A black-and-white photograph as the RGB that it stands for, if the model is for photographs."""
    is_for_photographs = model.camera is not None and model.camera.encoding == "srgb" and model.channels == 3
    if not is_for_photographs or source.shape[2] != 1 or source.is_table:
        return source
    remark = f"{source.path} has one channel, and is taken for grey."
    return replace(with_bands(source, [0, 0, 0]), band_names=None, remarks=(*source.remarks, remark))


def check_source(source: Source, model: Model) -> None:
    if source.is_table and model.margin:
        raise FastsrError(
            f"{source.path} is a table, and this model takes only pictures, since it looks at each pixel's "
            "neighbours. Use a regression, such as the default of `fastsr train`."
        )
    if source.shape[2] == model.channels:
        return
    cure = "Give responses from the camera that the model was trained for."
    if source.shape[2] == len(model.wavelengths):
        cure += " If these are spectra, `fastsr evaluate` scores the model on a store of them."
    raise FastsrError(
        f"{source.path} has {source.shape[2]} channels, and the model takes {model.channels}. {cure}"
    )


def parse_order(given: Channels, model: Model) -> tuple[int, ...]:
    """Where each of the model's channels lies in inputs whose channels are ``given``, such as B,G,R."""
    words = words_in(given)
    numbers = [str(channel + 1) for channel in range(model.channels)]
    if len(words) == model.channels:
        for names in (model.channel_names, "RGB"[: model.channels]):
            if len(names) == len(words) and (places := places_of(names, words)):
                return tuple(places)
        if sorted(words) == sorted(numbers):
            return tuple(map(words.index, numbers))
    raise FastsrError(
        f"--channel-order {','.join(words)} must list the inputs' channels in their order, by the model's "
        f"names or numbers for them: {','.join(model.channel_names or numbers)}, each once."
    )


def in_model_order(source: Source, order: tuple[int, ...], model: Model) -> Source:
    """For ``--channel-order``. Reading has put named channels in order, and they must not move again."""
    unmoved = list(range(len(order)))
    named = places_of(real_names(model.channel_names) or "RGB", source.band_names or ())
    if named != unmoved or list(order) == unmoved:
        return with_bands(source, list(order))
    remark = f"{source.path} names its channels, so they go by those names and not by --channel-order."
    return replace(source, remarks=(*source.remarks, remark))
