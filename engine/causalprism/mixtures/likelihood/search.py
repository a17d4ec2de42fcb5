"""The search for the mixture of greatest merit: propose, fit, simplify, until nothing improves."""

from collections.abc import Callable

import numpy as np

from causalprism.mixtures.likelihood.fit import Fit, fit_weights
from causalprism.mixtures.likelihood.price import Prices
from causalprism.mixtures.likelihood.propose import propose
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.mixtures.likelihood.simplify import merit, prune, simplify
from causalprism.mixtures.likelihood.tables import Tables
from causalprism.mixtures.likelihood.values import EMPTY
from causalprism.phrases import plural
from causalprism.progress import Progress, part

_FIRST_ROWS = 2**14
_GROWTH = 64
_MOST_ROUNDS = 30
_MOST_SKETCHES = 3


def search(sample: Sample, tables: Tables, rng: np.random.Generator, progress: Progress) -> Fit:
    """Search a small part of the rows first, so that all of them need only a round or two."""
    stages = [sample.thinned(rows, rng) for rows in _stage_sizes(sample, tables)] + [sample]
    ends = np.cumsum([0, *map(len, stages)]) / sum(map(len, stages))
    mixture, counts = {EMPTY: 1.0}, None
    for index, stage in enumerate(stages):
        fit = fit_weights(stage, tables, tables.start(stage, counts), {EMPTY: 0.0, **mixture})
        prices = Prices(stage.values, stage.total)
        fit = fit if index else _sketch(fit, prices)
        fit = _climb(fit, prices, part(progress, *ends[index : index + 2]))
        mixture, counts = fit.mixture, fit.cpds.counts
    return fit.settled(within=0.01)


def _stage_sizes(sample: Sample, tables: Tables) -> list[float]:
    sizes, rows = [], float(_FIRST_ROWS)
    while 2 * rows < len(sample) and 2 * rows < sample.total:
        sizes.append(rows)
        rows *= _GROWTH
    return sizes


def _sketch(fit: Fit, prices: Prices) -> Fit:
    """Add targets under the baseline's CPDs, before the CPDs can learn to imitate them."""
    noise = max(1.0, (1 + fit.sample.total / fit.tables.baseline_rows) / 2)
    for _ in range(_MOST_SKETCHES):
        before, fit = fit, _grown(fit, prices, noise)
        if merit(fit, prices) - merit(before, prices) < 20 * noise:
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
