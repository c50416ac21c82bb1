"""K-SVD's dictionary update."""

import numpy as np

from fastsr.kernels.jit import kernel


@kernel
def update_atoms(
    uses: np.ndarray, ends: np.ndarray, factors: np.ndarray, residuals: np.ndarray, atoms: np.ndarray
) -> None:
    """Refit each atom in turn to what the others leave of the signals that use it.

    One step of power iteration stands for the SVD, as in Rubinstein, Zibulevsky and Elad's approximate K-SVD.
    ``uses`` are flat indices into ``factors`` (signals, sparsity), sorted by atom, and ``ends`` are their
    runs'.
    """
    sparsity = factors.shape[1]
    bands = atoms.shape[1]
    direction = np.empty(bands)
    for atom in range(len(atoms)):
        own = uses[(ends[atom - 1] if atom else 0) : ends[atom]]
        direction.fill(0)
        for use in own:
            signal = use // sparsity
            factor = factors[use // sparsity, use % sparsity]
            for band in range(bands):
                residuals[signal, band] += factor * atoms[atom, band]
                direction[band] += factor * residuals[signal, band]
        squares = 0.0
        for band in range(bands):
            squares += direction[band] ** 2
        if squares > 0:
            for band in range(bands):
                atoms[atom, band] = direction[band] / np.sqrt(squares)
        for use in own:
            signal = use // sparsity
            factor = 0.0
            for band in range(bands):
                factor += residuals[signal, band] * atoms[atom, band]
            for band in range(bands):
                residuals[signal, band] -= factor * atoms[atom, band]
            factors[signal, use % sparsity] = factor
