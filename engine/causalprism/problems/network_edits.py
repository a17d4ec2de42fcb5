"""Edits to a network. Each gives a new one, and keeps the numbers that still apply."""

import itertools
from collections.abc import Callable, Container

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from causalprism.arrays import Floats
from causalprism.errors import InputError
from causalprism.model.graphs import CycleError, Graph
from causalprism.model.network import Network, cpd_shape
from causalprism.model.node import Node


def unused_name(prefix: str, taken: Container[str], first: int = 1) -> str:
    return next(name for n in itertools.count(first) if (name := f"{prefix}{n}") not in taken)


def check_new_edge(graph: Graph, parent: str, child: str) -> None:
    """Refuse an edge that is already there, or that would close a cycle."""
    if graph.has_edge(parent, child):
        raise InputError(f"There is already an edge from {parent} to {child}.")
    if nx.has_path(graph, child, parent):
        raise CycleError(list(nx.shortest_path(graph, child, parent)))


def add_node(network: Network, name: str) -> Network:
    """A new root with two equally likely states."""
    return Network([*network, Node(name, ["0", "1"], cpd=[0.5, 0.5])])


def remove_node(network: Network, name: str) -> Network:
    removed = network[name]
    nodes = [_without_parent(network, n, name) if name in n.parents else n for n in network]
    return Network(node for node in nodes if node is not removed)


def rename_node(network: Network, old: str, new: str) -> Network:
    if new != network[old].name and new in network:
        raise InputError(f"There is already a node named {new}.")

    def renamed(name: str) -> str:
        return new if name == old else name

    return Network(
        Node(renamed(n.name), n.states, map(renamed, n.parents), cpd=n.cpd) for n in network
    )


def add_edge(network: Network, parent: str, child: str) -> Network:
    """Each row of the child's CPD is repeated for each state of the new parent."""
    node, copies = network[child], len(network[parent].states)
    check_new_edge(network.graph, parent, child)
    cpd_shape(child, len(node.states), [len(node.cpd), copies])
    cpd = node.cpd.repeat(copies, axis=0)
    return _with(network, Node(child, node.states, [*node.parents, parent], cpd=cpd))


def remove_edge(network: Network, parent: str, child: str) -> Network:
    """The rows of the child's CPD are averaged over the states of the parent."""
    if parent not in network[child].parents:
        raise InputError(f"There is no edge from {parent} to {child}.")
    return _with(network, _without_parent(network, network[child], parent))


def add_state(network: Network, name: str) -> Network:
    """The new state gets an equal share, and the others keep their ratios."""
    node = network[name]
    count = len(node.states)
    cpd = np.column_stack([node.cpd * count, np.ones(len(node.cpd))]) / (count + 1)
    states = [*node.states, unused_name("", node.states, first=count)]

    def with_uniform_rows(table: Floats, axis: int) -> Floats:
        rows = np.full_like(table.take([0], axis), 1 / table.shape[-1])
        return np.concatenate([table, rows], axis)

    return _with_states(network, Node(name, states, node.parents, cpd=cpd), with_uniform_rows)


def remove_state(network: Network, name: str, state: str) -> Network:
    node = network[name]
    code = node.code(state)
    if len(node.states) <= 2:
        raise InputError(f"Node {name} needs at least two states.")
    states = [other for other in node.states if other != state]
    changed = Node(name, states, node.parents, cpd=scaled_to_one(np.delete(node.cpd, code, 1)))
    return _with_states(network, changed, lambda table, axis: np.delete(table, code, axis))


def rename_state(network: Network, name: str, old: str, new: str) -> Network:
    node = network[name]
    states = list(node.states)
    states[node.code(old)] = new
    return _with(network, Node(name, states, node.parents, cpd=node.cpd))


def set_cpd(network: Network, name: str, cpd: ArrayLike) -> Network:
    return _with(network, Node(name, network[name].states, network[name].parents, cpd=cpd))


def make_uniform(network: Network, name: str) -> Network:
    return set_cpd(network, name, scaled_to_one(np.ones_like(network[name].cpd)))


def make_random(network: Network, name: str, rng: np.random.Generator) -> Network:
    """Random rows of round numbers, none of them zero."""
    rows, states = network[name].cpd.shape
    parts = 20 if states <= 5 else 100 if states <= 25 else 1000
    shares = rng.dirichlet(np.full(states, 2.0), size=rows)
    return set_cpd(network, name, (1 + rng.multinomial(parts - states, shares)) / parts)


def scaled_to_one(rows: Floats) -> Floats:
    """Each row divided by its sum. A row of zeros becomes uniform."""
    filled = np.where(rows.any(axis=1, keepdims=True), rows, 1.0)
    return np.asarray(filled / filled.sum(axis=1, keepdims=True))


def _with(network: Network, *changed: Node) -> Network:
    replacements = {node.name: node for node in changed}
    return Network(replacements.get(node.name, node) for node in network)


def _by_parent(network: Network, node: Node) -> Floats:
    """The CPD with an axis for each parent, and a last one for the node."""
    return node.cpd.reshape(*network.parent_sizes(node.name), len(node.states))


def _without_parent(network: Network, node: Node, parent: str) -> Node:
    cpd = _by_parent(network, node).mean(axis=node.parents.index(parent))
    parents = [other for other in node.parents if other != parent]
    return Node(node.name, node.states, parents, cpd=cpd.reshape(-1, len(node.states)))


def _with_states(
    network: Network, changed: Node, adapt: Callable[[Floats, int], Floats]
) -> Network:
    """Replace a node whose states changed. ``adapt`` mends each child's table along its axis."""
    children = []
    for child in network:
        if changed.name in child.parents:
            table = adapt(_by_parent(network, child), child.parents.index(changed.name))
            cpd = table.reshape(-1, len(child.states))
            children.append(Node(child.name, child.states, child.parents, cpd=cpd))
    return _with(network, changed, *children)
