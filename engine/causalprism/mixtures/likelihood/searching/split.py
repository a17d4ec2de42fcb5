"""Splitting a target in which a change to some of the rows passes for a vaguer change to all.

An off-target hit looks like that. No new target gains much until the change has been refitted.
"""

import heapq
from collections.abc import Collection
from itertools import combinations

import numpy as np

from causalprism.mixtures.likelihood.fit import Fit, bounded_exp
from causalprism.mixtures.likelihood.mechanisms.family import Change, Changes, by_node, is_soft
from causalprism.mixtures.likelihood.objective import Prices
from causalprism.mixtures.likelihood.searching.revise import revised

_UNEVEN = 2.0
"""In standard errors."""
_FAINT = 0.5
"""In nats a row. The beam search splits off stronger changes, unless they are wide."""
_WIDE = 1.05
_KEEPING = 0.3
_MOST_TRIALS = 2


def split(fit: Fit, prices: Prices) -> Fit:
    """With faint or wide changes left to a part of their target's rows, wherever that pays."""
    for first, second in () if prices.has_kinds else combinations(fit.targets, 2):
        # Two targets with the same nodes may have been parted at the wrong place.
        is_twin = (
            len(first) > 1 and is_soft(first) and by_node(first).keys() == by_node(second).keys()
        )
        if is_twin and {first, second} <= set(fit.targets):
            merged = revised(fit.swept({second: first}).swept(), prices)
            fit = max(
                fit,
                _split(merged, set(merged.targets) - {*fit.targets} | {first}, prices),
                key=prices.merit,
            )
    return _split(fit, fit.targets, prices)


def _split(fit: Fit, targets: Collection[Changes], prices: Prices) -> Fit:
    hopes = {
        (target, change): _hope(fit, place, change, prices)
        for place, target in enumerate(fit.targets)
        for change in sorted(target if target in targets else ())
        if change.how and is_soft(target - {change}) and target - {change} not in fit.targets
    }
    for target, change in heapq.nlargest(_MOST_TRIALS, hopes, hopes.__getitem__):
        if hopes[target, change] > _UNEVEN and target in fit.targets:
            fit = max(fit, _parted(fit, target, change, prices), key=prices.merit)
    return fit


def _parted(fit: Fit, target: Changes, change: Change, prices: Prices) -> Fit:
    place = fit.targets.index(target)
    logs = fit.mechanisms.family_of(change).log_ratio([change], fit.sample.everything)
    keeps = logs > 0
    if is_faint := np.average(logs, weights=fit.held[place]) < _FAINT:
        order = np.argsort(-logs)
        keeps[order] = fit.held[place, order].cumsum() < _KEEPING * fit.held[place].sum()
    held = np.vstack([fit.held, fit.held[place] * ~keeps])
    held[place] *= keeps
    targets = [*fit.targets, target - {change}]
    weights = dict(zip(targets, held.sum(axis=1) / fit.sample.total, strict=True))
    trial = Fit.of(fit.mechanisms.refitted(held, targets), weights)
    if not is_faint:  # the wide change may now be a plain one
        trial = revised(trial.swept().swept(), prices)
    return trial.settled(goal=prices.merit(fit) + prices.total(trial.targets))


def _hope(fit: Fit, place: int, change: Change, prices: Prices) -> float:
    """In standard errors, the sign that some of the target's rows lack ``change``."""
    curve = fit.mechanisms.curves.get(change.node)
    if curve is None or prices.has_kinds:  # each kind of row widens every change
        return _unevenness(fit, place, change)
    widening = np.log(curve.numbers_of(change).s / _WIDE) * np.sqrt(2 * fit.held[place].sum())
    return max(float(widening), _unevenness(fit, place, change))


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
