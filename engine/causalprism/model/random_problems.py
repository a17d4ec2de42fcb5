"""Random networks and mixtures, on the protocol of the paper's simulations."""

from typing import Literal, get_args

import numpy as np

from causalprism import limits
from causalprism.arrays import Seed
from causalprism.errors import InputError
from causalprism.model.mixture import Mixture, Target
from causalprism.model.network import Network, as_network, cpd_shape
from causalprism.model.node import Node
from causalprism.model.sampling import generator
from causalprism.phrases import listing

Family = Literal["scale-free", "erdos-renyi"]
FAMILIES: tuple[Family, ...] = get_args(Family)
Span = int | tuple[int, int]
"""One number, or the least and the most, between which it is drawn."""

_CONCENTRATION = 2.0
# A CPD grows exponentially with its parents, and a large random graph has a few greedy nodes.
_MOST_CPD_ROWS = 3**10


def random_problem(
    nodes: int, *, states: Span = 3, family: Family = "scale-free", seed: Seed = None
) -> tuple[Network, Mixture]:
    """A random network, and a random mixture over it that satisfies exclusion."""
    rng = generator(seed)
    network = random_network(nodes, states=states, family=family, seed=rng)
    return network, random_mixture(network, seed=rng)


def random_network(
    nodes: int, *, states: Span = 3, family: Family = "scale-free", seed: Seed = None
) -> Network:
    """A DAG with N to 5N edges, or as many as fit, and CPD rows from Dirichlet(2)."""
    if family not in FAMILIES:
        raise InputError(f"There is no graph family {family!r}; there are {listing(FAMILIES)}.")
    limits.require_within(limits.NODES, limits.whole(nodes, "The number of nodes"), "nodes")
    rng = generator(seed)
    sizes = [_draw(states, rng) for _ in range(nodes)]
    edges = min(_draw((nodes, 5 * nodes), rng), nodes * (nodes - 1) // 2)
    draw_parents = _preferential_parents if family == "scale-free" else _uniform_parents
    built = []
    for child, drawn in enumerate(draw_parents(nodes, edges, rng)):
        fitting = np.cumprod([float(sizes[parent]) for parent in drawn]) <= _MOST_CPD_ROWS
        parents = sorted(drawn[: fitting.sum()])
        name = f"V{child + 1}"
        rows, columns = cpd_shape(name, sizes[child], [sizes[parent] for parent in parents])
        cpd = rng.dirichlet(np.full(columns, _CONCENTRATION), size=rows)
        built.append(Node(name, map(str, range(columns)), [f"V{p + 1}" for p in parents], cpd=cpd))
    return Network(built)


def random_mixture(
    network: Network, *, targets: Span = (4, 15), size: Span | None = None, seed: Seed = None
) -> Mixture:
    """The empty target and ``targets`` others, with weights from Dirichlet(2).

    Each node has one excluded value. A target sets ``size`` nodes, by default from 1 to all. One
    that is drawn twice counts once, so a small network may get fewer.
    """
    network = as_network(network)
    rng = generator(seed)
    allowed = {}
    for node in network:
        if len(node.states) > 1:
            excluded = rng.integers(len(node.states))
            allowed[node.name] = node.states[:excluded] + node.states[excluded + 1 :]
    names = list(allowed)
    drawn = {Target(): None}
    for _ in range(_draw(targets, rng) if names else 0):
        count = min(_draw(size or (1, len(names)), rng), len(names))
        chosen = [names[index] for index in sorted(rng.choice(len(names), count, replace=False))]
        drawn[Target({n: allowed[n][rng.integers(len(allowed[n]))] for n in chosen})] = None
    return Mixture(zip(drawn, rng.dirichlet(np.full(len(drawn), _CONCENTRATION)), strict=True))


def _draw(span: Span, rng: np.random.Generator) -> int:
    least, most = span if isinstance(span, tuple) else (span, span)
    if not 1 <= least <= most:
        raise InputError(f"Expected a number from 1 up, or the least and the most; got {span!r}.")
    return int(rng.integers(least, most + 1))


def _uniform_parents(nodes: int, edges: int, rng: np.random.Generator) -> list[list[int]]:
    """Erdős–Rényi: every pair of nodes is equally likely to be an edge."""
    earlier, later = np.triu_indices(nodes, k=1)
    parents: list[list[int]] = [[] for _ in range(nodes)]
    for pair in rng.choice(len(earlier), edges, replace=False):
        parents[later[pair]].append(int(earlier[pair]))
    return parents


def _preferential_parents(nodes: int, edges: int, rng: np.random.Generator) -> list[list[int]]:
    """Scale-free (Barabási–Albert): each new node prefers parents that have many edges."""
    degree = np.zeros(nodes)
    parents: list[list[int]] = [[]]
    for child in range(1, nodes):
        count = min(child, round(edges / (nodes - child)))
        appeal = degree[:child] + 1
        chosen = rng.choice(child, count, replace=False, p=appeal / appeal.sum())
        degree[chosen] += 1
        degree[child] = count
        edges -= count
        parents.append(chosen.tolist())
    return parents
