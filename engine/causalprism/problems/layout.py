"""Where to draw the nodes: causes before effects, and few edges crossing."""

import itertools
import math
from collections.abc import Iterable, Mapping
from statistics import fmean

import networkx as nx
import numpy as np

from causalprism.model.graphs import Graph

Point = tuple[float, float]

_ROW_HEIGHT = 76
_SWEEPS = 4
_NARROW_CARD = 520
# Names are wider than they are tall, so a large graph is more compact from the top down.
_MOST_NODES_LEFT_TO_RIGHT = 16


def layered(graph: Graph) -> dict[str, Point]:
    """A layer for each generation, with each node as near to its neighbours as there is room."""
    layers = _layers(graph)
    width = {name: _width(name) for name in graph}
    if len(graph) > _MOST_NODES_LEFT_TO_RIGHT:
        across = _spread(graph, layers, {name: width[name] + 36 for name in graph})
        return {n: (across[n], 64.0 * depth) for depth, layer in enumerate(layers) for n in layer}
    down = _spread(graph, layers, dict.fromkeys(graph, _ROW_HEIGHT))
    # A chain with shortcuts would hide them behind its nodes, so it zigzags.
    zigzag = len(layers) == len(graph) and len(graph.edges) >= len(graph) > 2
    positions: dict[str, Point] = {}
    left = 0.0
    for depth, layer in enumerate(layers):
        widest, rise = max(width[name] for name in layer), zigzag * (depth % 2) * 95
        positions |= {name: (left + widest / 2, down[name] - rise) for name in layer}
        left += widest + 52
    return positions


def compact(graph: Graph) -> dict[str, Point]:
    """``layered``, unless a small graph has so many layers that it would not fit a narrow card.

    Then the nodes are as far apart as the paths between them are long (Kamada and Kawai).
    """
    layers = layered(graph)
    across = np.ptp([x for x, _ in layers.values()])
    if len(graph) > _MOST_NODES_LEFT_TO_RIGHT or across <= _NARROW_CARD:
        return layers
    steps = dict(nx.shortest_path_length(graph.to_undirected()))
    longest = max(max(own.values()) for own in steps.values())
    apart = {a: {b: steps[a].get(b, longest + 1) for b in graph} for a in graph}
    start = {name: (x / 100, y / 100) for name, (x, y) in layers.items()}
    places = np.array([*nx.kamada_kawai_layout(graph, apart, start).values()])
    widths = np.array([_width(name) for name in graph])
    a, b = np.triu_indices(len(graph), 1)
    gaps = np.abs(places[a] - places[b]) + 1e-9
    places *= np.minimum((widths[a] + widths[b] + 70) / 2 / gaps[:, 0], 64 / gaps[:, 1]).max()
    if np.ptp(places, axis=0).max() > 0.75 * across:
        return layers
    return {name: (x, y) for name, (x, y) in zip(graph, places.round().tolist(), strict=True)}


def _width(name: str) -> float:
    return max(44, 26 + 8.5 * min(len(name), 16))


def _spread(graph: Graph, layers: list[list[str]], room: Mapping[str, float]) -> dict[str, float]:
    """Each node's place along its layer, where it takes up ``room``."""
    place = dict.fromkeys(graph, 0.0)
    for layer in layers + (layers + layers[::-1]) * _SWEEPS:
        wish = {n: fmean([place[m] for m in nx.all_neighbors(graph, n)] or [0]) for n in layer}
        layer.sort(key=wish.__getitem__)
        sizes = np.array([room[name] for name in layer])
        packed = sizes.cumsum() - sizes / 2
        slack = np.array([wish[name] for name in layer]) - packed
        # Pushing crowded nodes apart from either end keeps them apart, and so does the mean.
        slack = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
        place.update(zip(layer, (packed + slack).round().tolist(), strict=True))
    return place


def free_spot(taken: Iterable[Point]) -> Point:
    """A place for one more node, near the others and clear of them."""
    points = list(taken)
    if not points:
        return 0.0, 0.0
    right, top = max(x for x, _ in points), min(y for _, y in points)
    spots = (
        (right + 110 * (step // 3), top + _ROW_HEIGHT * (step % 3)) for step in itertools.count()
    )
    return next(spot for spot in spots if all(math.dist(spot, point) > 70 for point in points))


def _layers(graph: Graph) -> list[list[str]]:
    if not nx.is_directed_acyclic_graph(graph):
        graph = _without_cycles(graph)
    depth = {n: d for d, names in enumerate(nx.topological_generations(graph)) for n in names}
    for name in reversed(list(depth)):
        if len(graph.pred[name]) <= len(graph.succ[name]) > 0:
            depth[name] = min(depth[child] for child in graph.successors(name)) - 1
    longest = max(4, math.ceil(1.3 * math.sqrt(len(graph))))
    layers = []
    for _, group in itertools.groupby(sorted(graph, key=depth.__getitem__), depth.__getitem__):
        names = list(group)
        parts = math.ceil(len(names) / longest)
        layers += [names[part::parts] for part in range(parts)]
    return layers


def _without_cycles(graph: Graph) -> Graph:
    """Links between time series may feed back. Keep those that run forward in a search."""
    finished = {name: rank for rank, name in enumerate(nx.dfs_postorder_nodes(graph))}
    forward = graph.copy()
    forward.remove_edges_from([(a, b) for a, b in graph.edges if finished[a] <= finished[b]])
    return forward
