"""Reading and writing networks and graphs, whatever their format."""

import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path

from causalprism.errors import InputError
from causalprism.formats.networks.bif import bif_caveat, network_from_bif, network_to_bif
from causalprism.formats.networks.dagitty import graph_from_dagitty, graph_to_dagitty
from causalprism.formats.networks.drawings import graph_from_dot, graph_from_gml, graph_from_graphml
from causalprism.formats.networks.edges import (
    edge_table,
    graph_from_edge_rows,
    graph_from_edge_text,
)
from causalprism.formats.networks.hugin import network_from_hugin
from causalprism.formats.networks.markup import network_from_xml, network_to_xmlbif
from causalprism.formats.networks.python import network_to_python
from causalprism.formats.saving import write_file
from causalprism.formats.sources import File, Source, Upload, opened
from causalprism.formats.tables.reading import is_binary_table, table_in
from causalprism.formats.tables.writing import table_to_csv
from causalprism.model.graphs import Graph, topological_order
from causalprism.model.network import Network
from causalprism.model.node import distinct_names
from causalprism.phrases import listing


def read_model(source: Source) -> Network | Graph:
    """Whichever a file holds: a network with its CPDs, or a graph alone."""
    with opened(source) as file:
        return model_in(file)


def model_in(file: File) -> Network | Graph:
    is_binary = is_binary_table(file)
    model = graph_from_edge_rows(table_in(file).text_rows()) if is_binary else _from_text(file)
    return model if isinstance(model, Network) else _checked(model)


def read_network(source: Source) -> Network:
    """The network in a BIF, XMLBIF, Hugin NET, GeNIe XDSL or JSON file."""
    model = read_model(source)
    if not isinstance(model, Network):
        raise InputError(
            f"{source.name if isinstance(source, Upload) else Path(source).name} holds a graph "
            "without CPDs. It serves together with baseline rows, through read_graph."
        )
    return model


def read_graph(source: Source) -> Graph:
    """The graph in a network file, or in any file that holds a graph alone."""
    model = read_model(source)
    return model.graph if isinstance(model, Network) else model


def network_text(model: Network | Graph, suffix: str) -> str:
    """The content of a file that ends in ``suffix``, such as ``.bif``."""
    if suffix in (".dagitty", ".dag", ".txt", ".csv"):
        graph = model.graph if isinstance(model, Network) else _checked(model)
        is_table = suffix == ".csv"
        return table_to_csv(edge_table(graph)).decode() if is_table else graph_to_dagitty(graph)
    if suffix not in _WRITERS:
        known = listing([*_WRITERS, ".dagitty", ".csv"])
        raise InputError(f"The ending {suffix!r} names no format to write; those are {known}.")
    if not isinstance(model, Network):
        raise InputError(f"A {suffix} file needs CPDs. Save a graph alone as .dagitty or .csv.")
    return _WRITERS[suffix](model)


def write_network(model: Network | Graph, path: str | os.PathLike[str]) -> None:
    """Save as .bif, .xmlbif, .json, .py, .dagitty or .csv, whichever ``path`` ends in."""
    if getattr(model, "cpds", None):  # a pgmpy model is a DiGraph too, but not a bare one
        model = Network.from_pgmpy(model)
    suffix = Path(path).suffix.lower()
    write_file(path, network_text(model, suffix).encode())
    if suffix == ".bif" and isinstance(model, Network) and (caveat := bif_caveat(model)):
        warnings.warn(caveat, stacklevel=2)


def _network_from_json(text: str) -> Network:
    from causalprism.problems.saved import problem_from_json  # the other formats need none of it

    return problem_from_json(text).network


def _network_to_json(network: Network) -> str:
    from causalprism.problems.problem import Problem
    from causalprism.problems.saved import problem_to_json

    return problem_to_json(Problem(network))


_WRITERS: dict[str, Callable[[Network], str]] = {
    ".bif": network_to_bif,
    ".xmlbif": network_to_xmlbif,
    ".bifxml": network_to_xmlbif,
    ".xml": network_to_xmlbif,
    ".json": _network_to_json,
    ".py": network_to_python,
}

_Reader = Callable[[str], Network | Graph]
_COMMENTS = r"(?:\s|(?://|%|#)[^\r\n]*|/\*[\s\S]*?\*/)*+"
_FORMATS: list[tuple[_Reader, str, tuple[str, ...]]] = [
    (graph_from_graphml, r"(<[?!][^>]*>\s*)*+<graphml", (".graphml",)),
    (network_from_xml, r"<[?!a-z]", (".xml", ".xmlbif", ".bifxml", ".xdsl")),
    (_network_from_json, r"\{", (".json",)),
    (network_from_bif, r"(network|variable)\b[^{\r\n]*+\s*+\{", (".bif",)),
    (network_from_hugin, r"(net|(class|node)\s+\w+)\s*\{", (".net", ".oobn")),
    (graph_from_dagitty, r"(p?dag|[mp]ag)\b[^{\r\n]*+\s*+\{", (".dagitty",)),
    (graph_from_gml, r"((creator|version)\b.*\s*)*+graph\s*\[", (".gml",)),
    (graph_from_dot, r"(strict\s+)?(di)?graph\b[^{\r\n]*+\s*+\{", (".dot", ".gv")),
]
_PLAIN_SUFFIXES = (".dag", ".txt", ".csv", ".tsv", ".xlsx")
MODEL_SUFFIXES = (*(suffix for *_, own in _FORMATS for suffix in own), *_PLAIN_SUFFIXES)


def _from_text(file: File) -> Network | Graph:
    """Read by how the text starts or, failing that, by how its name ends."""
    text = file.text()
    readers = [read for read, start, _ in _FORMATS if re.match(_COMMENTS + start, text, re.I)]
    readers += [read for read, _, suffixes in _FORMATS if file.suffix in suffixes]
    return [*readers, graph_from_edge_text][0](text)


def _checked(graph: Graph) -> Graph:
    if not distinct_names(topological_order(graph), "node", "The graph"):
        raise InputError("The graph has no nodes.")
    return graph
