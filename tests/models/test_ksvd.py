import naive
import numpy as np
import pytest

from fastsr.models.ksvd import ksvd


@pytest.mark.parametrize(("sparsity", "iterations"), [(1, 8), (3, 60)])
def test_it_recovers_a_planted_dictionary(sparsity, iterations):
    """The experiment of Aharon, Elad and Bruckstein: 50 atoms in 20 dimensions, and 1,500 signals."""
    random = np.random.default_rng(0)
    planted = naive.unit(random.normal(size=(50, 20)))
    used = random.random((1500, 50)).argsort(axis=1)[:, :sparsity]
    factors = random.uniform(0.5, 1, used.shape) * random.choice([-1, 1], used.shape)
    signals = np.einsum("ij,ijk->ik", factors, planted[used]) + random.normal(0, 0.005, (1500, 20))
    atoms = ksvd(signals, 50, sparsity, iterations, random)
    np.testing.assert_allclose(np.linalg.norm(atoms, axis=1), 1)
    assert np.count_nonzero(np.abs(planted @ atoms.T).max(axis=1) > 0.99) >= 45
