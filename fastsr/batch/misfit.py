"""Notices a whole picture that does not fit its model: a wrong scale, order of channels, or encoding.

A sample of the picture is also read in the other ways, to see whether one of them suits the model better.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastsr.batch.scaling import Scaling, sample_of
from fastsr.batch.white import White
from fastsr.io.channels import real_names
from fastsr.io.source import Source
from fastsr.models.model import Model
from fastsr.optics import srgb
from fastsr.optics.white_balance import log_colour

SAMPLE_SIDE = 36
FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)
FEWER_BITS = 0.3
"""Measured training responses that stay under this had 14 bits or fewer, in files of 16."""
TOO_DARK = 0.1
TOO_BRIGHT = 2
FAR_TOO_BRIGHT = 16
"""A picture's brightest responses, beside the brightest in training."""

FEWEST_PIXELS = 200
"""Fewer say nothing of a picture's colours."""
NOISE = 0.002
"""The colours of darker responses are not judged."""
RARE = 3
"""Colours are taken to be at most this far below the unfamiliar ones, in log likelihood."""
REVERSED_GAIN = 0.2
SHUFFLED_GAIN = 1.0
"""How much likelier, in the log, another order of channels must make the colours. BGR is the usual one."""
CERTAIN_GAIN = 2.5
GREY = 0.15
"""The largest log colour that is grey."""
SHADOWS = (-9.3, -5.6)
"""In stops below full scale: where the darkest hundredth of a linear photograph usually lies."""
LEAST_STOPS = 1.5
"""A picture with less contrast has no shadows to judge by."""


class Doubt(NamedTuple):
    matter: str
    """The option by which a user states it outright."""
    text: str
    """What follows the picture's name in a message."""
    is_strong: bool = False


def _extremes(values: np.ndarray) -> np.ndarray:
    """The 1st and the 99th percentile. NumPy's own function costs as much as a thumbnail's spectra."""
    rising = np.sort(values.astype(np.promote_types(values.dtype, np.float32)), axis=None)
    return rising[[rising.size // 100, -1 - rising.size // 100]]


def _greatest(pixels: np.ndarray) -> np.ndarray:
    """Of each pixel's channels. NumPy is ten times slower along so short an axis."""
    return np.asfortranarray(pixels).max(axis=1)


def _scale_for(peak: float) -> float:
    return next((scale for scale in FULL_SCALES if peak <= scale), peak)


def clipping_level(values: np.ndarray, scale: float) -> float | None:
    """Where a sensor of fewer bits than its file has clipped these values, if it has."""
    peak = values.max()
    is_a_top = values.dtype.kind != "f" and 1 < peak == _scale_for(peak) < scale
    return float(peak) if is_a_top and np.count_nonzero(values == peak) > 2 else None


@dataclass(frozen=True, kw_only=True)
class Examination:
    """Of one picture, read as ``scaling`` says."""

    source: Source
    scaling: Scaling
    model: Model
    """Bound to the picture's white."""
    white: White | None
    brightest: float
    """The greatest linear response of training, under that white."""

    def _doubt_white(self, white: White, values: np.ndarray, bright: float, brightest: float) -> Doubt | None:
        """A white in the file's own values makes the scale irrelevant, but may itself be at another."""
        white_peak = self.scaling.stored(white.responses).max()
        has_fewer_bits = self.source.dtype.kind != "f" and 3 * _scale_for(values.max()) < white_peak
        if not (has_fewer_bits or brightest < TOO_DARK or bright > 2 * TOO_BRIGHT):
            return None
        text = (
            f"has values up to about {values.max():.4g}, and a white of {white_peak:.4g}, so the two seem to "
            "differ in scale. Give the white in the file's own values; or give only its colour, with "
            "--white-colour, and the picture's full scale with --scale."
        )
        if bright > FAR_TOO_BRIGHT:
            return Doubt("--scale", f"{text} If all is right, give --scale {self.scaling.scale:g}.", True)
        return Doubt("--scale", text)

    @property
    def _departs_from_training(self) -> bool:
        """Whether the picture is read at another scale than the measured ones that the model was made of."""
        return self.model.scale not in (None, self.scaling.scale)

    def _doubt_fewer_bits(self, values: np.ndarray, brightest: float) -> Doubt | None:
        """The model's own pictures did not fill their files either, so another --scale would be wrong."""
        if not self.scaling.saturation and (level := clipping_level(values, self.scaling.scale)):
            return Doubt("--scale", f"is clipped at {level:g}. To flag that, give --saturation {level:g}.")
        if brightest < TOO_DARK:
            return Doubt("--scale", "is far below the training range. Check its exposure.")
        return None

    def _doubt_scale(self, values: np.ndarray) -> Doubt | None:
        levels = self.scaling.linear(_greatest(values)) / self.brightest
        bright = _extremes(levels)[1]
        if self.white and self.white.sets_scale:
            return self._doubt_white(self.white, values, bright, levels.max())
        peak = values.max()
        scale = self.scaling.scale
        whole = self.source.dtype.kind != "f"
        likely = _scale_for(peak)
        cure = f"If its full scale is {likely:g}, give --scale {likely:g}."
        if self._departs_from_training:
            cure = f"The model's own pictures were read with --scale {self.model.scale:g}. Read this one so."
        elif self.model.camera is None and self.brightest < FEWER_BITS and bright <= TOO_BRIGHT:
            return self._doubt_fewer_bits(values, levels.max())
        insisting = f"If it is {scale:g}, give --scale {scale:g}."
        if bright > TOO_BRIGHT or (whole and _extremes(values)[1] > scale):
            text = f"is far above the training range, with values up to {peak:.4g}. {cure}"
            if bright > FAR_TOO_BRIGHT and (self.white is None or self.white.is_absolute):
                return Doubt("--scale", f"{text} {insisting}", True)
            return Doubt("--scale", text)
        if clipping_level(values, scale):
            return Doubt("--scale", f"is clipped at {peak:g}, below full scale. {cure} {insisting}", True)
        is_dark_by_decoding = self.scaling.encoding == "srgb" and peak > scale / 4
        if (levels.max() < TOO_DARK and not is_dark_by_decoding) or (whole and likely < scale):
            cure = cure if likely < scale else "Check its exposure, and --scale."
            return Doubt(
                "--scale", f"is far below the training range, with values up to about {peak:.4g}. {cure}"
            )
        return None

    def _doubt_light(self) -> Doubt | None:
        """A model for one light was given a picture that records the white of another."""
        recorded = self.source.white
        if self.white or recorded is None or self.model.white is None or self.model.quantity == "radiance":
            return None
        if not np.linalg.norm(log_colour(np.array(recorded) / self.model.white)) > GREY:
            return None
        option = "--white-colour" if self.source.white_is_colour else "--white"
        values = np.array(recorded)
        if not self.source.white_is_colour:
            values = self.scaling.stored(values / self.scaling.scale)
        listed = ",".join(f"{value:.5g}" for value in values)
        return Doubt(
            option, f"was taken in another light than the model's. For reflectance, give {option} {listed}."
        )

    def _likelihoods(self, readings: list[np.ndarray]) -> np.ndarray:
        """The mean log likelihood of the same pixels' colours in each reading. Bright ones count more."""
        assert self.model.palette is not None
        each = self.model.log_likelihood(np.array(readings, np.float32), scale=1.0, workers=1)
        weights = np.sqrt(_greatest(readings[0]))
        return np.maximum(each, self.model.palette.unfamiliar - RARE) @ weights / weights.sum()

    def _share_of_greys(self, responses: np.ndarray) -> float:
        white = self.white.responses if self.white else self.model.white
        if white is None:
            return 0.0
        colours = log_colour(np.maximum(responses / white, NOISE))
        return float(np.mean(np.linalg.norm(colours, axis=1) < GREY))

    def _doubt_order(self, responses: np.ndarray) -> Doubt | None:
        channels = range(self.model.channels)
        backwards = tuple(channels[::-1])
        orders = (
            list(itertools.permutations(channels)) if len(channels) == 3 else [tuple(channels), backwards]
        )
        likelihoods = self._likelihoods([responses[:, order] for order in orders])
        needed = np.array([REVERSED_GAIN if order == backwards else SHUFFLED_GAIN for order in orders])
        gains = likelihoods - likelihoods[0]
        best = int(np.argmax(gains - needed))
        if gains[best] <= needed[best]:
            return None
        names = self.model.channel_names or [str(channel + 1) for channel in channels]
        guess = ",".join(names[channel] for channel in np.argsort(orders[best]))
        text = (
            f"may have its channels swapped: its colours suit the model better in another order. If they are "
            f"{guess}, give --channel-order {guess}. If not, give --channel-order {','.join(names)}."
        )
        # An odd subject can be likelier in another order, but it does not turn grey in it.
        greys = [self._share_of_greys(reading) for reading in (responses, responses[:, orders[best]])]
        return Doubt("--channel-order", text, gains[best] > CERTAIN_GAIN and greys[1] > 0.1 + 10 * greys[0])

    def _doubt_encoding(self, responses: np.ndarray, levels: np.ndarray) -> Doubt | None:
        """Encoding lifts a picture's shadows and greys its colours. Decoding linear ones does the reverse."""
        shadows, highlights = np.log2(_extremes(levels))
        if highlights - shadows < LEAST_STOPS or highlights > 0:
            return None
        if self.scaling.encoding == "linear":
            as_read, other = self._likelihoods([responses, srgb.decode(responses)])
            evidence = other - as_read + shadows - SHADOWS[1]
            text = "is read as linear, but is pale, as if it were sRGB-encoded. If so, give --encoding srgb."
        else:
            as_read, other = self._likelihoods([responses, srgb.encode(responses)])
            evidence = other - as_read + SHADOWS[0] - shadows
            text = (
                "is read as sRGB-encoded, but is dark, as if it were linear. If so, give --encoding linear."
            )
        return Doubt("--encoding", text) if evidence > 0 else None

    @np.errstate(all="ignore")
    def doubts(self) -> list[Doubt]:
        source = self.source
        # Reading a capture or another colour space has settled what could be in doubt.
        if source.linearise and not self.white and not self._departs_from_training:
            return []
        sample = sample_of(source, SAMPLE_SIDE**2 if source.is_table else SAMPLE_SIDE, SAMPLE_SIDE)
        sample = sample._replace(values=np.asfortranarray(sample.values))  # Quick to reduce across channels.
        there = np.isfinite(sample.values).all(axis=2) & (sample.values > 0).any(axis=2)
        if sample.mask is not None:
            there &= sample.mask
        if not there.any():
            return []
        if doubt := self._doubt_scale(sample.values[there]) or self._doubt_light():
            return [doubt]
        responses = np.maximum(self.scaling.linear(sample.values[there & self.scaling.usable(sample)]), 0)
        levels = _greatest(responses)
        responses = responses[levels > NOISE]
        if (
            self.model.palette is None
            or source.is_table
            or source.linearise
            or len(responses) < FEWEST_PIXELS
        ):
            return []
        # JPEGs are what they seem to be, and night scenes and blue ones would draw needless remarks.
        is_as_declared = source.encoding == self.scaling.encoding
        if is_as_declared and source.layout.startswith("JPEG"):
            return []
        order = None if real_names(source.band_names) else self._doubt_order(responses)
        encoding = None if is_as_declared and source.record else self._doubt_encoding(responses, levels)
        return list(filter(None, [order, encoding]))
