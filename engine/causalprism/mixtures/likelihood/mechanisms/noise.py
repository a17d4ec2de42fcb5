"""The noise of a measurement, in whatever shape the baseline shows.

It is a mixture of a few Gaussians and a heavy-tailed Student's t, so that no outlier has much
say. The density is kept as a table, which is quicker to read than to work out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from causalprism.arrays import Floats, Reals, Singles

_STEP = 0.02
_REACH = 30.0
_GRID = np.arange(-_REACH, _REACH + _STEP / 2, _STEP)
_BINS = np.sinh(np.linspace(-3, 3, 121))
_GAUSSIANS = 5
_EM_STEPS = 60
_LEAST_TAIL = 0.01


@dataclass(frozen=True, eq=False)
class Noise:
    """Of residuals whose standard deviation is about 1."""

    logs: Singles
    pulls: Singles
    """−d ln f / dz, which is z for a standard Gaussian."""
    information: float
    scale_information: float

    def read(self, residuals: Reals) -> tuple[Reals, Reals]:
        """ln f and the pull at each residual."""
        steps = np.clip(residuals, -_REACH, _REACH) / _STEP + (_REACH / _STEP + 0.5)
        whole = np.floor(steps)
        places = whole.astype(np.intp)
        pulls = self.pulls.take(places)
        return self.logs.take(places) - pulls * (steps - whole - 0.5) * _STEP, pulls


def fit_noises(residuals: Sequence[Reals], counts: Sequence[Reals]) -> list[Noise]:
    """The noise of each node, fitted side by side to histograms of the residuals."""
    middles, widths = (_BINS[1:] + _BINS[:-1]) / 2, np.diff(_BINS)
    pairs = zip(residuals, counts, strict=True)
    heights = np.array([np.histogram(some, _BINS, weights=weights)[0] for some, weights in pairs])
    heights = heights + 1e-3 * np.exp(-(middles**2) / 2)
    rows = heights.sum(axis=1)
    fits, merits = [], []
    for gaussians in (1, 3, _GAUSSIANS):
        shares = np.full((len(heights), gaussians, 1), 1 / gaussians)
        means = ndtri((np.arange(gaussians)[:, None] + 0.5) / gaussians) + 0 * shares
        variances, tail = (
            shares.copy(),
            np.full((len(heights), 1), 0.2 if gaussians > 1 else _LEAST_TAIL),
        )
        for _ in range(_EM_STEPS if gaussians > 1 else 3):
            parts = _parts(middles, shares, means, variances)
            density = parts.sum(axis=1) + tail * _tail(middles)
            held = parts * (heights / density)[:, None]
            sizes = held.sum(axis=2, keepdims=True) + 1e-9
            tail = np.maximum(1 - sizes.sum(axis=1) / rows[:, None], _LEAST_TAIL)
            shares = sizes / sizes.sum(axis=1, keepdims=True) * (1 - tail[:, None])
            means = held @ middles[:, None] / sizes
            squares = held @ (middles**2 + widths**2 / 12)[:, None] - sizes * means**2
            variances = (squares + 0.5) / (sizes + 2) + 0.005  # no Gaussian may close in on a tie
        fits.append((shares, means, variances, tail))
        merits.append((heights * np.log(density)).sum(axis=1) - 2.5 * gaussians)
    return [
        _tabulated(*(part[node] for part in fits[best]))
        for node, best in enumerate(np.argmax(merits, axis=0))
    ]


def _parts(at: Floats, shares: Floats, means: Floats, variances: Floats) -> Floats:
    exponent = np.maximum((at - means) ** 2 / (-2 * variances), -60)
    return np.asarray(shares / np.sqrt(2 * np.pi * variances) * np.exp(exponent))


def _tail(at: Floats) -> Floats:
    """Student's t with 3 degrees of freedom."""
    return np.asarray(2 / (np.pi * np.sqrt(3)) / (1 + at**2 / 3) ** 2)


def _tabulated(shares: Floats, means: Floats, variances: Floats, tail: Floats) -> Noise:
    density = _parts(_GRID, shares, means, variances).sum(axis=0) + tail * _tail(_GRID)
    logs = np.log(density)
    pulls, mass = -np.gradient(logs, _STEP), density * _STEP
    pulls[[0, -1]] = 0
    information = float(mass @ pulls**2), float(mass @ (_GRID * pulls - 1) ** 2)
    return Noise(logs.astype(np.float32), pulls.astype(np.float32), *information)
