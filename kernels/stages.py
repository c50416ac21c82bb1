"""What a kernel can ask of a design, which is a feature map with scratch space for one tile."""

from fastsr.kernels import dense, lattice
from fastsr.kernels.dense import Dense
from fastsr.kernels.jit import by_type
from fastsr.kernels.lattice import Cells

place = by_type({Dense: dense.place, Cells: lattice.place})
"""Expand ``count`` responses from ``start``."""
predict = by_type({Dense: dense.predict, Cells: lattice.predict})
"""features' @ coefficients."""
reach = by_type({Dense: dense.reach, Cells: lattice.reach})
"""|probe @ features|^2, into the first row of ``out``."""
add_gradient = by_type({Dense: dense.add_gradient, Cells: lattice.add_gradient})
"""Add features @ slopes."""
add_gram = by_type({Dense: dense.add_gram, Cells: lattice.add_gram})
"""Add, for each band, the distinct entries of features @ diag(weights) @ features'."""
add_shared_gram = by_type({Dense: dense.add_shared_gram, Cells: lattice.add_shared_gram})
