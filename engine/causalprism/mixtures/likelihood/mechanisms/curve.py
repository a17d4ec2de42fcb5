"""The mechanism of one measurement: a smooth function of its parents, plus noise.

In units of the baseline's noise, y = θ·x + σ·ε. A change makes that y = a + b·θ·x + s·σ·ε:

    shifted    a is fitted, and b = s = 1
    rescaled   a and s are fitted, and b = 1
    set        a and s are fitted, b = 0, and ε is Gaussian
    function   a, b and s are fitted, and ε is Gaussian

The baseline gives θ and ln σ a Gaussian prior, which drift widens. They are integrated out by
Laplace's approximation.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalprism.arrays import Floats, Integers, Reals, Singles
from causalprism.mixtures.likelihood.mechanisms.curve_steps import (
    OwnNumbers,
    Sums,
    bounded_step,
    joint_information,
)
from causalprism.mixtures.likelihood.mechanisms.family import DRIFTS, Change, How
from causalprism.mixtures.likelihood.mechanisms.features import Design, Scale
from causalprism.mixtures.likelihood.mechanisms.noise import GAUSSIAN, Noise, Sides

_LEAST_TOLD = 0.05
"""The share of a whole value's information that one at a limit counts for, to keep steps short."""


def inverse(matrix: Floats) -> Floats:
    return np.linalg.inv(matrix).astype(float)


@dataclass(frozen=True, eq=False)
class BaselineCurve:
    """What the baseline says of one measurement. The last parameter is ln σ."""

    node: int
    parents: tuple[int, ...]
    scale: Scale
    unit: float
    """The standard deviation of the noise, as a standard score of the column."""
    rows: float
    noise: Noise
    mean: Floats
    covariance: Floats
    centre: Floats
    reach: Floats
    """For each feature, its mean; and how far a step of 1 in a parent may move the node."""
    owners: Integers
    """For each feature, 0 for the line of ones, and otherwise its parent's place from 1 up."""
    wander: Floats
    """The covariance that a drift of 1 adds."""

    @property
    def least_spread(self) -> float:
        return max(0.4 * self.scale.resolution / self.unit, 1e-3)


class Numbers(NamedTuple):
    a: float
    b: float
    s: float


_UNCHANGED = Numbers(0.0, 1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Curve:
    baseline: BaselineCurve
    design: Design
    y: Singles
    """In units of the noise. A value at a detection limit is at that limit's edge."""
    sides: Sides
    usable: Singles
    """For each row, 1 if the node and its parents all have values, and otherwise 0."""
    parameters: Floats
    numbers: Mapping[Change, Numbers] = field(default_factory=dict)
    held: Mapping[Change, float] = field(default_factory=dict)
    """How many rows each change was fitted to."""
    drift: float = 0.0
    information: Floats | None = None
    """What the mixed rows say of the parameters. It is None until they have been fitted."""
    is_plain: bool = False
    """Whether this is the finished fit to all rows, which holds while no target changes it."""

    @classmethod
    def start(cls, baseline: BaselineCurve, design: Design) -> Curve:
        column = np.asarray(design.sample.columns[baseline.node], float)
        y = baseline.scale.scores(column) / baseline.unit
        usable = np.isfinite(y) & design.has_values(baseline.parents)
        return cls(
            baseline,
            design,
            np.where(usable, y, 0).clip(-1e6, 1e6).astype(np.float32),
            baseline.scale.sides(column),
            usable.astype(np.float32),
            baseline.mean,
        )

    def on(self, design: Design) -> Curve:
        fresh = Curve.start(self.baseline, design)
        return replace(fresh, parameters=self.parameters, numbers=self.numbers, drift=self.drift)

    @property
    def x(self) -> Singles:
        return self.design.of(self.baseline.parents)

    @cached_property
    def expected(self) -> Singles:
        return self.parameters[:-1].astype(np.float32) @ self.x

    @cached_property
    def sigma(self) -> float:
        return float(np.exp(self.parameters[-1]))

    @cached_property
    def exact(self) -> Reals:
        """Like ``usable``, but 0 where the value is at a limit."""
        return self.usable if self.sides is None else self.usable * (self.sides == 0)

    @property
    def z(self) -> Reals:
        """The standardised residuals, with each value at a limit as it stands."""
        return (self.y - self.expected) * self.usable / self.sigma

    @cached_property
    def residuals(self) -> Reals:
        """A value at a limit counts as the mean of those beyond it."""
        z = self.z
        if self.sides is not None:
            z = np.where(self.sides, GAUSSIAN.read(z, self.sides)[1] * self.usable, z)
        return z * self.sigma

    @cached_property
    def _read(self) -> tuple[Reals, Reals]:
        logs, pulls = self.baseline.noise.read(self.z, self.sides)
        return logs * self.usable - math.log(self.sigma) * self.exact, pulls * self.usable

    @property
    def log_p(self) -> Reals:
        return self._read[0]

    @property
    def pulls(self) -> Reals:
        return self._read[1]

    @cached_property
    def precision(self) -> Floats:
        """Of the prior."""
        return inverse(self.baseline.covariance + self.drift**2 * self.baseline.wander)

    @cached_property
    def covariance(self) -> Floats:
        """Of the parameters, given both samples."""
        information = 0 if self.information is None else self.information
        return inverse(self.precision + information)

    @cached_property
    def evidence(self) -> float:
        moved = self.parameters - self.baseline.mean
        occam = np.linalg.slogdet(self.precision @ self.covariance)[1]
        return float(
            self.design.sample.counts @ self.log_p + (occam - moved @ self.precision @ moved) / 2
        )

    def numbers_of(self, change: Change) -> Numbers:
        return self.numbers.get(change) or Numbers(*change.start)

    def under(self, how: How, numbers: Numbers, rows: Integers | slice) -> tuple[Reals, ...]:
        """The standardised residuals of ``rows`` under a change, their ln q, and their pulls."""
        a, b, spread = float(numbers.a), float(numbers.b), float(numbers.s * self.sigma)
        z = (self.y[rows] - a - b * self.expected[rows]) / spread
        noise = self.baseline.noise if how <= How.RESCALED else GAUSSIAN
        logs, pulls = noise.read(z, None if self.sides is None else self.sides[rows])
        return z, logs - math.log(spread) * (1 if self.sides is None else self.exact[rows]), pulls

    def log_ratio(self, change: Change) -> Reals:
        if (known := self._log_ratios.get(change)) is None:
            logs = self.under(change.how, self.numbers_of(change), slice(None))[1]
            known = logs * self.usable - self.log_p
            if change in self.numbers:
                self._log_ratios[change] = known
        return known

    @cached_property
    def _log_ratios(self) -> dict[Change, Reals]:
        return {}

    def refitted(self, held: Mapping[Change, Floats]) -> Curve:
        """One step of Fisher scoring, given the rows that each change holds."""
        if held:
            return self._stepped(held)[0]
        curve = self
        for _ in range(0 if self.is_plain else 6):
            curve, gain = curve._stepped({})
            if gain < 0.02:
                break
        object.__setattr__(curve, "is_plain", True)
        return curve

    def _sums(self, numbers: Numbers, rows: Floats, z: Reals, pulls: Reals) -> Sums:
        baseline, spread = self.baseline, numbers.s * self.sigma
        levels = (numbers.a + self.expected) * baseline.unit
        edges = baseline.scale.to_edges(levels, spread * baseline.unit)
        (level, cross, scale), pulls = baseline.noise.told(edges), pulls * rows
        lines = np.array([rows * (level / spread**2), rows * (cross / spread), pulls / spread], "f")
        sums = np.empty((3, len(self.parameters)))
        sums[:, :-1] = lines @ self.x.T
        sums[:, -1] = sums[1, 0], (rows * scale).sum(), pulls @ z - rows @ self.exact
        return Sums(lines[0], sums[:2], sums[2])

    def _stepped(self, held: Mapping[Change, Floats]) -> tuple[Curve, float]:
        noise = self.baseline.noise
        held = {change: rows * self.usable for change, rows in held.items()}
        alone = np.maximum(self.design.sample.counts * self.usable - sum(held.values()), 0)
        whole, moving = self._sums(_UNCHANGED, alone, self.z, self.pulls), {}
        for change, rows in held.items():
            if change.how <= How.RESCALED:
                now = self.numbers_of(change)
                z, _, pulls = self.under(change.how, now, slice(None))
                sums = self._sums(now, rows, z, pulls)
                whole = whole.plus(sums)
                told = [noise.information / (now.s * self.sigma) ** 2]
                told += [noise.scale_information] * (change.how is How.RESCALED)
                moving[change] = OwnNumbers(sums, _LEAST_TOLD * rows.sum() * np.array(told))
        information = joint_information(self.x, whole)
        slope = whole.slope - self.precision @ (self.parameters - self.baseline.mean)
        for own in moving.values():
            information -= own.taken_information
            slope -= own.taken_slope
        step, numbers = bounded_step(information + self.precision, slope), {}
        for change, own in moving.items():
            (a, _, s), (moved, grown) = self.numbers_of(change), own.moves(step)
            if change.how is How.RESCALED:
                s = max(s * np.exp(grown), self.baseline.least_spread)
            numbers[change] = Numbers(a + moved, 1.0, s)
        curve = replace(
            self,
            parameters=self.parameters + step,
            numbers=numbers,
            held={c: rows.sum() + 1e-9 for c, rows in held.items()},
            information=information,
            is_plain=False,
        )
        vars(curve)["precision"] = self.precision
        for change, rows in held.items():
            if change.how > How.RESCALED:
                numbers[change] = curve.least_squares(change.how, self.numbers_of(change), rows)
        return curve, float(step @ slope / 2)

    def least_squares(self, how: How, now: Numbers, rows: Floats) -> Numbers:
        """For a value at a limit, it is one step from ``now``."""
        y, weights, scale = self.y.astype(float), rows.copy(), now.s * self.sigma
        if self.sides is not None:
            sides = self.sides[at := np.flatnonzero(self.sides != 0)]
            z, _, pulls = self.under(how, now, at)
            told = (pulls * (pulls - z)).clip(_LEAST_TOLD, 1)
            y[at] += (pulls / told - z) * scale
            weights[at] *= told
        size = weights.sum() + 1e-9
        mean, usual, b = weights @ y / size, weights @ self.expected / size, 0.0
        if how is How.FUNCTION:
            swing = self.expected - usual
            b = (weights * swing) @ (y - mean) / ((weights * swing) @ swing + 1e-6)
        a = mean - b * usual
        squares = (z := (self.y - a - b * self.expected) / scale) * z
        if self.sides is not None:
            squares[at] = 1 + z[at] * GAUSSIAN.read(z[at], sides)[1]
        return Numbers(a, b, float(self.spread(rows @ squares * scale**2, rows.sum() + 1e-9)))

    def spread(self, squares: Floats | float, rows: Floats | float) -> Floats:
        """s from a sum of squares. A little of the usual noise keeps it wide among few rows."""
        variance = (squares / self.sigma**2 + 1 / (1 + rows / 20) ** 2) / (rows + 1e-9)
        return np.sqrt(variance + self.baseline.least_spread**2)

    def doubt(self, held: Singles) -> Floats:
        """For each line of weights, the variance of the curve's mean over those rows."""
        centres = (self.x @ held.T) / (held.sum(axis=1) + 1e-9)
        return np.asarray((centres * (self.covariance[:-1, :-1] @ centres)).sum(axis=0))

    @cached_property
    def most_leverage(self) -> float:
        """About how many times the mixed rows outweigh the baseline, in placing the curve."""
        centre = np.append(self.baseline.centre, 0)
        doubt = centre @ np.linalg.solve(self.precision, centre)
        return float(self.design.sample.total * self.baseline.noise.information * doubt)

    @cached_property
    def _level_error(self) -> float:
        return float(
            np.sqrt(
                self.doubt((self.usable * self.design.sample.counts)[None].astype(np.float32))[0]
            )
        )

    @cached_property
    def _steepness(self) -> tuple[Reals, float]:
        """The curve about its mean, and the standard error of a factor on that."""
        mean = self.expected @ self.usable / (self.usable.sum() + 1e-9)
        direction = np.append(self.parameters[:-1], 0) - mean * np.eye(len(self.parameters))[0]
        information = direction @ np.linalg.solve(self.covariance, direction)
        return (self.expected - mean) * self.usable, float((information + 1) ** -0.5)

    def scores(self, change: Change, rows: Integers) -> dict[object, Reals]:
        """The log-ratio's slopes in the curve's level, spread and steepness, and the change's."""
        node, noise, sigma, usable = change.node, self.baseline.noise, self.sigma, self.usable[rows]
        numbers, size = self.numbers_of(change), self.held.get(change, np.inf)
        z, _, pulls = self.under(change.how, numbers, rows)
        is_own = change.how <= How.RESCALED
        level, stretch = (noise.information, noise.scale_information) if is_own else (1, 2)
        stretches = pulls * z * usable - self.exact[rows]
        spread = (change.how is How.SHIFTED) * stretches + self.exact[rows]
        spread -= self.pulls[rows] * self.z[rows]
        scores: dict[object, Reals] = {
            (node, "a"): self.pulls[rows] * (-self._level_error / sigma),
            (node, "s"): spread * np.sqrt(self.covariance[-1, -1]),
            (change, "a"): pulls * usable / np.sqrt(size * level),
        }
        if change.how is not How.SHIFTED:
            scores[change, "s"] = stretches / np.sqrt(size * stretch)
        if not is_own and self.baseline.parents:  # the change turns on how steep the curve is
            swing, error = self._steepness
            scores[node, "b"] = self.pulls[rows] * swing[rows] * (-error / sigma)
            if change.how is How.FUNCTION:
                scores[change, "b"] = pulls * swing[rows] / (swing.std() * np.sqrt(size) + 1e-9)
        return scores

    def distance(self, held: Floats) -> float:
        """How far the ``held`` rows lie from the baseline's, in its standard deviations."""
        return float(abs(held @ self.y) / (held @ self.usable + 1e-300) * self.baseline.unit)

    def drift_evidence(self) -> Floats:
        assert self.information is not None
        # The mixed rows' likelihood is taken as Gaussian, with the slope that the prior balances.
        pull = (self.information + self.precision) @ (self.parameters - self.baseline.mean)
        priors = self.baseline.covariance + DRIFTS[:, None, None] ** 2 * self.baseline.wander
        widened = np.eye(len(pull)) + priors @ self.information
        moved = np.linalg.solve(widened, priors @ pull[:, None])[..., 0]
        evidence = (moved @ pull - np.linalg.slogdet(widened)[1]) / 2
        return np.asarray(evidence - evidence[0])
