"""How well a set of parents explains a node in the baseline, in nats, less their price."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import gammaln, xlogy

from causalprism.arrays import MISSING, Booleans, Floats, Integers, Singles
from causalprism.mixtures.likelihood.mechanisms.cells import Shape
from causalprism.mixtures.likelihood.mechanisms.features import Features
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.progress import pulse

_WIDTH = 4
"""Features for each variable: a line and three bends, or its commonest states."""
_RIDGE = 1e-4
_MOST_CANDIDATES = 12
_STRENGTHS = np.array([0.03, 0.15, 0.6, 2, 8, 50, 1000])[:, None]
_MOST_CELLS_A_ROW = 8
_BINS = 48
_CHANCE_SHAPE = 30.0
"""In nats. A histogram of Gaussian residuals is seldom further than this from the bell curve."""


class Scores:
    def __init__(self, features: Features, sample: Sample, nodes: int) -> None:
        self.features, self.sample = features, sample
        self._covariates = list(range(nodes, len(features.variables)))
        self._nodes = nodes
        self._edge_price = 2 * math.log(nodes) + 2
        self._number_price = math.log(max(sample.total, 2)) / 2

    def candidates(self, neighbours: Sequence[set[int]]) -> list[set[int]]:
        """For each node, the others that may be linked to it beside its given ``neighbours``."""
        nodes, found = self._nodes, [set[int]() for _ in neighbours]
        if nodes <= _MOST_CANDIDATES + 1:
            return [set(range(nodes)) - own - {node} for node, own in enumerate(neighbours)]
        # A linked pair is correlated even when all other variables are held fixed.
        used = np.flatnonzero(self._gram.diagonal() > 0.5)
        is_line = [one.kind == "category" for one in self.features.variables]
        used = used[np.take(is_line, used // _WIDTH) | (used % _WIDTH == 0)]
        ridge = 0.01 + len(used) / self.sample.total
        precision = np.linalg.inv(self._gram[np.ix_(used, used)] + ridge * np.eye(len(used)))
        scale = 1 / np.sqrt(np.abs(precision.diagonal()))
        owners, starts, sizes = np.unique(used // _WIDTH, return_index=True, return_counts=True)
        squares = self.sample.total * (precision * scale * scale[:, None]) ** 2
        squares = np.add.reduceat(np.add.reduceat(squares, starts), starts, axis=1)
        z = np.sqrt(squares) - np.sqrt(np.outer(sizes, sizes))
        for node, line in zip(owners.tolist(), z, strict=True):
            if node < nodes:
                ranked = owners[np.argsort(-line)[: np.count_nonzero(line > 1.5)]].tolist()
                others = [
                    one for one in ranked if node != one < nodes and one not in neighbours[node]
                ]
                for other in others[:_MOST_CANDIDATES]:
                    found[node].add(other)
                    found[other].add(node)
        return found

    def best(
        self, node: int, given: Sequence[int], allowed: frozenset[int]
    ) -> tuple[list[int], float]:
        """The ``allowed`` parents that are worth adding to the ``given``, and their score."""
        pulse()
        is_category = self.features.variables[node].kind == "category"
        gains_of = self._table_gains if is_category else self._curve_gains
        fixed, added, score = [*given, *self._covariates], list[int](), 0.0
        while others := sorted(allowed.difference(added)):
            gains = gains_of(node, fixed + added, others) - self._edge_price
            if gains.max() <= 0:
                break
            added.append(others[gains.argmax()])
            score += gains.max()
        # A parent that was taken early may only have stood in for later ones.
        for parent in added[:-1]:
            rest = [other for other in added if other != parent]
            if (gain := gains_of(node, fixed + rest, [parent])[0] - self._edge_price) < 0:
                added, score = rest, score - gain
        return added, score + (0 if is_category else self._shape_gain(node, fixed + added))

    def _table_gains(self, node: int, parents: list[int], others: list[int]) -> Floats:
        own, *axes = (self.features.discrete(one, len(parents) + 1) for one in [node, *parents])
        shape, gains = Shape(own, tuple(axes)), np.full(len(others), -np.inf)
        cells, size = shape.cells(self.sample), shape.rows * own.size
        before = None
        for place, other in enumerate(others):
            axis = self.features.discrete(other, len(parents) + 1)
            if size * axis.size > _MOST_CELLS_A_ROW * len(self.sample) + 1000:
                continue
            codes = axis.codes(self.sample)
            has_blanks = codes.max() == MISSING
            keys = np.minimum(codes, axis.size).astype(np.intp) * (size + 1) + cells
            counts = np.bincount(keys, self.sample.counts, (axis.size + 1) * (size + 1)).astype(
                float
            )
            counts = counts.reshape(axis.size + 1, -1)[:-1, :-1].reshape(axis.size, -1, own.size)
            without = _log_marginal(counts.sum(axis=0)) if has_blanks or before is None else before
            before = before if has_blanks else without
            gains[place] = _log_marginal(counts.reshape(-1, own.size)) - without
        return gains

    def _curve_gains(self, node: int, parents: list[int], others: list[int]) -> Floats:
        held, free = _columns(parents), np.append(_columns(others), node * _WIDTH)
        gram = self._gram[free[:, None], free]
        if parents:
            ties = self._gram[held[:, None], free]
            gram = gram - ties.T @ np.linalg.solve(self._gram[held[:, None], held], ties)
        left, places = max(gram[-1, -1], _RIDGE), np.arange(len(free) - 1).reshape(-1, _WIDTH)
        blocks, ties = gram[places[:, :, None], places[:, None]], gram[places, -1]
        by_line = ties[:, 0] ** 2 / blocks[:, 0, 0]
        by_all = (ties * np.linalg.solve(blocks, ties[..., None])[..., 0]).sum(axis=1)
        shares = np.clip(np.array([by_line, by_all]) / left, 0, 0.9999)
        gains = -self.sample.total / 2 * np.log1p(-shares)
        return np.asarray(
            np.maximum(gains[0], gains[1] - 2 * self._number_price) - self._number_price / 2
        )

    def _shape_gain(self, node: int, parents: list[int]) -> float:
        """What the residuals gain from a shape of their own. It tells cause from effect."""
        lines, is_known = self._lines
        held, rows = _columns(parents), is_known[[node, *parents]].all(axis=0)
        slopes = np.linalg.solve(self._gram[held[:, None], held], self._gram[held, node * _WIDTH])
        residuals = (lines[node * _WIDTH] - slopes.astype(np.float32) @ lines[held])[rows]
        counts = self.sample.counts[rows]
        if (total := counts.sum()) < 2 * _BINS:
            return 0.0
        spread = np.sqrt(counts @ residuals**2 / total) + 1e-6
        width = 12 / _BINS
        bins = np.clip(residuals / (spread * width) + _BINS / 2, 0, _BINS - 1).astype(np.intp)
        shares = np.bincount(bins, counts) / total
        entropy = math.log(width) - xlogy(shares, shares).sum()
        gaussian = math.log(2 * math.pi * math.e * (1 + width**2 / 12)) / 2
        return max(float(self.sample.total * (gaussian - entropy)) - _CHANCE_SHAPE, 0.0)

    @cached_property
    def _lines(self) -> tuple[Singles, Booleans]:
        """Each variable's features, orthonormal among themselves; and where it has a value."""
        variables, sample = self.features.variables, self.sample
        lines = np.zeros((len(variables), _WIDTH, len(sample)), dtype=np.float32)
        is_known = np.empty((len(variables), len(sample)), dtype=bool)
        for variable, own in enumerate(lines):
            pulse()
            features, is_known[variable] = self.features.of(variable, sample)
            weights = (sample.counts * is_known[variable]).astype(np.float32)
            weights /= weights.sum() + 1e-9
            if variables[variable].kind == "category":
                features = features[np.argsort(-(features @ weights))[:_WIDTH]]
            else:
                z = features[0]
                features = np.array([z, np.tanh(z), np.tanh(3 * z), np.sqrt(z * z + 0.5)])
            for place, line in enumerate(features):
                line = (line - line @ weights) * is_known[variable]
                line -= (own[:place] @ (line * weights)) @ own[:place]
                if (variance := line**2 @ weights) > 1e-5:
                    own[place] = line / np.sqrt(variance)
        return lines.reshape(-1, len(sample)), is_known

    @cached_property
    def _gram(self) -> Floats:
        """The features' correlations, each over the rows that have both."""
        lines, is_known = self._lines
        roots = np.sqrt(self.sample.counts).astype(np.float32)
        used = np.flatnonzero(lines.any(axis=1))
        weighted, present = lines[used] * roots, is_known * roots
        rows = (present @ present.T + 1e-9)[np.ix_(used // _WIDTH, used // _WIDTH)]
        gram = _RIDGE * np.eye(len(lines))
        gram[np.ix_(used, used)] += weighted @ weighted.T / rows
        return gram


def _columns(variables: Sequence[int]) -> Integers:
    return (np.array(variables, dtype=np.intp)[:, None] * _WIDTH + np.arange(_WIDTH)).ravel()


def _log_marginal(counts: Floats) -> float:
    """ln P(rows) under the best of a few Dirichlet priors. Equal counts are worked out once."""
    parts = []
    for values, prior in (
        (counts, _STRENGTHS),
        (counts @ np.ones(counts.shape[1]), _STRENGTHS * counts.shape[1]),
    ):
        values, times = np.unique(values[values > 0], return_counts=True)
        parts.append((gammaln(prior + values) - gammaln(prior)) @ times)
    return float((parts[0] - parts[1]).max())
