"""Intervals for the weights, from the observed information with the CPDs profiled out.

By Louis's identity, the information is what rows labelled with their targets would give, less the
variance of their score over the unknown labels. Only rows whose target is in doubt add to that
variance, and they tie the weights to the CPDs.
"""

from collections.abc import Sequence

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.fit import Fit

_Z = 1.959964
_CERTAIN = 1e-3
_MOST_STEPS = 40


def intervals(fit: Fit, rivals: Sequence[Fit] = ()) -> Floats:
    """95% intervals: Wilson's, for as many labelled rows as would give the same variance.

    Each is stretched by as much as any of the ``rivals`` moves that weight.
    """
    weights = fit.weights
    spread = weights * (1 - weights)
    rows = np.full(len(weights), fit.sample.total)
    if len(weights) > 1:
        rows = np.clip(spread / _variances(fit), 1e-9, rows)
    centre = weights + _Z**2 / (2 * rows)
    reach = _Z * np.sqrt(spread / rows + (_Z / (2 * rows)) ** 2)
    low, high = np.array([centre - reach, centre + reach]) / (1 + _Z**2 / rows)
    shifts = [[one.mixture.get(t, 0.0) for t in fit.targets] for one in (fit, *rivals)] - weights
    low, high = low + shifts.min(axis=0), high + shifts.max(axis=0)
    return np.column_stack([low.clip(0, weights), high.clip(weights, 1)])


def _variances(fit: Fit) -> Floats:
    information = fit.model().curvature
    if not fit.tables.known:
        information = information - _Doubt(fit).lost_to_cpds() / np.outer(fit.weights, fit.weights)
    # At this scale labelled rows would give the identity, and a flat direction gives about 0.
    scale = np.sqrt(fit.weights / fit.sample.total)
    strengths, axes = np.linalg.eigh(information * np.outer(scale, scale))
    axes = axes * scale[:, None]
    axes -= np.outer(fit.weights, axes.sum(axis=0))  # the weights are shares of their sum
    return np.asarray(axes**2 @ (1 / np.maximum(strengths, 1e-9)) + 1e-300)


class _Doubt:
    """The (row, target) pairs that are neither sure nor ruled out, and the cells that they set."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        sample = fit.sample
        rows, shares, cells = [], [], []
        for weight, ratio in zip(fit.weights, fit.ratios, strict=True):
            sample.pulse()
            share = weight * ratio
            rows.append(np.flatnonzero((share > _CERTAIN**2) & (share < 1 - _CERTAIN)))
            shares.append(share[rows[-1]])
        row = np.concatenate(rows)
        in_doubt = np.bincount(row, np.concatenate(shares), len(sample)) > 0.5
        for index, target in enumerate(fit.targets):
            sample.pulse()
            kept = in_doubt[rows[index]]
            rows[index], shares[index] = rows[index][kept], shares[index][kept]
            cells.append(sample.cells[rows[index], sample.values.split(target)[0][:, None]])
        self.cells = cells
        self.row = (np.cumsum(in_doubt) - 1)[np.concatenate(rows)]
        self.share = np.concatenate(shares)
        self.count = sample.counts[np.concatenate(rows)] * self.share
        self.share /= np.bincount(self.row, self.share)[self.row]
        self.target = np.repeat(np.arange(len(rows)), [len(some) for some in rows])
        self.ends = np.cumsum([len(some) for some in rows])[:-1]
        self.totals = fit.tables.totals(fit.cpds.counts)

    def lost_to_cpds(self) -> Floats:
        """Bᵀ·I⁻¹·B, where I is the CPDs' information and B their tie to the log-weights."""
        ties = np.array([self._moved(self.target == t) for t in range(len(self.cells))])
        lost = ties @ np.array([self._solve(tie) for tie in ties]).T
        return np.asarray((lost + lost.T) / 2)

    def _moved(self, nudge: Floats) -> Floats:
        """The counts that each cell loses when the pairs' log-odds rise by ``nudge``."""
        mean = np.bincount(self.row, self.share * nudge)[self.row]
        lost = np.zeros(len(self.totals))
        changes = np.split(self.count * (nudge - mean), self.ends)
        for cells, change in zip(self.cells, changes, strict=True):
            self.fit.sample.pulse()
            for line in cells if len(change) else ():
                np.add.at(lost, line, change)
        return lost

    def _response(self, counts: Floats) -> Floats:
        """How the log of each CPD entry follows a change in the counts."""
        return counts / self.fit.cpds.counts - self.fit.tables.totals(counts) / self.totals

    def _solve(self, tie: Floats) -> Floats:
        """I⁻¹·tie by conjugate gradients, preconditioned by the information of labelled rows."""
        solution, residual = np.zeros(len(tie)), tie.copy()
        direction, as_counts = self._response(residual), tie.copy()
        size = first = residual @ direction
        for _ in range(_MOST_STEPS):
            if size <= 1e-3 * first or size < 1e-9:
                break
            nudge = np.concatenate([direction[cells].sum(axis=0) for cells in self.cells])
            image = as_counts - self._moved(nudge)
            if (curvature := direction @ image) <= 0:
                break
            solution += size / curvature * direction
            residual -= size / curvature * image
            response = self._response(residual)
            last, size = size, residual @ response
            direction = response + size / last * direction
            as_counts = residual + size / last * as_counts
        return solution
