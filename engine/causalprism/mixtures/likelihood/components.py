"""From the fit's targets to the interventions that are reported.

The fit may spend targets on things that are no interventions. A target that the baseline holds
too is the population's own variety, and joins the untouched rows. Targets that share their leading
change, and differ in nothing telling, are one intervention on cells of several kinds.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from causalprism.arrays import Floats, Reals
from causalprism.mixtures.likelihood.baseline import Baseline
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import (
    EMPTY,
    LARGE_DRIFT,
    Change,
    Changes,
    How,
    Size,
    is_soft,
)
from causalprism.mixtures.likelihood.mechanisms.together import Mechanisms
from causalprism.mixtures.likelihood.revise import rechosen

_BASELINE_ROWS = 2**13
_ENRICHED = 3.0
"""A target is at least this many times as common in the mixed rows as in the baseline."""
_SURELY = 6.0
_SHOWS = 0.5
_TELLING = 0.25
_TELLING_WITH_KINDS = 2.5
"""In nats a row. One target's change tells it from another only if it marks rows this strongly."""
_MOST_GENES = 3
_RIVALS_LEAD = 0.9
_BEYOND_DRIFT = 2.75
"""Under the largest drift, a target's rows lie this many deviations from the baseline's."""
_FAINT = 1.0
_FEWEST_DRIFTED = 4
_FEW_UNTOUCHED = 0.25
_DWARFS = 10
_APART = 0.05
_FAR = 2.5
"""Two targets are apart if they share so few rows, and differ by so many deviations."""


@dataclass(frozen=True)
class Component:
    members: tuple[int, ...]
    """The places of its targets in the fit."""
    sizes: dict[Change, Size]
    """The leading change first. It is empty for the untouched rows."""
    responses: dict[Change, Size] = field(default_factory=dict)
    """The changed genes that the target does not name."""

    def is_like(self, other: Component) -> bool:
        """Whether both set the same states, and each has the other's strong soft changes."""
        return all(
            change in b if not change.how else any(change.node == c.node for c in b)
            for a, b in ((self.sizes, other.sizes), (other.sizes, self.sizes))
            for change, size in a.items()
            if not change.how or size.nats >= next(iter(a.values())).nats / 4
        )


def components(fit: Fit, baseline: Baseline) -> tuple[list[Component], float]:
    """Heaviest first; and the drift, with any that a target had taken on."""
    held, judge = fit.held, _Judge(fit, baseline)
    untouched, groups = list[int](), list[list[int]]()
    for place in np.argsort(-fit.weights, kind="stable").tolist():
        if not judge.sizes[place] or judge.is_variety(place):
            untouched.append(place)
        elif kin := next((one for one in groups if judge.are_one(one[0], place)), None):
            kin.append(place)
        else:
            groups.append([place])
    sizes = [judge.sizes[group[0]] for group in groups]
    if any(len(group) > 1 for group in groups):
        sizes = _merged_sizes(fit, baseline, held, groups, untouched) or sizes
    found = [_component(group, own, sizes) for group, own in zip(groups, sizes, strict=True)]
    found += [Component(tuple(untouched), {})] if untouched else []
    return sorted(found, key=lambda one: -fit.weights[list(one.members)].sum()), judge.drift


def _component(
    members: list[int], sizes: dict[Change, Size], everyone: list[dict[Change, Size]]
) -> Component:
    """Among many changed genes, only the leading ones are named, and those that tell it apart."""
    genes = [change for change in sizes if change.how is How.MULTIPLIED]
    if len(genes) <= _MOST_GENES:
        return Component(tuple(members), sizes)
    named = {
        gene
        for gene in genes[:_MOST_GENES]
        if sizes[gene].nats > _RIVALS_LEAD * sizes[genes[0]].nats
    }
    for other in everyone:
        if genes[0].node in (nodes := {change.node for change in other}):
            named.update([gene for gene in genes if gene.node not in nodes][:1])
    responses = {gene: sizes[gene] for gene in genes if gene not in named}
    return Component(
        tuple(members), {c: size for c, size in sizes.items() if c not in responses}, responses
    )


def _sizes(
    mechanisms: Mechanisms, target: Changes, held: Floats, ratios: Floats
) -> dict[Change, Size]:
    """The changes that are worth naming, the one that marks the rows most strongly first."""
    counts = mechanisms.sample.counts

    def error(slopes: Reals) -> float:
        # What a change in the weights could imitate tells nothing of the size.
        scores, roots = held * slopes / np.sqrt(counts), np.sqrt(counts)
        left = scores - inverse @ (ratios @ (scores * roots)) @ ratios * roots
        return float((left @ left + 1e-12) ** -0.5)

    inverse = np.linalg.pinv((ratios * counts) @ ratios.T) if is_soft(target) else np.empty(0)
    sizes: dict[Change, Size] = {}
    for family, changes in mechanisms.parts(target):
        sizes |= zip(changes, family.sizes_of(changes, held, error), strict=False)
    ranked = sorted(sizes, key=lambda change: -sizes[change].nats)
    return {change: sizes[change] for change in ranked if not sizes[change].is_minor}


def _merged_sizes(
    fit: Fit, baseline: Baseline, held: Floats, groups: list[list[int]], untouched: list[int]
) -> list[dict[Change, Size]] | None:
    """Each group's changes, chosen anew for all of its rows."""
    everyone = [*groups, *([place] for place in untouched)]
    held, ratios = (
        np.array([one[group].sum(axis=0) for group in everyone])
        for one in (held, fit.ratios * fit.weights[:, None])
    )
    targets, prices = (
        [fit.targets[group[0]] for group in everyone],
        baseline.prices(fit.sample.total),
    )
    free = [place for place, group in enumerate(groups) if len(group) > 1]
    mechanisms, targets = rechosen(fit.mechanisms, held, targets, prices, free)
    sizes = [
        _sizes(mechanisms, targets[place], held[place], ratios) for place in range(len(groups))
    ]
    return sizes if all(sizes) else None


class _Judge:
    def __init__(self, fit: Fit, baseline: Baseline) -> None:
        self._fit, self._baseline, self._held = fit, baseline, fit.held
        pairs = zip(fit.targets, self._held, strict=True)
        self.sizes = [_sizes(fit.mechanisms, target, held, fit.ratios) for target, held in pairs]
        self.drift = LARGE_DRIFT if self._is_mostly_drift() else fit.mechanisms.drift

    def _is_mostly_drift(self) -> bool:
        """Whether few rows are untouched, and most of the rest differ faintly in many nodes."""
        sizes = self.sizes[self._fit.weights.argmax()].values()
        faint = sum(size.nats < _FAINT and size.distance < _BEYOND_DRIFT for size in sizes)
        is_diffuse = faint >= max(_FEWEST_DRIFTED, len(self._baseline.states) / 3)
        return is_diffuse and self._fit.mixture.get(EMPTY, 0) < _FEW_UNTOUCHED

    def is_variety(self, place: int) -> bool:
        fit, baseline = self._fit, self._baseline
        # Samples that have drifted apart also differ in their kinds of rows, though not by far.
        if all(
            size.distance < _BEYOND_DRIFT * (self.drift / LARGE_DRIFT) ** 2
            for size in self.sizes[place].values()
        ):
            return True
        if not (is_soft(fit.targets[place]) or baseline.is_repaired):
            return False  # tables that needed no repair fit the baseline
        return not self._is_enriched(fit.targets[place], fit.weights[place], fit.sample.total)

    def are_one(self, heavier: int, lighter: int) -> bool:
        pair = [
            {c.node: (c, size) for c, size in self.sizes[k].items()} for k in (heavier, lighter)
        ]
        hard = [{change for change, _ in own.values() if not change.how} for own in pair]
        effects = {
            n: [own[n][1].effect if n in own else 0 for own in pair] for n in pair[0] | pair[1]
        }
        leads = [next(iter(own)) for own in pair]
        is_shared = (all(n in own for own in pair) and np.prod(effects[n]) >= 0 for n in leads)
        is_faint = all(
            own[n][0].how and own[n][1].nats < _TELLING for own, n in zip(pair, leads, strict=True)
        )
        if hard[0] != hard[1] or not (is_faint or any(is_shared)):
            return False
        # Where the baseline comes in kinds, each kind may answer one intervention in its own way.
        has_kinds = any(self._baseline.misfits)
        overlap = self._held[heavier] @ (self._held[lighter] / self._fit.sample.counts)
        is_apart = overlap < _APART * self._held[lighter].sum()
        if is_apart and not has_kinds and max(abs(a - b) for a, b in effects.values()) > _FAR:
            return False
        least, rows = (
            _TELLING_WITH_KINDS if has_kinds else _TELLING,
            self._held[[heavier, lighter]].sum(axis=1),
        )
        if has_kinds or all(
            sum(c.how is How.MULTIPLIED for c, _ in own.values()) > _MOST_GENES for own in pair
        ):
            # A wide response varies from cell to cell, and a gene that was hit stands out from it.
            least = max(least, pair[0][leads[0]][1].nats / 3)
        for own, other, hit in zip(pair, pair[::-1], rows, strict=True):
            extra = frozenset(
                change
                for node, (change, size) in own.items()
                if size.nats > max(least, _DWARFS * other[node][1].nats if node in other else 0)
            )
            if extra and self._is_enriched(extra, hit / rows.sum(), rows.sum()):
                return False
        return True

    def _is_enriched(self, target: Changes, share: float, rows: float) -> bool:
        """Whether a ``share`` of so many ``rows`` is far more than the baseline has of it."""
        if (fit := self._in_baseline) is None:
            return True
        if target not in self._fit.targets:
            fit = fit.with_mixture(fit.mixture | {target: 0.0})
        usual, ratio = fit.mixture.get(target, 0.0), np.zeros(len(fit.sample))
        some, ratio[some] = fit.ratio(target)

        def loss(other: float) -> float:
            moved = (other - usual) / (1 - usual + 1e-9) * (ratio - 1)
            return float(-fit.sample.counts @ np.log(np.maximum(1 + moved, 1e-9)))

        gain = loss(share) * rows / (rows + fit.sample.total)
        if not is_soft(target):
            # A table's uncertainty is already in the evidence, so the baseline must speak up.
            return loss(0) < _SHOWS or (share > _ENRICHED * usual and gain > 2 * _SURELY)
        times = _ENRICHED ** (1 + 3 * self.drift)  # kinds drift too
        return share > times * usual and gain > _SURELY

    @cached_property
    def _in_baseline(self) -> Fit | None:
        """The fit's own targets and mechanisms, with the weights that suit the baseline."""
        if (sample := self._baseline.sample) is None:
            return None
        mechanisms = self._fit.mechanisms.on(sample.at_most(_BASELINE_ROWS))
        return Fit.of(mechanisms, dict.fromkeys(self._fit.targets, 0.001) | {EMPTY: 1.0})
