"""The graph that a result used, marked with what was added to it and which nodes were hit."""

from functools import cached_property
from typing import Any

import networkx as nx

from causalprism.mixtures.result import Result
from causalprism.model.changes import effect_on
from causalprism.phrases import listing
from causalprism.problems.layout import compact
from causalprism_widgets import graphs
from causalprism_widgets.palette import Colours
from causalprism_widgets.reports.mixture_words import leading_targets

_MOST_NODES_DRAWN = 24


class GraphView:
    """Without ``colours``, no node is marked."""

    def __init__(self, result: Result, colours: Colours | None) -> None:
        self.graph = result.graph
        self._result, self._colours = result, colours

    @cached_property
    def nodes(self) -> dict[str, dict[str, Any]]:
        """A node that was hit has the colour of the target in which its change leads most."""
        if self._colours is None:
            return {}
        return {
            node: {
                "colour": self._colours(own[0]),
                "title": listing(dict.fromkeys(effect_on(node, t[node]) for t in own), most=4),
            }
            for node, own in leading_targets(self._result).items()
        }

    @cached_property
    def edges(self) -> dict[tuple[str, str], dict[str, Any]]:
        return {(a, b): _edge(a, b, marks) for a, b, marks in self.graph.edges(data=True)}

    @cached_property
    def kinds(self) -> set[str]:
        """The marks that need explaining."""
        kinds = {kind for edge in self.edges.values() for kind in edge["kind"].split()}
        return kinds | ({"hit"} if self.nodes else set())

    @property
    def has_added(self) -> bool:
        return "added" in self.kinds

    @cached_property
    def drawing(self) -> dict[str, Any]:
        """Of a large graph, the nodes that were hit and their neighbours, or else its hubs."""
        graph = self.graph
        if len(graph) > _MOST_NODES_DRAWN:
            near = (other for node in self.nodes for other in nx.all_neighbors(graph, node))
            hubs = sorted(filter(graph.degree, graph), key=lambda node: -graph.degree[node])
            kept = list(dict.fromkeys([*self.nodes, *near] or hubs))[:_MOST_NODES_DRAWN]
            graph = nx.DiGraph()
            graph.add_nodes_from(kept)
            graph.add_edges_from(e for e in self.graph.edges(kept) if e[1] in kept)
        return graphs.drawing(compact(graph) if graph else {}, graph.edges, self.nodes, self.edges)


def _edge(cause: str, effect: str, marks: dict[str, bool]) -> dict[str, Any]:
    meanings = {"added": "found in the data", "open": "of open direction"}
    kinds = [kind for kind in meanings if marks.get(kind)]
    title = ", ".join([f"{cause} → {effect}", *(meanings[kind] for kind in kinds)])
    return {"kind": " ".join(kinds), "title": title}
