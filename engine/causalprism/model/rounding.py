"""Telling probabilities that were rounded from probabilities that are wrong."""

import numpy as np

from causalprism.arrays import Booleans, Floats

FLOAT_ERROR = 1e-12
_ALWAYS_FORGIVEN = 1e-4
_NEVER_FORGIVEN = 0.03


def sum_to_one(rows: Floats) -> Booleans:
    """Which rows sum to 1, or miss it by no more than rounding to their decimals explains.

    Numbers count as having at least two decimals, so 0.33 three times passes and 0.8, 0.1 fails.
    """
    allowed = np.full(len(rows), _ALWAYS_FORGIVEN)
    miss = np.abs(rows.sum(axis=1) - 1)
    doubtful = np.flatnonzero(miss > allowed)
    for decimals in (4, 3, 2):
        is_rounded = np.abs(rows[doubtful].round(decimals) - rows[doubtful]) < FLOAT_ERROR
        reach = min(rows.shape[1] * 0.5 * 10.0**-decimals, _NEVER_FORGIVEN)
        allowed[doubtful[is_rounded.all(axis=1)]] = reach
    return np.asarray(miss <= allowed + FLOAT_ERROR)


def normalised(rows: Floats) -> Floats:
    """Rows scaled to sum to 1. Those that already do keep every bit, so saving changes nothing."""
    totals = rows.sum(axis=1, keepdims=True)
    return np.where(np.abs(totals - 1) > FLOAT_ERROR, rows / totals, rows)
