"""A graph or network that is drawn over a table's columns. Each edit gives a new one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import networkx as nx

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.sources import Upload
from causalprism.model.graphs import Graph, topological_order
from causalprism.model.network import Network
from causalprism.problems.layout import Point, compact, free_spot
from causalprism.problems.network_edits import check_new_edge
from causalprism.problems.network_files import read_model

DRAWN_NAME = "graph.dagitty"

Outline = tuple[Sequence[tuple[str, float, float]], Sequence[tuple[str, str]]]
"""Each node with its place, and the edges."""


@dataclass(frozen=True)
class Sketch:
    model: Network | Graph = field(default_factory=Graph)
    file_name: str | None = None
    """The file that holds the model as it stands, if there is one."""
    positions: Mapping[str, Point] = field(default_factory=dict)
    upload: Upload | None = None
    """That file, if it is held in memory."""

    @classmethod
    def of(cls, model: Network | Graph, file_name: str | None = None) -> Sketch:
        return lay_out(cls(model, file_name))

    @classmethod
    def read(cls, file: Upload) -> Sketch:
        return replace(cls.of(read_model(file), file.name), upload=file)

    @classmethod
    def from_outline(cls, outline: Outline) -> Sketch:
        places = {name: (x, y) for name, x, y in outline[0]}
        graph: Graph = nx.DiGraph()
        graph.add_nodes_from(places)
        graph.add_edges_from((a, b) for a, b in outline[1] if a in places and b in places)
        topological_order(graph)
        return cls(graph, None, places)

    @cached_property
    def graph(self) -> Graph:
        return self.model.graph if isinstance(self.model, Network) else self.model

    @cached_property
    def outline(self) -> Outline:
        places = [(name, *self.positions[name]) for name in self.graph]
        return [(name, float(x), float(y)) for name, x, y in places], list(self.graph.edges)

    @property
    def has_cpds(self) -> bool:
        return isinstance(self.model, Network)


def lay_out(sketch: Sketch) -> Sketch:
    return replace(sketch, positions=compact(sketch.graph) if sketch.graph else {})


def move_node(sketch: Sketch, name: str, to: Point) -> Sketch:
    _require(sketch, name)
    return replace(sketch, positions={**sketch.positions, name: to})


def add_node(sketch: Sketch, name: str, at: Point | None = None) -> Sketch:
    return add_nodes(sketch, [name], at)


def add_nodes(sketch: Sketch, names: Iterable[str], at: Point | None = None) -> Sketch:
    new = [name for name in dict.fromkeys(names) if name not in sketch.graph]
    if not new:
        return sketch
    limits.require_within(limits.NODES, len(sketch.graph) + len(new), "nodes")
    graph, positions = sketch.graph.copy(), dict(sketch.positions)
    graph.add_nodes_from(new)
    if len(new) > 2:
        return Sketch.of(graph)
    for name in new:
        positions[name] = at or free_spot(positions.values())
    return Sketch(graph, None, positions)


def remove_node(sketch: Sketch, name: str) -> Sketch:
    _require(sketch, name)
    graph = sketch.graph.copy()
    graph.remove_node(name)
    return Sketch(graph, None, {node: sketch.positions[node] for node in graph})


def rename_node(sketch: Sketch, old: str, new: str) -> Sketch:
    _require(sketch, old)
    if new == old:
        return sketch
    if not new or new in sketch.graph:
        raise InputError(f"There is already a node named {new}." if new else "A node needs a name.")
    positions = {new if name == old else name: at for name, at in sketch.positions.items()}
    return Sketch(nx.relabel_nodes(sketch.graph, {old: new}), None, positions)


def add_edge(sketch: Sketch, source: str, target: str) -> Sketch:
    """Either end that is not yet a node becomes one."""
    if source == target:
        raise InputError(f"{source} cannot be its own cause.")
    wider = add_nodes(sketch, [source, target])
    check_new_edge(wider.graph, source, target)
    graph = wider.graph.copy()
    graph.add_edge(source, target)
    return Sketch(graph, None, wider.positions)


def remove_edge(sketch: Sketch, source: str, target: str) -> Sketch:
    if not sketch.graph.has_edge(source, target):
        raise InputError(f"There is no edge from {source} to {target}.")
    graph = sketch.graph.copy()
    graph.remove_edge(source, target)
    return Sketch(graph, None, sketch.positions)


def _require(sketch: Sketch, name: str) -> None:
    if name not in sketch.graph:
        raise InputError(f"There is no node {name}.")
