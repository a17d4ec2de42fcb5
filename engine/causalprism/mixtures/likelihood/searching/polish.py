"""Judging new targets with the mechanisms free to move, and keeping the near misses.

The other steps judge a new target under the present mechanisms. Those were fitted without it, and
have absorbed part of its effect: nearly all of it, if the baseline is small.
"""

import heapq
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import (
    EMPTY,
    Changes,
    by_node,
    hard_part,
    is_soft,
)
from causalprism.mixtures.likelihood.mechanisms.together import Mechanisms
from causalprism.mixtures.likelihood.objective import Prices
from causalprism.mixtures.likelihood.searching.beam import Beam
from causalprism.mixtures.likelihood.searching.information import additions, profiled
from causalprism.mixtures.likelihood.searching.simplify import prune, simplify
from causalprism.mixtures.likelihood.weights import Quadratic

_WORK = 2**17
"""Rows × targets that are judged at once."""
_FEWEST, _MOST = 8, 256
_MOST_TRIALS = 4
_MOST_ROUNDS = 8
_NEAR_MISS = 2.0
_RIDGE = 10
PLAUSIBLE = 5.0
"""In nats: odds of about 1 to 150."""


class NearMiss(NamedTuple):
    """A fit with one target more, which the data do not rule out."""

    mixture: Mapping[Changes, float]
    gain: float
    """In evidence."""


class Polished(NamedTuple):
    fit: Fit
    model: Quadratic
    """Of the fit's weights and then of no intervention's, with all else profiled out."""
    near_misses: list[NearMiss]


def polished(fit: Fit, prices: Prices, start: Mechanisms | None = None) -> Polished:
    """``fit`` with the absorbed targets that pay. From ``start`` it also tries many at once."""
    for _ in range(_MOST_ROUNDS):
        others = _neighbours(fit) if start else _likeliest(fit)
        model, near_misses = profiled(fit, others), list[NearMiss]()
        for trial in _trials(fit, prices, model, others, start):
            if isinstance(trial, Fit):
                if (better := _improved(fit, trial, prices)) is not fit:
                    fit = better
                    break
                trial = NearMiss(trial.mixture, trial.evidence - fit.evidence)
            extra = prices.total(trial.mixture) - prices.total(fit.targets)
            is_allowed = prices.breaches(trial.mixture) <= prices.breaches(fit.targets)
            if is_allowed and trial.gain > extra - PLAUSIBLE:
                near_misses.append(trial)
        else:
            return Polished(_along_the_ridge(fit, model), model, near_misses)
    return Polished(fit, profiled(fit, _likeliest(fit)), [])


def _improved(fit: Fit, trial: Fit, prices: Prices) -> Fit:
    if prices.merit(trial) > prices.merit(fit) - _NEAR_MISS:
        trial = simplify(trial, prices, is_strict=not fit.is_soft)
    is_better = set(trial.targets) != set(fit.targets) and prices.merit(trial) > prices.merit(fit)
    return trial.settled(within=0.02) if is_better else fit


def _along_the_ridge(fit: Fit, model: Quadratic) -> Fit:
    """Sweeps crawl where weights and mechanisms can trade places, so the last step is Newton's."""
    size = len(fit.targets)
    free, fixed = (one.covariance(list(range(size))).diagonal() for one in (model, fit.model()))
    if not (free > _RIDGE * fixed).any():
        return fit
    held = Fit.of(fit.mechanisms.refitted(fit.held, fit.targets), fit.mixture, is_held=True)
    step = np.linalg.lstsq(model.curvature[:size, :size], held.model().slope)[0]
    if (fit.weights + step).min() <= 0:
        return fit
    moved = fit.moved(dict(zip(fit.targets, fit.weights + step, strict=True)))
    return moved if moved.targets == fit.targets and moved.evidence > fit.evidence else fit


def _trials(
    fit: Fit, prices: Prices, model: Quadratic, others: list[Changes], start: Mechanisms | None
) -> Iterator[Fit | NearMiss]:
    """Only a target that comes near to paying is worth a real refit."""
    size, price = len(fit.targets), prices.total(fit.targets)
    steps, gains = additions(model, size)
    hopes = {}
    for index in np.flatnonzero(gains > 0.3).tolist():
        staying = compress(fit.targets, steps[index, :size] > -0.75 * fit.weights)
        if (hope := gains[index] + price - prices.total([*staying, others[index]])) > -PLAUSIBLE:
            hopes[index] = hope
    for index in heapq.nlargest(_MOST_TRIALS, hopes, hopes.__getitem__):
        is_close = hopes[index] > -_NEAR_MISS
        weights = model.weights + (0.9 if is_close else 1) * steps[index]
        pairs = zip([*fit.targets, *others], weights.tolist(), strict=True)
        mixture = {target: weight for target, weight in pairs if weight > 1e-9}
        yield fit.moved(mixture).settled() if is_close else NearMiss(mixture, gains[index])
    if start:
        # Some targets pay only together, and the baseline's own CPDs have absorbed none of them.
        best = [others[index] for index in np.argsort(-gains, kind="stable")[:24]]
        afresh = Fit.of(start, dict.fromkeys([EMPTY, *best], 0.0) | fit.mixture)
        yield simplify(prune(afresh.settled(), prices, 1.0), prices, is_strict=True)


def _likeliest(fit: Fit) -> list[Changes]:
    near = Beam(fit, is_shallow=True).near if fit.mechanisms.tables else {EMPTY: 0.0}
    new = [target for target in near if target not in fit.targets and not is_soft(target)]
    return heapq.nlargest(_FEWEST, new, near.__getitem__)


def _neighbours(fit: Fit) -> list[Changes]:
    """The targets outside ``fit`` that set one node more or fewer than one of its own."""
    tables, near = fit.mechanisms.tables, dict.fromkeys(_likeliest(fit))
    assert tables is not None
    for target in [EMPTY, *sorted(fit.targets, key=fit.mixture.__getitem__, reverse=True)]:
        changed = by_node(target)
        free = [change for change in tables.seeds if change.node not in changed]
        near |= dict.fromkeys(target ^ {change} for change in [*hard_part(target), *free])
    most = int(np.clip(_WORK // len(fit.sample), _FEWEST, _MOST))
    return [target for target in near if target not in fit.targets][:most]
