"""Choosing, from what the beam search found, the targets that get a place in the next fit."""

import heapq

import numpy as np

from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import Changes, is_soft
from causalprism.mixtures.likelihood.objective import Prices
from causalprism.mixtures.likelihood.searching.beam import Beam, Candidate
from causalprism.mixtures.likelihood.weights import best_addition
from causalprism.progress import pulse

MOST_TARGETS = 128
"""Rows that need more are no simple mixture, and the search would only grow slow."""

_MOST_NEW = 24
_MOST_SOFT = 6
_MOST_DOUBTFUL = 64
_BENEFIT_OF_DOUBT = 0.6


def propose(fit: Fit, prices: Prices, discount: float) -> dict[Changes, float]:
    """New targets that may earn ``discount`` times their price, each with a first weight."""
    if (room := MOST_TARGETS - len(fit.targets)) <= 0:
        return {}
    beam, discount = Beam(fit), discount * _BENEFIT_OF_DOUBT
    found = [one for one in beam.found.values() if one.target not in fit.targets]
    chosen = _one_by_one(fit, prices, discount, found)
    doubtful = [t for t in beam.near if t not in chosen and t not in fit.targets]
    doubtful = heapq.nlargest(_MOST_DOUBTFUL, doubtful, key=beam.near.__getitem__)
    chosen |= _with_room_made(fit, prices, discount, doubtful)
    spare = list(filter(is_soft, chosen))[_MOST_SOFT:]
    kept = [(target, weight) for target, weight in chosen.items() if target not in spare]
    return dict(kept[: min(2 * _MOST_NEW, room)])


def _one_by_one(
    fit: Fit, prices: Prices, discount: float, found: list[Candidate]
) -> dict[Changes, float]:
    """Best first, each judged beside those already chosen, which may explain the same rows."""
    total, counts = fit.sample.total, fit.sample.counts
    lifted = np.ones(len(counts))
    chosen: dict[Changes, float] = {}
    for one in sorted(found, key=lambda one: prices.least(one.target, ()) - one.gain):
        bar = discount * prices.least(one.target, fit.targets)
        if one.gain >= bar and len(chosen) < _MOST_NEW:
            pulse()
            weight, gain = best_addition(counts[one.rows], one.ratio / lifted[one.rows], total)
            if gain >= bar:
                lifted[one.rows] += weight * one.ratio
                chosen[one.target] = weight
    return chosen


def _with_room_made(
    fit: Fit, prices: Prices, discount: float, others: list[Changes]
) -> dict[Changes, float]:
    """Those of ``others`` that pay once the current targets give way to them."""
    model, size = fit.model(others), len(fit.targets)
    ties = model.curvature[:size, size:]
    given_up = model.covariance(list(range(size))) @ ties
    own = model.curvature.diagonal()[size:]
    slopes = np.maximum(model.slope[size:], 0)
    steps = slopes / np.maximum(own - (ties * given_up).sum(axis=0), 1e-9 * own + 1e-100)
    displaces = (given_up * steps > fit.weights[:, None] / 2).any(axis=0)
    price, chosen = prices.total(fit.targets), {}
    for index, target in enumerate(others):
        pulse()
        weight, gain, extra = (
            steps[index],
            steps[index] * slopes[index] / 2,
            prices.least(target, fit.targets),
        )
        if displaces[index]:
            weights, gain = model.best([*range(size), size + index])
            staying = [t for i, t in enumerate(fit.targets) if weights[i] > fit.weights[i] / 2]
            weight, extra = weights[size + index], prices.total([target, *staying]) - price
        if gain > discount * extra:
            chosen[target] = weight
    return chosen
