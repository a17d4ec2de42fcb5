"""Edits to a problem that touch its mixture or its drawing. Each gives a new problem."""

import itertools
from collections.abc import Callable
from dataclasses import replace

from causalprism.errors import InputError
from causalprism.model.mixture import Target
from causalprism.model.network import Network
from causalprism.model.rounding import FLOAT_ERROR
from causalprism.problems import layout
from causalprism.problems import network_edits as edits
from causalprism.problems.problem import Component, Problem

_NEW_WEIGHT = 0.2


def add_node(problem: Problem, name: str, at: layout.Point | None = None) -> Problem:
    positions = {**problem.positions, name: at or layout.free_spot(problem.positions.values())}
    return replace(problem, network=edits.add_node(problem.network, name), positions=positions)


def move_node(problem: Problem, name: str, to: layout.Point) -> Problem:
    return replace(problem, positions={**problem.positions, name: to})


def lay_out(problem: Problem) -> Problem:
    return replace(problem, positions={})


def remove_node(problem: Problem, name: str) -> Problem:
    """The node also leaves every target, and a target of that node alone is dropped."""
    network = edits.remove_node(problem.network, name)
    return _rewritten(problem, network, lambda node, state: None if node == name else (node, state))


def rename_node(problem: Problem, old: str, new: str) -> Problem:
    network = edits.rename_node(problem.network, old, new)
    renamed = _rewritten(
        problem, network, lambda node, state: (new if node == old else node, state)
    )
    return move_node(renamed, new, problem.positions[old])


def add_edge(problem: Problem, parent: str, child: str) -> Problem:
    return replace(problem, network=edits.add_edge(problem.network, parent, child))


def remove_edge(problem: Problem, parent: str, child: str) -> Problem:
    return replace(problem, network=edits.remove_edge(problem.network, parent, child))


def remove_state(problem: Problem, name: str, state: str) -> Problem:
    network = edits.remove_state(problem.network, name, state)
    return _rewritten(problem, network, lambda *pair: None if pair == (name, state) else pair)


def rename_state(problem: Problem, name: str, old: str, new: str) -> Problem:
    network = edits.rename_state(problem.network, name, old, new)
    return _rewritten(problem, network, lambda *pair: (name, new) if pair == (name, old) else pair)


def add_component(problem: Problem) -> Problem:
    """An empty target at the end. It takes its weight from the rest, where there is one."""
    taken = {component.colour for component in problem.components}
    colour = next(place for place in itertools.count() if place not in taken)
    grown = replace(problem, components=(*problem.components, Component(Target(), 0.0, colour)))
    return set_weight(grown, len(problem.components), min(_NEW_WEIGHT, problem.rest or 1))


def remove_component(problem: Problem, index: int) -> Problem:
    _component(problem, index)
    return replace(problem, components=problem.components[:index] + problem.components[index + 1 :])


def set_value(problem: Problem, index: int, name: str, state: str | None) -> Problem:
    """Make a target set one node to ``state``, or with ``None`` leave it alone."""
    component = _component(problem, index)
    values = {**component.target, name: state}
    target = Target({n: value for n in problem.network.order if (value := values.get(n))})
    components = list(problem.components)
    components[index] = component._replace(target=target)
    return replace(problem, components=tuple(components))


def set_weight(problem: Problem, index: int, weight: float) -> Problem:
    """More weight comes from "no intervention" first, and then from the others in proportion."""
    component = _component(problem, index)
    if not 0 <= weight <= 1:
        raise InputError(f"A weight lies between 0 and 1, so it cannot be {weight:g}.")
    others = sum(c.weight for place, c in enumerate(problem.components) if place != index)
    scale = (1 - weight) / others if others + weight > 1 + FLOAT_ERROR / 2 else 1
    components = [other._replace(weight=other.weight * scale) for other in problem.components]
    components[index] = component._replace(weight=weight)
    return replace(problem, components=tuple(components))


def _component(problem: Problem, index: int) -> Component:
    if not 0 <= index < len(problem.components):
        raise InputError("That target is no longer in the mixture.")
    return problem.components[index]


def _rewritten(
    problem: Problem, network: Network, rewrite: Callable[[str, str], tuple[str, ...] | None]
) -> Problem:
    """The problem on a new network, with each value of each target rewritten or dropped."""
    components = []
    for component in problem.components:
        pairs = (rewrite(*pair) for pair in component.target.items())
        target = Target({pair[0]: pair[1] for pair in pairs if pair})
        if target or not component.target:
            components.append(component._replace(target=target))
    return replace(problem, network=network, components=tuple(components))
