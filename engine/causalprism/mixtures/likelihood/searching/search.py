"""The search for the mixture of greatest merit: propose, fit, simplify, until nothing improves."""

from itertools import pairwise

import numpy as np

from causalprism.mixtures.likelihood.baseline import Baseline
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import EMPTY, Changes, is_soft
from causalprism.mixtures.likelihood.mechanisms.together import Mechanisms
from causalprism.mixtures.likelihood.objective import Prices
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.mixtures.likelihood.searching.drift import drifted, without_shadows
from causalprism.mixtures.likelihood.searching.polish import polished
from causalprism.mixtures.likelihood.searching.propose import propose
from causalprism.mixtures.likelihood.searching.revise import revised
from causalprism.mixtures.likelihood.searching.simplify import lumped, prune, simplify, softened
from causalprism.mixtures.likelihood.searching.split import split
from causalprism.progress import Progress, part, silent

_FIRST_ROWS = 2**14
_SKETCH_ROWS = 2**11
_FEWEST_ROWS = 2**10
_GROWTH = 64
_MOST_ROUNDS = 8
_MOST_SKETCHES = 4
_MOST_STRICT_TARGETS = 24


def search(baseline: Baseline, sample: Sample, rng: np.random.Generator, progress: Progress) -> Fit:
    """Search a small part of the rows first, so that all of them need only a round or two."""
    start = baseline.mechanisms(sample)
    stages = [sample.thinned(rows, rng) for rows in _stage_sizes(sample, baseline.rows)] + [sample]
    ends = np.cumsum([0, *map(len, stages)]) / sum(map(len, stages))
    fit, has_small_baseline = None, 2 * baseline.rows < sample.total
    earlier: set[Changes] = set()
    for stage, span in zip(stages, pairwise(ends), strict=True):
        prices = baseline.prices(stage.total)
        if fit is None:
            progress(0, "Searching for targets")
            fit = _sketch(baseline, start if stage is sample else start.on(stage), rng)
        else:
            fit = Fit.of(fit.mechanisms.on(stage), {EMPTY: 0.0} | fit.mixture)
            if has_small_baseline:
                # A small baseline's prior may not suit these rows, and targets would mend it.
                fit = fit.swept()
                fit = Fit.of(fit.mechanisms.retuned().refitted(fit.held, fit.targets), fit.mixture)
        fit = climb(fit, prices, part(progress, *span))
        if not has_small_baseline and (set(fit.targets) != earlier or len(earlier) == 1):
            fit = _beyond_the_paper(fit, prices)
        earlier = set(fit.targets)
    assert fit is not None
    if has_small_baseline:
        fit = _beyond_the_paper(
            polished(fit, prices, start).fit if _is_strict(fit) else fit, prices
        )
    if (parted := split(fit, prices)) is not fit:
        fit = climb(parted, prices, silent)
    return without_shadows(fit, prices).settled(within=0.02)


def _is_strict(fit: Fit) -> bool:
    """Whether the fit is still in the paper's world, which is searched to the end before any other.

    A soft change or drift can imitate several do()s, and the search would not find its way back.
    """
    mechanisms = fit.mechanisms
    is_hard = mechanisms.families == (mechanisms.tables,) and not (fit.is_soft or mechanisms.drift)
    return is_hard and len(fit.targets) <= _MOST_STRICT_TARGETS


def _beyond_the_paper(fit: Fit, prices: Prices) -> Fit:
    if not _is_strict(fit):
        return fit
    relaxed = _relaxed(softened(fit, prices), prices)
    return fit if _is_strict(relaxed) and relaxed is fit else climb(relaxed, prices, silent)


def _stage_sizes(sample: Sample, baseline_rows: float) -> list[int]:
    # Far more mixed rows than baseline rows would show the baseline's noise as many targets.
    first = max(round(min(baseline_rows, _FIRST_ROWS)), _FEWEST_ROWS)
    is_lopsided = 4 * max(baseline_rows, first / 2) < sample.total
    sizes = [first] if is_lopsided or 2 * first < min(len(sample), sample.total) else []
    while sizes and 2 * _GROWTH * sizes[-1] < min(len(sample), sample.total):
        sizes.append(_GROWTH * sizes[-1])
    return sizes


def _sketch(baseline: Baseline, start: Mechanisms, rng: np.random.Generator) -> Fit:
    """Add targets under the baseline's mechanisms, before those can learn to imitate them."""
    sample = start.sample
    if len(sample) >= 2 * _SKETCH_ROWS:
        # The heavy targets show in a few rows, and the climb finds the light ones.
        rough = _sketch(baseline, start.on(sample.thinned(_SKETCH_ROWS, rng)), rng)
        return Fit.of(rough.mechanisms.on(sample), {EMPTY: 0.0} | rough.mixture)
    fit = Fit.of(start, {EMPTY: 1.0})
    prices, noise = baseline.prices(sample.total), 1 + sample.total / baseline.rows
    for _ in range(_MOST_SKETCHES):
        before, fit = fit, _grown(fit, prices, noise)
        if prices.merit(fit) - prices.merit(before) < 100 * noise:
            break
    return fit


def _grown(fit: Fit, prices: Prices, discount: float) -> Fit:
    if not (new := propose(fit, prices, discount)):
        return fit
    fit = fit.with_mixture(fit.mixture | new)
    if any(map(is_soft, new)):
        for _ in range(2):
            fit = revised(fit, prices).swept()
    return prune(fit, prices, discount)


def climb(fit: Fit, prices: Prices, progress: Progress) -> Fit:
    # Mechanisms that were refitted without a target have absorbed part of its effect.
    discount = 1.0 if fit.mechanisms.are_fixed else 0.5
    best = _tidied(fit, prices)
    for done in range(1, _MOST_ROUNDS):
        progress(1 - 0.6**done, f"Searching for targets: {len(best.targets):,} so far")
        fit = _grown(best, prices, discount)
        if set(fit.targets) != set(best.targets):
            fit = prune(fit.settled(), prices, 1.0)
        if set(fit.targets) == set(best.targets):
            break
        fit = _tidied(fit, prices)
        is_same = set(fit.targets) == set(best.targets)
        if is_same or prices.merit(fit) < prices.merit(best) + fit.negligible:
            break
        best = fit
    return best


def _tidied(fit: Fit, prices: Prices) -> Fit:
    fit = prune(fit.settled(), prices, 1.0)
    if _is_strict(fit):
        return simplify(fit, prices, is_strict=True)
    return _relaxed(simplify(fit, prices), prices)


def _relaxed(fit: Fit, prices: Prices) -> Fit:
    """With targets giving way to a soft change or to drift, wherever that pays."""
    return drifted(lumped(fit, prices), prices)
