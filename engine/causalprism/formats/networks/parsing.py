"""What the network formats share: grammars, quoted names and flat lists of probabilities."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from importlib.resources import files

import numpy as np
from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from causalprism import limits
from causalprism.arrays import Floats
from causalprism.errors import InputError
from causalprism.formats.sources import naming
from causalprism.model.network import cpd_shape
from causalprism.model.node import Node, distinct_names
from causalprism.phrases import listing, plural

Branch = Tree[Token]
States = dict[str, tuple[str, ...]]

_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]')
_ESCAPE = re.compile(r'\\(["\\]|u(?![dD][89a-fA-F])[0-9a-fA-F]{4})')
_TERMINALS = {"BARE": "a name", "QUOTED": "a name", "NUMBERS": "numbers", "COUNT": "a number"}


def parse(grammar: str, text: str, format_name: str) -> Branch:
    """The tree of ``text`` under the grammar in ``GRAMMAR.lark``."""
    parser = _parser(grammar)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        return parser.parse(text)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise InputError(
                f"The file stops on line {error.line}, in mid-statement. It may be cut short."
            ) from None
        found = text[error.pos_in_stream :][:30].split("\n")[0]
        names = getattr(error, "expected", None) or getattr(error, "allowed", None) or ()
        patterns = {t.name: t.pattern for t in parser.terminals if t.pattern.type == "str"}
        expected = {repr(patterns[n].value) if n in patterns else _TERMINALS.get(n) for n in names}
        wanted = " or ".join(sorted(filter(None, expected)))
        raise InputError(
            f"Line {error.line} is not {format_name}: found {found!r}"
            + (f" where {wanted} belongs." if wanted else ".")
        ) from None


@cache
def _parser(grammar: str) -> Lark:
    return Lark((files(__package__) / f"{grammar}.lark").read_text("utf-8"), parser="lalr")


def branches(tree: Branch, *kinds: str) -> list[Branch]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data in kinds]


def tokens(tree: Branch) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]


def on_line(token: Token) -> AbstractContextManager[None]:
    """Put the line of ``token`` before any refusal."""
    return naming(f"Line {token.line}")


def quoted(name: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return f"\\{match[0]}" if match[0] in '"\\' else f"\\u{ord(match[0]):04x}"

    return f'"{_NEEDS_ESCAPE.sub(escape, name)}"'


def unquoted(token: str) -> str:
    """The name that a bare or quoted token stands for."""
    if not token.startswith('"'):
        return str(token)
    return _ESCAPE.sub(lambda m: m[1] if len(m[1]) == 1 else chr(int(m[1][1:], 16)), token[1:-1])


def declare(states: States, name: str, own: Sequence[str]) -> None:
    """Add a node's states to those that the file has declared."""
    if name in states:
        raise InputError(f"Node {name} is declared twice.")
    if not own:
        raise InputError(f"Node {name} has no states.")
    limits.require_within(limits.NODES, len(states) + 1, "nodes or more")
    states[name] = distinct_names(own, "state", f"Node {name}")


def family_shape(states: States, name: str, parents: Sequence[str]) -> tuple[int, int]:
    """The shape of a CPD, once its node and parents are known to be declared."""
    for member in (name, *parents):
        if member not in states:
            raise InputError(f"The CPD of {name} names {member}, which is not a declared node.")
    return cpd_shape(name, len(states[name]), [len(states[parent]) for parent in parents])


def probabilities(text: str, name: str, count: int) -> Floats:
    """Exactly ``count`` numbers, which spaces or commas separate."""
    words = text.replace(",", " ").split()
    if len(words) != count:
        raise InputError(f"The CPD of {name} has {plural(len(words), 'number')}, not {count:,}.")
    try:
        return np.array(words, dtype=float)
    except ValueError as error:
        raise InputError(f"The CPD of {name} holds something that is no number: {error}.") from None


def flat_node(states: States, name: str, parents: Sequence[str], text: str) -> Node:
    """A node whose CPD is written row after row, the last parent changing fastest."""
    rows, columns = family_shape(states, name, parents)
    cpd = probabilities(text, name, rows * columns).reshape(rows, columns)
    cpd[np.abs(cpd.sum(axis=1) - 100) < 2] /= 100  # Hugin takes rows in percent
    return Node(name, states[name], parents, cpd=cpd)


def add_node(nodes: dict[str, Node], node: Node) -> None:
    if nodes.setdefault(node.name, node) is not node:
        raise InputError(f"Node {node.name} has two CPDs.")


def in_declared_order(states: States, nodes: Mapping[str, Node]) -> list[Node]:
    """Every declared node, once each is known to have its CPD."""
    if not states:
        raise InputError("The file declares no nodes.")
    if bare := [name for name in states if name not in nodes]:
        raise InputError(f"There is no CPD for {listing(bare)}. The file may be cut short.")
    return [nodes[name] for name in states]


def not_a_chance_node(name: str, kind: str) -> InputError:
    return InputError(
        f"Node {name} is of type {kind!r}. Only discrete chance nodes with a full table are read; "
        "convert or remove it in the program that made the file."
    )


def directed(left: str, arrow: str, right: str) -> tuple[str, str]:
    """The parent and the child that an arrow joins."""
    if re.fullmatch("-+>|→", arrow):
        return left, right
    if re.fullmatch("<-+|←", arrow):
        return right, left
    why = "stands for a hidden confounder" if re.fullmatch("<-+>|↔", arrow) else "has no direction"
    why = "leaves the cause open" if re.search("[o@*]", arrow) else why
    raise InputError(f"{left} {arrow} {right} {why}. Give each edge one direction, or remove it.")


def hidden_node(name: str) -> InputError:
    return InputError(
        f"Node {name} is marked as latent. No column can hold a hidden confounder or any other "
        "unobserved node, so remove it from the graph."
    )
