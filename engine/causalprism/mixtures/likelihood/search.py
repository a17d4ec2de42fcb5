"""The search for the mixture of greatest merit: propose, fit, simplify, until nothing improves."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from causalprism.mixtures.likelihood.fit import Fit, fit_weights
from causalprism.mixtures.likelihood.polish import polished
from causalprism.mixtures.likelihood.price import Prices
from causalprism.mixtures.likelihood.propose import propose
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.mixtures.likelihood.simplify import merit, prune, simplify
from causalprism.mixtures.likelihood.tables import Tables
from causalprism.mixtures.likelihood.values import EMPTY
from causalprism.mixtures.likelihood.vetting import vetted
from causalprism.progress import Progress, part

_FIRST_ROWS = 2**14
_SKETCH_ROWS = 2**11
_FEWEST_ROWS = 2**10
_GROWTH = 64
_MOST_ROUNDS = 8
_MOST_SKETCHES = 4


class Found(NamedTuple):
    fit: Fit
    rivals: list[Fit]
    """Fits with other targets that the data do not rule out. Only a small baseline has them."""


def search(sample: Sample, tables: Tables, rng: np.random.Generator, progress: Progress) -> Found:
    """Search a small part of the rows first, so that all of them need only a round or two."""
    stages = [sample.thinned(rows, rng) for rows in _stage_sizes(sample, tables)] + [sample]
    ends = np.cumsum([0, *map(len, stages)]) / sum(map(len, stages))
    fit = None
    for stage, span in zip(stages, pairwise(ends), strict=True):
        prices = Prices(stage.values, stage.total)
        if fit is None:
            progress(0, "Searching for targets")
            fit = _sketch(stage, tables, rng)
        else:
            fit = _carried_over(fit, stage)
        fit = _climb(fit, prices, part(progress, *span))
    assert fit is not None
    fit, rivals = polished(fit, prices) if _has_small_baseline(sample, tables) else (fit, [])
    return Found(vetted(fit, prices).settled(within=0.02), rivals)


def _has_small_baseline(sample: Sample, tables: Tables) -> bool:
    return 2 * tables.baseline_rows < sample.total


def _stage_sizes(sample: Sample, tables: Tables) -> list[int]:
    # Far more mixed rows than baseline rows would show the baseline's noise as many targets.
    first = max(round(min(tables.baseline_rows, _FIRST_ROWS)), _FEWEST_ROWS)
    is_lopsided = 4 * max(tables.baseline_rows, first / 2) < sample.total
    sizes = [first] if is_lopsided or 2 * first < min(len(sample), sample.total) else []
    while sizes and 2 * _GROWTH * sizes[-1] < min(len(sample), sample.total):
        sizes.append(_GROWTH * sizes[-1])
    return sizes


def _carried_over(fit: Fit, sample: Sample) -> Fit:
    """The targets and CPDs of ``fit``, on more rows."""
    tables, start = fit.tables, {EMPTY: 0.0} | fit.mixture
    fit = fit_weights(sample, tables, tables.start(sample, fit.cpds.counts), start)
    if _has_small_baseline(sample, tables):
        # A prior that suits a small baseline may not suit these rows, and targets would mend it.
        fit = fit.swept()
        fit = replace(fit, tables=tables.retuned(fit.cpds.counts, sample.pulse))
    return fit


def _sketch(sample: Sample, tables: Tables, rng: np.random.Generator) -> Fit:
    """Add targets under the baseline's CPDs, before the CPDs can learn to imitate them."""
    if len(sample) > 2 * _SKETCH_ROWS:
        # The heavy targets show in a few rows, and the climb finds the light ones.
        rough = _sketch(sample.thinned(_SKETCH_ROWS, rng), tables, rng)
        return fit_weights(sample, tables, tables.start(sample), {EMPTY: 0.0} | rough.mixture)
    fit = fit_weights(sample, tables, tables.start(sample), {EMPTY: 1.0})
    prices, noise = Prices(sample.values, sample.total), 1 + sample.total / tables.baseline_rows
    for _ in range(_MOST_SKETCHES):
        before, fit = fit, _grown(fit, prices, noise)
        if merit(fit, prices) - merit(before, prices) < 100 * noise:
            break
    return fit


def _grown(fit: Fit, prices: Prices, discount: float) -> Fit:
    new = propose(fit, prices, discount)
    return prune(fit.with_mixture(fit.mixture | new), prices, discount) if new else fit


def _climb(fit: Fit, prices: Prices, progress: Progress) -> Fit:
    # CPDs that were refitted without a target have absorbed part of its effect.
    discount = 1.0 if fit.tables.known else 0.5
    best = simplify(prune(fit.settled(), prices, 1.0), prices)
    for done in range(1, _MOST_ROUNDS):
        progress(1 - 0.6**done, f"Searching for targets: {len(best.targets):,} so far")
        fit = _grown(best, prices, discount)
        if set(fit.targets) != set(best.targets):
            fit = prune(fit.settled(), prices, 1.0)
        if set(fit.targets) == set(best.targets):
            break
        fit = simplify(fit, prices)
        if merit(fit, prices) < merit(best, prices) + 0.01 or set(fit.targets) == set(best.targets):
            break
        best = fit
    return best
