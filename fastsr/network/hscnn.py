"""HSCNN-R (Shi et al., CVPR Workshops 2018): a stack of residual blocks of 3 x 3 convolutions."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from fastsr.network.pytorch import device, torch

TILE = 256
"""Pixels a side, before the margin. With 256 filters, a tile's layers take about 0.3 GiB."""

Tensors = Mapping[str, torch.Tensor]
"""``weights0``, ``biases0``, ``weights1``... for each convolution in turn."""


def initial_weights(linear: np.ndarray, blocks: int, filters: int, seed: int) -> dict[str, np.ndarray]:
    """Weights with which the network starts as the (channels, bands) linear map, so that it only gains.

    The first filters pass the responses through. The rest are random, and join in as the last layer learns.
    """
    channels, bands = linear.shape
    random = np.random.default_rng(seed)
    sizes = [(filters, channels), *[(filters, filters)] * (2 * blocks + 1), (bands, filters)]
    layers = [
        random.normal(0, np.sqrt(2 / (9 * inputs)), (outputs, inputs, 3, 3)) for outputs, inputs in sizes
    ]
    for layer in (*layers[2:-2:2], *layers[-2:], layers[0][:channels]):
        layer[:] = 0
    layers[0][:channels, :, 1, 1] = np.eye(channels)
    layers[-1][:, :channels, 1, 1] = linear.T
    weights = {}
    for number, layer in enumerate(layers):
        weights[f"weights{number}"] = layer.astype(np.float32)
        weights[f"biases{number}"] = np.zeros(len(layer), np.float32)
    return weights


def as_tensors(weights: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array, device=device()) for name, array in weights.items()}


def forward(weights: Tensors, responses: torch.Tensor) -> torch.Tensor:
    """(pictures, bands, rows, columns) spectra, from (pictures, channels, rows, columns) responses."""

    def convolve(number: int, values: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.conv2d(
            values, weights[f"weights{number}"], weights[f"biases{number}"], padding=1
        )

    last = len(weights) // 2 - 1
    first = convolve(0, responses)
    values = first
    for number in range(1, last - 1, 2):
        values = torch.relu(convolve(number + 1, torch.relu(convolve(number, values))) + values)
    return convolve(last, torch.relu(convolve(last - 1, values) + first))


@torch.no_grad()
def reconstruct(weights: Tensors, picture: np.ndarray, margin: int, out: np.ndarray) -> None:
    """Fill (rows, columns, bands) from (rows, columns, channels), in tiles that overlap by the margin."""
    rows, columns, _ = picture.shape
    for top, left in product(range(0, rows, TILE), range(0, columns, TILE)):
        above, before = min(top, margin), min(left, margin)
        tile = picture[top - above : top + TILE + margin, left - before : left + TILE + margin]
        spectra = forward(weights, torch.tensor(tile[None], device=device()).permute(0, 3, 1, 2))
        inside = spectra[0, :, above : above + TILE, before : before + TILE]
        out[top : top + TILE, left : left + TILE] = inside.permute(1, 2, 0).cpu().numpy()
