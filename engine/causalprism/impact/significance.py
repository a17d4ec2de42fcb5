"""From errors to intervals, p-values and false-discovery control."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from causalprism.arrays import Booleans, Floats, Integers, Reals


class Tests(NamedTuple):
    """Arrays are causes × effects."""

    p_values: Floats
    q_values: Floats
    held_back: Booleans
    """The links that would be significant, but that a common factor could explain."""
    factors: int
    rate: float


def judge_links(plain: Floats, rate: float, factors: int, without_factors: Floats | float) -> Tests:
    """A link must stand both as it is, and without what any common factors could explain."""
    p = np.maximum(plain, without_factors)
    q = q_values(p)
    return Tests(p, q, (q_values(plain) <= rate) & (q > rate), factors, rate)


def stretch_length(times: int, causes: Integers | Reals, residuals: Reals) -> int:
    """For how many times noise may last, given the start of each cause and effect as a row.

    It is Andrews's (1991) rule for the most persistent cause and effect, and at least √n/3.
    """
    rho = _persistence(causes) * _persistence(residuals)
    andrews = 1.1447 * (times * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3)
    # The rule minimises the variance's own error; intervals cover better with longer stretches.
    return int(max(min(1.5 * andrews, times / 8), np.sqrt(times) / 3, 1))


def _persistence(rows: Integers | Reals) -> float:
    """The largest autocorrelation at lag 1."""
    centred = rows.astype(np.float32)
    centred -= centred.mean(axis=1, keepdims=True)
    lagged = np.einsum("ct,ct->c", centred[:, 1:], centred[:, :-1])
    squares = np.einsum("ct,ct->c", centred, centred)
    return float(np.clip((lagged / np.maximum(squares, 1e-30)).max(), 0, 0.99))


def p_values(estimates: Floats, errors: Floats, freedom: Floats) -> Floats:
    """Two-sided, from Student's t. With no error at all, anything but 0 is certain."""
    with np.errstate(divide="ignore", invalid="ignore"):
        p: Floats = 2 * stdtr(freedom, -np.abs(estimates / errors))
    return np.where(errors == 0, (estimates == 0).astype(float), p)


def margins(errors: Floats, freedom: Floats) -> Floats:
    """Half the width of the 95% intervals."""
    distinct, where = np.unique(freedom, return_inverse=True)
    return np.where(errors == 0, 0, errors * stdtrit(distinct, 0.975)[where].reshape(errors.shape))


def q_values(p: Floats) -> Floats:
    """Benjamini and Yekutieli's adjustment, which holds however the tests depend on each other."""
    from scipy.stats import false_discovery_control  # slow to import

    q, tested = np.full(p.shape, np.nan), ~np.isnan(p)
    q[tested] = false_discovery_control(p[tested], method="by")
    return q
