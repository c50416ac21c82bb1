"""A trained model: the map, what it expects, and how it was made."""

import os
import sys
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.choices import ENCODINGS, check_choice
from fastsr.engine.reading import respond_to
from fastsr.errors import FastsrError
from fastsr.kernels.arrays import read_only
from fastsr.kernels.respond import make_consistent
from fastsr.kernels.tiles import padded
from fastsr.models.anchored import Anchored
from fastsr.models.guard import Region
from fastsr.models.lattice import Lattice
from fastsr.models.model_file import digest, is_model_file, read_model, write_model
from fastsr.models.polynomial import Polynomial
from fastsr.models.rbfn import RadialBasis
from fastsr.models.regression import Predictor, Regression
from fastsr.models.root_polynomial import RootPolynomial
from fastsr.optics import srgb
from fastsr.optics.camera import Camera
from fastsr.store.arrays import full_scale
from fastsr.store.grid import chunk_dtype
from fastsr.threads import for_each_block
from fastsr.version import VERSION

__all__ = ["Model", "is_model_file", "load"]


@dataclass(eq=False, repr=False)
class Model:
    predictor: Predictor
    """Works in the model's own units."""
    wavelengths: np.ndarray
    """(bands,) in nm."""
    coefficients: np.ndarray
    """The paper's M, (terms, bands), for scaled responses. A+ and A++ have one for each anchor."""
    gamma: np.ndarray
    """(bands,), or (anchors, bands)."""
    camera: Camera | None
    """None where the responses were measured."""
    encoding: str
    """What pictures it expects: ``linear`` or ``srgb``."""
    scale: float | None
    """The full scale of the measured pictures that it was trained on."""
    range: np.ndarray
    """(2, channels): the least and the greatest scaled, linear training responses."""
    units: tuple[float, float]
    """What scaled responses and spectra are divided by inside the model, to bring them to about 1."""
    quantity: str | None
    settings: dict[str, Any]
    """The options of ``train``, with the defaults filled in."""
    training: dict[str, Any]
    """The scenes and floors used, and what the method reports of each band."""
    float_scale: float = 1.0
    """The full scale of responses in floats: 1, unless it was trained on measured floats with another."""
    version: str = VERSION

    def __post_init__(self) -> None:
        if self.wavelengths.shape != self.coefficients.shape[-1:]:
            raise ValueError("the wavelengths do not fit the coefficients")

    @property
    def channels(self) -> int:
        return self.range.shape[1]

    @property
    def channel_names(self) -> tuple[str, ...]:
        """The camera's, or those of the measured responses. Empty where they had none."""
        return self.camera.channel_names if self.camera else self.training.get("channel_names", ())

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the output would."""
        return digest(
            {
                "map": self.predictor,
                "nm": self.wavelengths,
                "in": (self.encoding, self.scale, self.float_scale, self.units),
                "out": self._consistency,
            }
        )

    def apply(
        self,
        responses: Any,
        out: np.ndarray | None = None,
        *,
        scale: float | None = None,
        encoding: str | None = None,
        workers: int | None = None,
    ) -> Any:
        """Spectra (..., bands) in float32, from responses (..., channels). A dask array stays lazy.

        Integers are divided by ``scale``, else by the scale of the training pictures, else by 255 or 65535;
        floats by ``scale``, else by ``float_scale``. Unless ``encoding`` is given, integers are taken to be
        in the model's, and floats to be linear.
        A pixel that is masked, or has a response that is not finite, gives NaN in every band.
        """
        responses = _numbers(responses, self.channels, "responses", "channels")
        integers, bands = responses.dtype.kind != "f", len(self.wavelengths)
        if scale is None:
            scale = self.scale if integers else self.float_scale
        scale = full_scale(responses.dtype, scale, "responses")
        encoding = encoding or (self.encoding if integers else "linear")
        check_choice("encoding=", encoding, ENCODINGS)
        shape = (*responses.shape[:-1], bands)
        if _is_lazy(responses):
            if out is not None:
                raise FastsrError(
                    "A dask array gives a lazy result, so it takes no out=. Use dask.array.store."
                )
            step = partial(self.apply, scale=scale, encoding=encoding, workers=1)
            return _lazily(step, responses, bands, np.float32)
        if out is None:
            out = np.empty(shape, np.float32)
        elif (
            not isinstance(out, np.ndarray)
            or out.shape != shape
            or out.dtype != np.float32
            or not out.flags.c_contiguous
            or not out.flags.writeable
        ):
            raise FastsrError(f"out= must be a writable, C-ordered float32 array of shape {shape}.")
        elif np.may_share_memory(out, responses):
            responses = responses.copy()
        for_each_block(partial(self._apply_block, scale, encoding), responses, out, workers)
        return out

    def _apply_block(self, scale: float, encoding: str, responses: np.ndarray, out: np.ndarray) -> None:
        dtype, values = self.predictor.precision, np.ma.getdata(responses, subok=False)
        if encoding == "srgb":
            values, scale = srgb.decode(values, scale), 1.0
        divisor = scale * self.units[0]
        if divisor == 1:
            values = np.require(values, dtype, ("C", "A"))
        else:
            values = np.multiply(
                values,
                1 / divisor,
                np.empty(values.shape, dtype),
                dtype=np.result_type(values, dtype),
                casting="same_kind",
            )
        values = values.reshape(-1, self.channels)
        self.predictor.predict(values, out)
        if self._consistency is not None:
            make_consistent(read_only(values), self._consistency["curves"], self._consistency["inverse"], out)
        if self.units[1] != 1:
            out *= np.float32(self.units[1])
        _blank_masked(responses, out)

    @cached_property
    def _consistency(self) -> dict[str, np.ndarray] | None:
        if not self.settings["consistent"] or self.camera is None:
            return None
        curves = self.camera.curves
        return {"curves": padded(curves.T, np.float64), "inverse": padded(np.linalg.pinv(curves), np.float64)}

    def respond(self, spectra: Any, *, scale: float | None = None, workers: int | None = None) -> Any:
        """Linear responses (..., channels) in float64, from spectra (..., bands), through its camera.

        Integers, masks and dask arrays are treated as by ``apply``.
        """
        if (camera := self.camera) is None:
            raise FastsrError("This model was trained on measured responses, so it knows no camera curves.")
        spectra = _numbers(spectra, len(self.wavelengths), "spectra", "bands")
        scale = full_scale(spectra.dtype, scale, "spectra")
        if _is_lazy(spectra):
            return _lazily(partial(self.respond, scale=scale, workers=1), spectra, self.channels, np.float64)
        gain = self.units[0] / self.units[1] / scale

        def respond(block: np.ndarray, out: np.ndarray) -> None:
            values = np.require(np.ma.getdata(block, subok=False), chunk_dtype(block.dtype), ("C", "A"))
            respond_to(values.reshape(-1, block.shape[-1]), camera, gain, out)
            _blank_masked(block, out)

        out = np.empty((*spectra.shape[:-1], self.channels))
        for_each_block(respond, spectra, out, workers)
        return out

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. A file of that name is replaced, whole or not at all."""
        write_model(self, Path(path).expanduser())

    def describe(self) -> dict[str, Any]:
        """What the model is, ready for JSON."""

        def plain(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                return np.ma.masked_invalid(value).tolist()
            return list(value) if isinstance(value, tuple) else value

        training = {
            key: value for key, value in self.training.items() if key not in ("curve", "fingerprints")
        }
        description = {
            "name": self.name,
            "channels": self.channels,
            "terms": self.coefficients.shape[-2],
            "wavelengths": self.wavelengths,
            "quantity": self.quantity,
            "camera": self.camera and self.camera.name,
            "encoding": self.encoding,
            "scale": self.scale,
            "float_scale": self.float_scale,
            "least_responses": self.range[0],
            "greatest_responses": self.range[1],
            "gamma": np.median(self.gamma.reshape(-1, len(self.wavelengths)), axis=0),
            **training,
            "channel_names": self.channel_names,
            "settings": self.settings,
            "version": self.version,
        }
        return {key: plain(value) for key, value in description.items()}

    @property
    def name(self) -> str:
        """Such as ``pr-relad``."""
        return f"{self.settings['model']}-{self.settings['method']}"

    def __repr__(self) -> str:
        return f"<fastsr.Model {self.name}: {self.channels} channels to {len(self.wavelengths)} bands>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def _is_lazy(array: Any) -> bool:
    return "dask.array" in sys.modules and isinstance(array, sys.modules["dask.array"].Array)


def _lazily(step: Any, array: Any, depth: int, dtype: type) -> Any:
    chunks, meta = (*array.chunks[:-1], (depth,)), np.empty((0,) * array.ndim, dtype)
    return array.rechunk({-1: -1}).map_blocks(step, chunks=chunks, dtype=dtype, meta=meta)


def _blank_masked(block: np.ndarray, out: np.ndarray) -> None:
    if np.ma.is_masked(block):
        out[np.ma.getmaskarray(block).any(axis=-1).ravel()] = np.nan


def _numbers(values: Any, size: int, what: str, unit: str) -> Any:
    if isinstance(values, str | os.PathLike):
        raise FastsrError(f"The {what} must be an array. For files, use fastsr.apply or fastsr.simulate.")
    array = values if _is_lazy(values) or np.ma.isMaskedArray(values) else np.asarray(values)
    if array.dtype.kind not in "uif":
        raise FastsrError(f"The {what} must be real numbers, not {array.dtype}.")
    if array.shape[-1:] != (size,):
        raise FastsrError(
            f"The model takes {size} {unit}, along the last axis, "
            f"and the {what} have the shape {array.shape}."
        )
    return array


STORED: list[type] = [
    Model,
    Camera,
    Regression,
    Anchored,
    Region,
    Polynomial,
    RootPolynomial,
    RadialBasis,
    Lattice,
]
"""The classes that a model file may name, its root first. Their names and fields are part of its format."""


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that ``fastsr train`` or ``Model.save`` wrote."""
    return read_model(Path(path).expanduser(), STORED)
