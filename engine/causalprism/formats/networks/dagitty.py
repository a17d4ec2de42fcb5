"""DAGitty's model code, which holds a graph and no CPDs."""

import itertools
import re

import networkx as nx
from lark import Token

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.networks import parsing
from causalprism.formats.networks.parsing import Branch, branches, directed, on_line, unquoted
from causalprism.model.graphs import Graph

_SAFE_BARE = re.compile(r"[A-Za-z0-9_.]+")


def graph_from_dagitty(text: str) -> Graph:
    tree = parsing.parse("dagitty", text, "DAGitty code")
    graph: Graph = nx.DiGraph()
    try:
        _add_paths(graph, tree)
    except RecursionError:
        raise InputError("The braces are nested too deeply.") from None
    return graph


def graph_to_dagitty(graph: Graph) -> str:
    written = {n: n if _SAFE_BARE.fullmatch(n) else parsing.quoted(n) for n in graph}
    edges = [f"{written[p]} -> {written[n]}" for n in graph for p in graph.predecessors(n)]
    return "\n".join(["dag {", *written.values(), *edges, "}", ""])


def _add_paths(graph: Graph, group: Branch) -> list[str]:
    """Add the nodes and edges inside a pair of braces, and return those nodes."""
    members: dict[str, None] = {}
    for path in branches(group, "path"):
        ends = []
        for marks in branches(path, "marks"):
            path.children.remove(marks)
            if re.search(r"[\[,\s](latent|unobserved)\s*[],]", parsing.tokens(marks)[0]):
                raise parsing.hidden_node(unquoted(str(path.children[0])))
        for end in path.children[::2]:
            if not isinstance(end, Token):
                ends.append(_add_paths(graph, end))
            else:
                ends.append([unquoted(end)])
                graph.add_node(unquoted(end))
            members.update(dict.fromkeys(ends[-1]))
        limits.require_within(limits.NODES, len(graph), "nodes or more")
        for arrow, pair in zip(path.children[1::2], itertools.pairwise(ends), strict=True):
            assert isinstance(arrow, Token)
            for left, right in itertools.product(*pair):
                with on_line(arrow):
                    graph.add_edge(*directed(left, arrow, right))
    return list(members)
