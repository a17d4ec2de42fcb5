"""A beam search for targets that the fit lacks, which grows them node by node.

Let u = P_t(v) / P_fit(v) on each row. If the fit is right, u has mean 1. A mean ρ above 1, resting
on n effective rows, says that adding t gains about n·(ln ρ − 1 + 1/ρ). A matrix product over the
rows of t gives that for every one-node extension of t at once.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causalprism.arrays import Floats, Integers
from causalprism.mixtures.likelihood.fit import Fit, bounded_exp
from causalprism.mixtures.likelihood.mechanisms.family import (
    EMPTY,
    Changes,
    How,
    hard_part,
    is_soft,
)
from causalprism.mixtures.likelihood.sample import spans
from causalprism.mixtures.likelihood.weights import best_addition

_WIDTH = 16
_CHILDREN = 6
_PAIRED_GENES = 2
_MOST_DROPPED = 16
_NEGLIGIBLE = 1e-3
_MOST_FACTORS = 2**25


@dataclass(frozen=True)
class Candidate:
    target: Changes
    rows: Integers
    ratio: Floats
    weight: float
    gain: float
    """From adding it at ``weight``, with the other weights in their present proportions."""


def _is_one_gene(candidate: Candidate) -> bool:
    return [change.how for change in candidate.target] == [How.MULTIPLIED]


class Beam:
    """Making one runs the search."""

    def __init__(self, fit: Fit, *, is_shallow: bool = False) -> None:
        self._fit, self._sample = fit, fit.sample
        self._weights, self._least = fit.mixture, 0.0 if is_shallow else 0.2
        self._seeds = [seed for family in fit.mechanisms.families for seed in family.seeds]
        self._nodes = np.array([seed.node for seed in self._seeds])
        self._is_soft = np.array([bool(seed.how) for seed in self._seeds])
        starts = np.flatnonzero(np.diff(self._nodes, prepend=-1))
        self._seed_runs = starts, np.diff(starts, append=len(self._seeds))
        # Past a limit on memory, every few rows point the way, and all rows then judge.
        self._stride = 1 + len(fit.sample) * len(self._seeds) // _MOST_FACTORS
        rows = fit.sample.everything[:: self._stride]
        self._factors = np.ones((len(rows), len(self._seeds) + 1), dtype=np.float32)
        """Rows × seeds: what making that change too multiplies a ratio by. Then a column of 1."""
        for span in spans(len(rows), 16):
            parts = [family.factors(rows[span]) for family in fit.mechanisms.families]
            np.concatenate(parts, axis=1, out=self._factors[span, :-1])
        self.found: dict[Changes, Candidate] = {}
        self.near: dict[Changes, float] = {EMPTY: np.inf}
        """The likeliest neighbours of the fit's targets, one node more or fewer, with hopes."""
        for target in fit.targets:
            means = fit.shrunk_means[target]
            best = heapq.nlargest(2, means, key=means.__getitem__)
            held = self._weights[target] * fit.sample.total
            self.near.update({t: held * (means[t] - 1) for t in best if means[t] > 1})
            self.near.update(self._without_a_soft_change(target))
        level = [
            self._measure(t, *fit.ratio(t))
            for t in ({EMPTY: 0} if is_shallow else self.near) | self._weights
        ]
        while level and self._seeds:
            level = self._next(level, 0 if is_shallow else _WIDTH)

    def _without_a_soft_change(self, target: Changes) -> dict[Changes, float]:
        """What is gained if a part of the target's rows lack one change, for the best change."""
        fit, gains = self._fit, {}
        soft = sorted(change for change in target if change.how) if len(target) > 1 else []
        if len(soft) > _MOST_DROPPED:
            return {}
        for change in soft:
            rows, ratio = fit.ratio(target)
            logs = fit.mechanisms.family_of(change).log_ratio([change], rows)
            moved = self._weights[target] * ratio * (bounded_exp(-logs) - 1)
            gains[target - {change}] = max(
                float(fit.sample.counts[rows] @ np.log1p(part * moved)) for part in (0.05, 0.3)
            )
        return {
            one: gains[one] for one in heapq.nlargest(1, gains, gains.__getitem__) if gains[one] > 0
        }

    def _next(self, level: list[Candidate], width: int) -> list[Candidate]:
        hopes: dict[Changes, float] = {}
        parents: dict[Changes, Candidate] = {}
        level = [parent for parent in level if len(parent.rows)]
        for parent, children in zip(level, self._children(level), strict=True):
            if not parent.target or parent.target in self._weights:
                self.near.update(list(children.items())[: 3 if parent.target else 8])
            for child, hope in children.items():
                if child not in self.found and hope > hopes.get(child, 0):
                    hopes[child], parents[child] = hope, parent
        best = heapq.nlargest(width, hopes, key=hopes.__getitem__)
        grown = [self._grow(parents[child], child) for child in best]
        grown = [child for child in grown if child.gain > parents[child.target].gain + 0.5]
        # A soft seed is only a start, and the M-step finds the rest of its target. But one gene
        # may mark the cells too faintly for that, so the best few get a second.
        genes = sorted(filter(_is_one_gene, grown), key=lambda child: -child.gain)[:_PAIRED_GENES]
        return [c for c in grown if not is_soft(c.target - parents[c.target].target)] + genes

    def _measure(self, target: Changes, rows: Integers, ratio: Floats) -> Candidate:
        # Rows that the fit explains far better are left to the beams of their own targets.
        matters = ratio > _NEGLIGIBLE
        rows, ratio = rows[matters], ratio[matters]
        weight, gain = best_addition(self._sample.counts[rows], ratio, self._sample.total)
        self.found[target] = Candidate(target, rows, ratio, weight, gain)
        return self.found[target]

    def _grow(self, parent: Candidate, target: Changes) -> Candidate:
        mechanisms, rows, ratio = self._fit.mechanisms, parent.rows, parent.ratio
        added = target - parent.target
        if mechanisms.tables and (hard := hard_part(added)):
            agrees = ~mechanisms.tables.uses.contradicts(hard, rows).any(axis=0)
            rows, ratio = rows[agrees], ratio[agrees]
        logs = mechanisms.family_of(min(added)).log_ratio(sorted(added), rows)
        return self._measure(target, rows, bounded_exp(np.log(ratio) + logs))

    def _moments(self, parent: Candidate) -> Floats:
        """With u the parent's ratio and f a seed's factor: Σ u·f, Σ u²·f and Σ u²·f².

        The last column is for f = 1.
        """
        sample = self._sample
        # Ratios against the fit with the parent added are bounded, so no row drowns the others.
        ratio = parent.ratio / (1 + max(parent.weight, 1 / sample.total) * parent.ratio)
        rows, counted = parent.rows, ratio * sample.counts[parent.rows]
        if self._stride > 1:
            kept = rows % self._stride == 0
            rows, ratio, counted = (
                rows[kept] // self._stride,
                ratio[kept],
                counted[kept] * self._stride,
            )
        powers = np.array([counted, counted * ratio], dtype=np.float32)
        moments = np.zeros((3, len(self._seeds) + 1))
        for span in spans(len(ratio), len(self._seeds) // 2):
            factors = self._factors.take(rows[span], axis=0)
            moments[:2] += powers[:, span] @ factors
            moments[2] += powers[1, span] @ np.square(factors, out=factors)
        return moments

    def _gains(self, level: list[Candidate]) -> tuple[Floats, Floats]:
        """Parents × seeds: Σ u if the parent had the seed too, and the further gain to expect."""
        moments = np.array(list(map(self._moments, level))).transpose(1, 0, 2)
        (sums, products, squares), (own_sum, own_square, _) = moments[..., :-1], moments[..., -1:]
        mean = np.maximum(sums / self._sample.total, 1)
        beside = sums**2 / (squares + 1e-30) * (np.log(mean) - 1 + 1 / mean)
        # A child much like its parent gains more than that, by taking weight from the parent.
        slope = sums - own_sum
        curvature = np.maximum(squares - 2 * products + own_square, 1e-9)
        held = [[one.weight + self._weights.get(one.target, 0.0)] for one in level]
        taken = np.minimum(np.maximum(slope, 0) / curvature, held)
        gains = np.maximum(beside, taken * (slope - taken * curvature / 2))
        is_changed = np.zeros((len(level), len(self._sample.columns)), dtype=bool)
        for line, parent in zip(is_changed, level, strict=True):
            line[[change.node for change in parent.target]] = True
        is_new = [
            bool(one.target) and one.target not in self._weights and not _is_one_gene(one)
            for one in level
        ]
        return sums, gains * ~(is_changed[:, self._nodes] | np.outer(is_new, self._is_soft))

    def _children(self, level: list[Candidate]) -> Iterator[dict[Changes, float]]:
        """The likeliest extensions of each parent, best first, each with the gain hoped for."""
        if not level:
            return
        sums, gains = self._gains(level)
        # Where the parent's rows all show one state, take it: a large target is then a few steps.
        starts, sizes = self._seed_runs
        by_node = np.add.reduceat(sums, starts, axis=1).repeat(sizes, axis=1)
        are_constant = (sums > 0.75 * by_node) & (gains > 1) & ~self._is_soft
        orders = (-gains).argsort(kind="stable")
        for parent, own, order, is_constant in zip(level, gains, orders, are_constant, strict=True):
            children, soft_nodes = dict[Changes, float](), set[int]()
            most = _CHILDREN if parent.target else _WIDTH
            for place in order.tolist():
                seed = self._seeds[place]
                if own[place] <= self._least or len(children) == most:
                    break
                if seed.node not in soft_nodes:
                    children[parent.target | {seed}] = parent.gain + own[place]
                if seed.how:
                    soft_nodes.add(seed.node)
            if parent.target and len(constant := is_constant.nonzero()[0]) > 1:
                leap = parent.target | {self._seeds[place] for place in constant.tolist()}
                children = {leap: parent.gain + own[constant].sum(), **children}
            yield children
