"""Other answers that the data do not rule out, as the weights that they give the fit's targets."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtri

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.answer import Answer
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms import dirichlet
from causalprism.mixtures.likelihood.mechanisms.family import EMPTY, is_soft
from causalprism.mixtures.likelihood.objective import Prices
from causalprism.mixtures.likelihood.reporting.blanks import weights_by_blanks
from causalprism.mixtures.likelihood.searching.polish import PLAUSIBLE, NearMiss
from causalprism.mixtures.likelihood.weights import Quadratic

_LIGHT_LEVEL = 0.01
_HIDDEN_ROWS = 10
"""A target can go unseen if it would hold no more than this many of the baseline's rows."""
_WIDER = (2.0, 1.4)
_SIGNIFICANT = 1.92
"""Half the 95% point of χ² with one degree of freedom."""


class Rival(NamedTuple):
    weights: Floats
    why: Literal[
        "near miss", "light targets", "drift", "weaker change", "stronger change", "blanks"
    ]
    target: int | None = None
    """The place of the target whose share is in doubt."""
    nodes: tuple[int, ...] = ()
    """The nodes whose blanks it rests on."""


def rivals(answer: Answer) -> list[Rival]:
    fit, model = answer.fit, answer.model
    return [
        *(_near_miss(fit, one) for one in answer.near_misses),
        *_narrow_wins(fit, model, answer.prices),
        *_trade_offs(fit),
        *_every_state(answer),
        *_escapers(fit, model),
        *_light_targets(fit),
        *_telling_blanks(answer),
        *_beyond_the_baseline(answer),
        *_wide_drift(answer),
        Rival(_weights_without(fit, answer.unsure), "near miss"),
    ]


def _weights_without(fit: Fit, places: Sequence[int]) -> Floats:
    return np.where(np.isin(range(len(fit.targets)), places), 0, fit.weights)


def _wide_drift(answer: Answer) -> Iterator[Rival]:
    """So wide a drift may itself be an intervention, which left no row untouched."""
    if answer.has_wide_drift and not answer.has_wide_response:
        yield Rival(_weights_without(answer.fit, answer.untouched), "drift")


def _beyond_the_baseline(answer: Answer) -> Iterator[Rival]:
    """A small baseline gives the noise so rough a shape that a light target can hide in it."""
    fit = answer.fit
    hidden = _HIDDEN_ROWS * (1 / answer.baseline.rows - 1 / fit.sample.total)
    if hidden > 0 and fit.mechanisms.curves and answer.untouched:
        weights = fit.weights.copy()
        weights[answer.untouched] *= max(1 - hidden / weights[answer.untouched].sum(), 0)
        yield Rival(weights, "near miss")


def _telling_blanks(answer: Answer) -> Iterator[Rival]:
    if (baseline := answer.baseline.sample) is not None:
        nodes, weights = weights_by_blanks(answer.fit, baseline)
        yield Rival(weights, "blanks", nodes=nodes)


def _near_miss(fit: Fit, other: NearMiss) -> Rival:
    """A target just under the threshold leaves its weight to its neighbours.

    Chance may have held it under, so the rival gives it one standard error more than its fit does.
    """
    moved = np.array([other.mixture.get(target, 0.0) for target in fit.targets]) - fit.weights
    errors = np.sqrt(2 * max(other.gain, 0.5))
    return Rival(np.maximum(fit.weights + moved * (1 + 1 / errors), 0), "near miss")


def _narrow_wins(fit: Fit, model: Quadratic, prices: Prices) -> Iterator[Rival]:
    """A target just over the threshold was helped there by chance, and may not be there at all."""
    size = len(fit.targets)
    own = Quadratic(fit.weights, np.zeros(size), model.curvature[:size, :size])
    if size == 1 or own.curvature.diagonal().min() <= 0:
        return  # there is no other target, or a flat ridge that the intervals already span
    variances = own.covariance(list(range(size))).diagonal()
    for place, (target, weight) in enumerate(fit.mixture.items()):
        if not target or is_soft(target):
            continue
        if 0 < weight**2 / (2 * variances[place]) < prices.least(target, fit.targets) + PLAUSIBLE:
            weights = own.best([other for other in range(size) if other != place])[0]
            yield Rival(weights / (weights.sum() + 1e-300), "near miss")


def _trade_offs(fit: Fit) -> Iterator[Rival]:
    """A weak change in many rows can look like a strong one in a few."""
    tables, held = fit.mechanisms.tables, fit.held
    untouched = np.array([not target for target in fit.targets], dtype=float)
    for place, target in enumerate(fit.targets):
        change = min(target, default=None)
        if not (tables and change and change.node in tables.nodes and len(target) == 1):
            continue
        if sum(change in other for other in fit.targets) > 1:
            continue
        own = np.eye(len(fit.targets))[place]
        usual = tables.cells.table(change.node, tables.prior)
        tally = tables.tally(change.node, (own + untouched) @ held)
        rows, shares = tally.sum(axis=1, keepdims=True), usual / usual.sum(axis=1, keepdims=True)
        together = (own + untouched) @ fit.weights
        if change.how:
            # No share can be less than the part of the rows that would otherwise have differed.
            noise = np.sqrt(rows * shares * (1 + rows / usual.sum(axis=1, keepdims=True)))
            excess = tally - rows * shares
            by_cell = np.maximum(-excess - noise, 0).sum()
            by_state = np.maximum(
                -excess.sum(axis=0) - 2 * np.sqrt((noise**2).sum(axis=0)), 0
            ).sum()
            least = min(max(by_cell, by_state) / fit.sample.total, fit.weights[place])
            yield Rival(
                fit.weights + (own - untouched) * (least - fit.weights[place]),
                "stronger change",
                place,
            )
        else:
            hit = min(fit.weights[place] / together, 1 - 1e-9)
            if not (widest := _widest_tilt(usual, tally, int(change.start[0]), hit)):
                continue
            together *= widest
        yield Rival(
            fit.weights + (own - untouched) * (together - fit.weights[place]),
            "weaker change",
            place,
        )


def _every_state(answer: Answer) -> Iterator[Rival]:
    """Setting a node to each of its states is also another table, in any number of rows."""
    fit = answer.fit
    alone = np.array([min(t).node if len(t) == 1 and not is_soft(t) else -1 for t in fit.targets])
    for node in set(alone.tolist()) - {-1}:
        if np.count_nonzero(alone == node) == len(answer.baseline.nodes[node].states):
            own = fit.weights * (alone == node)
            spare = fit.weights[answer.untouched].sum()
            yield Rival(
                _weights_without(fit, answer.untouched) + own * spare / own.sum(), "near miss"
            )


def _widest_tilt(usual: Floats, tally: Floats, state: int, hit: float) -> float | None:
    """The largest share in which a tilt does as well as setting ``state`` in the share ``hit``."""
    totals = usual.sum(axis=1, keepdims=True)
    as_set = usual * (1 - hit) + hit * totals * (np.arange(usual.shape[1]) == state)
    bar = dirichlet.log_predictive(as_set, tally) - _SIGNIFICANT
    expected = usual / totals * tally.sum(axis=1, keepdims=True)
    for share in (1.0, *(hit * times for times in _WIDER if hit * times < 1)):
        changed = tally - (1 - share) * expected
        if changed.sum(axis=0).min() >= 0:
            as_tilted = usual * (1 - share) + share * dirichlet.tilted(usual, changed)
            if dirichlet.log_predictive(as_tilted, tally) > bar:
                return share
    return None


def _escapers(fit: Fit, model: Quadratic) -> Iterator[Rival]:
    """Where no row seems untouched, a stronger change in fewer rows may do as well."""
    size = len(fit.targets)
    if EMPTY in fit.targets or not fit.is_soft:
        return
    # The model's first weight after the fit's own is that of no intervention.
    step = np.append(-fit.weights, 1)
    slope, curvature = (
        model.slope[: size + 1] @ step,
        max(step @ model.curvature[: size + 1, : size + 1] @ step, 1e-9),
    )
    escaped = (slope + np.sqrt(slope**2 + 2 * _SIGNIFICANT * curvature)) / curvature
    # No share can be less than the part of the rows that would otherwise have differed.
    least = fit.sample.counts @ np.maximum(1 - np.exp(-fit.log_fit.clip(-50)), 0) / fit.sample.total
    yield Rival(fit.weights * max(1 - escaped, least), "stronger change", int(fit.weights.argmax()))


def _light_targets(fit: Fit) -> Iterator[Rival]:
    """Many targets of one node each, too light to name, can still hold much weight together.

    Setting a node in a share w of the rows takes that share from each of its other states.
    """
    tables = fit.mechanisms.tables
    if not tables or EMPTY not in fit.targets:
        return
    cells, tally = tables.cells, tables.left_alone(fit.held, fit.targets)
    rows = cells.totals(tally)
    expected = rows * tables.baseline / cells.totals(tables.baseline)
    excess, usual = cells.by_value(tally - expected), cells.by_value(expected) + 1

    def is_beyond_chance(counts: Floats) -> bool:
        variance = cells.by_value(expected * (1 + rows / cells.totals(counts))) + 1
        return bool(
            (excess**2 / variance).sum()
            > chdtri(max(len(excess) - len(cells.sizes), 1), _LIGHT_LEVEL)
        )

    if is_beyond_chance(tables.baseline):
        light = -np.minimum.reduceat(excess / usual, cells.first_value[:-1]).sum()
        weights = np.maximum(fit.weights - np.array([not t for t in fit.targets]) * light, 0)
        yield Rival(weights, "light targets" if is_beyond_chance(tables.prior) else "drift")
