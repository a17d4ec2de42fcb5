"""Telling an intervention from the population's own variety, and from drift.

A target must be far commoner in the mixed rows than in the baseline. To see that, the baseline's
rows are scored under the very same targets and mechanisms, and given weights of their own.
"""

from functools import cached_property
from typing import Literal

import numpy as np

from causalprism.mixtures.likelihood.baseline import Baseline
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import (
    BEYOND_DRIFT,
    DRIFTS,
    EMPTY,
    LARGE_DRIFT,
    Changes,
    hard_part,
    is_soft,
)
from causalprism.mixtures.likelihood.reporting.sizes import Sizes, genes_of

Verdict = Literal["target", "unsure", "drift", "variety"]

_BASELINE_ROWS = 2**13
_ENRICHED = 3.0
"""A target is at least this many times as common in the mixed rows as in the baseline."""
_SURELY = 6.0
"""In nats: the evidence that the two samples differ in it."""
_ENRICHED_BY_DEPTH = 12.0
_BY_DEPTH = 0.08
"""What other depths alone can do: to a group's share, and in nats a row."""
_SHOWS = 0.5
_FEWEST_ROWS = 8
_FAINT = 1.0
_FEWEST_DRIFTED = 4
_FEW_UNTOUCHED = 0.25
_HARDLY_UNTOUCHED = 0.1
_BATCH_GENES = 20
_BATCH_FACTOR = 2.5
"""Batches seldom differ by more than this factor in a gene, and a knock-down does."""


class Variety:
    def __init__(self, fit: Fit, baseline: Baseline, sizes: list[Sizes]) -> None:
        self._fit, self._baseline, self._sizes = fit, baseline, sizes
        self._is_another_batch = self._has_batch_of_genes()
        is_wide = self._is_another_batch or self._is_mostly_drift()
        self.drift = LARGE_DRIFT if is_wide else fit.mechanisms.drift
        """The fit's, or more if its heaviest target has taken the drift on."""

    def verdict(self, place: int) -> Verdict:
        """On the fit's target at that ``place``."""
        fit, baseline = self._fit, self._baseline
        if not self._sizes[place]:
            return "variety"
        if self._is_another_batch and _is_mild(self._sizes[place]):
            return "drift"
        # Where rows come in kinds, samples that have drifted apart differ in those too.
        least = BEYOND_DRIFT * self.drift / LARGE_DRIFT * baseline.has_kinds
        is_near = all(size.distance < least for size in self._sizes[place].values())
        if is_near and all(
            c.distance(fit.held[place]) < BEYOND_DRIFT for c in fit.mechanisms.curves.values()
        ):
            return "drift"
        is_tiny = fit.weights[place] * fit.sample.total < _FEWEST_ROWS
        if is_tiny and self._rests_on_the_prior(fit.targets[place]):
            return "unsure"
        if self._may_come_from_depth(place):
            return "unsure"
        if not (is_soft(fit.targets[place]) or baseline.is_repaired):
            return "target"  # tables that needed no repair fit the baseline
        return self.compared(fit.targets[place], fit.weights[place], fit.sample.total)

    def compared(self, target: Changes, share: float, rows: float) -> Verdict:
        """On a ``share`` of so many mixed ``rows``, beside what the baseline has of ``target``."""
        if (fit := self._in_baseline) is None:
            return "target"
        if target not in self._fit.targets:
            fit = fit.with_mixture(fit.mixture | {target: 0.0})
        usual, ratio = fit.mixture.get(target, 0.0), np.zeros(len(fit.sample))
        some, ratio[some] = fit.ratio(target)

        def loss(other: float) -> float:
            moved = (other - usual) / (1 - usual + 1e-9) * (ratio - 1)
            return float(-fit.sample.counts @ np.log(np.maximum(1 + moved, 1e-9)))

        evidence, least = loss(share) * rows / (rows + fit.sample.total), _SURELY
        if not is_soft(target):
            # A table's uncertainty is already in the merit, so the baseline must speak up.
            if loss(0) < _SHOWS:
                return "target"
            least *= 2
        if share <= usual * _ENRICHED ** (1 + 3 * self.drift * is_soft(target)):
            return "variety" if loss(0) > _SURELY or share <= usual else "unsure"
        return "target" if evidence > least else "unsure"

    def _may_come_from_depth(self, place: int) -> bool:
        """Whether it is a weak or a familiar group of cells, at depths that the baseline lacks."""
        fit, sample = self._fit, self._baseline.sample
        if sample is None or sample.depth is None or (depth := fit.sample.depth) is None:
            return False
        low, high = np.quantile(sample.depth, [0.01, 0.99])
        if np.average((low <= depth) & (depth <= high), weights=fit.sample.counts) > 0.5:
            return False
        assert self._in_baseline is not None
        target, share = fit.targets[place], fit.weights[place]
        if share < _ENRICHED_BY_DEPTH * self._in_baseline.mixture.get(target, 0):
            return True
        if share >= 0.9:
            return False
        without = fit.swept({target: EMPTY}).settled(within=1)
        return fit.evidence - without.evidence < _BY_DEPTH * fit.sample.total

    def _rests_on_the_prior(self, target: Changes) -> bool:
        """Whether a few rows could show it only through states that the baseline hardly has."""
        if (sample := self._baseline.sample) is None:
            return False
        seen = (sample.counts @ (sample.columns[c.node] == c.start[0]) for c in hard_part(target))
        return len(target) <= 2 or any(rows < _FEWEST_ROWS for rows in seen)

    def _is_mostly_drift(self) -> bool:
        """Whether the heaviest target changes many nodes, all faintly, as another batch would."""
        sizes = self._sizes[self._fit.weights.argmax()].values()
        faint = sum(size.nats < _FAINT and size.distance < BEYOND_DRIFT for size in sizes)
        is_diffuse = faint >= max(_FEWEST_DRIFTED, len(self._baseline.nodes) / 3)
        is_diffuse &= all(size.nats < 2 * _FAINT for size in sizes)
        is_everywhere = self._fit.mixture.get(EMPTY, 0) < _FEW_UNTOUCHED
        return is_diffuse and (is_everywhere or self._baseline.has_kinds)

    def _has_batch_of_genes(self) -> bool:
        """Whether nearly all cells differ in many genes, and not as after a knock-down."""
        fit = self._fit
        heaviest, has_drifted = fit.weights.argmax(), fit.mechanisms.drift >= DRIFTS[-2]
        is_everywhere = has_drifted or fit.mixture.get(EMPTY, 0) < _HARDLY_UNTOUCHED
        is_wide = len(fit.targets[heaviest]) >= _BATCH_GENES
        return is_everywhere and is_wide and _is_mild(self._sizes[heaviest])

    @cached_property
    def _in_baseline(self) -> Fit | None:
        if (sample := self._baseline.sample) is None:
            return None
        mechanisms = self._fit.mechanisms.on(sample.at_most(_BASELINE_ROWS))
        return Fit.of(mechanisms, dict.fromkeys(self._fit.targets, 0.001) | {EMPTY: 1.0})


def _is_mild(sizes: Sizes) -> bool:
    """Whether only genes change, and those with large factors do little to mark the cells."""
    if not sizes or sizes != genes_of(sizes):
        return False
    nats = np.array([size.nats for size in sizes.values()])
    is_large = [s.low > _BATCH_FACTOR or s.high < 1 / _BATCH_FACTOR for s in sizes.values()]
    return bool(nats[is_large].sum() < nats.sum() / 3 and nats[is_large].max(initial=0) < _FAINT)
