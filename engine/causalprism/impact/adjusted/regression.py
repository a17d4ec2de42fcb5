"""One regression, and the errors of any linear function of its coefficients.

Errors are sandwich errors over blocks of consecutive rows, or over subjects. A block may have
noise of any size and shape, and subjects may differ in their impacts.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from causalprism.arrays import Booleans, Floats, Integers, Reals
from causalprism.impact.adjusted.baseline import Baseline
from causalprism.impact.adjusted.blanks import complete
from causalprism.impact.adjusted.pooling import pool
from causalprism.impact.linear import chunks, keeps_full_rank
from causalprism.impact.significance import stretch_length
from causalprism.progress import Progress, part, silent

_MOST_BLOCKS = 200
_FEWEST_BLOCKS = 12
_FEW_ROWS = 50
_DEPENDENT = 1e-9
"""A column of which the others leave a smaller share of the squares is a function of them."""


@dataclass(frozen=True, eq=False)
class Regression:
    rows: Integers
    regressors: Reals
    instruments: Reals
    """The regressors themselves, unless subjects are pooled."""
    residuals: Reals
    """Rows × effects."""
    coefficients: Floats
    """Columns × effects, with 0 for a column that was dropped."""
    inverse: Floats
    """(ZᵀX)⁻¹, with zeros for the dropped columns."""
    dependence: Floats
    """For each dropped column, the combination of columns that is zero in every row."""
    dropped: Integers
    is_constant: Booleans
    sizes: Floats
    """The length of each column once the baseline is removed, or 0 if that leaves nothing."""
    noise: Floats
    """Each effect's residual deviation, which is 0 where the fit is exact."""
    baseline: Baseline
    blocks: Integers
    """The row at which each block starts, and the number of rows."""
    spare: int
    """The residual degrees of freedom."""
    is_pooled: bool

    def errors(self, gradients: Floats, progress: Progress = silent) -> tuple[Floats, Floats]:
        """The error of each row of ``gradients`` for each effect, and its degrees of freedom.

        Those are the number of separate blocks that carry it, less one: few for a rare event,
        however long the series.
        """
        weights = gradients @ self.inverse
        sizes = np.linalg.norm(weights, axis=1, keepdims=True) + 1e-100
        weights = (weights / sizes).astype(self.residuals.dtype)
        total, squares = np.zeros((2, len(weights), len(self.noise)))
        mass, mass_squared = np.zeros((2, len(weights)))
        for start, stop in pairwise(self.blocks.tolist()):
            progress(start / len(self.rows), "Working out the errors")
            influence = self.instruments[start:stop] @ weights.T
            sums = influence.T @ self.residuals[start:stop]
            total += sums
            squares += np.square(sums, dtype=float)
            own = np.einsum("tq,tq->q", influence, influence).astype(float)
            mass += own
            mass_squared += own**2
        freedom = np.minimum(mass**2 / (mass_squared + 1e-300) - 1, self.spare)
        freedom[freedom < 0.5] = np.nan
        variance = squares - total**2 / (len(self.blocks) - 1)
        if not self.is_pooled:
            variance *= len(self.rows) / max(self.spare, 1)
        even = np.outer(mass, self.noise**2)
        # If a rare effect happens to stay flat after every event, the residuals there say nothing.
        # Few rows can say little of how even the noise is.
        least = even * min(0.5 + _FEW_ROWS / len(self.rows), 1)
        variance = np.maximum(variance * (1 + 1 / freedom)[:, None], least)
        return np.sqrt(variance) * sizes, freedom

    def probe(self, columns: Reals) -> tuple[Floats, Floats]:
        """Columns × effects: the score of each column if it alone were added, and its error."""
        left = columns.astype(self.residuals.dtype)
        self.baseline.remove(left)
        carried = self.inverse.T @ (self.regressors.T @ left)
        left -= self.instruments @ carried.astype(left.dtype)
        is_new = np.einsum("tc,tc->c", left, left) > 1e-8 * np.einsum("tc,tc->c", columns, columns)
        sums = np.stack(
            [left[a:b].T @ self.residuals[a:b] for a, b in pairwise(self.blocks.tolist())]
        ).astype(float)
        spread = np.sqrt((sums**2).sum(axis=0) * len(self.rows) / max(self.spare, 1))
        return sums.sum(axis=0) * is_new[:, None], spread + 1e-100


def regress(
    matrix: Reals,
    effects: int,
    rows: Integers,
    subjects: Integers,
    baseline: Baseline,
    progress: Progress = silent,
    slots: Integers | None = None,
) -> Regression:
    """The last ``effects`` columns on the others and the baseline. ``matrix`` is overwritten.

    Each subject has a level of its own or, given each row's place in a cycle, one for each place.
    """
    highest, lowest = np.fmax.reduce(matrix), np.fmin.reduce(matrix)
    scale = np.nan_to_num(highest - lowest).astype(float)
    precision = max(1e-13, 10 * np.finfo(matrix.dtype).eps)
    is_constant = scale <= precision * np.nan_to_num(np.maximum(highest, -lowest))
    matrix[:, is_constant], scale[is_constant] = 0, 1
    starts = np.flatnonzero(np.diff(subjects, prepend=-1))
    instruments, is_filled = matrix, bool(np.isnan(matrix.sum()))
    groups = subjects if slots is None else subjects * (slots.max() + 1) + slots
    if len(starts) > 1:
        matrix, instruments = pool(matrix, groups, baseline)
        products, squares = instruments.T @ matrix, matrix.T @ matrix
    elif is_filled:
        products = squares = complete(matrix, baseline, progress)
    else:
        baseline.remove(matrix)
        products = squares = _products(matrix, part(progress, 0, 0.9))

    width = matrix.shape[1] - effects
    sizes = np.sqrt(np.maximum(squares.diagonal()[:width], 1e-300))
    units = np.outer(sizes, sizes)
    alike = squares[:width, :width] / units
    kept = sizes > np.sqrt(_DEPENDENT) * scale[:width]
    is_left = kept.copy()
    kept[kept] = keeps_full_rank(alike[np.ix_(kept, kept)])
    both = np.ix_(kept, kept)
    inverse = np.zeros((width, width))
    inverse[both] = np.linalg.inv(products[both] / units[both]) / units[both]
    coefficients = inverse @ products[:width, width:]
    dependence = np.eye(width)[:, ~kept] - inverse @ products[:width, :width][:, ~kept]

    regressors = matrix[:, :width]
    residuals = matrix[:, width:] - regressors @ coefficients.astype(matrix.dtype)
    levels = len(starts) if slots is None else len(np.unique(groups))
    spare = len(rows) - int(kept.sum()) - baseline.rank - (levels - 1)
    noise = np.sqrt(np.einsum("te,te->e", residuals, residuals, dtype=float) / max(spare, 1))
    is_exact = noise <= max(1e-9, precision) * scale[width:]
    residuals[:, is_exact], noise[is_exact] = 0, 0
    return Regression(
        rows=rows,
        regressors=regressors,
        instruments=instruments[:, :width],
        residuals=residuals,
        coefficients=coefficients,
        inverse=inverse,
        dependence=dependence,
        dropped=np.flatnonzero(~kept),
        is_constant=is_constant[:width],
        sizes=sizes * is_left,
        noise=noise,
        baseline=baseline,
        blocks=_blocks(starts, regressors, residuals),
        spare=spare,
        is_pooled=len(starts) > 1,
    )


def _products(matrix: Reals, progress: Progress) -> Floats:
    """In double precision, which a series that wanders far needs."""
    products = np.zeros((matrix.shape[1],) * 2)
    for at in chunks(len(matrix), progress, "Fitting the responses"):
        rows = matrix[at].astype(float, copy=False)
        products += rows.T @ rows
    return products


def _blocks(starts: Integers, regressors: Reals, residuals: Reals) -> Integers:
    count = len(residuals)
    if len(starts) > 1:
        return np.append(starts[:: -(-len(starts) // _MOST_BLOCKS)], count)
    heads = (values[:2000] for values in (regressors, residuals))
    length = stretch_length(
        count, *((head / (np.abs(head).max(axis=0) + 1e-38)).T for head in heads)
    )
    blocks = min(max(count // length, _FEWEST_BLOCKS), _MOST_BLOCKS, count)
    return np.linspace(0, count, blocks + 1).astype(int)
