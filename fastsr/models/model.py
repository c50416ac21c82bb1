"""A trained model: the map, what it expects, and how it was made."""

import os
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastsr.choices import ENCODINGS, check_choice
from fastsr.engine.reading import respond_to
from fastsr.errors import FastsrError
from fastsr.io.channels import named_responses
from fastsr.io.json_values import for_json
from fastsr.kernels.arrays import read_only
from fastsr.kernels.mixing import mix_channels
from fastsr.models.arrays import as_pixels, blank_masked, map_pixels
from fastsr.models.chain import Chain
from fastsr.models.description import Capture, Options, Training
from fastsr.models.labelled import channels_last, is_labelled
from fastsr.models.model_file import fingerprint_of, locate_model, read_model, write_model
from fastsr.models.regression import Predictor
from fastsr.models.safeguard import Safeguard
from fastsr.models.trust import methods
from fastsr.models.trust.error_table import ErrorTable
from fastsr.models.trust.palette import Palette
from fastsr.optics import srgb
from fastsr.optics.adaptation import Adaptation
from fastsr.optics.camera import Camera
from fastsr.store.array_scene import full_scale
from fastsr.store.grid import chunk_dtype
from fastsr.version import VERSION

WAYS_TO_A_WHITE = (
    "The apply command takes --white R,G,B, a table of those as --white FILE, --white balanced, "
    "--white auto, --white-colour R,G,B or --card ROW,COL,SIZE; or else a raw file's as-shot neutral, or the "
    "white that simulate records. Or train for one light, such as the flat --illuminant E."
)


@dataclass(eq=False, repr=False, kw_only=True)
class Model:
    """A map from a camera's responses to spectra, as `train`, `fit` and `load` return it.

    Attributes
    ----------
    wavelengths : ndarray, shape (bands,)
        In nm.
    coefficients : ndarray, shape (terms, bands)
        The paper's M, for scaled responses. A+ and A++ have one for each anchor.
    gamma : ndarray, shape (bands,) or (anchors, bands)
        The weight of the penalty.
    channel_names : tuple of str
        The channels in the order that `apply` takes them, or empty where they had no names.
    """

    predictor: Predictor
    """Works in the model's own units."""
    safeguard: Safeguard | None = None
    """None for a bare model, and for a lattice whose table is safe already."""
    wavelengths: np.ndarray
    coefficients: np.ndarray
    gamma: np.ndarray
    camera: Camera | None
    """None where the responses were measured."""
    capture: Capture | None = None
    white: np.ndarray | None = None
    """(channels,): the scaled, linear responses to a perfect white in training, where they are known."""
    mixing: np.ndarray | None = None
    """(channels, channels): takes one picture's responses to those that it would have had in training."""
    reduction: np.ndarray | None = None
    """(bands, outputs): what each spectrum is multiplied by, where the spectra themselves are not wanted."""
    encoding: str
    """What pictures it expects: ``linear`` or ``srgb``."""
    scale: float | None
    """The full scale of the measured pictures that it was trained on."""
    float_scale: float = 1.0
    """The full scale of responses in floats: 1, unless it was trained on measured floats with another."""
    range: np.ndarray
    """(2, channels): the least and the greatest scaled, linear training responses."""
    units: tuple[float, float]
    """What scaled responses and spectra are divided by inside the model, to bring them to about 1."""
    quantity: str | None
    palette: Palette | None = None
    """The training colours. None in a file of release 0.2.0."""
    error_table: ErrorTable | None = None
    """The errors on held-out pixels, if there were any."""
    settings: Options
    training: Training
    version: str = VERSION

    def __post_init__(self) -> None:
        if self.wavelengths.shape != self.coefficients.shape[-1:]:
            raise ValueError("the wavelengths do not fit the coefficients")
        if self.palette is not None and len(self.palette.axes.balance) != self.channels:
            raise ValueError("the training colours do not fit the channels")

    @property
    def name(self) -> str:
        """Such as ``pr-relad``."""
        return f"{self.settings['model']}-{self.settings['method']}"

    @property
    def channels(self) -> int:
        return self.range.shape[1]

    @property
    def channel_names(self) -> tuple[str, ...]:
        return self.camera.channel_names if self.camera else self.training.get("channel_names", ())

    @property
    def depth(self) -> int:
        """How many values `apply` gives for a pixel."""
        return len(self.wavelengths) if self.reduction is None else self.reduction.shape[1]

    @property
    def depth_wavelengths(self) -> np.ndarray | None:
        """Those of the values that `apply` gives, unless they are reduced."""
        return self.wavelengths if self.reduction is None else None

    @property
    def margin(self) -> int:
        """How many pixels on each side a pixel's spectrum depends on."""
        return self.predictor.margin

    @property
    def needs_white(self) -> bool:
        """Whether it serves any light, and has not been told of one."""
        return self.adaptation is not None and self.mixing is None

    @property
    def saturation(self) -> float | None:
        """The level at which its camera clips, if calibration showed one."""
        return self.capture.saturation if self.capture else None

    @property
    def adaptation(self) -> Adaptation | None:
        """None unless it serves any light."""
        return self.camera.adaptation if self.camera else None

    @cached_property
    def fingerprint(self) -> str:
        """Its ID, which changes when the output would."""
        return fingerprint_of(
            {
                "reading": (self.encoding, self.scale, self.float_scale, self.units),
                "white": self.white,
                "adaptation": self.adaptation,
                "mixing": self.mixing,
                "predictor": self.predictor,
                "safeguard": self.safeguard,
                "consistent_with": self._consistent_with,
                "wavelengths": self.wavelengths,
                "reduction": self.reduction,
                "trust": {"palette": self.palette, "error_table": self.error_table},
            }
        )

    def apply(
        self,
        responses: Any,
        out: np.ndarray | None = None,
        *,
        white: ArrayLike | None = None,
        white_colour: ArrayLike | None = None,
        scale: float | None = None,
        encoding: str | None = None,
        workers: int | None = None,
    ) -> Any:
        """Reconstruct spectra from responses.

        Parameters
        ----------
        responses : array_like, shape (..., channels)
            Of any real type and memory layout. A dask array stays lazy. A DataArray gives a DataArray, and
            may have its channels along any dimension. Named channels, as of a DataFrame, are matched by name.
        out : ndarray, shape (..., bands), optional
            A C-ordered float32 array to fill. Reusing one saves the page faults.
        white : array_like, shape (channels,), optional
            The responses to a perfect white, in the light, exposure, scale and encoding of `responses`.
            The result is then reflectance. A model for any light needs this or `white_colour`.
        white_colour : array_like, shape (channels,), optional
            Its linear responses, known only up to a factor. So is the result, then.
        scale : float, optional
            The value that means 1.0. By default it is that of the training pictures, else 255 or 65535 for
            unsigned integers of 8 and 16 bits, and 1 for floats.
        encoding : {"linear", "srgb"}, optional
            By default integers are in the model's encoding, and floats are linear.
        workers : int, optional
            Threads to use. By default, all cores.

        Returns
        -------
        ndarray of float32, shape (..., bands)
            In the units of the training spectra. A pixel that is masked, or has a response that is not
            finite, is NaN in every band.

        Examples
        --------
        >>> import fastsr, numpy as np
        >>> spectra = np.random.default_rng(0).random((50, 4))
        >>> model = fastsr.fit(spectra[:, :3], spectra, [400, 500, 600, 700], model="lr", method="ls")
        >>> model.apply(np.full((2, 5, 3), 0.5)).shape
        (2, 5, 4)
        """
        responses, model, scale, encoding = self.take(responses, white, white_colour, scale, encoding)
        step = partial(model.predict, scale=scale, encoding=encoding)
        return map_pixels(
            step, responses, self.depth, np.float32, out, workers, self.depth_wavelengths, self.margin
        )

    flags = methods.flags
    interval = methods.interval
    interval_around = methods.interval_around
    check_intervals = methods.check_intervals
    log_likelihood = methods.log_likelihood

    @property
    def has_intervals(self) -> bool:
        return self.error_table is not None

    @property
    def typical_log_likelihood(self) -> float | None:
        """The mean `log_likelihood` of scenes that training left out, or None if it has no such record."""
        return None if self.palette is None else self.palette.typical

    def take(
        self,
        responses: Any,
        white: ArrayLike | None,
        white_colour: ArrayLike | None,
        scale: float | None,
        encoding: str | None,
    ) -> tuple[Any, Model, float, str]:
        """Settle the arguments of `apply`: the array, the model for its white, its scale and its encoding."""
        if is_labelled(responses):
            responses = channels_last(responses, self.channel_names, self.channels)
            as_pixels(responses.data, self.channels, "responses", "channels")
        else:
            responses = named_responses(responses, self.channel_names, self.channels)
            responses = as_pixels(responses, self.channels, "responses", "channels")
        integers = responses.dtype.kind != "f"
        if scale is None:
            scale = self.scale if integers else self.float_scale
        scale = full_scale(responses.dtype, scale, "responses")
        encoding = encoding or (self.encoding if integers else "linear")
        check_choice("encoding=", encoding, ENCODINGS)
        if white is not None and white_colour is not None:
            raise FastsrError("Give either white= or white_colour=, not both.")
        model = self
        if white is not None:
            scaled = self._checked_white(white) / scale
            model = self.for_white(srgb.decode(scaled) if encoding == "srgb" else scaled)
        elif white_colour is not None:
            colour = self._checked_white(white_colour)
            model = self.for_white(colour / colour.max())
        model.check_white()
        return responses, model, scale, encoding

    def check_white(self) -> None:
        """Refuse to guess the light."""
        if self.needs_white:
            raise FastsrError(
                "This model serves any light, so it needs the picture's white. "
                "From Python, give white= or white_colour=. " + WAYS_TO_A_WHITE
            )

    def _checked_white(self, white: ArrayLike) -> np.ndarray:
        """In the model's order of channels, where it names its own."""
        if is_labelled(white):
            white = channels_last(white, self.channel_names, self.channels)
        values = np.asarray(named_responses(white, self.channel_names, self.channels))
        numbers = values.dtype.kind in "uif" and values.shape == (self.channels,)
        if not (numbers and np.isfinite(values).all() and (values > 0).all()):
            raise FastsrError(f"A white is {self.channels} positive numbers, one a channel, not {values}.")
        return values.astype(np.float64)

    def for_white(self, white: ArrayLike) -> Model:
        """This model for pictures in which a perfect white gives these scaled, linear responses."""
        if self.quantity == "radiance":
            raise FastsrError("This model gives radiance, which holds its light. Leave out the white.")
        if self.white is None:
            raise FastsrError("This model's training data do not show what a white gives. Leave it out.")
        white = self._checked_white(white)
        balancing = np.diag(1 / white) if self.adaptation is None else self.adaptation.mixing(white)
        return replace(self, mixing=balancing * self.white)

    def reduced(self, weights: np.ndarray) -> Model:
        """A model whose `apply` gives ``spectra @ weights``, for (bands, outputs) weights, with no cube."""
        return replace(self, reduction=weights if self.reduction is None else self.reduction @ weights)

    def inputs(self, block: np.ndarray, scale: float = 1.0, encoding: str = "linear") -> np.ndarray:
        """(pixels, channels) as the predictor takes them: linear, in its units and under its light."""
        self.check_white()
        dtype = self.predictor.precision
        values = np.ma.getdata(block, subok=False)
        if encoding == "srgb":
            values = srgb.decode(values, scale)
            scale = 1.0
        gain = 1 / (scale * self.units[0])
        if gain == 1 or self.mixing is not None:
            values = np.require(values, dtype, ("C", "A"))
        else:
            wide = np.result_type(values, dtype)
            values = np.multiply(values, gain, np.empty(values.shape, dtype), dtype=wide, casting="same_kind")
        values = values.reshape(-1, self.channels)
        if self.mixing is None:
            return values
        mixed = np.empty_like(values)
        mix_channels(read_only(values), (gain * self.mixing).astype(dtype), mixed)
        return mixed

    def predict(
        self, block: np.ndarray, out: np.ndarray, scale: float = 1.0, encoding: str = "linear"
    ) -> None:
        """`apply` for one block of pixels, in this thread. ``out`` is (pixels, depth)."""
        try:
            with np.errstate(over="raise"):
                inputs = self.inputs(block, scale, encoding)
                if self.margin:
                    masked = np.ma.getmaskarray(block)
                    self._chain.of_picture(np.where(masked, np.nan, inputs.reshape(block.shape)), out)
                else:
                    self._chain.of_pixels(inputs, out)
                if self.units[1] != 1:
                    out *= np.float32(self.units[1])
        except FloatingPointError as error:
            raise FastsrError(
                f"The responses are too large for a model that was trained on values up to "
                f"{self.range[1].max():.3g}. Give their full scale, with --scale or scale=."
            ) from error
        blank_masked(block, out)

    @property
    def _consistent_with(self) -> Camera | None:
        return self.camera if self.settings["consistent"] else None

    @cached_property
    def _chain(self) -> Chain:
        camera = self._consistent_with
        return Chain(
            self.predictor, self.safeguard, None if camera is None else camera.curves, self.reduction
        )

    def respond(self, spectra: Any, *, scale: float | None = None, workers: int | None = None) -> Any:
        """Simulate the responses of the model's camera.

        Parameters
        ----------
        spectra : array_like, shape (..., bands)
            At the model's wavelengths. Masks and dask arrays are treated as by `apply`.
        scale : float, optional
            The value that means 1.0. By default 255 or 65535 for unsigned 8 and 16 bits, and 1 for floats.
        workers : int, optional
            Threads to use. By default, all cores.

        Returns
        -------
        ndarray of float64, shape (..., channels)
            Linear responses.

        Examples
        --------
        >>> import fastsr, numpy as np
        >>> spectra = np.random.default_rng(0).random((50, 4))
        >>> model = fastsr.fit(None, spectra, [400, 500, 600, 700], model="lr", method="ls")
        >>> model.respond(spectra).shape
        (50, 3)
        """
        if self.camera is None:
            raise FastsrError("This model was trained on measured responses, so it knows no camera curves.")
        spectra = as_pixels(spectra, len(self.wavelengths), "spectra", "bands")
        gain = self.units[0] / self.units[1] / full_scale(spectra.dtype, scale, "spectra")
        step = partial(_respond, self.camera, gain)
        return map_pixels(step, spectra, self.channels, np.float64, workers=workers)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. A file of that name is replaced, whole or not at all.

        Parameters
        ----------
        path : str or path
            Usually ends in ``.npz``.

        Examples
        --------
        >>> import fastsr
        >>> fastsr.load("srgb").save("copy.npz")
        """
        write_model(self, Path(path).expanduser())

    def describe(self) -> dict[str, Any]:
        """What the model is and how it was trained, ready for JSON: what ``fastsr info --json`` prints."""
        training = {
            key: value for key, value in self.training.items() if key not in ("curve", "fingerprints")
        }
        description = {
            "name": self.name,
            "id": self.fingerprint,
            "channels": self.channels,
            "terms": self.coefficients.shape[-2],
            "wavelengths": self.wavelengths,
            "quantity": self.quantity,
            "camera": self.camera and self.camera.name,
            "illuminant": self.camera and self.camera.illuminant,
            "capture": self.capture,
            "encoding": self.encoding,
            "scale": self.scale,
            "float_scale": self.float_scale,
            "least_responses": self.range[0],
            "greatest_responses": self.range[1],
            "gamma": np.median(self.gamma.reshape(-1, len(self.wavelengths)), axis=0),
            # Unless a solver says otherwise: a closed form is at its optimum, and a network is not.
            "converged": np.full(len(self.wavelengths), not self.margin),
            **training,
            "channel_names": self.channel_names,
            "settings": self.settings,
            "version": self.version,
        }
        return for_json(description)

    def __repr__(self) -> str:
        return f"<fastsr.Model {self.name}: {self.channels} channels to {len(self.wavelengths)} bands>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def _respond(camera: Camera, gain: float, block: np.ndarray, out: np.ndarray) -> None:
    values = np.require(np.ma.getdata(block, subok=False), chunk_dtype(block.dtype), ("C", "A"))
    respond_to(values.reshape(-1, block.shape[-1]), camera, gain, out)
    blank_masked(block, out)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that ``fastsr train`` or `Model.save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path
        The model file, or ``"srgb"`` for the built-in model of ordinary photographs.

    Returns
    -------
    Model

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> spectra = np.random.default_rng(0).random((50, 4))
    >>> fastsr.fit(None, spectra, [400, 500, 600, 700], model="lr", method="ls").save("model.npz")
    >>> fastsr.load("model.npz")
    <fastsr.Model lr-ls: 3 channels to 4 bands>
    >>> fastsr.load("srgb").apply(np.uint8([200, 120, 40])).shape
    (31,)
    """
    return read_model(locate_model(path))
