"""A graph or network on the canvas. Each edit gives a new one."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import networkx as nx

from causalprism import limits
from causalprism.errors import InputError
from causalprism.model.graphs import Graph, topological_order
from causalprism.model.network import Network
from causalprism.problems.layout import Point, free_spot, layered
from causalprism.problems.network_edits import check_new_edge

DRAWN_NAME = "graph.dagitty"


@dataclass(frozen=True)
class Sketch:
    """Two sketches are equal if they differ only in where their nodes are drawn."""

    model: Network | Graph = field(default_factory=Graph)
    file_name: str | None = None
    """The file that holds the model as it stands, if there is one."""
    positions: Mapping[str, Point] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, model: Network | Graph, file_name: str | None = None) -> Sketch:
        return cls(model, file_name).laid_out()

    @classmethod
    def from_draft(cls, draft: str) -> Sketch:
        try:
            positions, edges = json.loads(draft)
            places = {name: (float(x), float(y)) for name, x, y in positions}
            graph: Graph = nx.DiGraph()
            graph.add_nodes_from(places)
            graph.add_edges_from((a, b) for a, b in edges if a in places and b in places)
            topological_order(graph)
        except (TypeError, ValueError) as error:
            raise InputError("The graph kept in this browser could not be restored.") from error
        return cls(graph, None, places)

    @cached_property
    def graph(self) -> Graph:
        return self.model.graph if isinstance(self.model, Network) else self.model

    @property
    def has_cpds(self) -> bool:
        return isinstance(self.model, Network)

    def draft(self) -> str:
        """The nodes, their places and the edges, for the browser to keep."""
        return json.dumps([[[n, *self.positions[n]] for n in self.graph], list(self.graph.edges)])

    def laid_out(self) -> Sketch:
        return replace(self, positions=layered(self.graph) if self.graph else {})

    def moved(self, name: str, to: Point) -> Sketch:
        self._require(name)
        return replace(self, positions={**self.positions, name: to})

    def with_nodes(self, names: Iterable[str], at: Point | None = None) -> Sketch:
        new = [name for name in dict.fromkeys(names) if name not in self.graph]
        if not new:
            return self
        limits.require_within(limits.NODES, len(self.graph) + len(new), "nodes")
        graph, positions = self.graph.copy(), dict(self.positions)
        graph.add_nodes_from(new)
        if len(new) > 2:
            return Sketch.of(graph)
        for name in new:
            positions[name] = at or free_spot(positions.values())
        return Sketch(graph, None, positions)

    def without_node(self, name: str) -> Sketch:
        self._require(name)
        graph = self.graph.copy()
        graph.remove_node(name)
        return Sketch(graph, None, {node: self.positions[node] for node in graph})

    def renamed(self, old: str, new: str) -> Sketch:
        self._require(old)
        if new == old:
            return self
        if not new or new in self.graph:
            raise InputError(
                f"There is already a node named {new}." if new else "A node needs a name."
            )
        positions = {new if name == old else name: at for name, at in self.positions.items()}
        return Sketch(nx.relabel_nodes(self.graph, {old: new}), None, positions)

    def with_edge(self, source: str, target: str) -> Sketch:
        """Either end that is not yet a node becomes one."""
        wider = self.with_nodes([source, target])
        check_new_edge(wider.graph, source, target)
        graph = wider.graph.copy()
        graph.add_edge(source, target)
        return Sketch(graph, None, wider.positions)

    def without_edge(self, source: str, target: str) -> Sketch:
        if not self.graph.has_edge(source, target):
            raise InputError(f"There is no edge from {source} to {target}.")
        graph = self.graph.copy()
        graph.remove_edge(source, target)
        return Sketch(graph, None, self.positions)

    def _require(self, name: str) -> None:
        if name not in self.graph:
            raise InputError(f"There is no node {name}.")
