"""Targets worth adding to a fit, found by a beam search that grows them node by node.

Let u = P_t(v) / P_fit(v) on each row. If the fit is right, u has mean 1. A mean ρ above 1, resting
on n effective rows, says that adding t gains about n·(ln ρ − 1 + 1/ρ). Two sums over the rows of t
give that for every one-node extension of t at once.
"""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np

from causalprism.arrays import Floats, Integers
from causalprism.mixtures.likelihood.fit import Fit, bounded_exp
from causalprism.mixtures.likelihood.price import Prices
from causalprism.mixtures.likelihood.sample import spans
from causalprism.mixtures.likelihood.values import EMPTY, Coded

_WIDTH = 16
_CHILDREN = 6
_MOST_NEW = 24
_NEGLIGIBLE = 1e-3
_MOST_SURPRISE = 12.0


@dataclass(frozen=True)
class Candidate:
    target: Coded
    rows: Integers
    ratio: Floats
    weight: float
    gain: float


def propose(fit: Fit, prices: Prices, discount: float) -> dict[Coded, float]:
    """New targets that earn the share ``discount`` of their price, each with a first weight."""
    beam = _Beam(fit, prices)
    near = beam.run()
    total, counts = fit.sample.total, fit.sample.counts
    lifted = np.ones(len(counts))
    chosen: dict[Coded, float] = {}
    for found in sorted(beam.found.values(), key=beam.merit, reverse=True):
        bar = 1.5 if found.target in near else discount * prices.of(found.target)
        if found.gain < bar or found.target in fit.targets:
            continue
        # Those already chosen may explain the same rows.
        weight, gain = _best_addition(counts[found.rows], found.ratio / lifted[found.rows], total)
        if gain >= bar:
            lifted[found.rows] += weight * found.ratio
            chosen[found.target] = weight
            if len(chosen) == _MOST_NEW:
                break
    return chosen


def shrunk_means(fit: Fit, target: Coded) -> dict[Coded, float]:
    """ρ for each target that sets one node fewer than ``target``."""
    sample = fit.sample
    nodes, codes = sample.values.split(target)
    differs = sample.codes[nodes] != codes[:, None]
    misses = differs.sum(axis=0, dtype=np.int16)
    close = np.flatnonzero(misses <= 1)
    sums = np.zeros(len(nodes))
    for span in spans(len(close), len(nodes), sample.pulse):
        rows = close[span]
        surprise = fit.cpds.surprise.take(rows, axis=0).T[nodes]
        ratios = bounded_exp(surprise.sum(axis=0) - fit.log_fit[rows] - surprise)
        sums += (ratios * (differs.take(rows, axis=1) == misses[rows])) @ sample.counts[rows]
    means = (sums / sample.total).tolist()
    return {target - {value}: mean for value, mean in zip(sorted(target), means, strict=True)}


class _Beam:
    def __init__(self, fit: Fit, prices: Prices) -> None:
        self.fit, self.prices, self.total = fit, prices, fit.sample.total
        self.found: dict[Coded, Candidate] = {}

    def merit(self, found: Candidate) -> float:
        return found.gain - self.prices.of(found.target)

    def run(self) -> set[Coded]:
        """Fill ``found``. Return the best neighbours of each current target."""
        near = {EMPTY}
        starts = dict.fromkeys([EMPTY, *self.fit.targets])
        for target in filter(None, self.fit.targets):
            means = shrunk_means(self.fit, target)
            best = [t for t in heapq.nlargest(2, means, key=means.__getitem__) if means[t] > 1]
            starts.update(dict.fromkeys(best))
            near.update(best)
        level = [self._measure(target, *self.fit.ratio(target)) for target in starts]
        while level:
            hopes: dict[Coded, tuple[float, Candidate]] = {}
            for parent in level:
                children = self._children(parent, _CHILDREN if parent.target else _WIDTH)
                if parent.target and parent.target in self.fit.targets:
                    near.update(list(children)[:2])
                for child, hope in children.items():
                    if child not in self.found and (child not in hopes or hope > hopes[child][0]):
                        hopes[child] = hope, parent
            best = heapq.nlargest(_WIDTH, hopes, key=lambda child: hopes[child][0])
            best += [child for child in hopes if child in near and child not in best]
            grown = [(self._grow(hopes[child][1], child), hopes[child][1]) for child in best]
            level = [child for child, parent in grown if child.gain > parent.gain + 0.5]
        return near

    def _measure(self, target: Coded, rows: Integers, ratio: Floats) -> Candidate:
        # Rows that the fit explains far better can wait for the beams of their own targets.
        matters = ratio > _NEGLIGIBLE
        rows, ratio = rows[matters], ratio[matters]
        weight, gain = _best_addition(self.fit.sample.counts[rows], ratio, self.total)
        self.found[target] = Candidate(target, rows, ratio, weight, gain)
        return self.found[target]

    def _grow(self, parent: Candidate, target: Coded) -> Candidate:
        sample = self.fit.sample
        sample.pulse()
        nodes, codes = sample.values.split(target - parent.target)
        agrees = (sample.codes[nodes[:, None], parent.rows] == codes[:, None]).all(axis=0)
        rows = parent.rows[agrees]
        surprise = self.fit.cpds.surprise[rows, nodes[:, None]].sum(axis=0)
        return self._measure(target, rows, bounded_exp(np.log(parent.ratio[agrees]) + surprise))

    def _children(self, parent: Candidate, most: int) -> dict[Coded, float]:
        """The likeliest extensions of ``parent``, best first, each with the gain hoped for."""
        sample, values = self.fit.sample, self.fit.sample.values
        # Ratios against the fit with the parent added are bounded, so no row drowns the others.
        ratio = parent.ratio / (1 + max(parent.weight, 1 / self.total) * parent.ratio)
        sums, squares = np.zeros((2, len(values)))
        for span in spans(len(ratio), len(values.sizes), sample.pulse):
            rows = parent.rows[span]
            shown = (sample.codes.take(rows, axis=1).T + values.first).ravel()
            u = np.exp(np.minimum(self.fit.cpds.surprise.take(rows, axis=0), _MOST_SURPRISE))
            u *= ratio[span, None]
            counted = u * sample.counts[rows, None]
            sums += np.bincount(shown, counted.ravel(), len(values))
            squares += np.bincount(shown, (counted * u).ravel(), len(values))
        is_set = np.zeros(len(values.sizes), dtype=bool)
        is_set[values.node[list(parent.target)]] = True
        mean = np.maximum(sums / self.total, 1)
        gains = sums**2 / (squares + 1e-300) * (np.log(mean) - 1 + 1 / mean)
        gains[is_set[values.node]] = 0
        best = np.argsort(-gains, kind="stable")[:most].tolist()
        children = {parent.target | {v}: parent.gain + gains[v] for v in best if gains[v] > 0.2}
        # Where the parent's rows all show one value, take it: a large target is then a few steps.
        constant = (sums > 0.75 * np.add.reduceat(sums, values.first)[values.node]) & (gains > 1)
        if parent.target and constant.sum() > 1:
            leap = parent.target | frozenset(np.flatnonzero(constant).tolist())
            children = {leap: parent.gain + gains[constant].sum(), **children}
        return children


def _best_addition(counts: Floats, ratio: Floats, total: float) -> tuple[float, float]:
    """The weight w that maximises Σ count·ln(1 + w·ratio) − total·w, and that maximum."""
    weight, shrunk = 0.0, ratio
    if counts @ ratio <= total:
        return 0.0, 0.0
    for _ in range(12):
        counted = counts * shrunk
        pull = float(counted.sum())
        # Newton's step on 1 / pull, which is nearly linear in the weight.
        step = pull * (pull / total - 1) / float(counted @ shrunk)
        weight += step
        if step < 0.05 * weight:
            break
        shrunk = ratio / (1 + weight * ratio)
    return weight, float(counts @ np.log1p(weight * ratio)) - total * weight
