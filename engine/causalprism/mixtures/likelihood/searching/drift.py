"""Letting drift take the place of the targets that imitate it."""

import math
from collections.abc import Collection

from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import (
    BEYOND_DRIFT,
    EMPTY,
    Change,
    Changes,
    How,
    Size,
    is_soft,
)
from causalprism.mixtures.likelihood.objective import Prices
from causalprism.mixtures.likelihood.searching.revise import Heirs, revised
from causalprism.mixtures.likelihood.searching.simplify import prune, simplify

_LIGHT = 0.15
_FAINT = 1.0
_PLAINLY_HIT = 3.0
"""In nats a row, for one change and for a whole target."""
_SHADOW = 0.5
"""In nats a row, for a drift of 1 and Gaussian noise. Noise with a sharp edge shows more."""


def drifted(fit: Fit, prices: Prices) -> Fit:
    """With the drift that suits most nodes, and without the changes that it then explains."""
    best = fit.with_typical_drift()
    if heirs := _faint_majority(fit, prices) or _light_dos(fit, prices):
        trial = fit.swept(heirs).with_typical_drift()
        if trial.mechanisms.drift or (fit.is_soft and EMPTY not in fit.targets):
            trial = revised(trial.swept(), prices).settled(within=1)
            best = max(best, trial, key=prices.merit)
    return fit if best is fit else simplify(prune(best.settled(), prices, 1.0), prices)


def without_shadows(fit: Fit, prices: Prices) -> Fit:
    """Without the weak targets that gain only what drift leaves unexplained.

    Parents that have drifted meet a curve where it is less exact, which reshapes the noise.
    """
    if prices.has_kinds or not fit.mechanisms.drift:
        return fit  # with kinds, the prices already allow for inexact curves
    curves = fit.mechanisms.curves
    for target in sorted(fit.targets, key=fit.mixture.__getitem__):
        is_open = _is_measured(target) and target in fit.targets
        if is_open and _is_faint(_sizes(fit, target).values(), _PLAINLY_HIT):
            heir = max((one for one in (EMPTY, *fit.targets) if one < target), key=len)
            trial = fit.swept({target: heir}).swept().with_typical_drift().settled(within=1)
            drift = max(one.mechanisms.drift for one in (fit, trial))
            sharpness = max(curves[change.node].baseline.noise.information for change in target)
            allowance = _SHADOW * sharpness * drift**2 * fit.sample.total
            fit = trial if prices.merit(trial) + allowance > prices.merit(fit) else fit
    return fit


def _sizes(fit: Fit, target: Changes) -> dict[Change, Size]:
    return fit.mechanisms.sizes(target, fit.held[fit.targets.index(target)])


def _is_measured(target: Changes) -> bool:
    return bool(target) and all(How.SHIFTED <= change.how <= How.FUNCTION for change in target)


def _is_faint(sizes: Collection[Size], nats: float) -> bool:
    is_far = any(BEYOND_DRIFT < size.distance < math.inf for size in sizes)
    return not is_far and sum(size.nats for size in sizes) < nats


def _faint_majority(fit: Fit, prices: Prices) -> Heirs:
    """Each target without its faint changes, where those are all but everywhere."""
    heaviest, heirs = fit.targets[fit.weights.argmax()], {}
    # Among kinds of rows, a drift that is large enough can hide a drug that hit them all.
    if fit.mixture.get(EMPTY, 0) < _LIGHT and not prices.has_kinds:
        for target in filter(_is_measured, fit.targets):
            sizes = _sizes(fit, target).items()
            heirs[target] = target - {c for c, size in sizes if _is_faint([size], _FAINT)}
    if is_soft(heaviest) and _is_faint(_sizes(fit, heaviest).values(), _PLAINLY_HIT):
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
