"""What a target must add to the log-likelihood to be reported.

The best of M useless targets gains about ln M by chance. So a target pays the log of the number of
targets like it, and a margin that grows slowly with the rows.
"""

import math
from collections import Counter
from collections.abc import Collection

import numpy as np

from causalprism.mixtures.likelihood.values import Coded, Values

_MARGIN = 0.5
_NO_INTERVENTION = 1.0
_BREAKING_EXCLUSION = 2.0


class Prices:
    def __init__(self, values: Values, rows: float) -> None:
        self._node: list[int] = values.node.tolist()
        self._sizes: list[int] = values.sizes.tolist()
        nodes = len(values.sizes)
        # Past half of the nodes there are fewer choices, but a larger target is never cheaper.
        choices = [max((nodes - size) / (size + 1), 1) for size in range(nodes)]
        self._by_size = [0.0, *np.cumsum(np.log(choices)).tolist()]
        self._by_value = np.log(np.maximum(values.sizes - 1, 1.5))[values.node].tolist()
        self._margin = _MARGIN + math.log(max(rows, 1)) / 4
        self._known: dict[Coded, float] = {frozenset(): _NO_INTERVENTION}

    def of(self, target: Coded) -> float:
        if target not in self._known:
            states = math.fsum(self._by_value[value] for value in target)
            self._known[target] = self._margin + self._by_size[len(target)] + states
        return self._known[target]

    def total(self, targets: Collection[Coded]) -> float:
        """The targets' prices, and a little for each node of which they use every state."""
        used = Counter(self._node[value] for value in frozenset().union(*targets))
        exhausted = sum(count == self._sizes[node] for node, count in used.items())
        return math.fsum(map(self.of, targets)) + _BREAKING_EXCLUSION * exhausted
