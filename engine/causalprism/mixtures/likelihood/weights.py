"""The best weights for given targets, by Newton steps that keep them non-negative.

They maximise Σ count·ln(Σ weight·ratio) − rows·Σ weight. Its maximum has weights that sum to 1, so
no constraint ties them together, and a change to one target touches only that target's rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dgesv

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.progress import pulse

_CLOSE_ENOUGH = 0.01
"""In nats. It is a seventh of a standard error, and the step that sees it is still taken."""
_AS_PROMISED = 0.02
"""A full step that gains what it promised, to within this many nats, has left far less."""
_RIDGE = 1e-9
_MOST_STEPS = 60
_TINY = 1e-300


@dataclass(frozen=True)
class Quadratic:
    """The log-likelihood near ``weights``, to second order."""

    weights: Floats
    slope: Floats
    curvature: Floats

    def covariance(self, kept: list[int]) -> Floats:
        """The inverse of the curvature among the weights ``kept``."""
        return _solved(_ridged(self.curvature, kept), np.eye(len(kept)))

    def best(self, allowed: list[int]) -> tuple[Floats, float]:
        """The best weights that are 0 outside ``allowed``, and what moving there gains."""
        moved = np.zeros(len(self.weights))
        moved[allowed] = nonnegative_minimum(_ridged(self.curvature, allowed), self._pull[allowed])
        step = moved - self.weights
        return moved, float(step @ (self.slope - self.curvature @ step / 2))

    @cached_property
    def _pull(self) -> Floats:
        return self.slope + self.curvature @ self.weights


def _ridged(curvature: Floats, kept: list[int]) -> Floats:
    part = curvature.take(kept, axis=0).take(kept, axis=1)
    part.flat[:: len(kept) + 1] = part.diagonal() * (1 + _RIDGE) + 1e-200
    return part


def _solved(matrix: Floats, right: Floats) -> Floats:
    """These systems are many and tiny, and ``numpy.linalg`` spends most of its time on checks."""
    solution: Floats = dgesv(matrix, right)[2] if len(right) else right
    return solution


def nonnegative_minimum(curvature: Floats, pull: Floats) -> Floats:
    """The x ≥ 0 that minimises xᵀ·curvature·x / 2 − pullᵀ·x, by block principal pivoting."""
    scale = np.sqrt(curvature.diagonal())
    matrix, pull = curvature / scale / scale[:, None], pull / scale
    x, free = _solved(matrix, pull), np.ones(len(pull), dtype=bool)
    for attempt in range(10 * len(pull)):
        (wrong,) = (np.where(free, x < 0, pull - matrix @ x > 1e-9) if attempt else x < 0).nonzero()
        if not len(wrong):
            break
        # Switching all at once is quick but can cycle; switching the last alone cannot.
        free[wrong if attempt <= 8 else wrong[-1]] ^= True
        (kept,), x = free.nonzero(), np.zeros(len(pull))
        x[kept] = _solved(matrix.take(kept, axis=0).take(kept, axis=1), pull[kept])
    return np.asarray(np.maximum(x, 0) / scale)


def expand(sample: Sample, block: Callable[[slice], Floats], weights: Floats) -> Quadratic:
    """``block`` gives the ratios, targets × rows, of a span of rows."""
    slope = np.full(len(weights), -sample.total)
    curvature = np.zeros((len(weights), len(weights)))
    for span in sample.spans(min(len(weights), 16)):
        ratios, root = block(span), np.sqrt(sample.counts[span])
        scaled = ratios * (root / (weights @ ratios + 1e-100))
        slope += scaled @ root
        curvature += scaled @ scaled.T
    return Quadratic(weights, slope, curvature)


def log_likelihood(sample: Sample, ratios: Floats, weights: Floats) -> float:
    pulse()
    mixed = np.log(weights @ ratios + _TINY)
    return float(sample.counts @ mixed - sample.total * (weights.sum() - 1))


def best_weights(sample: Sample, ratios: Floats, start: Floats) -> Floats:
    """``ratios`` is targets × rows, each row at any scale. Useless targets get exactly 0."""
    weights = em_step(sample, ratios, start + 0.1 / max(sample.total, 1))
    reached = log_likelihood(sample, ratios, weights)
    for _ in range(_MOST_STEPS):
        model = expand(sample, lambda span: ratios[:, span], weights)
        goal, promised = model.best(list(range(len(weights))))
        for length in (1, 0.9, 0.5, 0.1, 0.01):
            moved = weights + length * (goal - weights)
            if (value := log_likelihood(sample, ratios, moved)) >= reached + length * promised / 10:
                break
        else:
            break
        as_promised = length == 1 and abs(value - reached - promised) < _AS_PROMISED
        weights, reached = moved, value
        if promised < _CLOSE_ENOUGH or as_promised:
            break
        if promised > 5:
            # Far from the top, Newton can only double a weight that is too small.
            weights = em_step(sample, ratios, weights)
            reached = log_likelihood(sample, ratios, weights)
    return np.asarray(weights / weights.sum())


def em_step(sample: Sample, ratios: Floats, weights: Floats) -> Floats:
    pulse()
    pull = ratios @ (sample.counts / (weights @ ratios + 1e-100))
    return np.asarray(weights * pull / sample.total)


def best_addition(counts: Floats, ratio: Floats, total: float) -> tuple[float, float]:
    """The weight w that maximises Σ count·ln(1 + w·ratio) − total·w, and that maximum."""
    weight, shrunk = 0.0, ratio
    if counts @ ratio <= total:
        return 0.0, 0.0
    for _ in range(12):
        pull = float(counts @ shrunk)
        # Newton's step on 1 / pull, which is nearly linear in the weight.
        step = pull * (pull / total - 1) / float(counts @ (shrunk * shrunk))
        weight += step
        if step < 0.1 * weight:
            break
        shrunk = ratio / (1 + weight * ratio)
    return weight, float(counts @ np.log1p(weight * ratio)) - total * weight
