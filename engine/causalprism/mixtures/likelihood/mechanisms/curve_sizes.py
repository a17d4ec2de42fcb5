"""What a change does to a measurement, in the column's own units."""

import math
from collections.abc import Callable

import numpy as np

from causalprism.arrays import Floats, Reals
from causalprism.mixtures.likelihood.mechanisms.curve import BaselineCurve, Curve, Numbers
from causalprism.mixtures.likelihood.mechanisms.family import Z_95, Change, How, Size

_KINDS = {
    How.SHIFTED: "shifted",
    How.RESCALED: "shifted",
    How.SET: "set",
    How.FUNCTION: "another function",
}
_FAINTEST = 0.15
_MOST_INHERITED = 1.0
_INHERITED = 0.35
"""No curve is exact. A change is minor below this share of what its parents' move might do."""
_DRIFTED = 3.0
_PUSHED = 0.75
"""With this share of the rows at its limit, a node may have gone any way beyond it."""
_IN_SIGHT = 3.0
"""In nats: the evidence that some of a target's values are not at a limit."""


def size_of(curve: Curve, change: Change, held: Floats, error: Callable[[Reals], float]) -> Size:
    baseline, how, numbers = curve.baseline, change.how, curve.numbers_of(change)
    weights = held * curve.usable + 1e-300
    weights /= weights.sum()
    at_limits = 0.0 if curve.sides is None else float(weights @ curve.sides)
    if abs(at_limits) > _PUSHED and _evidence_in_sight(curve, held) < _IN_SIGHT:
        # Nothing shows how far beyond its limit the node went, so it counts as set there.
        how, numbers = How.SET, Numbers(float(weights @ curve.y), 0.0, numbers.s)
        value = baseline.scale.limits[at_limits > 0]
        variance = curve.sigma**2 / float(held @ curve.usable + 1)
    else:
        level = baseline.scale.values(np.array(numbers.a * baseline.unit))
        value = float(np.clip(level, *baseline.scale.limits))
        pulls = curve.under(how, numbers, slice(None))[2]
        variance = error(pulls * curve.usable / (numbers.s * curve.sigma)) ** 2
    reach = Z_95 * np.sqrt(variance + curve.doubt(weights[None].astype(np.float32))[0])
    shift = numbers.a + (numbers.b - 1) * float(weights @ curve.expected)
    nats = float(weights @ curve.log_ratio(change))
    steps = curve.x @ weights.astype(np.float32) - baseline.centre
    effects = np.bincount(baseline.owners, steps * curve.parameters[:-1]) / curve.sigma
    inherited = dict(zip(baseline.parents, effects[1:].tolist(), strict=True))
    # Under sharp noise even a slight shift marks the rows strongly.
    plain = (shift**2 + 2 * np.log(numbers.s) ** 2) / 2 if how <= How.RESCALED else nats
    apparent = math.sqrt(2 * max(min(nats, plain), 0))
    slack = max(min(_INHERITED * float(np.abs(steps) @ baseline.reach), _MOST_INHERITED), _FAINTEST)
    may_follow = apparent <= slack or any(
        effect * shift > 0 and curve.design.share_at_limits(parent, weights) > _PUSHED
        for parent, effect in inherited.items()
    )
    wander = _DRIFTED * min(math.sqrt(baseline.wander[0, 0]), 1.5)
    # On a bent scale the size depends on the level, so it is that for a typical baseline row.
    after = numbers.a if how is How.SET and baseline.scale.bend else shift
    return Size(
        _KINDS[how],
        *_in_own_units(baseline, after, reach),
        value=value if how is How.SET else None,
        nats=nats,
        effect=shift / curve.sigma,
        distance=max(curve.distance(held), math.sqrt(max(nats, 0))),
        like_drift=0.0 if may_follow else apparent / wander,
        inherited=inherited,
    )


def _evidence_in_sight(curve: Curve, held: Floats) -> float:
    """What is lost if the other targets take the exact values, less what those at a limit gain."""
    counts = curve.design.sample.counts
    shares = (held / counts * curve.exact).clip(max=0.999)
    return float(counts @ (-np.log1p(-shares) - shares))


def _in_own_units(baseline: BaselineCurve, move: float, reach: float) -> tuple[float, float, float]:
    """The size of a typical row's ``move``, and its interval."""
    ends = np.array([[move, move - reach, move + reach, move], [0, 0, 0, 0]]) * baseline.unit
    ends[:, -1] += Z_95 / np.sqrt(baseline.rows + 1)  # that row is itself an estimate
    size, low, high, nearby = np.subtract(*baseline.scale.values(ends)).tolist()
    return (
        size,
        size - math.hypot(low - size, nearby - size),
        size + math.hypot(high - size, nearby - size),
    )
