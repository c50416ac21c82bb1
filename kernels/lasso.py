"""Newton steps under an L1 penalty on raw coefficients.

The raw basis is too ill-conditioned for normal equations, so the step is found by an active-set method that keeps
a QR factorisation of the active columns up to date.
"""

import numpy as np

from fastsr.kernels.jit import kernel, subroutine

DAMPING = 1e-13
"""Added to a Gram matrix's diagonal, relatively. It changes the steps, not where they end."""


@subroutine
def _dot(a: np.ndarray, b: np.ndarray, start: int, stop: int) -> float:
    result = 0.0
    for i in range(
        np.uint64(start), np.uint64(stop)
    ):  # Unsigned indices need no wraparound, so loops vectorise.
        result += a[i] * b[i]
    return result


@subroutine
def _add_multiple(out: np.ndarray, factor: float, a: np.ndarray, start: int, stop: int) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        out[i] += factor * a[i]


@subroutine
def _cholesky(packed: np.ndarray, entries: np.ndarray, lower: np.ndarray) -> None:
    size = len(lower)
    for i in range(size):
        for j in range(i):
            lower[i, j] = (packed[entries[i, j]] - _dot(lower[i], lower[j], 0, j)) / lower[j, j]
        diagonal = packed[entries[i, i]]
        pivot = diagonal * (1 + DAMPING) - _dot(lower[i], lower[i], 0, i)
        # A feature that adds nothing to those before it is held firmly where it is.
        lower[i, i] = np.sqrt(
            pivot if pivot > 0.1 * DAMPING * diagonal else diagonal if diagonal > 0 else 1.0
        )


@subroutine
def _activate(columns: np.ndarray, order: np.ndarray, active: int, position: int) -> None:
    """Make a column the last active one, by a Householder reflection of the inactive ones and the target."""
    order[active], order[position] = order[position], order[active]
    column, rows = columns[order[active]], columns.shape[1]
    norm = np.copysign(np.sqrt(_dot(column, column, active, rows)), column[active])
    column[active] += norm
    if norm != 0:
        for later in order[active + 1 :]:
            factor = _dot(column, columns[later], active, rows) / (norm * column[active])
            _add_multiple(columns[later], -factor, column, active, rows)
    column[active] = -norm
    for row in range(active + 1, rows):
        column[row] = 0


@subroutine
def _deactivate(columns: np.ndarray, order: np.ndarray, active: int, position: int) -> None:
    """Move a column behind the active ones, and restore their triangle by Givens rotations."""
    for i in range(position, active - 1):
        order[i], order[i + 1] = order[i + 1], order[i]
        a, b = columns[order[i], i], columns[order[i], i + 1]
        length = np.sqrt(a * a + b * b)
        cosine, sine = a / length, b / length
        for later in order[i:]:
            a, b = columns[later, i], columns[later, i + 1]
            columns[later, i], columns[later, i + 1] = cosine * a + sine * b, cosine * b - sine * a
        columns[order[i], i + 1] = 0


@subroutine
def _lasso(columns: np.ndarray, gamma: float, raw: np.ndarray, order: np.ndarray, work: np.ndarray) -> None:
    """Minimise |A raw - y|^2 / 2 + gamma |raw|_1 from where ``raw`` is. ``columns`` holds A's, then y."""
    terms, rows = len(raw), columns.shape[1]
    signs, residual, goal, target = work[0], work[1], work[2], columns[terms]
    active = 0
    for term in range(terms + 1):
        order[term] = term
    for term in range(terms):
        signs[term] = np.sign(raw[term])
        if raw[term] != 0:
            _activate(columns, order, active, term)
            active += 1
    for _ in range(20 * terms):
        for i in range(rows):
            if i < active:
                column = columns[order[i]]
                residual[i] = (gamma * signs[order[i]] - _dot(column, residual, 0, i)) / column[i]
                goal[i] = target[i] - residual[i]
            else:
                residual[i] = target[i]
        share, blocking = 1.0, -1
        for i in range(active - 1, -1, -1):
            term = order[i]
            goal[i] /= columns[term, i]
            _add_multiple(goal, -goal[i], columns[term], 0, i)
            if goal[i] * signs[term] < 0 and raw[term] / (raw[term] - goal[i]) < share:
                share, blocking = raw[term] / (raw[term] - goal[i]), i
        for i in range(active):
            raw[order[i]] += share * (goal[i] - raw[order[i]])
        if blocking >= 0:
            raw[order[blocking]] = 0
            if share == 0 and blocking == active - 1:
                return  # Rounding alone let this column in.
            _deactivate(columns, order, active, blocking)
            active -= 1
            continue
        most, entering = 0.0, -1
        for i in range(active, terms):
            column = columns[order[i]]
            pull = _dot(column, residual, 0, rows)
            if abs(pull) > gamma * (1 + 1e-9):
                novelty = _dot(column, column, active, rows)
                if novelty > 0 and (abs(pull) - gamma) ** 2 / novelty > most:
                    most, entering, signs[order[i]] = (abs(pull) - gamma) ** 2 / novelty, i, np.sign(pull)
        if entering < 0:
            return
        _activate(columns, order, active, entering)
        active += 1


@kernel
def lasso_steps(
    gram: np.ndarray,
    gradient: np.ndarray,
    gamma: np.ndarray,
    basis: tuple[np.ndarray, np.ndarray, np.ndarray],
    point: tuple[np.ndarray, np.ndarray],
) -> None:
    """Move each problem's point to the minimum of its quadratic model plus ``gamma |raw|_1``.

    ``gram`` is (problems, distinct entries) and ``gradient`` (problems, features). ``basis`` is where each entry
    of a Gram matrix is, the features' coefficients for each raw term, and the reverse. ``point`` is the features'
    coefficients and the raw ones.
    """
    entries, of_terms, of_features = basis
    terms, size = of_terms.shape
    rows = size if size == terms else size + terms
    lower, columns = np.zeros((size, size)), np.zeros((terms + 1, rows))
    order, work = np.zeros(terms + 1, np.intp), np.zeros((3, rows))
    for problem in range(len(gram)):
        coefficients, raw, step = point[0][problem], point[1][problem], work[0]
        _cholesky(gram[problem], entries, lower)
        for i in range(size):
            step[i] = (-gradient[problem, i] - _dot(lower[i], step, 0, i)) / lower[i, i]
        if gamma[problem] == 0:
            raw.fill(0)
            for i in range(size - 1, -1, -1):
                step[i] /= lower[i, i]
                _add_multiple(step, -step[i], lower[i], 0, i)
                coefficients[i] += step[i]
                _add_multiple(raw, coefficients[i], of_features[i], 0, terms)
            continue
        columns.fill(0)
        for i in range(size):
            columns[terms, i] += step[i]
            _add_multiple(columns[terms], coefficients[i], lower[i], 0, i + 1)
        for term in range(terms):
            for i in range(size):
                if of_terms[term, i] != 0:
                    _add_multiple(columns[term], of_terms[term, i], lower[i], 0, i + 1)
            if rows > size:  # Dependent terms: a ridge at the level of rounding keeps the triangle regular.
                columns[term, size + term] = 1e-13 * np.sqrt(_dot(columns[term], columns[term], 0, size))
        _lasso(columns, gamma[problem], raw, order, work)
        coefficients.fill(0)
        for term in range(terms):
            _add_multiple(coefficients, raw[term], of_terms[term], 0, size)
