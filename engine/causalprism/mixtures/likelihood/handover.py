"""Moves that only show their worth once the CPDs follow them.

A target often fixes a node's parents at a setting that the baseline seldom shows. The CPD row is
then learnt from that target's own rows, and agrees with whatever the fit says: that the node was
set, or that it was left alone. No test under fixed CPDs can leave such a state. So these moves hand
a target's rows over to another target, and are judged by the change in the CPDs' marginal
likelihood.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.fit import Fit, Move
from causalprism.mixtures.likelihood.holding import Holding
from causalprism.mixtures.likelihood.special import log_gamma

_MOSTLY = 0.7
_MOST_DIFFERENT_NODES = 2


def handovers(fit: Fit) -> Iterator[tuple[Move, float]]:
    """Each move, with the gain in evidence to be expected of it."""
    holdings = {t: Holding(fit, index) for index, t in enumerate(fit.targets) if t}
    node_of = fit.sample.values.node
    for target, holding in holdings.items():
        gone = frozenset([target])
        gains = _change(fit, holding.tally * holding.is_set[fit.tables.node])
        for value in target:
            if target - {value} not in fit.targets:
                yield Move(gone, target - {value}), gains[node_of[value]]
        growth = _growth(fit, holding)
        for value, gain in growth.items():
            yield Move(gone, target | {value}), gain
        if len(growth) > 1:
            yield Move(gone, target | frozenset(growth)), sum(growth.values())
    for move in _merges(fit):
        assert move.new is not None
        freed = np.zeros(len(fit.cpds.counts))
        for target in move.gone - {move.new}:
            is_freed = fit.sample.values.sets(target - move.new)
            freed += holdings[target].tally * is_freed[fit.tables.node]
        yield move, _change(fit, freed).sum() + _labels_saved(fit, move)


def _merges(fit: Fit) -> list[Move]:
    """Each group of targets that differ on a node or two, with their common part."""
    node_of = fit.sample.values.node.tolist()
    moves: dict[Move, None] = {}
    for first, second in itertools.combinations(fit.targets, 2):
        common, nodes = first & second, {node_of[value] for value in first ^ second}
        if len(nodes) <= _MOST_DIFFERENT_NODES:
            group = [
                target
                for target in fit.targets
                if common <= target and all(node_of[value] in nodes for value in target - common)
            ]
            moves[Move(frozenset([first, second]), common)] = None
            moves[Move(frozenset(group), common)] = None
    return list(moves)


def _labels_saved(fit: Fit, move: Move) -> float:
    """What the rows gain when they need no longer say which of the merged targets hit them."""
    lines = [index for index, target in enumerate(fit.targets) if target in move.gone]
    assert move.new is not None
    rows = fit.sample.agreeing(move.new)
    weights = fit.weights[lines]
    ratios = np.array([fit.ratios[line, rows] for line in lines]) + 1e-300
    merged = weights @ ratios / weights.sum()
    return float(weights @ (ratios * np.log(ratios / merged)) @ fit.sample.counts[rows])


def _change(fit: Fit, added: Floats) -> Floats:
    """For each node, the change in its marginal likelihood when the cells gain ``added``."""
    tables, cells = fit.tables, (added != 0).nonzero()[0]
    by_row = np.bincount(tables.setting[cells], added[cells])
    rows = (by_row != 0).nonzero()[0]
    counts = np.concatenate([fit.cpds.counts[cells], fit.divisors[rows]])
    more = np.concatenate([added[cells], by_row[rows]])
    before, after = log_gamma(np.array([counts, counts + more]))
    change = after - before
    change[len(cells) :] *= -1
    nodes = tables.node[np.concatenate([cells, tables.starts[rows]])]
    return np.bincount(nodes, change, len(fit.sample.codes)).astype(float)


def _growth(fit: Fit, holding: Holding) -> dict[int, float]:
    """Values that most of a target's rows show, where setting them too is expected to gain."""
    values, tables = fit.sample.values, fit.tables
    shown = np.bincount(tables.value, holding.tally, len(values))
    common = (shown > _MOSTLY * holding.held.sum()) & ~holding.is_set[values.node]
    if not common.any():
        return {}
    spare = np.maximum(fit.cpds.counts - tables.pseudo, 0)
    released = _change(fit, -np.minimum(holding.tally * common[tables.value], spare))
    counts, gains = fit.sample.counts[holding.rows], {}
    for value in np.flatnonzero(common).tolist():
        fit.sample.pulse()
        node = values.node[value]
        shows = fit.sample.codes[node, holding.rows] == values.code[value]
        surprise = fit.cpds.surprise[holding.rows, node] * shows
        # Under fixed CPDs the gain is exact; the rest is what the CPDs had absorbed.
        fixed = counts @ np.log(1 + 1e-9 + holding.shares * (np.exp(surprise) * shows - 1))
        gains[value] = float(fixed + released[node] - holding.held @ surprise)
    return {value: gain for value, gain in gains.items() if gain > 0}
