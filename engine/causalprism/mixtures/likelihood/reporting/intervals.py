"""Intervals for the weights, which allow for the rival sets of targets that the data leave open.

Each starts as Wilson's, for as many labelled rows as would give the same variance. It is then
stretched by as much as any rival moves that weight.
"""

from collections.abc import Sequence

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import Z_95
from causalprism.mixtures.likelihood.reporting.rivals import Rival
from causalprism.mixtures.likelihood.weights import Quadratic


def intervals(
    fit: Fit, found: Sequence[Sequence[int]], model: Quadratic, rivals: Sequence[Rival]
) -> Floats:
    """Groups of targets × 2. ``model`` is of the fit's weights, and perhaps of more that are 0."""
    sums = np.zeros((len(found), len(fit.targets)))
    for line, members in zip(sums, found, strict=True):
        line[list(members)] = 1
    weights, total = np.minimum(sums @ fit.weights, 1), fit.sample.total
    spread, rows = weights * (1 - weights), np.full(len(found), total)
    if len(fit.targets) > 1:
        # A weight that is nearly 0 or 1 says little of how wide its interval is.
        variances = _variances(fit, model, sums)
        rows = np.minimum(np.maximum(spread, np.sqrt(variances).clip(max=0.25)) / variances, rows)
    centre = weights + Z_95**2 / (2 * rows)
    reach = Z_95 * np.sqrt(spread / rows + (Z_95 / (2 * rows)) ** 2)
    low, high = np.array([centre - reach, centre + reach]) / (1 + Z_95**2 / rows)
    moved = np.array([fit.weights, *(rival.weights for rival in rivals)])
    shifts = moved @ sums.T - weights
    # What a rival gives to no target of the fit's goes to a group that has none.
    shifts += np.outer(1 - moved.sum(axis=1), ~sums.any(axis=1))
    low, high = low + shifts.min(axis=0), high + shifts.max(axis=0)
    return np.column_stack([low.clip(0, weights), high.clip(weights, 1)])


def _variances(fit: Fit, model: Quadratic, sums: Floats) -> Floats:
    information = model.curvature[: len(fit.targets), : len(fit.targets)]
    # At this scale labelled rows would give the identity, and a flat direction gives about 0.
    scale = np.sqrt(fit.weights / fit.sample.total)
    strengths, axes = np.linalg.eigh(information * np.outer(scale, scale))
    axes = axes * scale[:, None]
    # Even along a flat direction, the weights can move no further than their own size.
    axes -= np.outer(fit.weights, axes.sum(axis=0))  # the weights are shares of their sum
    return np.asarray(
        (sums @ axes) ** 2 @ (1 / np.maximum(np.abs(strengths), 1 / fit.sample.total)) + 1e-300
    )
