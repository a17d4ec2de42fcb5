"""The two XML formats: XMLBIF and GeNIe's XDSL."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

import numpy as np

from causalprism.errors import InputError
from causalprism.formats.networks import parsing
from causalprism.formats.networks.parsing import States
from causalprism.model.network import Network
from causalprism.model.node import Node
from causalprism.phrases import plural

_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def network_from_xml(text: str) -> Network:
    """The network in XMLBIF or XDSL, whichever the root element says that it is."""
    body = text.lstrip()
    try:
        root = ElementTree.fromstring(body)
    except ElementTree.ParseError as error:
        line = error.position[0] + text.count("\n", 0, len(text) - len(body))
        raise InputError(
            f"The XML is broken on line {line}: {str(error).partition(':')[0]}. "
            "The file may be damaged or cut short."
        ) from None
    if _tag(root) == "bif":
        return Network(_xmlbif_nodes(_only(root, "network")))
    if _tag(root) == "smile":
        return Network(_xdsl_nodes(root))
    raise InputError(f"This is XML of type <{_tag(root)}>, which is neither XMLBIF nor XDSL.")


def network_to_xmlbif(network: Network) -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>"]
    lines.append("  <NAME>unknown</NAME>")
    for node in network:
        lines += ['  <VARIABLE TYPE="nature">', _named("NAME", node.name)]
        lines += [*(_named("OUTCOME", state) for state in node.states), "  </VARIABLE>"]
    for node in network:
        lines += ["  <DEFINITION>", _named("FOR", node.name)]
        lines += [_named("GIVEN", parent) for parent in node.parents]
        table = " ".join(map(repr, node.cpd.ravel().tolist()))
        lines += [f"    <TABLE>{table}</TABLE>", "  </DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def _named(tag: str, name: str) -> str:
    if _NOT_IN_XML.search(name):
        raise InputError(f"XML cannot hold the control character in {name!r}. Save as BIF or JSON.")
    keep = ' xml:space="preserve"' if name != name.strip() else ""
    text = escape(name, {"\r": "&#13;", "\n": "&#10;"})
    return f"    <{tag}{keep}>{text}</{tag}>"


def _xmlbif_nodes(network: Element) -> list[Node]:
    states: States = {}
    for variable in _children(network, "variable"):
        name = _text(_only(variable, "name"))
        kind = variable.get("TYPE", variable.get("type", "nature")).lower()
        if kind not in ("nature", "discrete", "chance"):
            raise parsing.not_a_chance_node(name, kind)
        parsing.declare(states, name, [*map(_text, _children(variable, "outcome", "value"))])
    nodes: dict[str, Node] = {}
    for definition in _children(network, "definition", "probability"):
        name = _text(_only(definition, "for"))
        parents = [*map(_text, _children(definition, "given"))]
        table = _joined(definition, "table")
        parsing.add_node(nodes, parsing.flat_node(states, name, parents, table))
    return parsing.in_declared_order(states, nodes)


def _xdsl_nodes(root: Element) -> list[Node]:
    if _children(root, "dynamic"):
        raise InputError("This is a dynamic network. Unroll it in GeNIe, and save the result.")
    elements = list(_only(root, "nodes"))
    states: States = {}
    for element in elements:
        name = element.get("id", "")
        if _tag(element) not in ("cpt", "deterministic"):
            raise parsing.not_a_chance_node(name, _tag(element))
        parsing.declare(states, name, [s.get("id", "") for s in _children(element, "state")])
    nodes = {}
    for name, element in zip(states, elements, strict=True):
        parents = _joined(element, "parents").split()
        if _tag(element) == "cpt":
            table = _joined(element, "probabilities")
            nodes[name] = parsing.flat_node(states, name, parents, table)
        else:
            results = _joined(element, "resultingstates").split()
            nodes[name] = _deterministic_node(states, name, parents, results)
    return parsing.in_declared_order(states, nodes)


def _deterministic_node(states: States, name: str, parents: list[str], results: list[str]) -> Node:
    rows, columns = parsing.family_shape(states, name, parents)
    if len(results) != rows:
        raise InputError(f"Node {name} has {plural(len(results), 'resulting state')}, not {rows}.")
    node = Node(name, states[name], parents, cpd=())
    return Node(name, node.states, parents, cpd=np.eye(columns)[[*map(node.code, results)]])


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def _children(element: Element, *tags: str) -> list[Element]:
    return [child for child in element if _tag(child) in tags]


def _only(element: Element, tag: str) -> Element:
    found = _children(element, tag)
    if len(found) != 1:
        raise InputError(f"A <{_tag(element)}> needs one <{tag}>, but one has {len(found)}.")
    return found[0]


def _text(element: Element) -> str:
    text = element.text or ""
    return text if element.get(_SPACE) == "preserve" else text.strip()


def _joined(element: Element, tag: str) -> str:
    return " ".join(map(_text, _children(element, tag)))
