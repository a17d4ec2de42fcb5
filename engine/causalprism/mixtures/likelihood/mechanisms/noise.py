"""The noise of a measurement, in whatever shape the baseline shows.

It is a mixture of a few Gaussians and a heavy-tailed Student's t, so that no outlier has much
say. The density is kept as a table, which is quicker to read than to work out.

A value at a detection limit says only that the true one lies beyond it. Its side is −1 at a lower
limit and 1 at an upper one, and the noise's whole tail then takes the place of its density.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from causalprism.arrays import Floats, Integers, Reals, Singles

_STEP = 0.02
_REACH = 30.0
_GRID = np.arange(-_REACH, _REACH + _STEP / 2, _STEP)
_BINS = np.sinh(np.linspace(-3, 3, 121))
_GAUSSIANS = 5
_EM_STEPS = 60
_LEAST_TAIL = 0.01

Sides = Integers | None
"""For each row, 0 unless its value is at a limit. None if no row's is."""


@dataclass(frozen=True, eq=False)
class Noise:
    """Of residuals whose standard deviation is about 1."""

    logs: Singles
    """On the grid: the density, then the upper tail, and then the lower tail."""
    pulls: Singles
    """−d ln f / dz, which is z for a standard Gaussian."""
    lost: Singles
    """For a lower and an upper limit at each point of the grid: what it takes from ``told``."""
    information: float
    cross_information: float
    scale_information: float

    @classmethod
    def of(cls, density: Floats) -> "Noise":
        mass = density * _STEP
        tails = np.cumsum(mass[::-1])[::-1] - mass / 2, np.cumsum(mass) - mass / 2
        logs = np.log([density, *tails])
        pulls = -np.gradient(logs, _STEP, axis=1)
        pulls[:, [0, -1]] = 0
        level, scale = pulls[0], _GRID * pulls[0] - 1
        exact = mass * np.array([level * level, level * scale, scale * scale])
        under, whole = exact.cumsum(axis=1) - exact / 2, exact.sum(axis=1, keepdims=True)
        above, below = (tails * pulls[1:] ** 2)[:, None] * _GRID ** np.arange(3)[:, None]
        lost = np.array([under - below, whole - under - above], np.float32)
        logs, pulls = (one.ravel().astype(np.float32) for one in (logs, pulls))
        return cls(logs, pulls, lost, *whole.ravel().tolist())

    def read(self, residuals: Reals, sides: Sides = None) -> tuple[Reals, Reals]:
        """ln f and the pull at each residual."""
        places, rests = _places(residuals, sides)
        pulls = self.pulls.take(places)
        return self.logs.take(places) - pulls * rests, pulls

    def told(self, limits: Sequence[Reals | None]) -> Reals:
        """Fisher's information on the level, on it with the scale, and on the scale, by row.

        ``limits`` has the residual at which each row would meet the lower and the upper limit.
        """
        hidden = [
            lost.take(_places(at, None)[0], axis=1)
            for lost, at in zip(self.lost, limits, strict=True)
            if at is not None
        ]
        # With nothing hidden, the level and the scale can be fitted apart.
        whole = [self.information, self.cross_information * bool(hidden), self.scale_information]
        return np.array(whole, np.float32)[:, None] - sum(hidden)


class _Gaussian(Noise):
    def read(self, residuals: Reals, sides: Sides = None) -> tuple[Reals, Reals]:
        """Only its tails are quicker to look up than to work out."""
        logs, pulls = _log_bell(residuals), residuals.copy()
        if sides is not None:
            at = np.flatnonzero(sides != 0)
            logs[at], pulls[at] = super().read(residuals[at], sides[at])
        return logs, pulls


def _log_bell(z: Reals) -> Reals:
    return np.maximum(z * z / -2, -200) - math.log(2 * math.pi) / 2


GAUSSIAN = _Gaussian.of(np.exp(_log_bell(_GRID)))


def _places(residuals: Reals, sides: Sides) -> tuple[Integers, Reals]:
    """The nearest place in the tables, and how far past it each residual lies."""
    steps = np.clip(residuals, -_REACH, _REACH) / _STEP + (_REACH / _STEP + 0.5)
    whole = np.floor(steps)
    places = whole.astype(np.intp)
    return places if sides is None else places + sides * len(_GRID), (steps - whole - 0.5) * _STEP


def histograms(residuals: Reals, sides: Sides, counts: Reals) -> Floats:
    """Of the exact values, those at an upper limit, and those at a lower one."""
    shares = (counts * ((0 if sides is None else sides) == side) for side in (0, 1, -1))
    return np.array([np.histogram(residuals, _BINS, weights=one)[0] for one in shares], float)


def fit_noises(tallies: Sequence[Floats]) -> list[Noise]:
    """The noise of each node, fitted side by side to the ``histograms`` of its residuals."""
    middles, widths = (_BINS[1:] + _BINS[:-1]) / 2, np.diff(_BINS)
    exact, above, below = np.swapaxes(tallies, 0, 1)
    heights = exact = exact + 1e-3 * np.exp(-(middles**2) / 2)
    rows, has_limits = (exact + above + below).sum(axis=1), above.any() or below.any()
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
            if has_limits:
                heights = exact + _beyond(below, density * widths)
                heights += _beyond(above[:, ::-1], (density * widths)[:, ::-1])[:, ::-1]
            held = parts * (heights / density)[:, None]
            sizes = held.sum(axis=2, keepdims=True) + 1e-9
            tail = np.maximum(1 - sizes.sum(axis=1) / rows[:, None], _LEAST_TAIL)
            shares = sizes / sizes.sum(axis=1, keepdims=True) * (1 - tail[:, None])
            means = held @ middles[:, None] / sizes
            squares = held @ (middles**2 + widths**2 / 12)[:, None] - sizes * means**2
            variances = (squares + 0.5) / (sizes + 2) + 0.005  # no Gaussian may close in on a tie
        fits.append((shares, means, variances, tail))
        lower = np.cumsum(mass := density * widths, axis=1) - mass / 2
        upper = mass.sum(axis=1, keepdims=True) - lower
        logs = exact * np.log(density) + below * np.log(lower) + above * np.log(upper)
        merits.append(logs.sum(axis=1) - 2.5 * gaussians)
    return [
        _tabulated(*(part[node] for part in fits[best]))
        for node, best in enumerate(np.argmax(merits, axis=0))
    ]


def _beyond(at_limit: Floats, mass: Floats) -> Floats:
    """The rows at a lower limit, shared out among the bins under it as the ``mass`` is."""
    each = at_limit / (np.cumsum(mass, axis=1) - mass / 2)
    return np.asarray(mass * (np.cumsum(each[:, ::-1], axis=1)[:, ::-1] - each / 2))


def _parts(at: Floats, shares: Floats, means: Floats, variances: Floats) -> Floats:
    exponent = np.maximum((at - means) ** 2 / (-2 * variances), -60)
    return np.asarray(shares / np.sqrt(2 * np.pi * variances) * np.exp(exponent))


def _tail(at: Floats) -> Floats:
    """Student's t with 3 degrees of freedom."""
    return np.asarray(2 / (np.pi * np.sqrt(3)) / (1 + at**2 / 3) ** 2)


def _tabulated(shares: Floats, means: Floats, variances: Floats, tail: Floats) -> Noise:
    return Noise.of(_parts(_GRID, shares, means, variances).sum(axis=0) + tail * _tail(_GRID))
