"""Graphs as plain text or a table: arrows, Tetrad, bnlearn's model string, edges or a matrix.

None of these declares itself, so text that could be something else is refused.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

import networkx as nx
import pandas as pd

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.networks.parsing import directed, hidden_node, unquoted
from causalprism.formats.sources import naming
from causalprism.formats.spelling import folded, identifier, number
from causalprism.formats.tables.delimited import text_rows
from causalprism.model.graphs import Graph
from causalprism.phrases import plural

_ARROW = r"(?<=\s)[o*]-+[o*>]|<?-+[o*](?=\s)|<-+>|↔|-+>|<-+|→|←|---?"
_PIECE = re.compile(rf'("(?:[^"\\]|\\.)*")|({_ARROW})|([,;])|(.)')
_MODEL_STRING = re.compile(r'\s*(?:\[1\] )?"?((?:\[[^][,]+\]\s*)+)"?\s*')
_PARENT_HEADS = {"from", "source", "src", "parent", "cause", "regulator", "tf", "tail", "node1"}
_CHILD_HEADS = {"to", "target", "dst", "child", "effect", "destination", "head", "node2"}
_WEIGHT_HEADS = {"weight", "strength", "coefficient", "coef", "beta", "edge", "present", "exists"}
_WORDED_WEIGHTS = {"false": "0", "no": "0", "true": "1", "yes": "1", "x": "1"}
_COMMENT = r'("(?:[^"\\]|\\.)*")|\s+(?:#|//)\s.*'
_MORE_THAN_A_NAME = re.compile(r'[^"].*(\s(and|\+|&)\s.*|\s\([-+\d.]+\)|\.)')
_REMEDY = "If it lists edges, head their two columns 'from' and 'to', or write each as A -> B."


def edge_table(graph: Graph) -> pd.DataFrame:
    """A row for each edge, with its marks, and one for each node that has no edge."""
    edges = [{"from": parent, "to": child, **marks} for parent, child, marks in graph.edges.data()]
    return pd.DataFrame([*edges, *({"from": node, "to": None} for node in nx.isolates(graph))])


def graph_from_edge_text(text: str) -> Graph:
    text = unicodedata.normalize("NFC", text)
    lines = ["" if re.match(r"\s*(#|```)", line) else line for line in re.split("\r\n?|\n", text)]
    text = "\n".join(lines)
    if found := _MODEL_STRING.fullmatch(text):
        families = [re.split(r"\s*[|:]\s*", one) for one in re.findall(r"\[(.*?)\]", found[1])]
        edges = [(parent, child) for child, *parents in families for parent in parents]
        return _graph([*(family[:1] for family in families), *edges])
    if found := re.search(r"(?s)Graph Nodes:\s*(.*?)\s*Graph Edges:(.*?)(\n\w[^\n-]*:|$)", text):
        return _graph(_tetrad_links(re.split(r"[;,\s]+", found[1]), found[2]))
    if not re.search(_ARROW, text) or re.search(rf',"?({_ARROW})"?(,|\n)', text):
        return graph_from_edge_rows(text_rows(text))
    links: list[Sequence[str]] = []
    for place, line in enumerate(lines, 1):
        with naming(f"Line {place}"):
            unlisted = re.sub(r"^\s*(\d+[.)]|[-*•])\s+(?=[\w\"])", "", line)
            links += _arrow_links(re.sub(_COMMENT, r"\1", unlisted))
    return _graph(links)


def _tetrad_links(names: list[str], edges: str) -> list[Sequence[str]]:
    for name in names:
        if name.startswith("("):
            raise hidden_node(name.strip("()"))
    links: list[Sequence[str]] = [[name] for name in names]
    for line in filter(str.strip, edges.split("\n")):
        edge = re.sub(r"^\s*\d+\.\s", "", line).split()[:3]  # notes on the edge may follow
        if len(edge) < 3 or not {*edge[::2]} <= {*names}:
            raise InputError(f"{line.strip()[:60]!r} is no edge between two of the graph's nodes.")
        links.append(directed(*edge))
    return links


def _arrow_links(line: str) -> list[Sequence[str]]:
    """The nodes and edges of one line, such as ``A -> B -> C, D -> C``."""
    paths = [[""]]
    for quoted, arrow, comma, letter in _PIECE.findall(line):
        paths += [[""]] if comma else []
        paths[-1] += [arrow, ""] if arrow else []
        paths[-1][-1] += quoted + letter
    paths = [[piece.strip() for piece in path] for path in paths if "".join(path).strip()]
    links: list[Sequence[str]] = []
    for path in paths:
        is_lone = len(path) == 1
        name = r'".*"|[^][{}<>|=:\s]+' if is_lone else r'".*"|[^][{}<>|=:\t]+'
        is_unclear = is_lone and re.search(_ARROW, line) and ";" not in line
        if is_unclear or not all(re.fullmatch(name, piece) for piece in path[::2]):
            raise InputError(f"{line.strip()[:60]!r} is not a node, nor edges such as A -> B.")
        for piece in filter(_MORE_THAN_A_NAME.fullmatch, path[::2]):
            raise InputError(f"If {piece!r} is one node's name, put it in quotation marks.")
        names = [unquoted(piece) for piece in path[::2]]
        links += [*([name] for name in names), *map(directed, names, path[1::2], names[1:])]
    return links


def graph_from_edge_rows(numbered: Iterable[tuple[int, Sequence[str]]]) -> Graph:
    """The graph of an adjacency table, or of rows that name a parent and a child or one node."""
    by_line = {
        line: [cell.strip() for cell in row] for line, row in numbered if "".join(row).strip()
    }
    rows = list(by_line.values())
    for index, header in enumerate(rows[:30]):
        body = rows[index + 1 :]
        links = _headed_links(header, body) or _matrix_links(header, body)
        if any(link[1:] for link in links):
            return _graph(links)
    pairs = [tuple(cell for cell in row if cell not in ("", "{}")) for row in rows]  # networkx's {}
    for line, pair in zip(by_line, pairs, strict=True):
        if len(pair) > 2:
            cells = plural(len(pair), "cell")
            raise InputError(
                f"Line {line} has {cells}, so this is no edge list. {_REMEDY} An adjacency table "
                "holds only numbers, with the same names along its top and down its left."
            )
    is_pajek = any(pair[0].lower() == "*vertices" for pair in pairs if pair)
    if is_pajek or all(len(pair) < 2 or identifier(pair[0]) in _PARENT_HEADS for pair in pairs):
        raise InputError("The file lists no edges, and is in no format of networks or graphs.")
    has_decimals = any(re.fullmatch(r"-?\d+[.,]\d+", cell) for pair in pairs for cell in pair)
    if has_decimals or 3 * len({*pairs}) <= 2 * len(pairs):
        raise InputError(f"This looks like data, not a graph. {_REMEDY}")
    later = {cell for pair in pairs[1:] for cell in pair}
    if later and not later & {*pairs[0]} and "{}" not in rows[0]:
        raise InputError(f"The first row, {', '.join(pairs[0])}, could be a header. {_REMEDY}")
    return _graph(pairs)


def _headed_links(header: list[str], body: list[list[str]]) -> list[Sequence[str]]:
    if all(len(row) == len(header) + 1 and row[-1] for row in body):
        header = ["", *header]  # R leaves row names unheaded
    ends = [
        next((place for place, cell in enumerate(header) if identifier(cell) in heads), None)
        for heads in (_PARENT_HEADS, _CHILD_HEADS)
    ]
    if None in ends:
        return []
    links: list[Sequence[str]] = []
    for row in (row for row in body if row != header):
        pair = [row[end] for end in ends if end is not None and end < len(row) and row[end]]
        noes = {identifier(name) for name, c in zip(header, row, strict=False) if _weight(c) == 0}
        arrows = [cell for cell in row if re.fullmatch(rf"(?i){_ARROW}|undirected|o-[o>]", cell)]
        arrows += ["--"] * bool(noes & {"directed", "isdirected"})
        if pair[1:] == ["NA"]:  # R's way to list a node with no child
            links.append(pair[:1])
        elif noes & _WEIGHT_HEADS:
            links += [[name] for name in pair]
        else:
            links.append(directed(pair[0], arrows[0], pair[1]) if arrows and pair[1:] else pair)
    return links


def _weight(cell: str) -> Decimal | None:
    return number(_WORDED_WEIGHTS.get(cell.lower(), cell))


def _matrix_links(header: list[str], body: list[list[str]]) -> list[Sequence[str]]:
    """A cell that is not 0 is an edge from the node of its row to the node of its column."""
    names = [cell for cell in header if cell][-len(body) :]
    if len(names) != len(body) or len(body) < 2:
        return []
    is_labelled = {identifier(row[0]) for row in body} == {*map(identifier, names)}
    if not is_labelled and all(number(name) is not None for name in names):
        return []
    rows = {row[0]: row[1:] for row in body} if is_labelled else dict(zip(names, body, strict=True))
    spelled = {identifier(name): name for name in rows}  # R puts dots for spaces in a header
    children = [name if name in rows else spelled[identifier(name)] for name in names]
    links: list[Sequence[str]] = [[name] for name in children]
    for parent, cells in rows.items():
        weights = [0 if cell in ("", "-", ".") else _weight(cell) for cell in cells]
        if None in weights or len(cells) < len(names) or any(cells[len(names) :]):
            return []
        links += [(parent, child) for child, edge in zip(children, weights, strict=False) if edge]
    # A corner such as "child/parent" says that it is the other way round.
    corner = identifier(re.split(r"[\\/]", header[0])[0])
    is_turned = is_labelled and len(header) > len(names) and corner in _CHILD_HEADS
    return [link[::-1] for link in links] if is_turned else links


def _graph(links: Iterable[Sequence[str]]) -> Graph:
    """The graph of nodes alone, and of parents with their children."""
    graph: Graph = nx.DiGraph()
    spellings: dict[str, str] = {}
    for link in links:
        for name in link:
            if (first := spellings.setdefault(folded(name).rstrip("."), name)) != name:
                raise InputError(
                    f"{first!r} and {name!r} may be one node. If so, spell them alike. If not, "
                    "write the graph as dag { A -> B }, where case counts."
                )
        limits.require_within(limits.NODES, len(spellings), "nodes or more")
        nx.add_path(graph, link)
    for name in graph:
        for part in {*re.split(r"\s*[,;|]\s*|\s+(?=[-+]?\d*\.\d+$)", name)} - {name}:
            if part in graph:
                raise InputError(
                    f"{name!r} seems to be the node {part!r} with something beside it. Write one "
                    "name at each end of an edge. If it is a name, write the graph as dag { … }."
                )
    return graph
