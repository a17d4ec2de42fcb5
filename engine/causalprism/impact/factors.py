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

import numpy as np

from causalprism.arrays import Floats, Reals

SERIES_PER_FACTOR = 5
"""With fewer, the effects that a cause leaves alone cannot outvote those that it moves."""


def factor_shares(alpha: Floats, noise: Floats, loadings: Floats) -> Floats:
    """The part of each impact, causes × effects, that may only reflect the factors."""
    shares, noisy = np.zeros(alpha.shape), noise > 0
    standard = np.nan_to_num(alpha[:, noisy]) / noise[noisy]
    shares[:, noisy] = robust_projection(standard, loadings[noisy]) * noise[noisy]
    return shares


def find_loadings(residuals: Reals, independent: float) -> Floats:
    """Effects × factors, for the eigenvalues that independent noise could not give.

    ``residuals`` are effects × times, and are worth so many ``independent`` times.
    """
    noisy = np.count_nonzero(residuals.any(axis=1))
    most = noisy // SERIES_PER_FACTOR
    if most == 0:
        return np.empty((len(residuals), 0))
    products = (residuals @ residuals.T).astype(float)
    sizes = np.sqrt(np.maximum(products.diagonal(), 1e-30))
    strengths, directions = np.linalg.eigh(products / np.outer(sizes, sizes))
    strong = strengths > (1 + np.sqrt(noisy / independent)) ** 2  # the Marchenko–Pastur edge
    loadings: Floats = (directions * np.sqrt(np.abs(strengths)))[:, strong][:, -most:]
    # A factor of only a few series cannot be told from a cause that moves just those.
    breadth = (loadings**2).sum(axis=0) ** 2 / (loadings**4).sum(axis=0)
    return loadings[:, breadth >= SERIES_PER_FACTOR - 1]


def robust_projection(rows: Floats, loadings: Floats) -> Floats:
    """Each row's fit by the loadings with least absolute deviations, by reweighted squares."""
    count = loadings.shape[1]
    pairs = (loadings[:, :, None] * loadings[:, None, :]).reshape(len(loadings), -1)
    weights = np.ones(rows.shape)
    least = 1e-4 * np.median(np.abs(rows), axis=1, keepdims=True) + 1e-100
    for _ in range(30):
        normal = (weights @ pairs).reshape(-1, count, count) + 1e-200 * np.eye(count)
        slopes = np.linalg.solve(normal, ((weights * rows) @ loadings)[:, :, None])
        fitted: Floats = slopes[:, :, 0] @ loadings.T
        weights = least / np.maximum(np.abs(rows - fitted), least)
    return fitted
