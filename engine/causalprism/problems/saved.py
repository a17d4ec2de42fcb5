"""A problem as a JSON file, and as the text of a link. ``docs/saving.md`` gives the format."""

import base64
import zlib
from pathlib import Path
from typing import Annotated

import msgspec

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.saving import write_file
from causalprism.model.mixture import Target
from causalprism.model.network import Network
from causalprism.model.node import Node
from causalprism.problems.problem import Component, Problem, Settings

FORMAT = "causalprism-problem"
VERSION = 1


class _Header(msgspec.Struct):
    format: str
    version: int


class _SavedNode(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    cpd: list[list[float]]
    position: tuple[float, float] | None = None


class _SavedComponent(msgspec.Struct, forbid_unknown_fields=True):
    target: dict[str, str]
    weight: float
    colour: Annotated[int, msgspec.Meta(ge=0, le=10**6)] | None = None


class _SavedProblem(_Header, kw_only=True, forbid_unknown_fields=True):
    title: str = Problem.title
    story: str = ""
    nodes: list[_SavedNode]
    components: list[_SavedComponent] = msgspec.field(default_factory=list)
    settings: Settings = msgspec.field(default_factory=Settings)


def problem_to_json(problem: Problem) -> str:
    return msgspec.json.format(_encoded(problem), indent=1).decode() + "\n"


def problem_from_json(text: str | bytes) -> Problem:
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT:
            raise InputError(f"This JSON has the format {header.format!r}, not {FORMAT!r}.")
        if header.version != VERSION:
            raise InputError(
                f"This problem has format version {header.version}, and this causalprism reads "
                f"version {VERSION}. A newer causalprism may open it."
            )
        saved = msgspec.json.decode(text, type=_SavedProblem)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"This is not a saved causalprism problem: {error}.") from error
    return Problem(
        Network(Node(node.name, node.states, node.parents, cpd=node.cpd) for node in saved.nodes),
        tuple(
            Component(Target(c.target), c.weight, place if c.colour is None else c.colour)
            for place, c in enumerate(saved.components)
        ),
        saved.settings,
        {node.name: node.position for node in saved.nodes if node.position},
        saved.title,
        saved.story,
    )


def save_problem(problem: Problem, path: str | Path) -> None:
    write_file(path, problem_to_json(problem).encode())


def problem_to_link(problem: Problem) -> str:
    """The problem as text that is safe in a web address."""
    return base64.urlsafe_b64encode(zlib.compress(_encoded(problem), 1)).decode().rstrip("=")


def problem_from_link(text: str) -> Problem:
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(base64.urlsafe_b64decode(text + "=="), limits.UPLOAD_BYTES + 1)
    except (ValueError, zlib.error) as error:
        raise InputError("This link is damaged. Copy it again, whole.") from error
    if len(data) > limits.UPLOAD_BYTES:
        raise InputError(
            f"This link unpacks to more than {limits.UPLOAD_BYTES:,} bytes, the limit."
        )
    if not inflater.eof:
        raise InputError("This link is cut short. Copy it again, whole.")
    return problem_from_json(data)


def _encoded(problem: Problem) -> bytes:
    nodes = [
        _SavedNode(n.name, n.states, n.parents, n.cpd.tolist(), problem.positions[n.name])
        for n in problem.network
    ]
    components = [_SavedComponent(dict(t), float(w), c) for t, w, c in problem.components]
    saved = _SavedProblem(
        FORMAT,
        VERSION,
        title=problem.title,
        story=problem.story,
        nodes=nodes,
        components=components,
        settings=problem.settings,
    )
    return msgspec.json.encode(saved)
