"""What the search maximises.

A target T replaces the mechanisms p_i of some nodes by others, q_Ti. With weights π,

    P_mix(v) = Π_i p_i(v_i | parents) · Σ_T π_T Π_{i in T} q_Ti(v_i | parents) / p_i(v_i | parents)

    merit = evidence − price

The **evidence** is ln P(mixed rows | baseline rows), at the best weights and changes, with the
mechanisms p integrated out. Between the two samples each mechanism may drift, by an amount that
is the same for all nodes. ``Fit.evidence`` works it out.

The **price** is minus the log of a prior over sets of targets. The best of M useless targets gains
about ln M by chance. So a target pays the log of the number of targets like it, and a margin that
grows slowly with the rows. Each fitted number of a soft change pays half the log of the rows.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache

import numpy as np

from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import (
    EMPTY,
    Change,
    Changes,
    How,
    is_soft,
)
from causalprism.model.variables import Variable

_MARGIN = 1.5
_GUESSED_GRAPH = 2.0
"""A graph that needed more edges may still lack some, which a light target could mend."""
_NO_INTERVENTION = 1.0
_LEAST_FOR_A_NODE = 0.3
_BREAKING_EXCLUSION = 2.5
_MOST_REBATED = 12

_SOFT_BESIDE_HARD = 20.0
"""A few do()s that differ in one node can be written as one such target, so it pays more."""
_TABLE_NUMBER = 1.5
_INEXACT = 3e-4
"""In nats a row. No curve is exact, and among very many rows a change could gain from that."""
_ROUGH_SHAPE = 2.0
"""In nats: about half as many as the numbers that the shape of a noise has."""
_COUNT_MISFIT = 0.03
"""In nats a row. Counts are not quite negative binomial, and a second target could mend that."""
_ROUGH_DISPERSIONS = 6.0
"""In nats, for samples of one size: what a second target can gain from a misjudged dispersion."""
_FITTED_NUMBERS = {
    How.SHIFTED: 1,
    How.RESCALED: 2,
    How.SET: 2,
    How.FUNCTION: 3,
    How.MULTIPLIED: 0.5,
}


class Prices:
    def __init__(
        self,
        nodes: Sequence[Variable],
        rows: float,
        baseline_rows: float,
        misfits: Sequence[float],
        *,
        is_repaired: bool,
    ) -> None:
        """``misfits`` are in nats a row, one for each of the nodes."""
        self._states = states = [len(one.states) * (one.kind == "category") for one in nodes]
        self.has_kinds = any(misfits)
        # A few rows give the noise a rough shape, which more numerous rows could seem to change.
        rough = _ROUGH_SHAPE * max(rows / baseline_rows - 1, 0)
        self._misfits = [
            misfit * rows + rough * (one.kind == "measurement")
            for misfit, one in zip(misfits, nodes, strict=True)
        ]
        self._naming: list[float] = np.log(np.maximum(np.array(states) - 1, 1.5)).tolist()
        # Past half of the nodes there are fewer choices, but a larger target is never cheaper.
        choices = np.log(np.arange(len(nodes), 0, -1) / np.arange(1, len(nodes) + 1))
        self._choices: list[float] = np.maximum(
            choices, _LEAST_FOR_A_NODE - min(self._naming)
        ).tolist()
        self._by_size: list[float] = [0.0, *np.cumsum(self._choices).tolist()]
        self.margin = _MARGIN + math.log(max(rows, 1)) / 4 + _GUESSED_GRAPH * is_repaired
        self._number = math.log(max(rows, 50)) / 2
        self._inexact = _INEXACT * rows
        self._further_counts = _COUNT_MISFIT * min(rows, 1000)
        self._rough_dispersions = _ROUGH_DISPERSIONS * min(rows / baseline_rows, 2)
        self._totals: dict[frozenset[Changes], float] = {}
        self._known = {EMPTY: _NO_INTERVENTION}

    def merit(self, fit: Fit) -> float:
        return fit.evidence - self.total(fit.targets)

    def total(self, targets: Collection[Changes]) -> float:
        if (key := frozenset(targets)) not in self._totals:
            self._totals[key] = self._total(key)
        return self._totals[key]

    def _total(self, targets: Collection[Changes]) -> float:
        changes = EMPTY.union(*targets)
        used = Counter(change.node for change in changes if not change.how)
        total = math.fsum(_exclusion(self._states[node], count) for node, count in used.items())
        total += math.fsum(map(self._alone, targets)) - _rebates(sum(map(bool, targets)))
        if soft := [change for change in changes if change.how]:
            total += math.fsum(map(self._fitting, soft)) - self._kinship(targets)
            total += _SOFT_BESIDE_HARD * sum(map(_soft_categories_beside, targets))
            counted = list(filter(_has_counts, targets))
            widest = sum(not any(one < other for other in counted) for one in counted)
            total += self._further_counts * max(widest - 1, 0)
            total += self._rough_dispersions * max(len(counted) - 1, 0)
            if EMPTY not in targets:  # misfit gains only by splitting the rows
                total -= min(self._misfit({change.node for change in t}) for t in targets)
        return total

    def breaches(self, targets: Collection[Changes]) -> int:
        """How many nodes are set to every one of their states, against the paper's exclusion."""
        used = Counter(change.node for change in EMPTY.union(*targets) if not change.how)
        return sum(count == self._states[node] for node, count in used.items())

    def least(self, target: Changes, among: Collection[Changes]) -> float:
        """The least that ``target`` adds to the total, as one of ``among`` or beside them."""
        if is_soft(target):
            others = [other for other in among if other != target]
            return self.total([*others, target]) - self.total(others)
        return self._alone(target) - (_rebate(len(among) - (target in among)) if target else 0)

    def of_change(self, change: Change | None, beside: int, *, is_shared: bool = False) -> float:
        """About what a change adds to a target that has ``beside`` others."""
        if change is None:
            return 0.0
        naming = self._choices[beside] + self._naming[change.node]
        return naming + (self._fitting(change) if change.how and not is_shared else 0)

    def most_saved(self, gone: Collection[Changes], new: Changes | None) -> float:
        """A quick bound on what replacing ``gone`` by ``new`` takes off the total."""
        freed = EMPTY.union(*gone) - (new or EMPTY)
        own = sum(map(self._alone, gone)) - (self._alone(new) if new and len(gone) == 1 else 0)
        return own + sum(self._fitting(c) if c.how else 1 for c in freed) + _BREAKING_EXCLUSION

    def _alone(self, target: Changes) -> float:
        if target not in self._known:
            self._known[target] = self.margin + self._named({change.node for change in target})
        return self._known[target]

    def _named(self, nodes: Collection[int]) -> float:
        naming = math.fsum(self._naming[node] for node in nodes)
        return self._by_size[len(nodes)] + naming + self._misfit(nodes)

    def _misfit(self, nodes: Collection[int]) -> float:
        return max((self._misfits[node] for node in nodes), default=0.0)

    def _fitting(self, change: Change) -> float:
        if change.how in _FITTED_NUMBERS:
            return _FITTED_NUMBERS[change.how] * (self._number + self._inexact)
        # A table's own prior already spreads over most of what a tilt would fit.
        each = self._number if change.how is How.TILTED else _TABLE_NUMBER
        return (self._states[change.node] - 1) * each + change.how

    def _kinship(self, targets: Collection[Changes]) -> float:
        """What targets that share soft changes save by naming only where they differ."""
        soft = sorted(filter(is_soft, targets), key=lambda target: (len(target), sorted(target)))
        saved = 0.0
        for place, target in enumerate(soft):
            kin = [other for other in soft[:place] if is_soft(target & other)]
            ways = [self._named({change.node for change in target ^ other}) for other in kin]
            saved += max(self._alone(target) - self.margin - min(ways, default=np.inf), 0)
        return saved


def _soft_categories_beside(target: Changes) -> int:
    """How many of its categories are changed softly, unless one such is all that it has of them."""
    hows = [change.how for change in target if change.how <= How.TABLE]
    return min(sum(map(bool, hows)), max(len(hows) - 1, 0))


def _has_counts(target: Changes) -> bool:
    return any(change.how is How.MULTIPLIED for change in target)


@cache
def _rebates(count: int) -> float:
    return sum(map(_rebate, range(1 + count)))


@cache
def _rebate(position: int) -> float:
    """There are k! times fewer sets of k targets than lists of them, so the first is dearest."""
    return math.log(min(max(position, 1), _MOST_REBATED))


@cache
def _exclusion(states: int, used: int) -> float:
    """Minus the log of the chance that a node's excluded value is among those left unused."""
    if used == states:
        return math.log(states) + _BREAKING_EXCLUSION
    return math.log(states / (states - used))
