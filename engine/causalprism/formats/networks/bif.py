"""The Bayesian Interchange Format (BIF)."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from causalprism.arrays import Floats
from causalprism.errors import InputError
from causalprism.formats.networks import parsing
from causalprism.formats.networks.parsing import Branch, States, branches, on_line, tokens, unquoted
from causalprism.model.network import Network
from causalprism.model.node import Node
from causalprism.phrases import assignments, listing, plural

_SAFE_BARE = re.compile(r"[\w<>=+.-]+(?:/[\w<>=+.-]+)*")


def network_from_bif(text: str) -> Network:
    tree = parsing.parse("bif", text, "BIF")
    states: States = {}
    for variable in branches(tree, "variable"):
        with on_line(name := tokens(variable)[0]):
            parsing.declare(states, unquoted(name), _states(variable, unquoted(name)))
    nodes: dict[str, Node] = {}
    for block in branches(tree, "probability"):
        heads = branches(block, "names")
        name_of, *parents = [
            name for head in heads for name in _names(head, lambda names: {*names} <= states.keys())
        ]
        cpd = _cpd(block, states, name_of, parents)
        with on_line(tokens(heads[0])[0]):
            parsing.add_node(nodes, Node(name_of, states[name_of], parents, cpd=cpd))
    return Network(parsing.in_declared_order(states, nodes))


def network_to_bif(network: Network) -> str:
    lines = ["network unknown {", "}"]
    for node in network:
        lines.append(f"variable {_written([node.name])} {{")
        lines += [f"  type discrete [ {len(node.states)} ] {{ {_written(node.states)} }};", "}"]
    for node in network:
        given = f" | {_written(node.parents)}" if node.parents else ""
        lines.append(f"probability ( {_written([node.name])}{given} ) {{")
        for setting, row in zip(network.parent_settings(node.name), node.cpd.tolist(), strict=True):
            start = f"({_written(setting)})" if setting else "table"
            lines.append(f"  {start} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join([*lines, ""])


def bif_caveat(network: Network) -> str:
    """What to tell someone who saves ``network`` as BIF, if anything."""
    names = [name for node in network for name in (node.name, *node.states)]
    if odd := [name for name in dict.fromkeys(names) if not _SAFE_BARE.fullmatch(name)]:
        return (
            f"pgmpy and some other programs cannot read names such as {listing(map(repr, odd))} "
            "from a BIF file. For them, save the network as XMLBIF."
        )
    return ""


def _written(names: Sequence[str]) -> str:
    return ", ".join(name if _SAFE_BARE.fullmatch(name) else parsing.quoted(name) for name in names)


def _names(tree: Branch, fit: Callable[[list[str]], bool]) -> list[str]:
    """A list of names. Old files separate them by spaces alone, which shows when they misfit."""
    whole = [unquoted(token) for token in tokens(tree)]
    if fit(whole):
        return whole
    words = " ".join(whole).split()
    return words if words and fit(words) else whole


def _states(variable: Branch, name: str) -> list[str]:
    types = branches(variable, "type")
    if len(types) != 1:
        raise InputError(f"Node {name} needs one 'type discrete' statement, and has {len(types)}.")
    count = int(tokens(types[0])[0])
    states = _names(branches(types[0], "names")[0], lambda names: len(names) == count)
    if len(states) != count:
        raise InputError(f"Node {name} declares {plural(count, 'state')} but lists {len(states)}.")
    return states


def _cpd(block: Branch, states: States, name: str, parents: list[str]) -> Floats:
    head = tokens(branches(block, "names")[0])[0]
    with on_line(head):
        rows, columns = parsing.family_shape(states, name, parents)
    cpd = np.empty((rows, columns))
    given = np.zeros(rows, dtype=bool)
    default = None
    for entry in branches(block, "table", "default", "row", "plain_row"):
        with on_line(tokens(entry)[0]):
            count = cpd.size if entry.data == "table" else columns
            values = parsing.probabilities(_numbers(entry), name, count)
            if entry.data == "default":
                repeated, default = default is not None, values
            elif entry.data == "table":
                # Unlike in every other format, the node's own state changes slowest.
                repeated, cpd[:], given[:] = bool(given.any()), values.reshape(columns, -1).T, True
            else:
                row = _row(_setting(entry, len(parents)), states, name, parents)
                repeated, cpd[row], given[row] = given[row], values, True
            if repeated:
                raise InputError(f"This row of the CPD of {name} was already given.")
    if default is not None:
        cpd[~given] = default
    elif not given.all():
        codes = np.unravel_index(np.argmin(given), [len(states[parent]) for parent in parents] or 1)
        setting = assignments({p: states[p][c] for p, c in zip(parents, codes, strict=False)})
        with on_line(head):
            raise InputError(f"The CPD of {name} has no row{setting and ' for '}{setting}.")
    return cpd


def _numbers(entry: Branch) -> str:
    return " ".join(tokens(entry)).rpartition(")")[2].removesuffix(";")


def _setting(entry: Branch, parents: int) -> list[str]:
    if entry.data == "plain_row":
        return tokens(entry)[0][1:].partition(")")[0].replace(",", " ").split()
    return _names(branches(entry, "names")[0], lambda names: len(names) == parents)


def _row(setting: list[str], states: States, name: str, parents: list[str]) -> int:
    if len(setting) != len(parents):
        raise InputError(
            f"{name} has {plural(len(parents), 'parent')}, "
            f"but this row names {plural(len(setting), 'state')}."
        )
    row = 0
    for parent, state in zip(parents, setting, strict=True):
        if state not in states[parent]:
            raise InputError(
                f"The CPD of {name} names the state {state!r} of {parent}, "
                f"whose states are {listing(states[parent])}."
            )
        row = row * len(states[parent]) + states[parent].index(state)
    return row
