"""What a kernel can ask of a design, which is a feature map with scratch space for one tile."""

from fastsr.kernels import dense
from fastsr.kernels.dense import Dense
from fastsr.kernels.jit import by_type

place = by_type({Dense: dense.place})
"""Expand ``count`` responses from ``start``."""
predict = by_type({Dense: dense.predict})
"""features' @ coefficients."""
add_gradient = by_type({Dense: dense.add_gradient})
"""Add features @ slopes."""
add_gram = by_type({Dense: dense.add_gram})
"""Add, for each band, the distinct entries of features @ diag(weights) @ features'."""
add_shared_gram = by_type({Dense: dense.add_shared_gram})
