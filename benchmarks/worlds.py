"""Simulated worlds that break the paper's assumptions. They share no code with the estimator."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd

import causalprism as cp

NOISES = {
    "gaussian": lambda rng, n: rng.normal(size=n),
    "heavy": lambda rng, n: rng.standard_t(4, n) / np.sqrt(2),
    "skewed": lambda rng, n: (rng.gamma(2, size=n) - 2) / np.sqrt(2),
    "two-humped": lambda rng, n: rng.choice([-0.85, 0.85], n) + 0.527 * rng.normal(size=n),
}


@dataclass
class Truth:
    graph: nx.DiGraph
    mixed: pd.DataFrame
    baseline: pd.DataFrame
    weights: dict[frozenset[str], float]
    """By the set of nodes that a target changes."""


class MeasuredWorld:
    """Parents explain 30-70% of each node. A rough world has odd noise, and edges that saturate."""

    def __init__(self, rng, nodes=12, edges=24, rough=False):
        self.rng, self.names = rng, [f"X{n}" for n in rng.permutation(nodes)]
        pairs = np.transpose(np.triu_indices(nodes, 1))
        self.edges = {
            (a, b): (rng.choice([-1, 1]) * rng.uniform(0.5, 1), rough and rng.random() < 0.5)
            for a, b in pairs[rng.choice(len(pairs), edges, replace=False)].tolist()
        }
        self.noises = rng.choice(list(NOISES)[1:] if rough else ["gaussian"], nodes)
        self.explained = rng.uniform(0.3, 0.7, nodes) * [
            any(b == n for _, b in self.edges) for n in range(nodes)
        ]
        self.scales = np.zeros(nodes)
        self.rows(20_000)
        self.graph = nx.DiGraph([(self.names[a], self.names[b]) for a, b in self.edges])
        self.graph.add_nodes_from(sorted(self.names))

    def random_target(self):
        """One to three nodes, each shifted by 2-4 deviations of its noise or set near a value."""
        rng, target = self.rng, {}
        for node in rng.choice(len(self.names), rng.integers(1, 4), replace=False).tolist():
            sign = rng.choice([-1, 1])
            is_shift = rng.random() < 0.5
            size = rng.uniform(2, 4) if is_shift else rng.uniform(1, 2.5)
            target[node] = ("shift" if is_shift else "set", sign * size)
        return target

    def rows(self, count, target=None):
        values = np.zeros((count, len(self.names)))
        for node in range(len(self.names)):
            signal = np.zeros(count)
            for (a, b), (slope, saturates) in self.edges.items():
                if b == node:
                    signal += slope * (
                        1.4 * np.tanh(1.5 * values[:, a]) if saturates else values[:, a]
                    )
            if not self.scales[node] and signal.any():
                self.scales[node] = np.sqrt(self.explained[node]) / signal.std()
            noise = NOISES[self.noises[node]](self.rng, count)
            how, size = (target or {}).get(node, ("shift", 0))
            spread = np.sqrt(1 - self.explained[node])
            if how == "set":
                values[:, node] = size + 0.3 * self.rng.normal(size=count)
            else:
                values[:, node] = self.scales[node] * signal + spread * (noise + size)
        return pd.DataFrame(values, columns=self.names)[sorted(self.names)]

    def experiment(self, rows=4096, targets=5, missing=0.0):
        """``missing`` is the share of the edges that the analyst's graph lacks."""
        drawn = [{}, *(self.random_target() for _ in range(targets))]
        shares = self.rng.dirichlet(np.full(len(drawn), 4))
        sizes = self.rng.multinomial(rows, shares)
        mixed = pd.concat(map(self.rows, sizes, drawn), ignore_index=True)
        weights = {}
        for target, share in zip(drawn, shares, strict=True):
            nodes = frozenset(self.names[node] for node in target)
            weights[nodes] = weights.get(nodes, 0) + share
        graph = without_edges(self.graph, round(missing * len(self.edges)), self.rng)
        return Truth(graph, mixed.sample(frac=1, random_state=self.rng), self.rows(rows), weights)


def without_edges(graph, count, rng):
    graph, edges = graph.copy(), list(graph.edges)
    graph.remove_edges_from(edges[at] for at in rng.choice(len(edges), count, replace=False))
    return graph


def with_cpds(network, change, names=None):
    """The network with ``change(cpd)``, normalised, as the CPD of the named nodes or of all."""
    cpds = {n.name: change(n.cpd) if n.name in (names or network) else n.cpd for n in network}
    cpds = {name: cpd / cpd.sum(axis=1, keepdims=True) for name, cpd in cpds.items()}
    return cp.Network.from_graph(network.graph, network.states, cpds)


def jittered(network, amount, rng):
    return with_cpds(network, lambda cpd: cpd * np.exp(amount * rng.normal(size=cpd.shape)))


def by_nodes(mixture):
    weights = {}
    for target, weight in mixture:
        weights[frozenset(target)] = weights.get(frozenset(target), 0) + weight
    return weights


def node_scores(true, mixture):
    """Recall, precision and misplaced weight, a target being right if its set of nodes is."""
    found = by_nodes(mixture)
    errors = [abs(true.get(nodes, 0) - found.get(nodes, 0)) for nodes in {*true, *found}]
    both = len(true.keys() & found.keys())
    right = sum(frozenset(target) in true for target, _ in mixture)
    return both / len(true), right / len(mixture), sum(errors) / 2
