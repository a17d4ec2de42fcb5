"""Fitting the measurements' mechanisms to the baseline."""

from collections.abc import Mapping

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.mechanisms.curve import BaselineCurve, inverse
from causalprism.mixtures.likelihood.mechanisms.features import Design
from causalprism.mixtures.likelihood.mechanisms.noise import GAUSSIAN, Noise, fit_noises, histograms
from causalprism.progress import pulse

_LINE_VARIANCE = 25.0
"""The prior's, for a slope or an intercept, in standard scores. It is vague."""
_LEAST_BEND = 0.03
"""The prior's least standard deviation for a bend, in units of the noise."""
_OUTLIER = 6.0
_LIMIT_ROUNDS = 40
"""The further rounds of EM if all values were at a limit. Fewer need fewer."""
_LEAST_NOISE = 1e-3
_SLOPES_WANDER = 0.5
"""How much slopes and spreads drift, as a multiple of how much levels do."""


def fit_curves(parents: Mapping[int, tuple[int, ...]], design: Design) -> list[BaselineCurve]:
    """Least squares gives the residuals, and their shape then gives better weights."""
    rough = [_Regression(node, own, design) for node, own in parents.items()]
    noises = fit_noises([histograms(r.residuals / r.unit, r.sides, r.counts) for r in rough])
    return [one.finished(noise) for one, noise in zip(rough, noises, strict=True)]


class _Regression:
    """Ridge regression in standard scores, with each parent's bends as small as the data allow."""

    def __init__(self, node: int, parents: tuple[int, ...], design: Design) -> None:
        pulse()
        self.node, self.parents, self.design = node, parents, design
        self.scale = design.features.scale(node)
        column = np.asarray(design.sample.columns[node], float)
        y, self.sides = self.scale.scores(column), self.scale.sides(column)
        usable = np.isfinite(y) & design.has_values(parents)
        self.y = np.where(usable, y, 0).clip(-1e6, 1e6).astype(np.float32)
        self.counts = (design.sample.counts * usable).astype(np.float32)
        bends = [design.features.is_bend(parent) for parent in parents]
        self.is_bend = np.concatenate([[False], *bends])
        self.owner = np.repeat(np.arange(len(parents) + 1), [1, *map(len, bends)])
        x = design.of(parents).astype(float)
        self.variances = np.where(self.is_bend, 0.1, _LINE_VARIANCE)
        weights, self.unit = self.counts * (np.abs(self.y) < 3 * _OUTLIER).astype(float), 1.0
        y, unseen = self.y.astype(float), 0.0
        for _ in range(2 + int(_LIMIT_ROUNDS * self.scale.share_at_limits)):
            self.gram, self.rows, self.weights = (x * weights) @ x.T, weights.sum(), weights
            self._solve(x @ (weights * y), weights @ (y**2 + unseen))
            self.residuals = (self.y - (fitted := self.theta @ x)).astype(np.float32)
            kept = weights * (np.abs(y - fitted) < _OUTLIER * self.unit)
            if self.sides is not None:
                # A value at a limit counts with the mean and the variance of those beyond it.
                pulls = GAUSSIAN.read(z := self.residuals / self.unit, self.sides)[1]
                y = np.where(self.sides, fitted + pulls * self.unit, self.y)
                unseen = (self.sides != 0) * (1 + pulls * (z - pulls)).clip(0) * self.unit**2
            elif kept.sum() == self.rows:
                break
            weights = kept

    def _solve(self, products: Floats, squares: float) -> None:
        """MacKay's updates of the bends' variances and of the noise."""
        for _ in range(5):
            covariance = np.linalg.inv(self.gram / self.unit**2 + np.diag(1 / self.variances))
            self.theta = theta = covariance @ products / self.unit**2
            used = 1 - covariance.diagonal() / self.variances
            left = max(squares - 2 * theta @ products + theta @ self.gram @ theta, 0)
            variance = (left + 1 / (1 + self.rows)) / max(self.rows - used.sum(), 0.5)
            self.unit = max(float(np.sqrt(variance)), 0.3 * self.scale.resolution, _LEAST_NOISE)
            sizes, shares = (
                np.bincount(self.owner, one * self.is_bend) for one in (theta**2, used)
            )
            found = sizes / (shares + 0.1) + (_LEAST_BEND * self.unit) ** 2
            self.variances = np.where(self.is_bend, found[self.owner], _LINE_VARIANCE)

    def _reach(self, theta: Floats) -> Floats:
        """For each parent's first feature, the standard deviation of that parent's effect."""
        centre, reach = self.gram[0] / (self.rows + 1e-9), np.zeros(len(theta))
        covariance = self.gram / (self.rows + 1e-9) - np.outer(centre, centre)
        for parent in range(1, len(self.parents) + 1):
            own = theta * (self.owner == parent)
            reach[np.argmax(self.owner == parent)] = np.sqrt(max(own @ covariance @ own, 0))
        return reach

    def finished(self, noise: Noise) -> BaselineCurve:
        x, y, theta = self.design.of(self.parents), self.y / self.unit, self.theta / self.unit
        prior = self.unit**2 / self.variances
        edges = self.scale.to_edges(self.theta @ x, self.unit)
        level, cross, scale = noise.told(edges) * self.weights
        information = np.diag(np.append(prior, scale.sum() + 0.25))
        information[:-1, :-1] += (
            self.gram * noise.information if self.sides is None else (x * level) @ x.T.astype(float)
        )
        information[:-1, -1] = information[-1, :-1] = x @ cross
        covariance = inverse(information)
        for _ in range(3):
            pulls = noise.read(y - theta.astype(np.float32) @ x, self.sides)[1] * self.counts
            slope = x @ pulls.astype(np.float32) - prior * theta
            theta = theta + np.linalg.solve(information[:-1, :-1], slope)
        # A slope drifts about the parent's mean, so that it leaves the level alone.
        # A parent that drifts also carries the bends along, as far as the curve has any.
        bends = np.sqrt(self.variances) / self.unit
        moves = np.diag(
            np.append(np.where(self.is_bend, bends, _SLOPES_WANDER / self.unit), _SLOPES_WANDER)
        )
        moves[0, 1:-1] = -self.gram[0, 1:] / (self.rows + 1e-9) * moves.diagonal()[1:-1]
        # An instrument drifts in each column's own terms, and so in the parents' too.
        moves[0, 0] = np.sqrt(max(2 / self.unit**2 - 1, 1))
        return BaselineCurve(
            self.node,
            self.parents,
            self.scale,
            self.unit,
            float(self.rows),
            noise,
            np.append(theta, 0),
            covariance,
            self.gram[0] / (self.rows + 1e-9),
            self._reach(theta),
            self.owner,
            moves @ moves.T,
        )
