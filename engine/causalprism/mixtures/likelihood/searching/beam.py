"""A beam search for targets that the fit lacks, which grows them node by node.

Let u = P_t(v) / P_fit(v) on each row. If the fit is right, u has mean 1. A mean ρ above 1, resting
on n effective rows, says that adding t gains about n·(ln ρ − 1 + 1/ρ). A matrix product over the
rows of t gives that for every one-node extension of t at once.
"""

import heapq
from dataclasses import dataclass

import numpy as np

from causalprism.arrays import Floats, Integers
from causalprism.mixtures.likelihood.fit import Fit, bounded_exp
from causalprism.mixtures.likelihood.mechanisms.family import EMPTY, Changes, is_soft
from causalprism.mixtures.likelihood.sample import spans
from causalprism.mixtures.likelihood.weights import best_addition

_WIDTH = 16
_CHILDREN = 6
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


class Beam:
    """Making one runs the search."""

    def __init__(self, fit: Fit, *, is_shallow: bool = False) -> None:
        self._fit, self._sample = fit, fit.sample
        self._weights, self._least = fit.mixture, 0.0 if is_shallow else 0.2
        self._seeds = [seed for family in fit.mechanisms.families for seed in family.seeds]
        self._nodes = np.array([seed.node for seed in self._seeds])
        self._is_soft = np.array([bool(seed.how) for seed in self._seeds])
        # Past a limit on memory, every few rows point the way, and all rows then judge.
        self._stride = 1 + len(fit.sample) * len(self._seeds) // _MOST_FACTORS
        rows = fit.sample.everything[:: self._stride]
        self._factors = np.empty((len(rows), len(self._seeds)), dtype=np.float32)
        """Rows × seeds: what making that change too multiplies a ratio by."""
        for span in spans(len(rows), 16):
            parts = [family.factors(rows[span]) for family in fit.mechanisms.families]
            np.concatenate(parts, axis=1, out=self._factors[span])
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
        for parent in level:
            children = self._children(parent, _CHILDREN if parent.target else _WIDTH)
            if not parent.target or parent.target in self._weights:
                self.near.update(list(children.items())[: 3 if parent.target else 8])
            for child, hope in children.items():
                if child not in self.found and hope > hopes.get(child, 0):
                    hopes[child], parents[child] = hope, parent
        best = heapq.nlargest(width, hopes, key=hopes.__getitem__)
        grown = [self._grow(parents[child], child) for child in best]
        # A soft seed is only a start. The M-step finds the rest of its target.
        grown = [
            child for child in grown if not is_soft(child.target - parents[child.target].target)
        ]
        return [child for child in grown if child.gain > parents[child.target].gain + 0.5]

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
        if mechanisms.tables and not is_soft(added):
            differs = mechanisms.tables.uses.contradicts(sorted(added), rows)
            agree = np.flatnonzero(~differs.any(axis=0))
            rows, ratio = rows[agree], ratio[agree]
        logs = mechanisms.family_of(min(added)).log_ratio(sorted(added), rows)
        return self._measure(target, rows, bounded_exp(np.log(ratio) + logs))

    def _gains(self, parent: Candidate) -> tuple[Floats, Floats]:
        """For each seed, Σ u if ``parent`` had it too, and the further gain to be expected."""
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
        moments = np.zeros((3, len(self._seeds)))
        for span in spans(len(ratio), len(self._seeds) // 2):
            factors = self._factors.take(rows[span], axis=0)
            moments[:2] += powers[:, span] @ factors
            moments[2] += powers[1, span] @ np.square(factors, out=factors)
        sums, products, squares = moments
        mean = np.maximum(sums / sample.total, 1)
        beside = sums**2 / (squares + 1e-30) * (np.log(mean) - 1 + 1 / mean)
        # A child much like its parent gains more than that, by taking weight from the parent.
        slope = sums - counted.sum()
        curvature = np.maximum(squares - 2 * products + counted @ ratio, 1e-9)
        held = parent.weight + self._weights.get(parent.target, 0.0)
        taken = np.minimum(np.maximum(slope, 0) / curvature, held)
        return sums, np.maximum(beside, taken * (slope - taken * curvature / 2))

    def _children(self, parent: Candidate, most: int) -> dict[Changes, float]:
        """The likeliest extensions of ``parent``, best first, each with the gain hoped for."""
        if not len(parent.rows):
            return {}
        sums, gains = self._gains(parent)
        is_changed = np.zeros(len(self._sample.columns), dtype=bool)
        is_changed[[change.node for change in parent.target]] = True
        gains[is_changed[self._nodes]] = 0
        if parent.target and parent.target not in self._weights:
            gains[self._is_soft] = 0
        children, soft_nodes = dict[Changes, float](), set[int]()
        for place in (-gains).argsort(kind="stable").tolist():
            seed = self._seeds[place]
            if gains[place] <= self._least or len(children) == most:
                break
            if seed.node not in soft_nodes:
                children[parent.target | {seed}] = parent.gain + gains[place]
            if seed.how:
                soft_nodes.add(seed.node)
        # Where the parent's rows all show one state, take it: a large target is then a few steps.
        by_node = np.bincount(self._nodes, sums)[self._nodes]
        (constant,) = ((sums > 0.75 * by_node) & (gains > 1) & ~self._is_soft).nonzero()
        if parent.target and len(constant) > 1:
            leap = parent.target | {self._seeds[place] for place in constant.tolist()}
            children = {leap: parent.gain + gains[constant].sum(), **children}
        return children
