"""A causal Bayesian network: an acyclic graph of nodes, each with its CPD."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from causalprism import limits
from causalprism.arrays import Codes, Integers
from causalprism.errors import InputError
from causalprism.model import rounding
from causalprism.model.graphs import Graph, topological_order
from causalprism.model.node import Node, distinct_names
from causalprism.phrases import assignments, listing, plural


class Network:
    """An immutable causal network. It iterates over its nodes as they were declared.

    CPD rows that miss 1 only by rounding are normalised; other faults raise ``InputError``.
    """

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        declared = list(nodes)
        self.names = distinct_names([node.name for node in declared], "node", "The network")
        self._nodes = dict(zip(self.names, declared, strict=True))
        for node in declared:
            for parent in node.parents:
                if parent not in self._nodes:
                    raise InputError(f"Node {node.name} has the parent {parent}, which is no node.")
        self.order = topological_order(self.graph)
        self._nodes = {node.name: self._with_checked_cpd(node) for node in declared}

    @classmethod
    def from_graph(
        cls,
        graph: Graph,
        states: Mapping[str, Sequence[str]],
        cpds: Mapping[str, ArrayLike] | None = None,
    ) -> Network:
        """A network over a networkx graph. A node that ``cpds`` leaves out is uniform."""
        for name in topological_order(graph):
            if not states.get(name):
                raise InputError(f"Node {name} has no states.")
        nodes = []
        for name in graph:
            parents = tuple(graph.predecessors(name))
            shape = cpd_shape(name, len(states[name]), [len(states[p]) for p in parents])
            cpd = cpds[name] if cpds and name in cpds else np.full(shape, 1 / shape[1])
            nodes.append(Node(name, states[name], parents, cpd=cpd))
        return cls(nodes)

    @classmethod
    def from_pgmpy(cls, model: Any) -> Network:
        """The network of a pgmpy ``DiscreteBayesianNetwork``. Names become text."""
        from causalprism.model.exchange import nodes_of_pgmpy  # pgmpy is slow to import

        return cls(nodes_of_pgmpy(model))

    def to_pgmpy(self) -> Any:
        """The same network as a pgmpy ``DiscreteBayesianNetwork``."""
        from causalprism.model.exchange import pgmpy_of_nodes  # pgmpy is slow to import

        return pgmpy_of_nodes(self._nodes)

    @property
    def graph(self) -> Graph:
        """A new networkx graph of the nodes and edges, without states or CPDs."""
        graph: Graph = nx.DiGraph()
        graph.add_nodes_from(self.names)
        graph.add_edges_from(self.edges)
        return graph

    @property
    def edges(self) -> list[tuple[str, str]]:
        return [(parent, node.name) for node in self for parent in node.parents]

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        return {node.name: node.states for node in self}

    def parent_sizes(self, name: str) -> tuple[int, ...]:
        """How many states each parent of ``name`` has."""
        return tuple(len(self[parent].states) for parent in self[name].parents)

    def parent_settings(self, name: str) -> Iterator[tuple[str, ...]]:
        """The states of the parents in each row of the CPD of ``name``."""
        return itertools.product(*(self[parent].states for parent in self[name].parents))

    def parent_setting(self, name: str, row: int) -> dict[str, str]:
        """The states of the parents in one row of the CPD of ``name``."""
        codes = np.unravel_index(row, self.parent_sizes(name))
        return {p: self[p].states[code] for p, code in zip(self[name].parents, codes, strict=True)}

    def cpd_row(self, name: str, setting: Mapping[str, str]) -> int:
        """The row of the CPD of ``name`` that applies in ``setting``."""
        codes = [self[parent].code(setting[parent]) for parent in self[name].parents]
        return int(np.ravel_multi_index(codes, self.parent_sizes(name))) if codes else 0

    def cpd_rows(self, name: str, codes: Mapping[str, Codes]) -> Integers:
        """The row of the CPD of ``name`` that applies in each of many settings of its parents."""
        parents = self[name].parents
        if not parents:
            return np.zeros(len(next(iter(codes.values()))), dtype=np.int32)
        rows = codes[parents[0]].astype(np.int32)
        for parent in parents[1:]:
            rows *= len(self[parent].states)
            rows += codes[parent]
        return rows

    def entry_name(self, name: str, row: int, state: str | None = None) -> str:
        """``P(B=no | A=lo)`` for one entry of a CPD, or ``P(B | A=lo)`` for its whole row."""
        given = assignments(self.parent_setting(name, row))
        subject = name if state is None else f"{name}={state}"
        return f"P({subject} | {given})" if given else f"P({subject})"

    def _with_checked_cpd(self, node: Node) -> Node:
        shape = cpd_shape(node.name, len(node.states), self.parent_sizes(node.name))
        if node.cpd.shape != shape:
            raise InputError(
                f"The CPD of {node.name} needs {plural(shape[0], 'row')} of "
                f"{plural(shape[1], 'number')}, but its shape is {node.cpd.shape}."
            )
        totals = node.cpd.sum(axis=1)
        if node.cpd.min() >= 0 and np.abs(totals - 1).max() <= rounding.FLOAT_ERROR:
            return node
        for row, column in np.argwhere(~(np.isfinite(node.cpd) & (node.cpd >= 0)))[:1]:
            entry = self.entry_name(node.name, row, node.states[column])
            raise InputError(f"{entry} is {node.cpd[row, column]:g}, which is no probability.")
        for row in np.flatnonzero(~rounding.sum_to_one(node.cpd))[:1]:
            raise InputError(f"{self.entry_name(node.name, row)} sums to {totals[row]:.6g}, not 1.")
        return Node(node.name, node.states, node.parents, cpd=rounding.normalised(node.cpd))

    def __getitem__(self, name: str) -> Node:
        if name not in self._nodes:
            known = listing(self.names) or "none"
            raise InputError(f"The network has no node {name!r}; its nodes are {known}.")
        return self._nodes[name]

    def __contains__(self, name: object) -> bool:
        return name in self._nodes

    def __iter__(self) -> Iterator[Node]:
        return iter(self._nodes.values())

    def __len__(self) -> int:
        return len(self._nodes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self._nodes == other._nodes

    def __hash__(self) -> int:
        return hash(frozenset(self))

    def __repr__(self) -> str:
        size = f"{plural(len(self), 'node')} and {plural(len(self.edges), 'edge')}"
        return f"<Network of {size}: {listing(self.names)}>"


def as_network(model: Any) -> Network:
    """What each public function makes of its ``network``, which may be a pgmpy model."""
    if isinstance(model, Network):
        return model
    if not hasattr(model, "get_cpds"):
        raise InputError(f"Expected a Network or a pgmpy model, not a {type(model).__name__}.")
    return Network.from_pgmpy(model)


def cpd_shape(name: str, states: int, parent_sizes: Iterable[int]) -> tuple[int, int]:
    """The rows and columns of a CPD. Call it before making the table: it applies the limit."""
    rows = math.prod(parent_sizes)
    limits.require_within(limits.CPD_CELLS, rows * states, f"cells in the CPD of {name}")
    return rows, states


def require_nodes(network: Network) -> None:
    """Refuse what no solver can work on."""
    if not isinstance(network, Network):
        raise InputError(f"Expected a Network with CPDs, not a {type(network).__name__}.")
    if not len(network):
        raise InputError("The network has no nodes.")
