"""What the rows say of the weights once the mechanisms and the changes are free to follow.

By Louis's identity, the information is what rows labelled with their targets would give, less the
variance of their score over the unknown labels. Only rows whose target is in doubt add to that
variance, and they tie the weights to the other parameters.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from causalprism.arrays import Floats, Integers
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import Changes
from causalprism.mixtures.likelihood.weights import Quadratic

_CERTAIN = 1e-3
_MOST_STEPS = 60
_FEW_ENTRIES = 2**13


def profiled(fit: Fit, others: Sequence[Changes] = ()) -> Quadratic:
    """``fit.model(others)``, with everything but the weights profiled out."""
    model = fit.model(others)
    if (fit.mechanisms.are_fixed and not fit.is_soft) or len(model.weights) < 2:
        return model
    counts, size = fit.sample.counts, len(fit.targets)
    in_doubt = (
        np.max([w * ratio for w, ratio in zip(fit.weights, fit.ratios, strict=True)], axis=0)
        < 1 - _CERTAIN
    )
    columns = [fit.ratio(target) for target in others]
    for rows, ratio in columns:
        in_doubt[rows[ratio > _CERTAIN]] = True
    doubtful = np.flatnonzero(in_doubt)
    columns = [*((doubtful, ratio[doubtful]) for ratio in fit.ratios), *columns]
    kept = [ratio > _CERTAIN for _, ratio in columns]
    by_target = [rows[keep] for (rows, _), keep in zip(columns, kept, strict=True)]
    # A pair is a row with a target that may have hit it.
    row, target = (
        np.concatenate(by_target),
        np.repeat(np.arange(len(kept)), list(map(len, by_target))),
    )
    ratio = np.concatenate([ratio[keep] for (_, ratio), keep in zip(columns, kept, strict=True)])
    scores, sums = _scores(fit, [*fit.targets, *others], by_target)
    if not scores.shape[1]:
        return model
    own = int(np.count_nonzero(target < size))
    share = ratio[:own] * fit.weights[target[:own]]
    share /= np.bincount(row[:own], share)[row[:own]]
    place = (np.cumsum(in_doubt) - 1)[row]

    def summed(weights: Floats, groups: Integers, parts: Any, count: int) -> Any:
        """For each group, the weighted sum of its lines of ``parts``."""
        ends = np.arange(len(weights) + 1)
        return sparse.csc_array((weights, groups, ends), (count, len(weights))) @ parts

    mean = summed(share, place[:own], scores[:own], len(doubtful))
    by_row = sparse.coo_array((counts[row] * ratio, (target, place)), (len(kept), len(doubtful)))
    ties = (summed(counts[row] * ratio, target, scores, len(kept)) - by_row @ mean).T
    ties = ties if isinstance(ties, np.ndarray) else ties.toarray()
    hit = scores[:own] * np.sqrt(counts[row[:own]] * share)[:, None]
    mean = mean * np.sqrt(counts[doubtful])[:, None]
    variance = hit.T @ hit - mean.T @ mean

    spread = sums.T

    def allowed(steps: Floats) -> Floats:
        return np.asarray(steps - spread @ (sums @ steps))

    def information(flat: Floats) -> Floats:
        steps = flat.reshape(ties.shape)
        return (steps - allowed(variance @ steps)).ravel()

    ties = allowed(ties)
    lengths = np.linalg.norm(ties, axis=0) + 1e-100
    operator = LinearOperator((ties.size, ties.size), information, dtype=float)
    steps = cg(operator, (ties / lengths).ravel(), rtol=0.01, maxiter=_MOST_STEPS)[0]
    lost = ties.T @ steps.reshape(ties.shape) * lengths
    return Quadratic(model.weights, model.slope, model.curvature - (lost + lost.T) / 2)


def _scores(fit: Fit, targets: list[Changes], by_target: list[Integers]) -> tuple[Any, Any]:
    """Pairs × parameters, of those that any pair uses; and the constraints on them."""
    bounds = [family.constraints() for family in fit.mechanisms.families]
    firsts, slopes, places = np.cumsum([0, *(one.shape[1] for one in bounds)]), [], []
    for target, rows in zip(targets, by_target, strict=True):
        parts = [family.scores(changes, rows) for family, changes in fit.mechanisms.parts(target)]
        slopes.append(np.hstack([own for own, _ in parts]))
        pairs = zip(parts, firsts, strict=False)
        places.append(
            np.hstack([np.broadcast_to(at + first, own.shape) for (own, at), first in pairs])
        )
    widths = np.repeat([one.shape[1] for one in slopes], list(map(len, by_target)))
    values, columns = np.concatenate(slopes, axis=None), np.concatenate(places, axis=None)
    sums = bounds[0] if len(bounds) == 1 else sparse.block_diag(bounds, format="csr")
    is_used = np.bincount(columns, minlength=firsts[-1]) > 0
    sums = sums[np.flatnonzero(sums @ is_used)]
    is_used[sums.indices] = True
    columns, sums = (np.cumsum(is_used) - 1)[columns], sums[:, np.flatnonzero(is_used)]
    shape = len(widths), sums.shape[1]
    scores = sparse.csr_array((values, columns, np.append(0, widths.cumsum())), shape)
    return _quickest(scores), _quickest(sums)


def _quickest(matrix: Any) -> Any:
    """A sparse matrix as a dense one, if it is small or full."""
    is_dense = math.prod(matrix.shape) < max(10 * matrix.nnz, _FEW_ENTRIES)
    return matrix.toarray() if is_dense else matrix


def additions(model: Quadratic, size: int) -> tuple[Floats, Floats]:
    """For each new target, the best change of all weights if it alone is added, and its gain."""
    own, ties = model.curvature[:size, :size], model.curvature[:size, size:]
    given_up = np.linalg.lstsq(own, ties)[0]
    slopes = np.maximum(model.slope[size:] - model.slope[:size] @ given_up, 0)
    curvatures = np.maximum(model.curvature.diagonal()[size:] - (ties * given_up).sum(axis=0), 1e-9)
    # A step ends where it has used up the weight of some other target.
    room = 1 / np.maximum((given_up / model.weights[:size, None]).max(axis=0), 1)
    added = np.minimum(slopes / curvatures, room)
    steps = np.hstack([-given_up.T, np.eye(len(added))]) * added[:, None]
    return steps, added * (slopes - added * curvatures / 2)
