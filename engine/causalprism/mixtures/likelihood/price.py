"""What targets must add to the log-likelihood to be reported: minus the log of a prior.

The best of M useless targets gains about ln M by chance. So a target pays the log of the number of
targets like it, and a margin that grows slowly with the rows.
"""

import math
from collections import Counter
from collections.abc import Collection
from functools import cache

import numpy as np

from causalprism.mixtures.likelihood.values import EMPTY, Coded, Values

_MARGIN = 1.5
_NO_INTERVENTION = 1.0
_LEAST_FOR_A_NODE = 0.3
_BREAKING_EXCLUSION = 2.5
_MOST_REBATED = 12


class Prices:
    def __init__(self, values: Values, rows: float) -> None:
        self._node: list[int] = values.node.tolist()
        self._sizes: list[int] = values.sizes.tolist()
        nodes = len(values.sizes)
        by_value = np.log(np.maximum(values.sizes - 1, 1.5))[values.node]
        # Past half of the nodes there are fewer choices, but a larger target is never cheaper.
        choices = np.log((nodes - np.arange(nodes)) / np.arange(1, nodes + 1))
        choices = np.maximum(choices, _LEAST_FOR_A_NODE - by_value.min())
        self._by_size: list[float] = [0.0, *np.cumsum(choices).tolist()]
        self._by_value: list[float] = by_value.tolist()
        self._margin = _MARGIN + math.log(max(rows, 1)) / 4
        self._known = {EMPTY: _NO_INTERVENTION}

    def least(self, target: Coded, among: int) -> float:
        """The least that ``target`` adds to the total as one of ``among``."""
        return self._alone(target) - (_rebate(among - 1) if target else 0)

    def most_saved(self, gone: Collection[Coded], new: Coded | None) -> float:
        """A quick bound on what replacing ``gone`` by ``new`` takes off the total."""
        freed = EMPTY.union(*gone) - (new or EMPTY)
        own = sum(map(self._alone, gone)) - (self._alone(new) if new and len(gone) == 1 else 0)
        return own + len(freed) + _BREAKING_EXCLUSION

    def total(self, targets: Collection[Coded]) -> float:
        used = Counter(self._node[value] for value in EMPTY.union(*targets))
        exclusion = math.fsum(_exclusion(self._sizes[node], n) for node, n in used.items())
        rebates = _rebates(sum(map(bool, targets)))
        return math.fsum(map(self._alone, targets)) + exclusion - rebates

    def _alone(self, target: Coded) -> float:
        if target not in self._known:
            states = math.fsum(self._by_value[value] for value in target)
            self._known[target] = self._margin + self._by_size[len(target)] + states
        return self._known[target]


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
