"""Hugin's NET format."""

import re

from causalprism.errors import InputError
from causalprism.formats.networks import parsing
from causalprism.formats.networks.parsing import Branch, States, branches, on_line, tokens, unquoted
from causalprism.model.network import Network
from causalprism.model.node import Node


def network_from_hugin(text: str) -> Network:
    tree = parsing.parse("hugin", text, "Hugin NET")
    states: States = {}
    for block in branches(tree, "node"):
        *kinds, name = tokens(block)
        with on_line(name):
            if (kind := " ".join(kinds).lower()) not in ("node", "discrete node"):
                raise parsing.not_a_chance_node(name, kind)
            parsing.declare(states, str(name), _states(block))
    nodes: dict[str, Node] = {}
    for block in branches(tree, "potential"):
        name, *parents = [token for names in branches(block, "family") for token in tokens(names)]
        with on_line(name):
            if len(tokens(branches(block, "family")[0])) > 1:
                raise InputError(f"The potential of {name} is over several nodes, not one.")
            data = _numbers(block, "data")
            parsing.add_node(
                nodes, parsing.flat_node(states, str(name), [*map(str, parents)], data)
            )
    return Network(parsing.in_declared_order(states, nodes))


def _states(block: Branch) -> list[str]:
    written = re.findall(r'"(?:[^"\\]|\\.)*"|[^\s()]+', " ".join(_attribute(block, "states")))
    labels = [unquoted(label) for label in written]  # pyAgrum puts no quotation marks
    values = _numbers(block, "state_values").split()
    # A numbered node leaves its labels blank.
    return values if len(values) == len(labels) and not any(labels) else labels


def _numbers(block: Branch, key: str) -> str:
    return " ".join(_attribute(block, key)).replace("(", " ").replace(")", " ")


def _attribute(block: Branch, key: str) -> list[str]:
    attributes = map(tokens, branches(block, "attribute"))
    return [piece for name, *pieces in attributes if name.lower() == key for piece in pieces]
