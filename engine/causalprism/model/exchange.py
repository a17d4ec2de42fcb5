"""To and from pgmpy, whose tables have a row for each state where ours have a column."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from causalprism.errors import InputError
from causalprism.model.node import Node
from causalprism.phrases import listing


def pgmpy_of_nodes(nodes: Mapping[str, Node]) -> Any:
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(nodes)
    model.add_edges_from((parent, node.name) for node in nodes.values() for parent in node.parents)
    for node in nodes.values():
        model.add_cpds(
            TabularCPD(
                node.name,
                len(node.states),
                node.cpd.T.copy(),
                evidence=list(node.parents) or None,
                evidence_card=[len(nodes[parent].states) for parent in node.parents] or None,
                state_names={name: list(nodes[name].states) for name in (node.name, *node.parents)},
            )
        )
    return model


def nodes_of_pgmpy(model: Any) -> list[Node]:
    if not isinstance(model, DiscreteBayesianNetwork):
        raise InputError(f"Expected a pgmpy DiscreteBayesianNetwork, not {type(model).__name__}.")
    cpds = {cpd.variable: cpd for cpd in model.get_cpds()}
    if missing := [name for name in model if name not in cpds]:
        raise InputError(f"The pgmpy model has no CPD for {listing(missing)}.")
    return [_node(model, cpds, name) for name in model]


def _node(model: Any, cpds: Mapping[Any, Any], name: Any) -> Node:
    cpd = cpds[name]
    parents = cpd.variables[1:]
    if set(parents) != set(model.predecessors(name)):
        raise InputError(f"In the pgmpy model, the CPD of {name} does not match its parents.")
    values = np.asarray(cpd.values)
    for axis, parent in enumerate(parents, start=1):
        # A CPD carries its own list of each parent's states, which may be in another order.
        own, declared = cpd.state_names[parent], cpds[parent].state_names[parent]
        if set(own) != set(declared):
            raise InputError(
                f"In the pgmpy model, {parent} has the states {listing(declared)}, but the CPD of "
                f"{name} gives it {listing(own)}."
            )
        values = values.take([own.index(state) for state in declared], axis=axis)
    states = [str(state) for state in cpd.state_names[name]]
    return Node(str(name), states, map(str, parents), cpd=values.reshape(len(states), -1).T)
