"""A last test for small targets on nodes whose CPDs rest largely on their priors.

Such a prior was tuned to the baseline, noise included, and a light target can mend that noise. With
the prior tuned to a fit that lacks the target, the same target looks too weak instead. To second
order its true gain is the geometric mean of the two.
"""

from dataclasses import replace

from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.price import Prices
from causalprism.mixtures.likelihood.values import EMPTY, Coded

_MOST_NODES = 2
_LARGELY = 0.2


def vetted(fit: Fit, prices: Prices) -> Fit:
    """``fit`` without the targets that only mend a prior."""
    if fit.tables.known:
        return fit
    for target in fit.targets:
        if target in fit.targets and 0 < len(target) <= _MOST_NODES and _leans(fit, target):
            fit = _without_if_idle(fit, target, prices)
    return fit


def _leans(fit: Fit, target: Coded) -> bool:
    sample, tables = fit.sample, fit.tables
    rows = sample.agreeing(target)
    cells = sample.cells[rows[:: 1 + len(rows) // 200], sample.values.split(target)[0][:, None]]
    from_prior = (
        tables.totals(tables.pseudo)[cells] / tables.totals(tables.pseudo + tables.seen)[cells]
    )
    return bool(from_prior.mean(axis=1).max() > _LARGELY)


def _without_if_idle(fit: Fit, target: Coded, prices: Prices) -> Fit:
    others = {EMPTY: 0.0} | {t: weight for t, weight in fit.mixture.items() if t != target}
    price = prices.total(fit.targets) - prices.total(others)
    most_inflation = 1 + fit.sample.total / fit.tables.baseline_rows
    index = fit.targets.index(target)
    variance = fit.model().covariance(list(range(len(fit.targets))))[index, index]
    if fit.weights[index] ** 2 / (2 * variance) > 3 * most_inflation * price:
        return fit
    without = fit.with_mixture(others).settled()
    gain = fit.evidence - without.evidence
    nodes = fit.sample.values.sets(target)
    tables = fit.tables.retuned(without.cpds.counts, fit.sample.pulse, nodes)
    without = replace(without, tables=tables).settled()
    again = without.with_mixture(without.mixture | {target: fit.weights[index]}).settled()
    weak = again.evidence - without.evidence
    return without if gain * weak < price**2 or weak * most_inflation < price else fit
