"""Targets as the search holds them: sets of numbers, one number for each node's each state."""

from collections.abc import Mapping

import numpy as np

from causalprism.arrays import Booleans, Integers
from causalprism.model.mixture import Target
from causalprism.model.network import Network

Coded = frozenset[int]
EMPTY: Coded = frozenset()


class Values:
    """The numbering of a network's (node, state) pairs."""

    def __init__(self, network: Network) -> None:
        self.pairs = [(node.name, state) for node in network for state in node.states]
        self.sizes = np.array([len(node.states) for node in network])
        self.first = np.cumsum(self.sizes) - self.sizes
        self.node = np.repeat(np.arange(len(network)), self.sizes)
        self.code = (np.arange(len(self.node)) - self.first[self.node]).astype(np.uint8)
        self._numbers = {pair: number for number, pair in enumerate(self.pairs)}

    def __len__(self) -> int:
        return len(self.pairs)

    def split(self, target: Coded) -> tuple[Integers, Integers]:
        """The nodes that ``target`` sets, in order, and the code to which it sets each."""
        numbers = np.array(sorted(target), dtype=np.intp)
        return self.node[numbers], self.code[numbers]

    def sets(self, target: Coded) -> Booleans:
        """For each node, whether ``target`` sets it."""
        is_set = np.zeros(len(self.sizes), dtype=bool)
        is_set[self.node[list(target)]] = True
        return is_set

    def named(self, target: Coded) -> Target:
        return Target(self.pairs[number] for number in sorted(target))

    def coded(self, target: Mapping[str, str]) -> Coded:
        return frozenset(self._numbers[pair] for pair in target.items())
