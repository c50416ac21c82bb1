"""Slow and obvious float64 twins of the engine, and outside solvers. Nothing here comes from fastsr."""

from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import linprog


def _exponents(channels, order, intercept):
    for degree in range(0 if intercept else 1, order + 1):
        for term in combinations_with_replacement(range(channels), degree):
            yield np.bincount(np.array(term, int), minlength=channels)


def polynomial(responses, order, intercept=False):
    """The paper's terms: 1, R, G, B, RR, RG, RB, GG, ..."""
    exponents = _exponents(responses.shape[1], order, intercept)
    return np.stack([np.prod(responses**powers, axis=1) for powers in exponents], axis=1)


def root_polynomial(responses, order, intercept=False):
    exponents = dict.fromkeys(
        tuple(Fraction(int(power), int(powers.sum()) or 1) for power in powers)
        for powers in _exponents(responses.shape[1], order, intercept)
    )
    return np.stack([np.prod(responses ** np.array(powers, float), axis=1) for powers in exponents], axis=1)


def gaussians(responses, centres):
    width = np.linalg.norm(centres[:, None] - centres, axis=2).max() / np.sqrt(2 * len(centres))
    distance = np.linalg.norm(responses[:, None] - centres, axis=2)
    return np.column_stack([np.exp(-(distance**2) / (2 * width**2)), np.ones(len(responses))])


def ridge(terms, target, penalty):
    """Minimise ``|terms @ m - target|^2 + sum(penalty * m^2)`` by QR."""
    count = terms.shape[1]
    q, r = np.linalg.qr(np.vstack([terms, np.diag(np.sqrt(penalty) * np.ones(count))]))
    return solve_triangular(r, q[: len(terms)].T @ target)


def relative(terms, band, floor=0.0):
    """The paper's H for one band."""
    return terms[band > floor] / band[band > floor, None]


def rels(terms, spectra, gamma, floor=0.0):
    """Equation 22: (terms, bands)."""
    matrices = (relative(terms, band, floor) for band in spectra.T)
    gammas = np.broadcast_to(gamma, spectra.shape[1])
    return np.stack([ridge(h, np.ones(len(h)), g) for h, g in zip(matrices, gammas, strict=True)], axis=1)


def mrae(estimate, truth, floor=0.0):
    """Of each band."""
    kept = truth > floor
    return (np.abs(estimate / np.where(kept, truth, 1) - 1) * kept).sum(axis=0) / kept.sum(axis=0)


def relad_objective(h, m, gamma):
    """Equation 24."""
    return np.abs(h @ m - 1).sum() + gamma * np.abs(m).sum()


def relad(h, gamma, hint):
    """The optimum of equation 24 and its m, from HiGHS on the dual linear program.

    Pixels far from the fit of ``hint`` are held on their side of it (Portnoy and Koenker), and freed until
    the primal and the dual agree. So a bad hint costs time, and cannot change the answer.
    """
    q, r = np.linalg.qr(np.vstack([h, gamma * np.eye(h.shape[1])]))
    q, r, target = q * len(q) ** 0.5, r / len(q) ** 0.5, np.repeat([1.0, 0.0], h.shape)
    residual, free = target - q @ (r @ hint), max(600, len(q) // 50)
    order = np.argsort(np.abs(residual) / np.maximum(np.linalg.norm(q, axis=1), 1e-300))
    while True:
        near, far = order[:free], order[free:]
        held = np.sign(residual[far])
        dual = linprog(
            -residual[near], A_eq=q[near].T, b_eq=-held @ q[far], bounds=(-1, 1), options={"presolve": False}
        )
        if dual.success:
            optimum = held @ residual[far] - dual.fun
            if np.abs(residual + q @ dual.eqlin.marginals).sum() <= optimum * (1 + 1e-6):
                return optimum, hint - solve_triangular(r, dual.eqlin.marginals)
        assert len(far), dual.message
        free *= 2


def algorithm_1(h, gamma, most_steps=20):
    """Every iterate of the paper's Algorithm 1, as printed."""
    weights, penalties, previous, iterates = np.ones(len(h)), np.ones(h.shape[1]), np.inf, []
    while True:
        m = ridge(h * np.sqrt(weights)[:, None], np.sqrt(weights), gamma * penalties)
        iterates.append(m)
        losses = np.abs(h @ m - 1)
        sigma = np.median(losses) / 0.6745
        weights, penalties = sigma / np.maximum(losses, 1e-6), 1 / np.maximum(np.abs(m), 1e-6)
        if abs(losses.mean() - previous) < 0.00005 or len(iterates) >= most_steps:
            return iterates
        previous = losses.mean()


def wiener(responses, spectra):
    """Shen's equation 3, transposed, with the responsivity and a diagonal noise estimated from the pairs."""
    responsivity = np.linalg.lstsq(spectra, responses)[0].T
    noise = np.diag(np.mean((responses - spectra @ responsivity.T) ** 2, axis=0))
    moment = spectra.T @ spectra / len(spectra)
    return (moment @ responsivity.T @ np.linalg.inv(responsivity @ moment @ responsivity.T + noise)).T


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def distances(queries, points):
    return np.linalg.norm(queries[:, None].astype(float) - points, axis=2)


def floor(spectra):
    return min(np.quantile(spectra, 0.999) / 1000, np.median(spectra) / 10)
