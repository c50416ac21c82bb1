"""Newton steps under an L1 penalty on raw coefficients.

The raw basis is too ill-conditioned for normal equations, so the step is found by an active-set method that
keeps a QR factorisation of the active columns up to date. Rows are short, so they are padded with zeros to
whole vectors: LLVM's own loops would spend most of their time on the remainders.
"""

import numpy as np

from fastsr.kernels.jit import inlined, kernel, subroutine
from fastsr.kernels.vectors import add_to, lanes, load, splat, store, total

DAMPING = 1e-13
"""Added to a Gram matrix's diagonal, relatively. It changes the steps, not where they end."""


@inlined
def _dot(a: np.ndarray, b: np.ndarray, start: int, stop: int) -> float:
    """Over the whole vectors that cover start to stop."""
    result = splat(a, 0)
    for i in range(start & -lanes(a), stop, lanes(a)):
        result += load(a, (i,)) * load(b, (i,))
    return total(result)


@inlined
def _add_multiple(out: np.ndarray, factor: float, a: np.ndarray, start: int, stop: int) -> None:
    for i in range(start & -lanes(a), stop, lanes(a)):
        add_to(out, (i,), load(a, (i,)) * factor)


@subroutine
def _cholesky(packed: np.ndarray, entries: np.ndarray, upper: np.ndarray, lower: np.ndarray) -> None:
    size = len(entries)
    width = lanes(upper)
    for j in range(size):
        for i in range(j, size):
            upper[j, i] = packed[entries[j, i]]
        diagonal = upper[j, j]
        for i in range(j & -width, size, 2 * width):
            left, right = load(upper, (j, i)), load(upper, (j, i + width))
            for k in range(j):
                left -= load(upper, (k, i)) * lower[j, k]
                right -= load(upper, (k, i + width)) * lower[j, k]
            store(upper, (j, i), left)
            store(upper, (j, i + width), right)
        pivot = upper[j, j] + DAMPING * diagonal
        # A feature that adds nothing to those before it is held firmly where it is.
        upper[j, j] = pivot if pivot > 0.1 * DAMPING * diagonal else diagonal if diagonal > 0 else 1.0
        inverse = 1 / np.sqrt(upper[j, j])
        for i in range(j & -width, size):
            upper[j, i] = lower[i, j] = upper[j, i] * inverse if i >= j else 0.0


@subroutine
def _activate(columns: np.ndarray, order: np.ndarray, active: int, position: int, mirror: np.ndarray) -> None:
    """Make a column the last active one, by a Householder reflection of the inactive ones and the target."""
    order[active], order[position] = order[position], order[active]
    column = columns[order[active]]
    rows = columns.shape[1]
    for row in range(active & -lanes(column), rows):
        mirror[row], column[row] = (column[row], 0.0) if row >= active else (0.0, column[row])
    norm = np.copysign(np.sqrt(_dot(mirror, mirror, active, rows)), mirror[active])
    mirror[active] += norm
    column[active] = -norm
    if norm != 0:
        scale = -1 / (norm * mirror[active])
        for later in order[active + 1 :]:
            factor = scale * _dot(mirror, columns[later], active, rows)
            _add_multiple(columns[later], factor, mirror, active, rows)


@subroutine
def _deactivate(columns: np.ndarray, order: np.ndarray, active: int, position: int) -> None:
    """Move a column behind the active ones, and restore their triangle by Givens rotations."""
    for i in range(position, active - 1):
        order[i], order[i + 1] = order[i + 1], order[i]
        a, b = columns[order[i], i], columns[order[i], i + 1]
        length = np.sqrt(a * a + b * b)
        cosine = a / length
        sine = b / length
        for later in order[i:]:
            a, b = columns[later, i], columns[later, i + 1]
            columns[later, i], columns[later, i + 1] = cosine * a + sine * b, cosine * b - sine * a
        columns[order[i], i + 1] = 0


@subroutine
def _lasso(columns: np.ndarray, gamma: float, raw: np.ndarray, order: np.ndarray, work: np.ndarray) -> None:
    """Minimise |A raw - y|^2 / 2 + gamma |raw|_1 from where ``raw`` is. ``columns`` holds A's, then y."""
    terms = len(raw)
    rows = columns.shape[1]
    signs = work[0]
    residual = work[1]
    goal = work[2]
    spare = work[3]
    target = columns[terms]
    active = 0
    for term in range(terms + 1):
        order[term] = term
    for term in range(terms):
        signs[term] = np.sign(raw[term])
        if raw[term] != 0:
            _activate(columns, order, active, term, spare)
            active += 1
    for _ in range(20 * terms):
        for i in range(rows):
            residual[i] = 0.0 if i < active else target[i]
        for i in range(active):
            column = columns[order[i]]
            residual[i] = (gamma * signs[order[i]] - _dot(column, residual, 0, i)) / column[i]
            spare[i] = target[i] - residual[i]
        share = 1.0
        blocking = -1
        for i in range(active - 1, -1, -1):
            term = order[i]
            goal[i] = spare[i] / columns[term, i]
            _add_multiple(spare, -goal[i], columns[term], 0, i)
            if goal[i] * signs[term] < 0 and raw[term] / (raw[term] - goal[i]) < share:
                share = raw[term] / (raw[term] - goal[i])
                blocking = i
        for i in range(active):
            raw[order[i]] += share * (goal[i] - raw[order[i]])
        if blocking >= 0:
            raw[order[blocking]] = 0
            if share == 0 and blocking == active - 1:
                return  # Rounding alone let this column in.
            _deactivate(columns, order, active, blocking)
            active -= 1
            continue
        most = 0.0
        entering = -1
        for i in range(active, terms):
            column = columns[order[i]]
            pull = _dot(column, residual, 0, rows)
            if abs(pull) > gamma * (1 + 1e-9):
                novelty = _dot(column, column, active + lanes(column) - 1, rows)
                for row in range(active, (active + lanes(column) - 1) & -lanes(column)):
                    novelty += column[row] ** 2
                if novelty > 0 and (abs(pull) - gamma) ** 2 / novelty > most:
                    most = (abs(pull) - gamma) ** 2 / novelty
                    entering = i
                    signs[order[i]] = np.sign(pull)
        if entering < 0:
            return
        _activate(columns, order, active, entering, spare)
        active += 1


@kernel
def _aligned(rows: int, columns: int) -> np.ndarray:
    """Zeros that start on a cache line."""
    raw = np.zeros(rows * columns + 8)
    first = -np.int64(raw.ctypes.data) % 64 // 8
    return raw[first : first + rows * columns].reshape(rows, columns)


@kernel
def lasso_steps(
    gram: np.ndarray,
    gradient: np.ndarray,
    gamma: np.ndarray,
    basis: tuple[np.ndarray, np.ndarray, np.ndarray],
    point: tuple[np.ndarray, np.ndarray],
) -> None:
    """Move each problem's point to the minimum of its quadratic model plus ``gamma |raw|_1``.

    ``gram`` is (problems, distinct entries) and ``gradient`` (problems, features). ``basis`` is where each
    entry of a Gram matrix is, the features' coefficients for each raw term, and the reverse. ``point`` is the
    features' coefficients and the raw ones.
    """
    entries, of_terms, of_features = basis
    terms, size = of_terms.shape
    rows = ((size if size == terms else size + terms) + lanes(gram) - 1) & -lanes(gram)
    upper = _aligned(size, rows + lanes(gram))
    lower = _aligned(size, rows)
    columns = _aligned(terms + 1, rows)
    work = _aligned(4, rows)
    order = np.zeros(terms + 1, np.intp)
    for problem in range(len(gram)):
        coefficients = point[0][problem]
        raw = point[1][problem]
        step = columns[terms]
        _cholesky(gram[problem], entries, upper, lower)
        columns.fill(0)
        for i in range(size):
            step[i] = (-gradient[problem, i] - _dot(lower[i], step, 0, i)) / lower[i, i]
        if gamma[problem] == 0:
            raw.fill(0)
            for i in range(size - 1, -1, -1):
                change = step[i] / lower[i, i]
                _add_multiple(step, -change, lower[i], 0, i)
                coefficients[i] += change
                for term in range(terms):
                    raw[term] += coefficients[i] * of_features[i, term]
            continue
        for i in range(size):
            _add_multiple(step, coefficients[i], lower[i], 0, i + 1)
        for term in range(terms):
            for i in range(size):
                if of_terms[term, i] != 0:
                    _add_multiple(columns[term], of_terms[term, i], lower[i], 0, i + 1)
            if size < terms:  # Dependent terms: a ridge at the level of rounding keeps the triangle regular.
                columns[term, size + term] = 1e-13 * np.sqrt(_dot(columns[term], columns[term], 0, size))
        _lasso(columns, gamma[problem], raw, order, work)
        coefficients.fill(0)
        for term in range(terms):
            if raw[term] != 0:
                for i in range(size):
                    coefficients[i] += raw[term] * of_terms[term, i]
