"""The data that ``<cp-graph>`` and ``<cp-graph-editor>`` draw."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from causalprism.problems.layout import Point

Marks = Mapping[str, Any]


def drawing(
    positions: Mapping[str, Point],
    edges: Iterable[tuple[str, str]],
    node_marks: Mapping[str, Marks] | None = None,
    edge_marks: Mapping[tuple[str, str], Marks] | None = None,
    **options: object,
) -> dict[str, Any]:
    """Nodes and edges, each with optional marks.

    A node takes ``kind`` (classes of graph.css), ``colour``, ``value`` (written beneath it),
    ``title`` and ``choices`` (a menu of states). An edge takes ``kind``, ``colour``, ``width``,
    ``label`` and ``title``.

    The editor's options are ``view`` (it zooms to fit when this changes), ``isPicking`` and
    ``edgesTakeFocus``.
    """
    nodes, links = node_marks or {}, edge_marks or {}
    return {
        "nodes": [
            {"name": n, "x": x, "y": y, **nodes.get(n, {})} for n, (x, y) in positions.items()
        ],
        "edges": [{"source": a, "target": b, **links.get((a, b), {})} for a, b in edges],
        **options,
    }


def mark_cycle(
    cycle: list[str], nodes: dict[str, dict[str, Any]], edges: dict[tuple[str, str], dict[str, Any]]
) -> None:
    """Show a refused cycle, with the edge that would have closed it."""
    nodes |= {name: {"kind": "fault"} for name in cycle}
    edges |= {edge: {"kind": "fault"} for edge in itertools.pairwise(cycle)}
    if cycle:
        edges[cycle[-1], cycle[0]] = {"kind": "fault refused"}
