"""Standard errors that hold under autocorrelation.

An impact's error is Σ_t h_t·u_t, where u is the residual and h_t = (ZᵀW)⁻¹z_t is the influence of
time t. Newey and West's variance with L lags equals the mean square of that sum over every
stretch of L + 1 times, which takes matrix products and no loop over lags. A large problem uses
only stretches that overlap by three quarters, and loses next to nothing by it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from causalprism.arrays import Floats, Integers, Reals
from causalprism.impact.paper.system import Sample
from causalprism.impact.significance import stretch_length
from causalprism.progress import Progress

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
    length = stretch_length(times, sample.counts[causes, :5000], residuals[:, :5000])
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
