"""Standard errors that hold under autocorrelation, and false-discovery control.

An impact's error is Σ_t h_t·u_t, where u is the residual and h_t = (ZᵀW)⁻¹z_t is the influence of
time t. Newey and West's variance with L lags equals the mean square of that sum over every
stretch of L + 1 times, which takes matrix products and no loop over lags. A large problem uses
only stretches that overlap by three quarters, and loses next to nothing by it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from causalprism.arrays import Floats, Integers
from causalprism.progress import Progress
from causalprism.timeseries.system import Sample

Reals = NDArray[np.floating[Any]]

_SMALL = 5e7
"""Up to this many multiplications, every stretch is used, in double precision."""
_CACHE = 2**18


@dataclass(frozen=True, eq=False)
class Errors:
    errors: Floats
    """Causes × effects."""
    freedom: Floats
    """Each cause's degrees of freedom."""
    lags: int


def newey_west(
    sample: Sample, causes: Integers, influence: Floats, residuals: Reals, progress: Progress
) -> Errors:
    """Errors of the impacts ``influence @ Zᵀe`` of ``causes``, given residuals of about size 1."""
    times, effects = sample.times, len(residuals)
    length = _stretch_length(sample, causes, residuals)
    is_small = times * length * len(causes) * effects <= _SMALL
    stride = 1 if is_small else max(1, length // 4)
    length -= length % stride
    real: Any = np.float64 if is_small else np.float32
    # Influences are about 1/n, and their fourth powers would underflow.
    weights = (influence * times).astype(real)
    shares = (sample.subject_z / sample.sizes).astype(real)

    squares = np.zeros((len(causes), effects))
    mass, mass_squared = np.zeros((2, len(causes)))
    batch = max(1, _CACHE // (len(causes) * effects))
    span = stride * max(4096 // stride, 32)
    for start in range(stride - length, times, span):
        progress(max(start, 0) / times, "Working out the errors")
        # Stretches hang over both ends of the series, so that every time is in equally many.
        stop = min(start + span, times + (start - times) % stride) + length - stride
        at = slice(max(start, 0), min(stop, times))
        inside = slice(at.start - start, at.stop - start)
        h = np.zeros((stop - start, len(causes)), real)
        u = np.zeros((stop - start, effects), real)
        centred = sample.present(at).astype(real)
        centred -= sample.spread(shares, at)
        np.matmul(centred[as_rows(causes, len(centred))].T, weights.T, out=h[inside])
        u[inside] = residuals[:, at].T

        h_stretches = sliding_window_view(h, length, axis=0)[::stride]
        u_stretches = sliding_window_view(u, length, axis=0)[::stride].swapaxes(1, 2)
        for first in range(0, len(h_stretches), batch):
            sums = h_stretches[first : first + batch] @ u_stretches[first : first + batch]
            squares += np.einsum("jce,jce->ce", sums, sums)
        blocks = h.reshape(-1, stride, len(causes))
        totals = np.cumsum(np.einsum("jtc,jtc->jc", blocks, blocks), axis=0, dtype=np.float64)
        masses = totals[length // stride - 1 :].copy()
        masses[1:] -= totals[: -(length // stride)]
        mass += masses.sum(axis=0)
        mass_squared += (masses**2).sum(axis=0)

    cover = length // stride
    # How many separate stretches carry an impact: few for a rare event, however long the series.
    stretches = mass**2 / mass_squared / cover
    spare = times - len(causes) - len(sample.starts)
    freedom = np.minimum(stretches - 1, spare)
    freedom[freedom < 0.5] = np.nan
    # If a rare effect happens to stay flat in every window, the residuals there say nothing.
    noise = np.array([np.dot(row, row) for row in residuals], float) / times
    variance = np.maximum(squares, np.outer(mass, noise) / 2) / cover
    variance *= ((1 + 1 / freedom) * times / max(spare, 1))[:, None]
    return Errors(np.sqrt(variance) / times, freedom, length - 1)


def as_rows(rows: Integers, count: int) -> Integers | slice:
    return slice(None) if len(rows) == count else rows


def _stretch_length(sample: Sample, causes: Integers, residuals: Reals) -> int:
    """Andrews's (1991) rule for the most persistent cause and effect, and at least √n/3."""
    head = slice(0, 5000)
    rho = _persistence(sample.counts[causes, head]) * _persistence(residuals[:, head])
    andrews = 1.1447 * (sample.times * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3)
    # The rule minimises the variance's own error; intervals cover better with longer stretches.
    return int(max(min(1.5 * andrews, sample.times / 8), np.sqrt(sample.times) / 3, 1))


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
    tested = np.flatnonzero(~np.isnan(p))
    order = tested[np.argsort(p.flat[tested])]
    ranks = np.arange(1, len(order) + 1)
    raised = p.flat[order] * len(order) * np.sum(1 / ranks) / ranks
    q = np.full(p.shape, np.nan)
    q.flat[order] = np.minimum(np.minimum.accumulate(raised[::-1])[::-1], 1)
    return q
