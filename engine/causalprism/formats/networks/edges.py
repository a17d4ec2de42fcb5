"""Edge lists: a line for each edge, as ``A -> B`` or as two columns."""

import re
from collections.abc import Iterable, Sequence

import networkx as nx

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.networks.dagitty import directed
from causalprism.formats.networks.parsing import unquoted
from causalprism.formats.spelling import identifier
from causalprism.formats.tables.delimited import text_rows
from causalprism.model.graphs import Graph
from causalprism.phrases import plural

_ARROW = re.compile(r"(<->|--?>|<--?|→|←|(?<=\s)---?(?=\s))")
_PARENT_HEADS = {"from", "source", "src", "parent", "cause", "regulator", "tail", "node1"}
_CHILD_HEADS = {"to", "target", "dst", "child", "effect", "destination", "head", "node2"}
_FORMATS = (
    "Networks are BIF, XMLBIF, NET, XDSL or JSON files; graphs are DAGitty code or edge lists."
)

NumberedRow = tuple[int, Sequence[str]]


def graph_from_edge_text(text: str) -> Graph:
    lines = [
        "" if line.lstrip().startswith(("#", "```")) else line
        for line in re.split("\r\n?|\n", text)
    ]
    text = "\n".join(lines)
    if not _ARROW.search(text):
        return graph_from_edge_rows(text_rows(text))
    graph: Graph = nx.DiGraph()
    for number, line in enumerate(lines, 1):
        for statement in filter(str.strip, line.split(";")):
            pieces = [piece.strip() for piece in _ARROW.split(statement)]
            names = [unquoted(name) if name.endswith('"') else name for name in pieces[::2]]
            if not all(names):
                raise InputError(f"Line {number} has an arrow without a node at each end.")
            _add_nodes(graph, names)
            graph.add_edges_from(map(directed, names, pieces[1::2], names[1:]))
    return graph


def graph_from_edge_rows(numbered: Iterable[NumberedRow]) -> Graph:
    """The graph of rows that name a parent and a child, or a node alone."""
    rows = [
        (line, [cell.strip() for cell in row]) for line, row in numbered if "".join(row).strip()
    ]
    graph: Graph = nx.DiGraph()
    pairs = _pairs(rows)
    for pair in pairs:
        _add_nodes(graph, pair)
        if len(pair) == 2:
            graph.add_edge(*pair)
    if not graph.edges:
        raise InputError(f"The file lists no edges. {_FORMATS}")
    if 3 * len({*pairs}) <= 2 * len(pairs):
        raise InputError(f"Its rows repeat, so this looks like data, not a graph. {_FORMATS}")
    return graph


def _pairs(rows: Sequence[NumberedRow]) -> list[tuple[str, ...]]:
    """The cells under a header that names the two ends, or else every row's own."""
    for index, (_, header) in enumerate(rows[:30]):
        parents = [place for place, cell in enumerate(header) if identifier(cell) in _PARENT_HEADS]
        children = [place for place, cell in enumerate(header) if identifier(cell) in _CHILD_HEADS]
        if parents and children:
            places = parents[0], children[0]
            body = rows[index + 1 :]
            return [tuple(row[p] for p in places if p < len(row) and row[p]) for _, row in body]
    return _bare_pairs(rows)


def _bare_pairs(rows: Sequence[NumberedRow]) -> list[tuple[str, ...]]:
    pairs = []
    for line, row in rows:
        pairs.append(tuple(cell for cell in row if cell not in ("", "{}")))  # networkx adds {}
        if len(pairs[-1]) > 2:
            raise InputError(
                f"Line {line} has {plural(len(pairs[-1]), 'cell')}, and no columns are headed "
                f"'from' and 'to', so this is no edge list. {_FORMATS}"
            )
    return pairs


def _add_nodes(graph: Graph, names: Iterable[str]) -> None:
    graph.add_nodes_from(names)
    limits.require_within(limits.NODES, len(graph), "nodes or more")
