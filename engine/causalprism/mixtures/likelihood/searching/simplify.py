"""Making a fit cheaper: removing targets, dropping a node from one, merging several into one.

A second-order model of the likelihood ranks the moves, and only a real refit accepts one.
"""

import heapq
import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import (
    EMPTY,
    Changes,
    hard_part,
    is_soft,
)
from causalprism.mixtures.likelihood.objective import Prices
from causalprism.mixtures.likelihood.searching.revise import best_ways, handovers, lumps, revised
from causalprism.mixtures.likelihood.weights import log_likelihood
from causalprism.progress import pulse

Refusals = dict[Hashable, float]
"""The moves that were tried, each with the merit by which it fell short."""

_NEAR_MISS = 3.0
_HOPELESS = 40.0
_MOST_PASSES = 5
_MOST_SOFTENED = 2
_MOST_MOVES = 64
_SIBLING_SLACK = 8
_PATIENCE = 8
"""Failed moves after which the less promising ones are not tried."""


class Move(NamedTuple):
    gone: frozenset[Changes]
    new: Changes | None
    """The target that takes their place."""

    def applied(self, targets: Sequence[Changes]) -> list[Changes]:
        kept = [target for target in targets if target not in self.gone]
        return kept if self.new is None or self.new in kept else [*kept, self.new]


def prune(fit: Fit, prices: Prices, discount: float) -> Fit:
    """Remove, many to a refit, targets that plainly earn less than ``discount`` of their price."""
    while True:
        model = fit.model()
        price = discount * np.array([prices.least(t, fit.targets) for t in fit.targets])
        kept, weights = list(range(len(fit.targets))), fit.weights
        reached, needed = 0.0, set()
        while len(kept) > 1:
            variance = model.covariance(kept).diagonal()
            profit = price[kept] - weights[kept] ** 2 / (2 * variance)
            order = [kept[i] for i in np.argsort(-profit, kind="stable") if profit[i] > 0]
            worst = next((index for index in order if index not in needed), None)
            if worst is None:
                break
            moved, _ = model.best([index for index in kept if index != worst])
            value = log_likelihood(fit.sample, fit.ratios, moved)
            if reached - value < price[worst]:
                kept, weights, reached = np.flatnonzero(moved).tolist(), moved, value
            else:
                needed.add(worst)
        if len(kept) == len(fit.targets):
            return fit
        fit = fit.with_mixture({fit.targets[index]: weights[index] for index in kept})


def simplify(fit: Fit, prices: Prices, *, is_strict: bool = False) -> Fit:
    """Make each move that improves the merit, CPDs refitted."""
    handed: Refusals = {}
    refused: Refusals = {}
    for _ in range(_MOST_PASSES):
        better = _by_handover(fit, prices, handed, is_strict) or fit
        better = _by_reweighting(better, prices, refused) or better
        before, fit = fit, max(fit, better, key=prices.merit)
        if prices.merit(fit) <= prices.merit(before) + fit.negligible:
            break
        # A move that only just failed may pay now.
        handed, refused = (
            {move: miss for move, miss in tried.items() if miss > _NEAR_MISS}
            for tried in (handed, refused)
        )
    return fit


def softened(fit: Fit, prices: Prices) -> Fit:
    """With any soft change that a target's rows plainly call for."""
    ways = best_ways(fit.targets, prices, fit.mechanisms.offers(fit.held, fit.targets))
    soft = [target for target, (heir, _) in ways.items() if is_soft(heir)]
    for target in sorted(soft, key=lambda target: -ways[target][1])[:_MOST_SOFTENED]:
        trial = fit.swept({target: ways[target][0]})
        trial = trial.settled(goal=prices.merit(fit) + prices.total(trial.targets))
        if prices.merit(trial) > prices.merit(fit) - _NEAR_MISS:
            return max(fit, simplify(trial.settled(), prices), key=prices.merit)
    return fit


def lumped(fit: Fit, prices: Prices) -> Fit:
    """With each group of targets made one, wherever a soft change or drift does as well."""
    refused = set()
    while True:
        for heirs in lumps(fit):
            if (group := frozenset(heirs)) in refused:
                continue
            refused.add(group)
            trial = revised(fit.swept(heirs), prices, also=next(iter(heirs.values())))
            if prices.merit(trial) > prices.merit(fit) - _HOPELESS:
                trial = trial.settled(goal=prices.merit(fit) + prices.total(trial.targets))
            if prices.merit(trial) > prices.merit(fit):
                trial = simplify(trial.settled(), prices)
            if prices.merit(trial) > prices.merit(fit) + 0.5:
                fit = trial
                break
        else:
            return fit


def _by_handover(fit: Fit, prices: Prices, refused: Refusals, is_strict: bool) -> Fit | None:
    if is_strict and fit.mechanisms.are_fixed:
        return None
    price, first, hopes = prices.total(fit.targets), fit, {}
    for heirs, gain in handovers(fit, prices, is_strict):
        new = next(iter(heirs.values()))
        if is_soft(new) or gain + prices.most_saved(heirs, new) > -1:
            after = {heirs.get(target, target) for target in fit.targets}
            # Rows change hands as a soft target changes, so its loss is less than it seems.
            gain = (
                max(gain, gain / 3)
                if len(heirs) == 1 and is_soft(min(heirs) - new) and new < min(heirs)
                else gain
            )
            hopes[frozenset(heirs.items())] = gain + price - prices.total(after)
    failures = 0
    # Merging a whole group comes last: it could take a true target along with several false ones.
    for move in sorted(
        hopes, key=lambda move: (len(move) - len({heir for _, heir in move}) > 1, -hopes[move])
    ):
        heirs = dict(move)
        is_open = move not in refused and heirs.keys() <= set(fit.targets)
        if hopes[move] > -1 and failures < _PATIENCE and is_open:
            trial = fit.swept(heirs)
            trial = trial.settled(goal=prices.merit(fit) + prices.total(trial.targets))
            refused[move] = prices.merit(fit) - prices.merit(trial)
            fit, failures = (
                (trial, failures)
                if refused[move] < 0
                else (fit, failures + 1 + 3 * any(map(is_soft, heirs)))
            )
    return None if fit is first else prune(fit.settled(), prices, 1.0)


def _by_reweighting(fit: Fit, prices: Prices, refused: Refusals) -> Fit | None:
    first, failures = fit, 0
    for move, expected, slack in _promising(fit, prices, refused):
        if failures == _PATIENCE or not _is_open(move, fit, refused):
            continue
        start = {t: expected.get(t, 0.0) for t in move.applied(fit.targets)}
        trial = fit.with_mixture(start or {EMPTY: 1.0})
        goal = prices.merit(fit) + prices.total(trial.targets)
        if 0 < goal - trial.evidence < (slack - 1) * (fit.evidence - goal):
            trial = trial.settled(goal=goal)
        refused[move] = goal - trial.evidence
        if refused[move] < 0 and set(trial.targets) != set(fit.targets):
            fit = max(trial, trial.settled(), key=lambda one: prices.merit(one))
        else:
            failures += 1
    return None if fit is first else fit


def _is_open(move: Move, fit: Fit, refused: Refusals) -> bool:
    return move not in refused and move.gone <= set(fit.targets)


def _slacks(fit: Fit) -> dict[Changes, float]:
    """How many times cheaper the loss of each target can get once the CPDs adapt to it."""
    tables, sample = fit.mechanisms.tables, fit.sample
    if fit.mechanisms.are_fixed or not tables:
        return dict.fromkeys(fit.targets, _SIBLING_SLACK if fit.is_soft else 1.0)
    baseline_rows = tables.cells.table(tables.seeds[0].node, tables.baseline).sum()
    slacks = dict.fromkeys(fit.targets, 2 + 2 * sample.total / baseline_rows)
    adaptable = tables.cells.totals(tables.counts) / tables.cells.totals(tables.prior)
    for target in filter(hard_part, fit.targets):
        rows = tables.uses.agreeing(hard_part(target))
        rows = rows[:: 1 + len(rows) // 200]
        cells = tables.uses.cells[rows][:, tables.cells.places(hard_part(target))]
        typical = sample.counts[rows] @ adaptable[cells] / sample.counts[rows].sum()
        slacks[target] = max(slacks[target], 2 * float(typical.max()))
    return slacks


def _promising(
    fit: Fit, prices: Prices, refused: Refusals
) -> list[tuple[Move, dict[Changes, float], float]]:
    """Moves that may pay, best first, each with the weights expected after it and its slack."""
    price, slacks = prices.total(fit.targets), _slacks(fit)
    moves, hopes = {}, {}
    for move, least_cost in _moves(fit):
        slack = max(slacks[target] for target in move.gone)
        after = move.applied(fit.targets)
        if move.new and any(move.new < t and len(t) == len(move.new) + 1 for t in after):
            # Beside a sibling, the new target can trade weight with the CPD almost for free.
            slack *= 1 if fit.mechanisms.are_fixed else _SIBLING_SLACK
        if after and move not in refused and least_cost < slack * prices.most_saved(*move) + 1:
            pulse()
            saving = price - prices.total(after)
            if least_cost < slack * saving + 1:
                moves[move], hopes[move] = (saving, slack), saving - least_cost / slack
    moves = {move: moves[move] for move in heapq.nlargest(_MOST_MOVES, hopes, hopes.__getitem__)}
    others = list(dict.fromkeys(move.new for move in moves if move.new is not None))
    pool, model = [*fit.targets, *others], fit.model(others)
    ranked = []
    for move, (saving, slack) in moves.items():
        pulse()
        allowed = [pool.index(target) for target in move.applied(fit.targets)]
        moved, gain = model.best(allowed)
        saving = max(saving, price - prices.total([pool[i] for i in allowed if moved[i]]))
        if move.new is not None:
            # A few rows that only the new target explains would mislead the second-order model.
            gain = max(gain, _plain_swap(fit, move.gone, move.new))
        if -gain < slack * saving + 1:
            ranked.append((gain + saving, (move, {pool[i]: moved[i] for i in allowed}, slack)))
    return [entry for _, entry in sorted(ranked, key=lambda entry: -entry[0])]


def _plain_swap(fit: Fit, gone: frozenset[Changes], part: Changes) -> float:
    """The gain if ``part``, which lies within each of the ``gone``, takes just their weight."""
    rows, ratio = fit.ratio(part)
    after = np.ones(len(rows))
    for target, weight, line in zip(fit.targets, fit.weights, fit.ratios, strict=True):
        if target in gone:
            after += weight * (ratio - line[rows])
    return float(fit.sample.counts[rows] @ np.log(np.maximum(after, 1e-300)))


def _moves(fit: Fit) -> Iterator[tuple[Move, float]]:
    """Each move, with about the least that it can cost: the new target's slope times its weight."""
    total, weights = fit.sample.total, fit.mixture
    variances = fit.model().covariance(list(range(len(weights)))).diagonal()
    for target, variance in zip(fit.targets, variances, strict=True):
        yield Move(frozenset([target]), None), weights[target] ** 2 / (2 * variance)
        for smaller, mean in fit.shrunk_means[target].items():
            if smaller not in weights:
                yield Move(frozenset([target]), smaller), total * weights[target] * (1 - mean)
    for first, second in itertools.combinations(fit.targets, 2):
        common = first & second
        if common not in weights and len(first ^ second) <= 4 and not is_soft(first ^ second):
            gone = frozenset([first, second])
            yield Move(gone, common), -fit.slope(common) * (weights[first] + weights[second])
