"""PyTorch, or the way to get it."""

from fastsr.errors import FastsrError

try:
    import torch
except ImportError as error:
    raise FastsrError(
        "Networks need PyTorch, which the `torch` extra brings. In fastsr's checkout, run: "
        'pip install ".[torch]"'
    ) from error

__all__ = ["device", "torch"]


def device() -> torch.device:
    """A GPU where there is one."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
