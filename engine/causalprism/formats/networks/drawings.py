"""The formats of programs that draw graphs: Graphviz's DOT, GML and GraphML."""

import html
import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.networks.parsing import directed, hidden_node, unquoted
from causalprism.model.graphs import Graph

_NO_COLOURS = ("transparent", "invis", "none")


def graph_from_dot(text: str) -> Graph:
    import pydot.dot_parser  # slow to import
    from pyparsing import ParseBaseException

    braces = re.findall(r'"(?:[^"\\]|\\.)*"|([{}])', text)
    depths = itertools.accumulate({"{": 1, "}": -1, "": 0}[brace] for brace in braces)
    # The parser's time doubles with each level.
    limits.require_within(limits.DOT_DEPTH, max(depths, default=0), "levels of braces")
    try:
        drawing, *others = pydot.dot_parser.GraphParser.parser.parse_string(text, parse_all=True)
    except ParseBaseException as error:
        raise InputError(f"This is not DOT, from line {error.lineno} on.") from None
    if others:
        raise InputError(f"The file holds {len(others) + 1} graphs. Keep only one of them.")
    drawn: Any = nx.MultiDiGraph()
    way = "forward" if drawing.get_type().lower() == "digraph" else "none"
    _draw(drawn, drawing.obj_dict, {"node": {}, "edge": {"dir": way}})
    drawn.remove_nodes_from(
        [n for n, style in drawn.nodes(data="style") if "invis" in (style or "")]
    )
    names, edges = _names(drawn), []
    for tail, head, edge in drawn.edges(data=True):
        if "invis" not in edge.get("style", "") and edge.get("color") not in _NO_COLOURS:
            back = _mark(edge, "arrowtail", "back", "<")
            forward = _mark(edge, "arrowhead", "forward", ">")
            edges.append(directed(names[tail], f"{back}-{forward}", names[head]))
    return _graph(names, edges)


def _draw(drawn: Any, group: Mapping[str, Any], defaults: Mapping[str, Any]) -> list[str]:
    """Add the statements between two braces, in their order, and return the nodes in them."""
    defaults = dict(defaults)
    members: list[str] = []

    def nodes_at(end: Any) -> Iterator[str]:
        if not isinstance(end, str):
            yield from _draw(drawn, end, defaults)
        elif found := re.match(r'"(?:[^"\\]|\\.)*"|[^:]+', end):  # a port may follow the name
            name = unquoted(found[0])
            drawn.add_node(name, **({} if name in drawn else defaults["node"]))
            yield name

    kinds = (group[kind].values() for kind in ("nodes", "edges", "subgraphs"))
    for one in sorted(itertools.chain(*itertools.chain(*kinds)), key=lambda one: one["sequence"]):
        own = {key: unquoted(str(value)) for key, value in one["attributes"].items()}
        if "nodes" in one:
            members += nodes_at(one)
        elif "points" in one:
            tails, heads = (list(nodes_at(end)) for end in one["points"])
            drawn.add_edges_from((t, h, defaults["edge"] | own) for t in tails for h in heads)
            members += tails + heads
        elif (kind := one["name"].lower()) in ("node", "edge", "graph"):
            defaults[kind] = defaults.get(kind, {}) | own
        else:
            members += nodes_at(one["name"])
            drawn.nodes[members[-1]].update(own)
    return members


def _mark(edge: Mapping[str, str], end: str, way: str, arrow: str) -> str:
    shape = edge.get(end, "normal") if edge["dir"] in (way, "both") else "none"
    return "-" if shape == "none" else "o" if "dot" in shape else arrow


def graph_from_gml(text: str) -> Graph:
    try:
        return _from_networkx(nx.parse_gml(text, label="id"))
    except (nx.NetworkXError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise InputError(f"This is not GML: {error}.") from None


def graph_from_graphml(text: str) -> Graph:
    try:
        drawn = nx.parse_graphml(text.lstrip())
    except (nx.NetworkXError, ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(f"This is not GraphML: {error}.") from None
    return _from_networkx(drawn)


def _from_networkx(drawn: Any) -> Graph:
    names, arrow = _names(drawn), "->" if drawn.is_directed() else "--"
    return _graph(
        names, [directed(names[tail], arrow, names[head]) for tail, head in drawn.edges()]
    )


def _names(drawn: Any) -> dict[Any, str]:
    """What a reader of the drawing calls each node: its label, if that is plain text."""
    names = {}
    for node, data in drawn.nodes(data=True):
        label = str(data.get("name", data.get("label", ""))).strip()
        if label.startswith("<") and not re.search("(?i)<(table|br)", label):
            label = html.unescape(re.sub("<[^<>]*>", "", label[1:-1])).strip()
        names[node] = label if re.fullmatch(r"[^<{|\\\n][^|\\\n]*", label) else str(node)
        if str(data.get("observed")).lower() == "no":  # as DoWhy marks them
            raise hidden_node(names[node])
    return names


def _graph(names: Mapping[Any, str], edges: list[tuple[str, str]]) -> Graph:
    graph: Graph = nx.DiGraph()
    for name in names.values():
        if name in graph:
            raise InputError(f"Two nodes are both labelled {name!r}.")
        graph.add_node(name)
    graph.add_edges_from(edges)
    return graph
