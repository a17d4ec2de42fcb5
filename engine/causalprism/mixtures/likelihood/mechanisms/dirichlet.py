"""The arithmetic of CPD rows with Dirichlet priors. A table is rows × states."""

import numpy as np
from scipy.special import gammaln

from causalprism.arrays import Floats

_TILTING_STEPS = 6


def log_predictive(prior: Floats, counts: Floats) -> float:
    """ln P(rows with these ``counts``), with the CPD integrated out."""
    cells = gammaln(prior + counts) - gammaln(prior)
    totals = prior.sum(axis=1)
    return float(cells.sum() - (gammaln(totals + counts.sum(axis=1)) - gammaln(totals)).sum())


def kept_share(totals: Floats, states: Floats | int, jitter: float) -> Floats:
    """The share of a row's counts that still counts once ``jitter`` is added to its logs."""
    return 1 / (1 + totals * jitter**2 / states)


def tilted(prior: Floats, counts: Floats) -> Floats:
    """``prior`` with each state's odds multiplied by one factor, so as to match ``counts``."""
    totals, rows = prior.sum(axis=1, keepdims=True), counts.sum(axis=1) + 1e-3
    shares, goal = prior / totals, counts.sum(axis=0) + 0.1
    factors = np.ones(len(goal))
    for _ in range(_TILTING_STEPS):
        factors *= goal / (rows / (shares @ factors) @ shares * factors + 0.1)
    return np.asarray(shares * factors * (totals / (shares @ factors)[:, None]))


def soft_prior(usual: Floats, counts: Floats, jitter: float) -> Floats:
    """The prior of a soft change: the usual table tilted, and jittered unless it is only a tilt."""
    share = kept_share(usual.sum(axis=1, keepdims=True), usual.shape[1], jitter)
    return tilted(usual * share + 0.02 * jitter, counts)


def left_out(cell: Floats, total: Floats, share: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Each row's −ln p by the counts of all other rows, and the evidence that this overlooks.

    A row has added ``share`` of each of its ``weight`` observations to its ``cell`` and ``total``.
    """
    own = share if weight.min() >= 1 else share * np.minimum(weight, 1)
    cell, total = np.maximum(cell - own, 1e-100), total - own
    # The counts are uncertain, which adds half their variance times the curvature.
    spread = total - cell
    spread *= own
    spread *= 1 - share
    bound = np.abs(spread)
    bound += 4 * cell * total
    spread /= bound
    total /= cell
    return np.log(total, out=total), 2 * spread
