"""What a causal graph must be, with or without CPDs."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

import networkx as nx

from causalprism import limits
from causalprism.errors import InputError

if TYPE_CHECKING:
    Graph: TypeAlias = nx.DiGraph[str]
else:
    Graph = nx.DiGraph


class CycleError(InputError):
    """A graph that is not acyclic. ``cycle`` lists the nodes on one loop."""

    def __init__(self, cycle: list[str]) -> None:
        super().__init__(cycle)
        self.cycle = cycle

    def __str__(self) -> str:
        loop = " → ".join([*self.cycle, self.cycle[0]])
        return f"{loop} is a cycle, which a causal network cannot have."


def topological_order(graph: Graph) -> tuple[str, ...]:
    """Parents before children, and otherwise as declared. Refuses what is not a causal graph."""
    if not isinstance(graph, nx.DiGraph):
        raise InputError(f"A causal graph is a networkx.DiGraph, not a {type(graph).__name__}.")
    limits.require_within(limits.NODES, len(graph), "nodes")
    for name in graph:
        if not isinstance(name, str):
            raise InputError(f"Node names are text, but the graph has the node {name!r}.")
    position = {name: index for index, name in enumerate(graph)}
    try:
        return tuple(nx.lexicographical_topological_sort(graph, key=position.__getitem__))
    except nx.NetworkXUnfeasible:
        raise CycleError([edge[0] for edge in nx.find_cycle(graph)]) from None
