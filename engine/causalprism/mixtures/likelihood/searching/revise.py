"""Handing a target's rows over to another target, with the mechanisms following.

This is the M-step's choice among the ways to treat each node, and the merging of targets. The
mechanisms' offers rank the moves, and only a real refit accepts one.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import (
    EMPTY,
    Changes,
    Offer,
    by_node,
    is_soft,
)
from causalprism.mixtures.likelihood.mechanisms.together import Mechanisms
from causalprism.mixtures.likelihood.objective import Prices

Heirs = Mapping[Changes, Changes]
"""For each target that goes, the target that takes its rows."""

_MOST_DIFFERENT_NODES = 2
_FEW_CHANGES = 6
_MOST_OVERLAPS = 3
_MOST_CHOOSINGS = 2
_LEAST_OVERLAP = 0.2


def best_ways(
    targets: Sequence[Changes], prices: Prices, found: Iterable[Offer]
) -> dict[Changes, tuple[Changes, float]]:
    """For each target that has better ways to treat its nodes: it with them all, and their gain."""
    uses = Counter(change for target in targets for change in target)
    present = [by_node(target) for target in targets]
    best: dict[tuple[int, int], tuple[float, Offer]] = {}
    for offer in found:
        old = present[offer.target].get(offer.node)
        beside = len(present[offer.target]) - (old is not None)
        saved = prices.of_change(old, beside, is_shared=old is not None and uses[old] > 1)
        profit = offer.gain + saved - prices.of_change(offer.change, beside)
        if profit > best.get(offer[:2], (0.5, offer))[0]:
            best[offer[:2]] = profit, offer
    ways: dict[Changes, tuple[Changes, float]] = {}
    for _, offer in best.values():
        target = targets[offer.target]
        heir, gain = ways.get(target, (target, 0.0))
        ways[target] = _taken(heir, offer), gain + offer.gain
    return ways


def rechosen(
    mechanisms: Mechanisms,
    held: Floats,
    targets: Sequence[Changes],
    prices: Prices,
    free: Sequence[int],
) -> tuple[Mechanisms, list[Changes]]:
    """With each of the ``free`` targets treating its nodes in the ways that suit its rows best."""
    targets, mechanisms = list(targets), mechanisms.refitted(held, targets)
    for _ in range(_MOST_CHOOSINGS):
        ways = best_ways(targets, prices, mechanisms.offers(held, targets, free))
        if not ways:
            break
        targets = [
            ways[t][0] if t in ways and place in free else t for place, t in enumerate(targets)
        ]
        mechanisms = mechanisms.refitted(held, targets)
    return mechanisms, targets


def revised(fit: Fit, prices: Prices, also: Changes | None = None) -> Fit:
    """With the best ways of each soft target taken at once, whether or not the whole then gains."""
    free = [place for place, target in enumerate(fit.targets) if is_soft(target) or target == also]
    ways = best_ways(fit.targets, prices, fit.mechanisms.offers(fit.held, fit.targets, free))
    return fit.swept({target: heir for target, (heir, _) in ways.items()}) if ways else fit


def handovers(fit: Fit, prices: Prices, is_strict: bool) -> Iterator[tuple[Heirs, float]]:
    """Each move, with the gain in evidence to be expected of it."""
    tables = fit.mechanisms.tables
    offers = tables.hard_offers if is_strict and tables else fit.mechanisms.offers
    found = list(offers(fit.held, fit.targets))
    ways = best_ways(fit.targets, prices, found)
    if len(soft := {t: way for t, way in ways.items() if is_soft(t)}) > 1:
        yield {t: heir for t, (heir, _) in soft.items()}, sum(gain for _, gain in soft.values())
    for target, (heir, gain) in ways.items():
        yield {target: heir}, gain
    freed = {offer[:2]: offer.gain for offer in found if offer.change is None}
    for offer in found:
        target = fit.targets[offer.target]
        if is_soft(target) and len(target) > _FEW_CHANGES:
            continue
        if (not offer.change.how) if offer.change else _taken(target, offer) not in fit.targets:
            yield {target: _taken(target, offer)}, offer.gain
    if not fit.mechanisms.are_fixed:
        for group, common in _alike(fit):
            pairs = ((fit.targets.index(t), change.node) for t in group for change in t - common)
            gain = sum(freed.get(pair, 0.0) for pair in pairs) + _labels_saved(fit, group, common)
            yield dict.fromkeys(group, common), gain


def lumps(fit: Fit) -> Iterator[Heirs]:
    """Groups of targets that may be one soft target or drift, each with the heir to start from."""
    weights = fit.mixture
    if fit.is_soft:
        held = fit.held
        overlaps = (held / fit.sample.counts) @ held.T / fit.sample.total
        overlaps /= np.minimum.outer(fit.weights, fit.weights)
        pairs = []
        for (i, first), (j, second) in itertools.combinations(enumerate(fit.targets), 2):
            overlap = overlaps[i, j] * (
                10 if by_node(first).keys() == by_node(second).keys() else 1
            )
            if is_soft(first | second) and overlap > _LEAST_OVERLAP:
                pairs.append((overlap, first, second))
        for _, *pair in sorted(pairs, key=lambda entry: -entry[0])[:_MOST_OVERLAPS]:
            yield dict.fromkeys(pair, max(filter(None, pair), key=weights.__getitem__))
    if (tables := fit.mechanisms.tables) is None:
        return
    # A soft change of one category shows as many do()s on it and its parents.
    groups = []
    for shape, base in itertools.product(tables.cells.shapes, dict.fromkeys([EMPTY, *fit.targets])):
        family = {one.variable for one in (shape.node, *shape.parents)}
        group = [t for t in fit.targets if base <= t and by_node(t - base).keys() <= family]
        groups.append(
            (
                sum(shape.node.variable in by_node(t - base) for t in group) - bool(base),
                -len(base),
                group,
                base,
            )
        )
    count, _, group, base = max(groups, key=lambda entry: entry[:2])
    if count > 1:
        yield dict.fromkeys(group, base)


def _taken(target: Changes, offer: Offer) -> Changes:
    kept = [change for change in target if change.node != offer.node]
    return frozenset([*kept, offer.change] if offer.change else kept)


def _alike(fit: Fit) -> list[tuple[frozenset[Changes], Changes]]:
    """Each group of targets that differ on a node or two, with their common part."""
    groups: dict[tuple[frozenset[Changes], Changes], None] = {}
    for first, second in itertools.combinations(fit.targets, 2):
        common, nodes = first & second, {change.node for change in first ^ second}
        if len(nodes) <= _MOST_DIFFERENT_NODES and not is_soft(first ^ second):
            group = [
                target
                for target in fit.targets
                if common <= target and all(change.node in nodes for change in target - common)
            ]
            groups[frozenset([first, second]), common] = None
            groups[frozenset(group), common] = None
    return list(groups)


def _labels_saved(fit: Fit, group: frozenset[Changes], common: Changes) -> float:
    """What the rows gain when they need no longer say which of the merged targets hit them."""
    lines = [index for index, target in enumerate(fit.targets) if target in group]
    rows = fit.mechanisms.log_ratio(common)[0]
    weights = fit.weights[lines]
    ratios = np.array([fit.ratios[line, rows] for line in lines]) + 1e-300
    merged = weights @ ratios / weights.sum()
    return float(weights @ (ratios * np.log(ratios / merged)) @ fit.sample.counts[rows])
