"""Where to draw the nodes: causes on the left, effects on the right, few edges crossing."""

import itertools
import math
from collections.abc import Iterable
from statistics import fmean

import networkx as nx

from causalprism.network.graphs import Graph

Point = tuple[float, float]

_ROW_HEIGHT = 76
_COLUMN_GAP = 52
_SWEEPS = 4


def node_width(name: str) -> float:
    """About how wide a node is drawn. Longer names are cut short."""
    return max(44, 26 + 8 * min(len(name), 16))


def layered(graph: Graph) -> dict[str, Point]:
    """A column for each generation, ordered by the mean height of each node's neighbours."""
    columns = _columns(graph)
    height: dict[str, float] = {}

    def place(column: list[str]) -> None:
        height.update({name: row - (len(column) - 1) / 2 for row, name in enumerate(column)})

    def pull(name: str) -> float:
        return fmean([height[other] for other in nx.all_neighbors(graph, name)] or [height[name]])

    for column in columns:
        place(column)
    for column in (columns + columns[::-1]) * _SWEEPS:
        column.sort(key=pull)
        place(column)
    positions: dict[str, Point] = {}
    left = 0.0
    # A chain with shortcuts would hide them behind its nodes, so it zigzags.
    zigzag = all(len(column) == 1 for column in columns) and len(graph.edges) >= len(graph) > 2
    for number, column in enumerate(columns):
        width = max(map(node_width, column))
        shift = -(number % 2) * 1.25 if zigzag else 0
        positions |= {
            name: (left + width / 2, (height[name] + shift) * _ROW_HEIGHT) for name in column
        }
        left += width + _COLUMN_GAP
    return positions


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


def _columns(graph: Graph) -> list[list[str]]:
    if not nx.is_directed_acyclic_graph(graph):
        graph = _without_cycles(graph)
    depth = {n: d for d, names in enumerate(nx.topological_generations(graph)) for n in names}
    for name in graph:
        if not graph.in_degree(name) and graph.out_degree(name):
            depth[name] = min(depth[child] for child in graph.successors(name)) - 1
    tallest = max(4, math.ceil(1.3 * math.sqrt(len(graph))))
    columns = []
    for _, group in itertools.groupby(sorted(graph, key=depth.__getitem__), depth.__getitem__):
        names = list(group)
        parts = math.ceil(len(names) / tallest)
        columns += [names[part::parts] for part in range(parts)]
    return columns


def _without_cycles(graph: Graph) -> Graph:
    """Links between time series may feed back. Keep those that run forward in a search."""
    finished = {name: rank for rank, name in enumerate(nx.dfs_postorder_nodes(graph))}
    forward = graph.copy()
    forward.remove_edges_from([(a, b) for a, b in graph.edges if finished[a] <= finished[b]])
    return forward
