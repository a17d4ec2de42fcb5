"""Finding the targets that CPDs from a small baseline have absorbed.

The other steps judge a new target under the present CPDs. Where those rest mostly on the mixed
rows they can imitate a target almost perfectly, so here each is judged with the CPDs free to move.
"""

import heapq
from collections.abc import Iterator
from itertools import compress

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.fit import Fit, fit_weights
from causalprism.mixtures.likelihood.joint import Joint, is_affordable
from causalprism.mixtures.likelihood.price import Prices
from causalprism.mixtures.likelihood.simplify import merit, prune, simplify
from causalprism.mixtures.likelihood.values import EMPTY, Coded

_MOST_TARGETS = 32
_MOST_NEIGHBOURS = 256
_WIDTH = 12
_MOST_TRIALS = 4
_MOST_ROUNDS = 8
_BENEFIT_OF_DOUBT = 0.35
_NEAR_MISS = 2.0
_SIGNIFICANT = 1.92
"""Half the 95% point of χ² with one degree of freedom."""
_PLAUSIBLE = 3.0
"""In nats: odds of 1 to 20."""


def polished(fit: Fit, prices: Prices) -> tuple[Fit, list[Fit]]:
    """``fit`` with the absorbed targets that pay, and the rivals that the data do not rule out."""
    for _ in range(_MOST_ROUNDS):
        if len(fit.targets) > _MOST_TARGETS or not is_affordable(fit):
            break
        rivals = []
        for trial in _trials(fit, prices):
            best = trial
            if merit(trial, prices) > merit(fit, prices) - _NEAR_MISS:
                best = simplify(trial, prices)
            if set(best.targets) != set(fit.targets) and merit(best, prices) > merit(fit, prices):
                fit = best.settled(within=0.02)
                break
            is_likelier = trial.evidence > fit.evidence + _SIGNIFICANT
            if is_likelier or merit(trial, prices) > merit(fit, prices) - _PLAUSIBLE:
                rivals.append(trial)
        else:
            return fit, rivals
    return fit, []


def _trials(fit: Fit, prices: Prices) -> Iterator[Fit]:
    """The fits with one more target that promise most, and then one that may have several."""
    size, price = len(fit.targets), prices.total(fit.targets)
    heaviest = sorted(fit.targets, key=fit.mixture.__getitem__, reverse=True)
    joint = Joint(fit, _neighbours(fit, [EMPTY, *heaviest]))
    best = _likeliest(joint, _additions(joint)[1])
    joint = Joint(fit, list(dict.fromkeys([*best, *_neighbours(fit, best)])))
    steps, gains = _additions(joint)
    hopes = {}
    for index in np.flatnonzero(gains > 0.5).tolist():
        staying = compress(fit.targets, steps[index, :size] > -0.75 * fit.weights)
        extra = prices.total([*staying, joint.targets[size + index]]) - price
        if gains[index] > _BENEFIT_OF_DOUBT * extra:
            hopes[index] = gains[index] - extra
    for index in heapq.nlargest(_MOST_TRIALS, hopes, hopes.__getitem__):
        yield joint.moved(0.95 * steps[index]).settled()
    # Some targets pay only together, and the baseline's own CPDs have absorbed none of them.
    start = dict.fromkeys([EMPTY, *_likeliest(joint, gains)], 0.0) | fit.mixture
    afresh = fit_weights(fit.sample, fit.tables, fit.tables.start(fit.sample), start)
    yield simplify(prune(afresh.settled(), prices, 1.0), prices)


def _additions(joint: Joint) -> tuple[Floats, Floats]:
    """For each new target, the best change of all weights if it alone is added, and its gain."""
    model, weights = joint.model, joint.fit.weights
    size = len(weights)
    own, ties = model.curvature[:size, :size], model.curvature[:size, size:]
    given_up = np.linalg.lstsq(own, ties)[0]
    slopes = np.maximum(model.slope[size:] - model.slope[:size] @ given_up, 0)
    curvatures = np.maximum(model.curvature.diagonal()[size:] - (ties * given_up).sum(axis=0), 1e-9)
    # A step ends where it has used up the weight of some other target.
    room = 1 / np.maximum((given_up / weights[:, None]).max(axis=0), 1)
    added = np.minimum(slopes / curvatures, room)
    steps = np.hstack([-given_up.T, np.eye(len(added))]) * added[:, None]
    return steps, added * (slopes - added * curvatures / 2)


def _likeliest(joint: Joint, gains: Floats) -> list[Coded]:
    others = joint.targets[len(joint.fit.targets) :]
    return [others[index] for index in np.argsort(-gains, kind="stable")[:_WIDTH].tolist()]


def _neighbours(fit: Fit, targets: list[Coded]) -> list[Coded]:
    """The targets outside ``fit`` that set one node more or fewer than one of ``targets``."""
    values, near = fit.sample.values, {EMPTY: None}
    for target in targets:
        free = np.flatnonzero(~values.sets(target)[values.node]).tolist()
        near |= dict.fromkeys(target ^ {value} for value in [*sorted(target), *free])
    return [target for target in near if target not in fit.targets][:_MOST_NEIGHBOURS]
