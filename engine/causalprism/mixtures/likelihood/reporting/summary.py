"""Everything that the result holds, worked out from the search's answer."""

import math
from collections.abc import Sequence

import networkx as nx
import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.answer import Answer
from causalprism.mixtures.likelihood.mechanisms.cells import Discrete, Shape
from causalprism.mixtures.likelihood.mechanisms.family import EMPTY, by_node
from causalprism.mixtures.likelihood.reporting import checks
from causalprism.mixtures.likelihood.reporting.ambiguity import ambiguities
from causalprism.mixtures.likelihood.reporting.intervals import intervals
from causalprism.mixtures.likelihood.reporting.naming import change_lines, target_of
from causalprism.mixtures.likelihood.reporting.profiles import profiles
from causalprism.mixtures.likelihood.reporting.rivals import rivals
from causalprism.mixtures.likelihood.result import Estimate
from causalprism.mixtures.likelihood.sample import Distinct
from causalprism.model.graphs import Graph
from causalprism.model.mixture import Mixture
from causalprism.model.network import Network
from causalprism.model.node import Node
from causalprism.model.rows import Observations
from causalprism.progress import pulse

_BEYOND_DOUBT = 500


def summary(observations: Observations, mixed: Distinct, answer: Answer) -> Estimate:
    fit, found, variables = answer.fit, answer.components, observations.variables
    held = fit.held
    posterior = np.array([held[list(one.members)].sum(axis=0) for one in found])
    targets = [target_of(one, variables) for one in found]
    weights = [min(fit.weights[list(one.members)].sum(), 1.0) for one in found]
    others, members = rivals(answer), [one.members for one in found]
    hit = [place for one in found if one.sizes for place in one.members]
    samples = observations.mixed, observations.baseline
    *bounds, hit_bounds = map(tuple, intervals(fit, [*members, hit], answer.model, others).tolist())
    graph = _graph(answer)
    return Estimate(
        mixture=Mixture(zip(targets, weights, strict=True)),
        method="likelihood",
        graph=graph,
        network=observations.known or _fitted_network(answer, held),
        intervals=tuple(bounds),
        hit_interval=hit_bounds if hit else None,
        p_value=_p_value(answer),
        rows=observations.mixed.total,
        baseline_rows=observations.baseline.total if observations.baseline else None,
        rows_left_out=sum(rows.left_out for rows in samples if rows),
        notes=observations.notes,
        variables=variables,
        drift=answer.drift,
        checks=tuple(
            checks.all_checks(answer, graph, observations.graph is None, others, mixed.copies)
        ),
        ambiguities=ambiguities(answer, targets, others),
        profiles=profiles(answer, posterior),
        change_lines=tuple(change_lines((one.sizes for one in found), variables)),
        response_lines=tuple(change_lines((one.responses for one in found), variables)),
        labels=observations.mixed.labels,
        places=mixed.places,
        posterior=posterior / fit.sample.counts,
    )


def _p_value(answer: Answer) -> float:
    """By Markov's inequality, a Bayes factor of B against no intervention has chance 1 / B."""
    fit, prices = answer.fit, answer.prices
    if not any(one.sizes for one in answer.components):
        return 1.0
    slack = 1 + fit.sample.total / answer.baseline.rows
    if fit.sample.counts @ fit.log_fit > _BEYOND_DOUBT * slack + prices.total(fit.targets):
        return 0.0
    null = fit.swept(dict.fromkeys(fit.targets, EMPTY)).settled(within=1)
    return math.exp(-max(prices.merit(fit) - prices.merit(null) + prices.margin, 0))


def _graph(answer: Answer) -> Graph:
    names = [one.name for one in answer.baseline.variables]
    graph: Graph = nx.DiGraph()
    graph.add_nodes_from(names[: len(answer.parents)])
    for node, parents in enumerate(answer.parents):
        for parent in parents:
            marks = {
                "added": (parent, node) in answer.added,
                "open": (parent, node) in answer.open_edges,
            }
            graph.add_edge(names[parent], names[node], **marks)
    return graph


def _fitted_network(answer: Answer, held: Floats) -> Network | None:
    """CPDs from the baseline and the rows that left each node alone, if all nodes have states."""
    variables, fit = answer.baseline.variables, answer.fit
    if not all(one.states for one in variables[: len(answer.parents)]):
        return None
    axes: Sequence[Discrete] = [
        Discrete(place, len(one.states), None if one.kind == "category" else one.cuts)
        for place, one in enumerate(variables)
    ]
    nodes, changed = [], [by_node(target) for target in fit.targets]
    for node, parents in enumerate(answer.parents):
        pulse()
        shape = Shape(axes[node], tuple(axes[parent] for parent in parents))
        prior = answer.baseline.prior(shape)
        alone = np.array([node not in own for own in changed], dtype=float) @ held
        table = prior.seen + prior.counts(np.arange(shape.rows)) + shape.counts(fit.sample, alone)
        names = (variables[parent].name for parent in parents)
        cpd = table / table.sum(axis=1, keepdims=True)
        nodes.append(Node(variables[node].name, variables[node].states, names, cpd=cpd))
    return Network(nodes)
