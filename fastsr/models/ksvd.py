"""K-SVD (Aharon, Elad and Bruckstein, 2006): a dictionary in which each signal is a mix of few atoms."""

import numpy as np

from fastsr.kernels.ksvd import update_atoms
from fastsr.models.search import Nearest, principal_axes, unit_length
from fastsr.threads import checkpoint


def _pursue(
    signals: np.ndarray, atoms: np.ndarray, sparsity: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Orthogonal matching pursuit: each signal's atoms, their factors, and its residual."""
    best_match = Nearest(np.concatenate([atoms, -atoms]))
    chosen = np.empty((len(signals), 0), np.int64)
    residuals = signals
    for step in range(sparsity):
        chosen = np.column_stack([chosen, best_match(residuals.astype(np.float32)) % len(atoms)])
        used = atoms[chosen]
        factors = np.vecdot(used, signals[:, None])
        if step:
            factors = np.linalg.solve(used @ used.mT + 1e-10 * np.eye(step + 1), factors[..., None])[..., 0]
        residuals = signals - np.einsum("ij,ijk->ik", factors, used)
    return chosen, factors, residuals


def _restart(
    signals: np.ndarray, atoms: np.ndarray, chosen: np.ndarray, factors: np.ndarray, residuals: np.ndarray
) -> None:
    """Move atoms that are unused, or next to a twin, to badly served signals, where that lowers the error."""
    order = np.argsort(np.abs(atoms[:, 0]))
    overlap = np.zeros(len(atoms))
    for shift in range(1, 5):  # Twins are neighbours along the first axis.
        one, other = order[:-shift], order[shift:]
        overlap[one] = np.maximum(overlap[one], np.vecdot(atoms[one], atoms[other]) ** 2)
    loss = np.bincount(chosen.ravel(), factors.ravel() ** 2, len(atoms)) * (1 - overlap)
    misses = np.vecdot(residuals, residuals)
    worst = np.argsort(-misses, kind="stable")
    worst = worst[np.sort(np.unique(chosen[worst, 0], return_index=True)[1])]  # One for each atom.
    spare = np.argsort(loss, kind="stable")[: len(worst)]
    gains = loss[spare] < misses[worst]
    atoms[spare[gains]] = unit_length(signals[worst[gains]])


def ksvd(
    signals: np.ndarray, count: int, sparsity: int, iterations: int, random: np.random.Generator
) -> np.ndarray:
    """(count, bands) atoms of unit length, each with a sum that is not negative."""
    rotation = principal_axes(signals)  # The search prunes along the leading axes.
    signals = signals @ rotation
    atoms = unit_length(signals[random.choice(len(signals), count, replace=False)])
    for iteration in range(iterations):
        checkpoint()
        chosen, factors, residuals = _pursue(signals, atoms, sparsity)
        uses = np.bincount(chosen.ravel(), minlength=count)
        update_atoms(np.argsort(chosen.ravel(), kind="stable"), np.cumsum(uses), factors, residuals, atoms)
        if iteration < iterations - 1:
            _restart(signals, atoms, chosen, factors, residuals)
    atoms = atoms @ rotation.T
    return np.where(atoms.sum(axis=1, keepdims=True) < 0, -atoms, atoms)
