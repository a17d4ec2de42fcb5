"""Least squares when rows have blanks, by EM.

A blank is expected from all else in its row, later readings and events included: a dose that was
given at a blank reading says that the reading was high. If blanks fall at random, the completed
sums of squares are right for any distribution, although the working model is normal.
"""

from collections.abc import Iterator

import numpy as np

from causalprism.arrays import Booleans, Floats, Integers, Reals
from causalprism.impact.adjusted.baseline import Baseline
from causalprism.impact.adjusted.diary import centred
from causalprism.impact.linear import as_index
from causalprism.progress import Progress

_MOST_ROUNDS = 40
_SETTLED = 0.02
"""EM stops when no conditional variance changes by more than this share in a round."""
_RIDGE = 1e-10
_CELLS = 2**22


def complete(matrix: Reals, baseline: Baseline, progress: Progress) -> Floats:
    """The expected sums of squares and products, once the baseline is removed.

    ``matrix`` is overwritten by rows that give the errors. Their residuals are scaled up by the
    information that blanks lose, so that each has the influence which it truly has.
    """
    holed = as_index(np.flatnonzero(has_blanks := np.isnan(matrix.sum(axis=0))))
    values = matrix.compress(has_blanks, axis=1).astype(float, copy=False)
    blank = np.isnan(values)
    matrix[:, holed] = 0  # the rest are then the full columns, with no copy made
    full = matrix.astype(float, copy=False)
    baseline.remove(full)
    squares = full.T @ full
    sizes = np.sqrt(squares.diagonal()) + 1e-100
    inverse = np.linalg.pinv(squares / np.outer(sizes, sizes), 1e-10, hermitian=True)
    inverse /= np.outer(sizes, sizes)
    groups = list(_patterns(blank))
    values = _first_guess(centred(values), blank)
    ridge = np.diag(_RIDGE * np.einsum("tc,tc->c", values, values) / len(values) + 1e-100)
    hidden, last = np.zeros(ridge.shape), np.zeros(len(ridge))
    for done in range(_MOST_ROUNDS):
        progress(1 - 0.8**done, "Filling in the blanks")
        baseline.remove(values)
        residuals = values - full @ (inverse @ (full.T @ values))
        precision = np.linalg.inv((residuals.T @ residuals + hidden) / len(values) + ridge)
        values -= residuals
        hidden = _expect(residuals, blank, precision, groups)
        values += residuals
        if np.allclose(last, precision.diagonal(), rtol=_SETTLED, atol=0):
            break
        last = precision.diagonal()

    baseline.remove(values)
    squares[:, holed] = full.T @ values
    squares[holed] = squares[:, holed].T
    squares[np.ix_(has_blanks, has_blanks)] = values.T @ values + hidden
    kept = np.eye(len(ridge)) - precision @ hidden / len(values)
    values += residuals @ (np.linalg.pinv(kept, 1e-4) - np.eye(len(ridge)))
    if full is not matrix:
        matrix[:] = full
    matrix[:, holed] = values
    return np.asarray(squares)


def _first_guess(values: Reals, blank: Booleans) -> Floats:
    """Each blank from the column most like its own, which spares EM many rounds."""
    products = values.T @ values
    squares = products.diagonal() + 1e-100
    likeness = np.abs(products) / np.sqrt(np.outer(squares, squares))
    np.fill_diagonal(likeness, -1)
    guess, (rows, columns) = values.astype(float), np.nonzero(blank)
    for nearest in np.argsort(-likeness, axis=1).T[:3]:
        slopes = products[np.arange(len(squares)), nearest] / (
            squares[nearest] * (1 - blank.mean())
        )
        guess[rows, columns] = values[rows, nearest[columns]] * slopes[columns]
        is_left = blank[rows, nearest[columns]]
        rows, columns = rows[is_left], columns[is_left]
    return guess


def _patterns(blank: Booleans) -> Iterator[tuple[Integers, Integers, Integers]]:
    """Rows with equally many blanks, the columns of each pattern, and each row's pattern."""
    counts = np.count_nonzero(blank, axis=1)
    for count in np.unique(counts[counts > 0]).tolist():
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, 1 + len(alike) * count**2 // _CELLS):
            packed = np.ascontiguousarray(np.packbits(blank[rows], axis=1))
            keys = packed.view(f"V{packed.shape[1]}").ravel()
            _, first, which = np.unique(keys, return_index=True, return_inverse=True)
            yield rows, np.nonzero(blank[rows[first]])[1].reshape(-1, count), which


def _expect(
    residuals: Floats,
    blank: Booleans,
    precision: Floats,
    groups: list[tuple[Integers, Integers, Integers]],
) -> Floats:
    """Put each blank's expectation in place. Gives the sum of the covariances that remain."""
    residuals[blank] = 0
    pull, size = residuals @ precision, len(precision)
    hidden = np.zeros(size * size)
    for rows, columns, which in groups:
        cells = columns[:, :, None] * size + columns[:, None, :]
        covariances = np.linalg.inv(precision.take(cells))
        at = (rows[:, None], columns[which])
        residuals[at] = -np.einsum("rij,rj->ri", covariances[which], pull[at])
        shares = covariances * np.bincount(which)[:, None, None]
        hidden += np.bincount(cells.ravel(), shares.ravel(), size * size)
    return hidden.reshape(size, size)
