"""Letting drift take the place of the targets that imitate it."""

import numpy as np

from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import EMPTY, Change, Changes, How, is_soft
from causalprism.mixtures.likelihood.objective import Prices
from causalprism.mixtures.likelihood.searching.revise import Heirs, revised
from causalprism.mixtures.likelihood.searching.simplify import prune, simplify

_LIGHT = 0.15
_FAINT = 1.0
_PLAINLY_HIT = 3.0
"""In nats a row, for one change and for a whole target."""
_SHADOW = 0.5
"""In nats a row, for a drift of 1."""


def drifted(fit: Fit, prices: Prices) -> Fit:
    """With the drift that suits most nodes, and without the changes that it then explains."""
    best = fit.with_typical_drift()
    if heirs := _faint_majority(fit) or _light_dos(fit, prices):
        trial = fit.swept(heirs).with_typical_drift()
        if trial.mechanisms.drift or (fit.is_soft and EMPTY not in fit.targets):
            trial = revised(trial.swept(), prices).settled(within=1)
            best = max(best, trial, key=prices.merit)
    return fit if best is fit else simplify(prune(best.settled(), prices, 1.0), prices)


def without_shadows(fit: Fit, prices: Prices) -> Fit:
    """Without the weak targets that gain only what drift leaves unexplained.

    Parents that have drifted meet a curve where it is less exact, which reshapes the noise.
    """
    for target in sorted(fit.targets, key=fit.mixture.__getitem__):
        is_measured = all(How.SHIFTED <= change.how <= How.FUNCTION for change in target)
        is_open = fit.mechanisms.drift and target and is_measured and target in fit.targets
        if is_open and sum(_nats(fit, target).values()) < _PLAINLY_HIT:
            heir = max((one for one in (EMPTY, *fit.targets) if one < target), key=len)
            trial = fit.swept({target: heir}).swept().with_typical_drift().settled(within=1)
            drift = max(one.mechanisms.drift for one in (fit, trial))
            allowance = _SHADOW * drift**2 * fit.sample.total
            fit = trial if prices.merit(trial) + allowance > prices.merit(fit) else fit
    return fit


def _nats(fit: Fit, target: Changes) -> dict[Change, float]:
    """How strongly each soft change marks the target's rows."""
    held, rows = fit.held[fit.targets.index(target)], fit.sample.everything
    return {
        change: held @ fit.mechanisms.family_of(change).log_ratio([change], rows) / held.sum()
        for change in sorted(target)
        if change.how
    }


def _faint_majority(fit: Fit) -> Heirs:
    """Each target without its faint changes, where those are all but everywhere."""
    heaviest = fit.targets[place := fit.weights.argmax()]
    heirs = {}
    if fit.is_soft and fit.mixture.get(EMPTY, 0) < _LIGHT:
        for target in filter(is_soft, fit.targets):
            heirs[target] = target - {c for c, nats in _nats(fit, target).items() if nats < _FAINT}
    if is_soft(heaviest):
        rows, logs = fit.mechanisms.log_ratio(heaviest)
        if np.average(logs, weights=fit.held[place, rows]) < _PLAINLY_HIT:
            heirs[heaviest] = EMPTY
    return {target: heir for target, heir in heirs.items() if heir != target}


def _light_dos(fit: Fit, prices: Prices) -> Heirs:
    """Each light do() with the heavy target nearest below it, if drift could then pay."""
    heavy = [EMPTY, *(target for target, weight in fit.mixture.items() if weight >= _LIGHT)]
    light = (target for target in fit.targets if target not in heavy and not is_soft(target))
    heirs = {t: max((one for one in heavy if one <= t), key=len) for t in light}
    heirs = {target: heir for target, heir in heirs.items() if len(target - heir) <= 2}
    # Drift without them has no more evidence than drift with them, and saves only their price.
    saved = prices.total(fit.targets) - prices.total({heirs.get(t, t) for t in fit.targets})
    return heirs if fit.drift_gains[1:].max() + saved > fit.drift_gains[0] else {}
