"""Lemma 4.1: the system (c·I − a·1ᵀ) x = b, where c = Σ a.

The matrix has rank k − 1 and sends a to 0, so the solutions are the line b/c + λ·a. Where a > 0,
exactly one point of that line is non-negative and has a zero coordinate.
"""

import numpy as np

from causalprism.arrays import Floats

ROUNDING = 1e-11
"""A weight below this is float error. The error seen at 500 nodes is a hundred times smaller."""


def matrix(a: Floats) -> Floats:
    return np.asarray(a.sum() * np.eye(len(a)) - a[:, None])


def crossings(a: Floats, b: Floats) -> Floats:
    """Row l is the point of the line at which x_l = 0, or NaN where a_l = 0 and there is none."""
    ratios = b / np.where(a > 0, a, np.nan)
    points = (b - ratios[:, None] * a) / a.sum()
    return np.asarray(np.where(np.eye(len(a), dtype=bool), 0 * points, points))


def solve(a: Floats, b: Floats) -> tuple[Floats, int]:
    """The non-negative solution that has a zero coordinate, and that coordinate."""
    points = crossings(a, b)
    shortfall = np.nan_to_num(-points.min(axis=1), nan=np.inf)
    # Several zeros mean several crossings at one point. The largest a_l locates it best.
    zero = int(np.where(shortfall <= shortfall.min() + ROUNDING, a, -1).argmax())
    return np.where(points[zero] > ROUNDING, points[zero], 0.0), zero


def candidates(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """For a noisy system: each crossing with its negatives set to 0, and its residual ‖Ax − b‖."""
    points = np.maximum(crossings(a, b), 0)
    errors = a.sum() * points - points.sum(axis=1, keepdims=True) * a - b
    return points, np.sqrt((errors * errors).sum(axis=1))
