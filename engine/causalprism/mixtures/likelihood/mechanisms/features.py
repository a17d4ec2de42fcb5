"""Columns as a regression reads them: measurements on an even scale, and their smooth functions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtri

from causalprism.arrays import MISSING, Booleans, Floats, Integers, Reals, Singles
from causalprism.mixtures.likelihood.mechanisms.cells import Discrete
from causalprism.mixtures.likelihood.mechanisms.noise import Sides
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.model.variables import Variable

_KNOTS = np.array([-3, -1.7, -0.8, 0, 0.8, 1.7, 3], dtype=np.float32)[:, None]
_KNOT_WIDTH = 0.6
_FARTHEST = 8.0
"""In standard deviations. No curve is known so far out, and such a parent counts as blank."""
_AT_A_LIMIT = 0.005
_SELDOM_AT_A_LIMIT = 0.3
_SOME_ROWS = 2048
_REMEMBERED_ROWS = 2**14
_ROWS_A_BIN = 20
_MOST_BINS = 24
_AS_GOOD = 4.0
_WORTH_BENDING = 0.1
"""In nats a row. Below it, the noise's own shape copes with the skew."""


@dataclass(frozen=True)
class Scale:
    """Standard scores of x, or of asinh(x / bend), which is a log that can take 0 and below."""

    bend: float | None
    centre: float
    spread: float
    resolution: float
    """The step between neighbouring values, as a standard score. Rounding makes it large."""
    limits: tuple[float, float]
    """What is written for a value that is too low or too high to detect, or else infinities."""
    edges: tuple[float, float]
    """Where the hidden values begin. A value that is too low to detect is often written as 0."""
    share_at_limits: float

    @classmethod
    def of(cls, column: Floats, *, is_count: bool) -> Scale:
        values = column[np.isfinite(column)]
        values = (
            values[:: 1 + len(values) // _SOME_ROWS].astype(float) if len(values) else np.zeros(1)
        )
        (low, low_edge), (high, high_edge) = _lower_limit(values), _lower_limit(-values)
        limits, edges = (low, -high), (low_edge, -high_edge)
        share, values = float(np.isin(values, limits).mean()), values.clip(*edges)
        # Counts act on each other by factors.
        bend = 1.0 if is_count else _best_bend(values, edges)
        bent = _bent(values, bend)
        trimmed = np.clip(bent, *np.quantile(bent, [0.01, 0.99]))
        spread = trimmed.std() or bent.std() or 1.0
        steps = np.diff(np.unique(bent))
        resolution = np.median(steps) / spread if len(steps) else 0.0
        numbers = float(trimmed.mean()), float(spread), float(resolution)
        return cls(bend, *numbers, limits, edges, share)

    def scores(self, values: Floats) -> Floats:
        """A value at a limit has the score of that limit's edge."""
        for limit, edge in zip(self.limits, self.edges, strict=True):
            values = values if limit == edge else np.where(values == limit, edge, values)
        return (_bent(np.asarray(values, dtype=float), self.bend) - self.centre) / self.spread

    def sides(self, values: Floats) -> Sides:
        sides = (values == self.limits[1]).astype(np.intp) - (values == self.limits[0])
        return sides if sides.any() else None

    def to_edges(self, levels: Reals, spread: float) -> list[Reals | None]:
        """From each of the ``levels``, which are scores, to each edge, in steps of ``spread``."""
        return [None if np.isinf(edge) else (edge - levels) / spread for edge in self._edge_scores]

    @cached_property
    def _edge_scores(self) -> list[float]:
        return list(self.scores(np.array(self.edges)).tolist())

    def values(self, scores: Floats) -> Floats:
        bent = scores * self.spread + self.centre
        return bent if self.bend is None else self.bend * np.sinh(np.clip(bent, -700, 700))


def _lower_limit(values: Floats) -> tuple[float, float]:
    """The least value, if far more rows are tied at it than rounding would tie; and its edge."""
    distinct, counts = np.unique(values, return_counts=True)
    is_limit = len(distinct) > 3 and counts[0] >= max(
        5, _AT_A_LIMIT * len(values), 3 * counts[1:4].max()
    )
    if not is_limit:
        return -np.inf, -np.inf
    return float(distinct[0]), float(max(distinct[0], 2 * distinct[1] - distinct[2]))


def _bent(values: Floats, bend: float | None) -> Floats:
    return values if bend is None else np.arcsinh(values / bend)


def _best_bend(values: Floats, limits: tuple[float, float]) -> float | None:
    """The bend under which the values are likeliest as Gaussian, if they are amounts and skewed."""
    values = np.sort(np.clip(values, *np.quantile(values, [0.002, 0.998])))
    if (values >= 0).mean() < 0.95 or not values.std():
        return None
    positive = values[values > 0]
    if not len(positive):
        return None
    # Zeros would gain without end from a bend far below the smallest values.
    least = np.quantile(positive, 0.05) * (0.1 if len(positive) == len(values) else 1)
    bends = np.geomspace(least, np.median(positive), 5)[:, None]
    sides = (values == limits[1]).astype(int) - (values == limits[0])
    ranks = ndtri(np.clip((np.flatnonzero(sides == 0) + 0.5) / len(values), 0.002, 0.998))
    bent = np.vstack([np.arcsinh(values / bends), values])
    slopes = np.vstack([np.hypot(values, bends), np.ones(len(values))])
    # The values within the limits place the Gaussian, by where they rank among all.
    spreads = bent[:, sides == 0].std(axis=1, keepdims=True) / ranks.std() + 1e-300
    z = (bent - bent[:, sides == 0].mean(axis=1, keepdims=True)) / spreads + ranks.mean()
    logs = np.where(sides, log_ndtr(-sides * z), z * z / -2 - np.log(spreads * slopes)).mean(axis=1)
    merits, is_worth = logs[:-1], logs[:-1].max() - logs[-1] > _WORTH_BENDING
    # Of bends that do about equally well, the smallest is nearest to a plain log.
    is_good = merits > merits.max() - _AS_GOOD / len(values)
    return float(bends[is_good.argmax(), 0]) if is_worth else None


class Features:
    """What each variable gives its children: a line and bends, or an indicator for each state."""

    def __init__(self, variables: Sequence[Variable], baseline: Sample | None) -> None:
        self.variables = variables
        self._baseline = baseline
        self._scales: dict[int, Scale] = {}

    def scale(self, variable: int) -> Scale:
        if variable not in self._scales:
            assert self._baseline is not None
            column, kind = self._baseline.columns[variable], self.variables[variable].kind
            self._scales[variable] = Scale.of(np.asarray(column), is_count=kind == "count")
        return self._scales[variable]

    def discrete(self, variable: int, among: int) -> Discrete:
        """The variable as one of ``among`` parents in a table. More parents get fewer bins each."""
        if (one := self.variables[variable]).kind == "category":
            return Discrete(variable, len(one.states))
        assert self._baseline is not None
        bins = int(
            np.clip((self._baseline.total / _ROWS_A_BIN) ** (1 / max(among, 1)), 3, _MOST_BINS)
        )
        # Even steps, not quantiles: a target moves a parent into its tails.
        edges = self.scale(variable).values(np.linspace(-1, 1, bins - 1) * np.sqrt(bins - 2) * 0.7)
        return Discrete(variable, bins, tuple(edges.tolist()))

    def is_bend(self, variable: int) -> Booleans:
        """For each of a variable's features, whether it is a bend and so is held to be small."""
        one = self.variables[variable]
        if one.kind == "category":
            return np.zeros(len(one.states), dtype=bool)
        return np.arange(1 + len(_KNOTS)) > 0

    def of(self, variable: int, sample: Sample) -> tuple[Singles, Booleans]:
        """Features × rows, and for each row whether the variable has a value."""
        one, column = self.variables[variable], sample.columns[variable]
        if one.kind == "category":
            states: Integers = np.arange(len(one.states))[:, None]
            return (column == states).astype(np.float32), column != MISSING
        scores = self.scale(variable).scores(np.asarray(column))
        is_known = np.abs(scores) < _FARTHEST
        line = np.where(is_known, scores, 0).astype(np.float32)
        features = np.empty((1 + len(_KNOTS), len(line)), dtype=np.float32)
        features[0] = line
        # Each bend is a rounded hinge that opens outwards, so that it is small near the centre.
        beyond = (line - _KNOTS) * np.where(_KNOTS < 0, np.float32(-1), np.float32(1))
        np.sqrt(beyond * beyond + np.float32(_KNOT_WIDTH**2), out=features[1:])
        features[1:] += beyond
        features[1:] /= 2
        return features, is_known


class Design:
    """The features of one sample, each worked out when a node first needs it."""

    def __init__(self, features: Features, sample: Sample) -> None:
        self.features, self.sample = features, sample
        self._joined: dict[tuple[int, ...], Singles] = {}
        self._known: dict[int, tuple[Singles, Booleans]] = {}

    def of(self, parents: tuple[int, ...]) -> Singles:
        """A line of ones, and then the parents' features."""
        if (lines := self._joined.get(parents)) is None:
            ones = np.ones((1, len(self.sample)), dtype=np.float32)
            lines = np.concatenate([ones, *(self._of(parent)[0] for parent in parents)])
            if len(self.sample) <= _REMEMBERED_ROWS:
                self._joined[parents] = lines
        return lines

    def lines(self, parents: Sequence[int]) -> Singles:
        """The parents' features without the bends."""
        lines = [self._of(parent)[0][~self.features.is_bend(parent)] for parent in parents]
        return np.concatenate([np.empty((0, len(self.sample)), dtype=np.float32), *lines])

    def has_values(self, parents: Sequence[int]) -> Booleans:
        known = np.ones(len(self.sample), dtype=bool)
        for parent in parents:
            known &= self._of(parent)[1]
        return known

    def share_at_limits(self, variable: int, weights: Floats) -> float:
        if self.features.variables[variable].kind != "measurement":
            return 0.0
        limits = self.features.scale(variable).limits
        return float(weights @ np.isin(self.sample.columns[variable], limits))

    def _of(self, variable: int) -> tuple[Singles, Booleans]:
        if variable not in self._known:
            lines, is_known = self.features.of(variable, self.sample)
            if self.features.variables[variable].kind != "category":
                # A value at a limit may stand for any beyond it, so its children are not judged.
                scale = self.features.scale(variable)
                if scale.share_at_limits < _SELDOM_AT_A_LIMIT:
                    is_known &= ~np.isin(self.sample.columns[variable], scale.limits)
            self._known[variable] = lines, is_known
        return self._known[variable]
