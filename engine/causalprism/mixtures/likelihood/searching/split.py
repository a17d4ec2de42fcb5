"""Splitting a target in which a strong change to a few rows passes for a faint change to all.

An off-target hit looks like that. No new target gains much until the change has been refitted.
"""

import numpy as np

from causalprism.mixtures.likelihood.fit import Fit, bounded_exp
from causalprism.mixtures.likelihood.mechanisms.family import Change, is_soft
from causalprism.mixtures.likelihood.objective import Prices

_UNEVEN = 2.0
"""In standard errors."""
_FAINT = 0.5
"""In nats a row. The beam search splits off stronger changes."""
_KEEPING = 0.3


def split(fit: Fit, prices: Prices) -> Fit:
    """With the most uneven faint change left to a part of its target's rows, if that pays."""
    scores = {
        (place, change): _unevenness(fit, place, change)
        for place, target in enumerate(fit.targets)
        for change in sorted(target)
        if change.how and is_soft(target - {change}) and target - {change} not in fit.targets
    }
    if not scores or max(scores.values()) < _UNEVEN:
        return fit
    place, change = max(scores, key=scores.__getitem__)
    logs = fit.mechanisms.family_of(change).log_ratio([change], fit.sample.everything)
    order = np.argsort(logs)
    rest = order[fit.held[place, order].cumsum() < (1 - _KEEPING) * fit.held[place].sum()]
    held = np.vstack([fit.held, np.zeros(len(logs))])
    held[-1, rest], held[place, rest] = held[place, rest], 0
    targets = [*fit.targets, fit.targets[place] - {change}]
    weights = dict(zip(targets, held.sum(axis=1) / fit.sample.total, strict=True))
    trial = Fit.of(fit.mechanisms.refitted(held, targets), weights)
    trial = trial.settled(goal=prices.merit(fit) + prices.total(trial.targets))
    return max(fit, trial, key=prices.merit)


def _unevenness(fit: Fit, place: int, change: Change) -> float:
    """The score test for rows that lack ``change``, allowing for its size having been fitted."""
    rows = np.flatnonzero(fit.held[place] > 0.05)
    held = fit.held[place, rows]
    logs = fit.mechanisms.family_of(change).log_ratio([change], rows)
    if not len(rows) or (nats := np.average(logs, weights=held)) > _FAINT:
        return 0.0
    scores, sizes = bounded_exp(-logs) - 1, logs - nats
    left = scores - sizes * (held @ (scores * sizes)) / (held @ sizes**2 + 1e-12)
    return float(held @ scores / np.sqrt(held @ left**2 + 1e-12))
