"""The second-order model of the weights and the CPDs together, for problems with few cells.

CPDs that were refitted without a target have absorbed its effect, nearly all of it if the baseline
is small. Under those CPDs the target seems to gain nothing. This model says what it gains once the
CPDs give that back, and where they then go.
"""

from collections.abc import Sequence

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.fit import Fit, fit_weights
from causalprism.mixtures.likelihood.values import Coded
from causalprism.mixtures.likelihood.weights import Quadratic

_MOST_CELLS = 1200
_MOST_PAIRS = 2**22
_MOST_LOG_STEP = 1.0


def is_affordable(fit: Fit) -> bool:
    """The model is dense, so it takes time as the cube of the cells."""
    rows, nodes = fit.sample.cells.shape
    return len(fit.cpds.counts) <= _MOST_CELLS and rows * nodes**2 <= _MOST_PAIRS


class Joint:
    """Over the targets of ``fit``, and after them ``others`` at weight 0."""

    def __init__(self, fit: Fit, others: Sequence[Coded]) -> None:
        sample, size = fit.sample, len(fit.targets)
        self.fit, self.targets = fit, [*fit.targets, *others]
        sets = np.array([sample.values.sets(target) for target in self.targets], dtype=float)
        shares = fit.ratios.T * fit.weights
        hit = shares @ sets[:size]
        cells = len(fit.cpds.counts)
        model = fit.model(others)
        ties = np.empty((cells, len(self.targets)))
        for index, target in enumerate(self.targets):
            sample.pulse()
            rows, ratio = fit.ratio(target)
            amounts = (hit[rows] - sets[index]) * (ratio * sample.counts[rows])[:, None]
            ties[:, index] = np.bincount(sample.cells[rows].ravel(), amounts.ravel(), cells)
        kept = np.eye(cells) - _response(fit, _doubt(fit, shares, sets[:size], hit))
        self._response = np.linalg.solve(kept, _response(fit, ties))
        curvature = model.curvature - ties.T @ self._response
        self.model = Quadratic(model.weights, model.slope, (curvature + curvature.T) / 2)
        """Of the weights, with the CPDs profiled out."""

    def moved(self, step: Floats) -> Fit:
        """The fit near the weights plus ``step``, with the CPDs moved to suit them."""
        fit = self.fit
        change = np.clip(self._response @ step, -_MOST_LOG_STEP, _MOST_LOG_STEP)
        counts = np.maximum(fit.cpds.counts * np.exp(change), fit.tables.pseudo)
        cpds = fit.tables.start(fit.sample, counts)
        weights = self.model.weights + step
        used = np.flatnonzero(weights).tolist()
        start = {self.targets[index]: max(weights[index], 0.0) for index in used}
        return fit_weights(fit.sample, fit.tables, cpds, start).swept()


def _doubt(fit: Fit, shares: Floats, sets: Floats, hit: Floats) -> Floats:
    """Cells × cells: the covariance of their counts over the rows' unknown targets."""
    sample, cells = fit.sample, len(fit.cpds.counts)
    doubt = np.zeros(cells**2)
    for node, column in enumerate(sample.cells.T):
        sample.pulse()
        both = shares @ (sets * sets[:, [node]]) - hit * hit[:, [node]]
        pairs = column[:, None] * cells + sample.cells
        np.add.at(doubt, pairs.ravel(), (both * sample.counts[:, None]).ravel())
    return doubt.reshape(cells, cells)


def _response(fit: Fit, changes: Floats) -> Floats:
    """How the log of each CPD entry follows each column of ``changes`` in the counts."""
    tables, counts = fit.tables, fit.cpds.counts
    totals = np.add.reduceat(changes, tables.starts) / np.bincount(tables.setting, counts)[:, None]
    return np.asarray(changes / counts[:, None] - totals[tables.setting])
