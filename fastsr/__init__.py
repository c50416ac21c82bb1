"""Spectra from camera responses, by regression.

Names are imported on first use, so that ``fastsr --help`` loads neither NumPy nor Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastsr.errors import FastsrError as FastsrError
from fastsr.version import VERSION

if TYPE_CHECKING:
    from fastsr.api.apply import apply as apply
    from fastsr.api.calibrate import calibrate as calibrate
    from fastsr.api.crossval import crossval as crossval
    from fastsr.api.evaluate import evaluate as evaluate
    from fastsr.api.info import info as info
    from fastsr.api.ingest import ingest as ingest
    from fastsr.api.show import show as show
    from fastsr.api.simulate import simulate as simulate
    from fastsr.api.train import fit as fit
    from fastsr.api.train import train as train
    from fastsr.models.model import Model as Model
    from fastsr.models.model import load as load

__version__ = VERSION

_COMMANDS = ("apply", "calibrate", "crossval", "evaluate", "info", "ingest", "show", "simulate", "train")
_HOMES = {name: f"api.{name}" for name in _COMMANDS}
_HOMES |= {"fit": "api.train", "Model": "models.model", "load": "models.model"}
__all__ = ["FastsrError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastsr' has no attribute {name!r}")
    return getattr(import_module(f"fastsr.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__all__", "__version__"])
