"""What training learns so that a fit's spectra are never negative or wild."""

from dataclasses import dataclass, replace

import numpy as np

from fastsr.engine.samples import join
from fastsr.kernels.losses import Pixels
from fastsr.models.regression import Predictor, Regression
from fastsr.models.safeguard import Safeguard, learn_safeguard


@dataclass(frozen=True)
class Safety:
    safeguard: Safeguard
    guard: bool
    """False for a bare model."""

    def applied_to(self, predictor: Predictor) -> tuple[Predictor, Safeguard | None]:
        """The predictor, made safe in its coefficients if it can be, and any safeguard still needed."""
        if isinstance(predictor, Regression):
            ceiling = self.safeguard.ceiling if self.guard else np.inf
            safe = predictor.features.made_safe(predictor.coefficients, ceiling, self.safeguard.brightest)
            if safe is not None:
                return replace(predictor, coefficients=safe), None
        return predictor, self.safeguard if self.guard else None


def learn_safety(pilots: list[Pixels], peak: float, brightest: float | None, guard: bool) -> Safety:
    """``peak`` is the greatest value, and ``brightest`` the greatest response, if that is known yet."""
    pixels = join(pilots)
    # A sensor's varied exposure takes the spectra beyond the scenes' peak. The ceiling allows one stop.
    peak = max(peak, float(pixels.spectra.max()) * pixels.gain / 2) or 1.0
    brightest = max(brightest or 0.0, float(np.abs(pixels.responses).max())) or 1.0
    return Safety(learn_safeguard(pixels, peak, brightest), guard)
