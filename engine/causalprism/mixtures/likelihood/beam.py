"""A beam search for targets that the fit lacks, which grows them node by node.

Let u = P_t(v) / P_fit(v) on each row. If the fit is right, u has mean 1. A mean ρ above 1, resting
on n effective rows, says that adding t gains about n·(ln ρ − 1 + 1/ρ). A matrix product over the
rows of t gives that for every one-node extension of t at once.
"""

import heapq
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from causalprism.arrays import Floats, Integers
from causalprism.mixtures.likelihood.fit import Fit, bounded_exp
from causalprism.mixtures.likelihood.sample import spans
from causalprism.mixtures.likelihood.values import EMPTY, Coded
from causalprism.mixtures.likelihood.weights import best_addition

_WIDTH = 16
_CHILDREN = 6
_NEGLIGIBLE = 1e-3
_MOST_SURPRISE = 12.0
_MOST_KEPT_FACTORS = 2**25


@dataclass(frozen=True)
class Candidate:
    target: Coded
    rows: Integers
    ratio: Floats
    weight: float
    gain: float
    """From adding it at ``weight``, with the other weights in their present proportions."""


class Beam:
    """Making one runs the search."""

    def __init__(self, fit: Fit) -> None:
        self._fit, self._sample = fit, fit.sample
        self._weights = fit.mixture
        self._all_factors = None
        if len(fit.sample) * len(fit.sample.values) <= _MOST_KEPT_FACTORS:
            everything = np.arange(len(fit.sample))
            parts = [self._factors(everything[span]) for span in fit.sample.spans()]
            self._all_factors = np.concatenate(parts)
        self.found: dict[Coded, Candidate] = {}
        self.near: dict[Coded, float] = {EMPTY: np.inf}
        """The likeliest neighbours of the fit's targets, one node more or fewer, with hopes."""
        for target in fit.targets:
            means = fit.shrunk_means[target]
            best = heapq.nlargest(2, means, key=means.__getitem__)
            rows = self._weights[target] * fit.sample.total
            self.near.update({t: rows * (means[t] - 1) for t in best if means[t] > 1})
        level = [self._measure(t, *fit.ratio(t)) for t in self.near | self._weights]
        while level:
            level = self._next(level)

    def _next(self, level: list[Candidate]) -> list[Candidate]:
        hopes: dict[Coded, float] = {}
        parents: dict[Coded, Candidate] = {}
        for parent in level:
            children = self._children(parent, _CHILDREN if parent.target else _WIDTH)
            if not parent.target or parent.target in self._weights:
                self.near.update(list(children.items())[: 3 if parent.target else 8])
            for child, hope in children.items():
                if child not in self.found and hope > hopes.get(child, 0):
                    hopes[child], parents[child] = hope, parent
        best = heapq.nlargest(_WIDTH, hopes, key=hopes.__getitem__)
        grown = [self._grow(parents[child], child) for child in best]
        return [child for child in grown if child.gain > parents[child.target].gain + 0.5]

    def _measure(self, target: Coded, rows: Integers, ratio: Floats) -> Candidate:
        # Rows that the fit explains far better are left to the beams of their own targets.
        matters = ratio > _NEGLIGIBLE
        rows, ratio = rows[matters], ratio[matters]
        weight, gain = best_addition(self._sample.counts[rows], ratio, self._sample.total)
        self.found[target] = Candidate(target, rows, ratio, weight, gain)
        return self.found[target]

    def _grow(self, parent: Candidate, target: Coded) -> Candidate:
        values, rows, ratio = self._sample.values, parent.rows, parent.ratio
        for value in sorted(target - parent.target):
            self._sample.pulse()
            node = values.node[value]
            (agree,) = (self._sample.codes[node].take(rows) == values.code[value]).nonzero()
            rows = rows[agree]
            ratio = bounded_exp(np.log(ratio[agree]) + self._fit.cpds.surprise[:, node][rows])
        return self._measure(target, rows, ratio)

    def _factors(self, rows: Integers) -> NDArray[np.float32]:
        """Rows × values: what setting that value too multiplies a ratio by."""
        if self._all_factors is not None:
            return self._all_factors.take(rows, axis=0)
        values = self._sample.values
        factors = np.zeros((len(rows), len(values)), dtype=np.float32)
        places = self._sample.codes.take(rows, axis=1).T + values.first
        places += np.arange(len(rows))[:, None] * len(values)
        surprise = self._fit.cpds.surprise.take(rows, axis=0).astype(np.float32)
        factors.ravel()[places] = np.exp(np.minimum(surprise, _MOST_SURPRISE))
        return factors

    def _gains(self, parent: Candidate) -> tuple[Floats, Floats]:
        """For each value, Σ u if ``parent`` set it too, and the further gain to be expected."""
        sample = self._sample
        # Ratios against the fit with the parent added are bounded, so no row drowns the others.
        ratio = parent.ratio / (1 + max(parent.weight, 1 / sample.total) * parent.ratio)
        counted = ratio * sample.counts[parent.rows]
        powers = np.array([counted, counted * ratio], dtype=np.float32)
        moments = np.zeros((3, len(sample.values)))
        for span in spans(len(ratio), len(sample.values) // 2, sample.pulse):
            factors = self._factors(parent.rows[span])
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

    def _children(self, parent: Candidate, most: int) -> dict[Coded, float]:
        """The likeliest extensions of ``parent``, best first, each with the gain hoped for."""
        values = self._sample.values
        if len(parent.target) == len(values.sizes) or not len(parent.rows):
            return {}
        sums, gains = self._gains(parent)
        gains[values.sets(parent.target)[values.node]] = 0
        best = (-gains).argsort(kind="stable")[:most].tolist()
        children = {parent.target | {v}: parent.gain + gains[v] for v in best if gains[v] > 0.2}
        # Where the parent's rows all show one value, take it: a large target is then a few steps.
        by_node = np.add.reduceat(sums, values.first)[values.node]
        (constant,) = ((sums > 0.75 * by_node) & (gains > 1)).nonzero()
        if parent.target and len(constant) > 1:
            leap = parent.target | frozenset(constant.tolist())
            children = {leap: parent.gain + gains[constant].sum(), **children}
        return children
