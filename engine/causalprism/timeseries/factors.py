"""Links that a hidden common factor could explain.

A factor that moves many series and persists, as a market or the weather does, makes each of them
seem to move all the others. Such false impacts have a signature: across the effects they are
proportional to the factor's loadings, whereas true ones are few. So a cause's share in the factor
can be read off its impacts by a robust regression on the loadings (Wang, Zhao, Hastie and Owen,
"Confounder adjustment in multiple hypothesis testing", 2017), and a link has to stand both with
that share and without it.

A cause that truly moves most series has the same signature. It is told apart by predicting the
factor better than the factor's own past does, and is then left alone.
"""

from dataclasses import dataclass

import numpy as np

from causalprism.arrays import Booleans, Floats, Integers
from causalprism.timeseries.paper.design import Design
from causalprism.timeseries.paper.estimation import Fit, refit, sample_at
from causalprism.timeseries.paper.system import System, build_system
from causalprism.timeseries.significance import p_values, q_values

_EFFECTS_PER_FACTOR = 5
"""With fewer, the effects that a cause leaves alone cannot outvote those that it moves."""
_TIMES = 20_000
"""Enough to find the loadings of any factor that matters."""
_MOST_LAGS = 10


@dataclass(frozen=True, eq=False)
class Factors:
    count: int
    shares: Floats
    """The part of each impact, causes × effects, that may only reflect the factors."""


def find_factors(
    design: Design, values: Floats, fit: Fit, system: System | None, rate: float
) -> Factors:
    """The common factors in the residuals. ``system`` covers all the design's points, if known."""
    shares = np.zeros(fit.alpha.shape)
    noisy = np.flatnonzero(fit.noise > 0)
    loadings = _loadings(fit, noisy)
    if not loadings.size:
        return Factors(0, shares)
    standard = np.nan_to_num(fit.alpha[:, noisy]) / fit.noise[noisy]
    shares[:, noisy] = _robust_projection(standard, loadings) * fit.noise[noisy]

    scores = np.zeros((loadings.shape[1], values.shape[1]))
    for effect, loading in zip(noisy, loadings, strict=True):
        centred = np.nan_to_num(values[effect] - np.nanmean(values[effect]))
        scores += np.outer(loading / fit.noise[effect], centred)
    system = system or build_system(sample_at(design, np.ones(values.shape[1], bool)))
    lags = min(max(window.end for window in design.windows), _MOST_LAGS)
    shares[_moves_factors(system, scores, lags, rate)] = 0
    return Factors(loadings.shape[1], shares)


def _loadings(fit: Fit, noisy: Integers) -> Floats:
    """Effects × factors, for the eigenvalues that independent noise could not give."""
    most = len(noisy) // _EFFECTS_PER_FACTOR
    if most == 0:
        return np.empty((len(noisy), 0))
    residuals = fit.residuals[noisy, :: -(-fit.residuals.shape[1] // _TIMES)]
    products = (residuals @ residuals.T).astype(float)
    sizes = np.sqrt(np.maximum(products.diagonal(), 1e-30))
    strengths, directions = np.linalg.eigh(products / np.outer(sizes, sizes))
    # The Marchenko–Pastur edge, counting each stretch of dependent times as one observation.
    independent = min(residuals.shape[1], fit.residuals.shape[1] / (fit.lags.max() + 1))
    strong = strengths > (1 + np.sqrt(len(noisy) / independent)) ** 2
    loadings: Floats = (directions * np.sqrt(np.abs(strengths)))[:, strong][:, -most:]
    # A factor of only a few series cannot be told from a cause that moves just those.
    breadth = (loadings**2).sum(axis=0) ** 2 / (loadings**4).sum(axis=0)
    return loadings[:, breadth >= _EFFECTS_PER_FACTOR - 1]


def _robust_projection(rows: Floats, loadings: Floats) -> Floats:
    """Each row's fit by the loadings with least absolute deviations, by reweighted squares."""
    count = loadings.shape[1]
    pairs = (loadings[:, :, None] * loadings[:, None, :]).reshape(len(loadings), -1)
    weights = np.ones(rows.shape)
    least = 1e-4 * np.median(np.abs(rows), axis=1, keepdims=True) + 1e-100
    for _ in range(30):
        normal = (weights @ pairs).reshape(-1, count, count)
        slopes = np.linalg.solve(normal, ((weights * rows) @ loadings)[:, :, None])
        fitted: Floats = slopes[:, :, 0] @ loadings.T
        weights = least / np.maximum(np.abs(rows - fitted), least)
    return fitted


def _moves_factors(system: System, scores: Floats, lags: int, rate: float) -> Booleans:
    """Which causes move a factor, once the factors' own past is allowed for."""
    count, times = scores.shape
    past = np.zeros((lags * count, times))
    for lag in range(1, min(lags + 1, times)):
        past[(lag - 1) * count : lag * count, lag:] = scores[:, :-lag]
    both = refit(system, np.vstack([scores, past]))
    unexplained = both.residuals * both.noise[:, None]
    carried = np.linalg.lstsq(unexplained[count:].T, unexplained[:count].T)[0]
    news = refit(system, scores - carried.T @ past)
    q = q_values(p_values(news.alpha, news.errors, news.freedom))
    return np.asarray((q <= rate).any(axis=1))
