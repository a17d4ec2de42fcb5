"""What the rows say of the weights once the mechanisms and the changes are free to follow.

By Louis's identity, the information is what rows labelled with their targets would give, less the
variance of their score over the unknown labels. Only rows whose target is in doubt add to that
variance, and they tie the weights to the other parameters.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import Changes
from causalprism.mixtures.likelihood.weights import Quadratic

_CERTAIN = 1e-3
_MOST_STEPS = 60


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
    scores: Any = sparse.vstack(
        [
            sparse.hstack(
                [family.scores(changes, rows) for family, changes in fit.mechanisms.parts(one)],
                format="csr",
            )
            for one, rows in zip([*fit.targets, *others], by_target, strict=True)
        ],
        format="csr",
    )
    sums = sparse.block_diag([one.constraints() for one in fit.mechanisms.families], format="csr")
    is_used = np.bincount(scores.indices, minlength=scores.shape[1]) > 0
    sums = sums[np.flatnonzero(sums @ is_used)]
    is_used[sums.indices] = True
    scores, sums = (one[:, np.flatnonzero(is_used)] for one in (scores, sums))
    if not is_used.any():
        return model

    if scores.nnz > scores.shape[0] * scores.shape[1] / 10:
        scores = scores.toarray()
    own = int(np.count_nonzero(target < size))
    share = ratio[:own] * fit.weights[target[:own]]
    share /= np.bincount(row[:own], share)[row[:own]]
    place = np.cumsum(in_doubt) - 1
    shares = sparse.csr_array((share, (place[row[:own]], np.arange(own))), (len(doubtful), own))
    mean = shares @ scores[:own]
    by_pair = sparse.csr_array(
        (counts[row] * ratio, (target, np.arange(len(row)))), (len(kept), len(row))
    )
    by_row = sparse.csr_array(
        (counts[row] * ratio, (target, place[row])), (len(kept), len(doubtful))
    )
    ties = sparse.csr_array(by_pair @ scores - by_row @ mean).toarray().T
    hit = sparse.diags_array(np.sqrt(counts[row[:own]] * share)) @ scores[:own]
    mean = sparse.diags_array(np.sqrt(counts[doubtful])) @ mean
    variance = hit.T @ hit - mean.T @ mean

    def allowed(steps: Floats) -> Floats:
        return np.asarray(steps - sums.T @ (sums @ steps))

    def information(flat: Floats) -> Floats:
        steps = flat.reshape(ties.shape)
        return (steps - allowed(variance @ steps)).ravel()

    ties = allowed(ties)
    lengths = np.linalg.norm(ties, axis=0) + 1e-100
    operator = LinearOperator((ties.size, ties.size), information, dtype=float)
    steps = cg(operator, (ties / lengths).ravel(), rtol=0.01, maxiter=_MOST_STEPS)[0]
    lost = ties.T @ steps.reshape(ties.shape) * lengths
    return Quadratic(model.weights, model.slope, model.curvature - (lost + lost.T) / 2)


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
