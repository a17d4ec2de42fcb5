"""Fitting the counts' mechanisms to the baseline, for all genes at once.

A count is negative binomial, with variance μ + a·μ², and

    ln μ = ln depth + β·x + λ·z

Here x holds the covariates, ln depth again, and any parents. The standard normal z are the cell's
own shared programmes, such as its place in the cell cycle. The first of them moves all genes
alike, because lowering one gene raises every other gene's part of the total.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from causalprism.arrays import Floats, Reals, Singles
from causalprism.mixtures.likelihood.mechanisms.features import Design, Features
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.progress import pulse

_SLOPE_PRECISION = 4.0
_LOADING_PRECISION = 10.0
"""Of the priors of β and λ. They matter only for genes with few counts."""
_MOST_PROGRAMMES = 10
_BEYOND_NOISE = 1.1
"""A programme's eigenvalue is this many times the largest that independent genes would give."""
_MOST_LOADING = 0.8
"""A gene that comes in bursts would otherwise seem to follow its programmes without end."""
_EM_STEPS, _LEVELLING_STEPS = 6, 2
_TOTAL_SPREAD = 0.3
_MOST_RESIDUAL = 5.0
_LEAST_DISPERSION = 0.005


@dataclass(frozen=True, eq=False)
class BaselineCounts:
    features: Features
    nodes: tuple[int, ...]
    covariates: tuple[int, ...]
    log_depth: float
    """The mean, about which ln depth enters x."""
    slopes: Singles
    """Features × genes."""
    by_parents: Mapping[int, tuple[tuple[int, ...], Singles]]
    """For the place of each gene that has parents: they, and their slopes."""
    dispersions: Singles
    loadings: Singles
    """Programmes × genes."""
    moments: Floats
    """The second moments of x."""
    information: Floats
    """For each gene, what the baseline says of its level."""

    def read(self, sample: Sample) -> tuple[Singles, Singles, Floats]:
        """Genes × rows of counts and of μ at z = 0, both 0 at a blank; and each level's doubt."""
        design = Design(self.features, sample)
        counts, usable = _counts(self.nodes, sample)
        x = _lines(design, self.covariates, self.log_depth)
        logs = self.slopes.T @ x + _log_depths(sample)
        for place, (parents, slopes) in self.by_parents.items():
            logs[place] += slopes @ design.lines(parents)
            usable[place] *= design.has_values(parents)
        # The baseline says less of a sample whose covariates are unlike its own.
        centre = x @ sample.counts / sample.total
        known = self.moments + _SLOPE_PRECISION / np.median(self.information) * np.eye(len(x))
        unlike = max(float(centre @ np.linalg.solve(known, centre)), 1)
        # Larger cells differ in their genes, but a sample may also just be sequenced more deeply.
        doubts = unlike / self.information + (self.slopes[1] * centre[1]) ** 2
        return counts * usable, np.exp(logs) * usable, doubts


def fit_counts(
    parents: Mapping[int, tuple[int, ...]], covariates: tuple[int, ...], design: Design
) -> BaselineCounts:
    sample, nodes = design.sample, tuple(parents)
    counts, usable = _counts(nodes, sample)
    weights = usable * sample.counts.astype(np.float32)
    log_depth = float(np.average(_log_depths(sample), weights=sample.counts))
    x = _lines(design, covariates, log_depth)
    slopes, means, dispersions = _regress(counts, weights, x, _log_depths(sample))
    by_parents = {}
    for place, own in enumerate(parents.values()):
        if own:
            one, wider = slice(place, place + 1), np.concatenate([x, design.lines(own)])
            weights[one] *= design.has_values(own)
            found, means[one], dispersions[one] = _regress(
                counts[one], weights[one], wider, _log_depths(sample)
            )
            slopes[:, one], by_parents[place] = found[: len(x)], (own, found[len(x) :, 0])
    precisions = means / (1 + dispersions * means)
    information = (weights * precisions).sum(axis=1, dtype=float) + 0.5
    residuals = (counts - means) / np.sqrt(means * (1 + dispersions * means) + 1e-9)
    rough = _programmes(residuals * np.sqrt(weights), information, sample.total)
    shared = (_bounded(rough) ** 2).sum(axis=0)[:, None]
    dispersions = np.maximum(dispersions - shared, dispersions / 4).astype(np.float32)
    loadings, dispersions, steps = _refined(counts, weights, means, dispersions, rough)
    slopes[0] += steps
    moments = (x * sample.counts) @ x.T / sample.total
    return BaselineCounts(
        design.features,
        nodes,
        covariates,
        log_depth,
        slopes,
        by_parents,
        dispersions,
        loadings,
        moments,
        information,
    )


def _refined(
    counts: Singles, weights: Singles, means: Singles, dispersions: Singles, rough: Floats
) -> tuple[Singles, Singles, Singles]:
    """λ, a, and a step in each ln μ, by EM over the cells' programmes from ``rough`` loadings."""
    steps = np.zeros(len(counts), dtype=np.float32)
    for is_last in np.arange(_EM_STEPS, 0, -1) <= _LEVELLING_STEPS:
        pulse()
        plain = np.vstack([np.full(len(counts), _TOTAL_SPREAD), _bounded(rough)])
        usual = means * np.exp(steps)[:, None]
        loadings, strengths, turn = turned(plain, usual, dispersions)
        z = programmes_of(counts, usual, dispersions, loadings)
        fitted = usual * np.exp(loadings.T @ z)
        given = weights / (1 + dispersions * fitted)
        seen = np.maximum((given * counts).sum(axis=1), 0.5)  # no gene is never seen
        steps += np.log((seen + 0.5) / ((given * fitted).sum(axis=1) + 0.5))
        if is_last:
            continue
        # A cell's own counts have drawn its programmes towards them.
        doubts, precisions = 1 / (1 + strengths), given * fitted
        drawn = precisions / (weights + 1e-9) * (doubts @ loadings**2).astype(np.float32)[:, None]
        dispersions = _dispersions(counts, weights, fitted, np.minimum(drawn, 0.7))
        z, doubts = turn[1:].astype(np.float32) @ z, turn[1:] ** 2 @ doubts
        blurred = np.outer(doubts, precisions.sum(axis=1)) + _LOADING_PRECISION
        slope = z @ (given * (counts - fitted)).T - blurred * plain[1:]
        rough = plain[1:] + (slope / (z**2 @ precisions.T + blurred)).clip(-0.2, 0.2)
    return loadings, dispersions, steps


def turned(loadings: Reals, means: Reals, dispersions: Singles) -> tuple[Singles, Floats, Floats]:
    """The loadings, turned so that a typical cell's programmes are told independently.

    With them come how strongly each programme is then told, and the turn.
    """
    strengths, turn = eigh(loadings * (means / (1 + dispersions * means)).mean(axis=1) @ loadings.T)
    return (turn.T @ loadings).astype(np.float32), strengths, turn


def _bounded(loadings: Floats) -> Floats:
    return np.asarray(loadings / np.maximum(np.linalg.norm(loadings, axis=0) / _MOST_LOADING, 1))


def programmes_of(
    counts: Singles, means: Singles, dispersions: Singles, loadings: Singles
) -> Singles:
    """Programmes × rows: each cell's most probable z, by Newton's steps."""
    z, fitted = np.zeros((len(loadings), counts.shape[1]), dtype=np.float32), means
    for step in range(3):
        fitted = means * np.exp(loadings.T @ z) if step else means
        given = 1 / (1 + dispersions * fitted)
        slope = loadings @ ((counts - fitted) * given) - z
        z += (slope / (1 + loadings**2 @ (fitted * given))).clip(-2, 2)
    return z


def _counts(nodes: tuple[int, ...], sample: Sample) -> tuple[Singles, Singles]:
    counts = np.array([sample.columns[node] for node in nodes], dtype=np.float32)
    return np.nan_to_num(counts), np.isfinite(counts).astype(np.float32)


def _log_depths(sample: Sample) -> Singles:
    assert sample.depth is not None
    return np.log(np.maximum(sample.depth, 1e-9)).astype(np.float32)


def _lines(design: Design, covariates: tuple[int, ...], log_depth: float) -> Singles:
    depths = (_log_depths(design.sample) - log_depth).clip(-3, 3)
    return np.vstack([np.ones_like(depths), depths, design.lines(covariates)])


def _regress(
    counts: Singles, weights: Singles, x: Singles, offset: Singles
) -> tuple[Singles, Singles, Singles]:
    """β, μ and a, by Fisher scoring and the method of moments."""
    slopes = np.zeros((len(x), len(counts)), dtype=np.float32)
    slopes[0] = np.log(((weights * counts).sum(axis=1) + 0.5) / (weights @ np.exp(offset) + 1e-9))
    prior = np.diag([1e-3, *[_SLOPE_PRECISION] * (len(x) - 1)])
    pairs = (x[:, None] * x).reshape(-1, x.shape[1])
    for _ in range(5):
        pulse()
        means: Singles = np.exp(slopes.T @ x + offset)
        dispersions = _dispersions(counts, weights, means)
        given = weights / (1 + dispersions * means)
        information = ((given * means) @ pairs.T).reshape(len(counts), len(x), len(x)) + prior
        slope = (given * (counts - means)) @ x.T - (prior @ slopes).T
        slope[:, 0] += (
            0.5 - 0.5 * (information[:, 0, 0] > 5) + 1e-3 * slopes[0]
        )  # no gene is never seen
        slopes += np.linalg.solve(information, slope[..., None])[..., 0].T.clip(-1, 1)
    means = np.exp(slopes.T @ x + offset)
    return slopes, means, _dispersions(counts, weights, means)


def _dispersions(counts: Reals, weights: Reals, means: Reals, drawn: Reals | float = 0) -> Singles:
    """``drawn`` is the share of each count's variance that fitting the ``means`` took away."""
    # Cells of great depth would otherwise settle it alone, and a rare gene leans on a usual value.
    damped = weights / (1 + 0.3 * means) ** 2
    excess = (damped * ((counts - means) ** 2 / (1 - drawn) - counts)).sum(axis=1) + 2
    dispersions = excess / ((damped * means**2).sum(axis=1) + 4)
    return np.asarray(dispersions.clip(_LEAST_DISPERSION, 20)[:, None], dtype=np.float32)


def _programmes(residuals: Reals, information: Floats, rows: float) -> Floats:
    """Programmes × genes, from the principal components that stand out from the noise."""
    genes = len(residuals)
    residuals = residuals.clip(-_MOST_RESIDUAL, _MOST_RESIDUAL)
    scale = np.sqrt((residuals**2).sum(axis=1) + 1e-3 * rows)
    most = min(_MOST_PROGRAMMES, genes // 5)
    if not most:
        return np.empty((0, genes))
    correlations = residuals @ residuals.T / scale / scale[:, None]
    strengths, axes = eigh(correlations, subset_by_index=[genes - most, genes - 1])
    is_real = strengths > _BEYOND_NOISE * (1 + np.sqrt(genes / rows)) ** 2
    loadings = axes[:, is_real] * np.sqrt(strengths[is_real] - 1 - genes / rows)
    return np.asarray(loadings.T * np.sqrt(information * rows) / (information + _LOADING_PRECISION))
