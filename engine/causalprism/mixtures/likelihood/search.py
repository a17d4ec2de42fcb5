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


def search(sample: Sample, tables: Tables, rng: np.random.Generator, progress: Progress) -> Fit:
    """Search a small part of the rows first, so that all of them need only a round or two."""
    stages = [sample.thinned(rows, rng) for rows in _stage_sizes(sample, tables)] + [sample]
    ends = np.cumsum([0, *map(len, stages)]) / sum(map(len, stages))
    mixture, counts = {EMPTY: 1.0}, None
    for index, stage in enumerate(stages):
        fit = fit_weights(stage, tables, tables.start(stage, counts), {EMPTY: 0.0, **mixture})
        fit = _climb(
            fit.settled() if index else fit, index > 0, part(progress, *ends[index : index + 2])
        )
        mixture, counts = fit.mixture, fit.cpds.counts
    return fit.settled(within=0.01)


def _stage_sizes(sample: Sample, tables: Tables) -> list[float]:
    sizes, rows = [], float(_FIRST_ROWS)
    while 2 * rows < len(sample) and 2 * rows < sample.total:
        sizes.append(rows)
        rows *= _GROWTH
    return sizes


def _climb(fit: Fit, is_settled: bool, progress: Progress) -> Fit:
    prices = Prices(fit.sample.values, fit.sample.total)
    best = None
    for done in range(_MOST_ROUNDS):
        progress(1 - 0.6**done, f"Searching for targets: {len(fit.targets):,} so far")
        # CPDs that were refitted without a target have absorbed part of its effect.
        discount = 0.6 if is_settled and not fit.tables.known else 1.0
        new = propose(fit, prices, discount * 0.6)
        grown = prune(fit.with_mixture({**fit.mixture, **new}), prices, discount) if new else fit
        if best is not None and set(grown.targets) == set(best.targets):
            break
        fit, is_settled = simplify(prune(grown.settled(), prices, 1.0), prices), True
        if best is not None and merit(fit, prices) < merit(best, prices) + 0.5:
            return max(best, fit, key=lambda one: merit(one, prices))
        best = fit
    return best or fit
