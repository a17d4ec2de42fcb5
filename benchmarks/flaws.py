"""The default estimator on data with one ordinary flaw at a time."""

import argparse
from collections.abc import Callable
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd

import causalprism as cp
from benchmarks import worlds
from benchmarks.harness import print_table, run_parts
from benchmarks.real_world import covers, means, runs, timed

ROWS = 2000


def in_both(flaw: Callable) -> Callable:
    return lambda truth, rng: replace(
        truth, mixed=flaw(truth.mixed, rng), baseline=flaw(truth.baseline, rng)
    )


def baseline_of(rows: int) -> Callable:
    return lambda truth, _: replace(truth, baseline=truth.baseline[:rows])


def drift(amount: float) -> Callable:
    """Each column of the mixed rows gets a gain and an offset of its own."""

    def drifted(truth, rng):
        gains, offsets = amount * rng.normal(size=(2, len(truth.graph)))
        return replace(truth, mixed=truth.mixed * np.exp(gains / 2) + offsets)

    return drifted


def hidden_node(truth, _):
    hit, graph = set().union(*truth.weights), truth.graph.copy()
    graph.remove_node(node := max(sorted(set(graph) - hit), key=graph.out_degree))
    tables = (table.drop(columns=node) for table in (truth.mixed, truth.baseline))
    return worlds.Truth(graph, *tables, truth.weights)


def reversed_edge(truth, rng):
    for cause, effect in rng.permutation(list(truth.graph.edges)).tolist():
        graph = nx.DiGraph(nx.restricted_view(truth.graph, [], [(cause, effect)]))
        if not nx.has_path(graph, cause, effect):
            graph.add_edge(effect, cause)
            return replace(truth, graph=graph)
    raise AssertionError("Some edge of any acyclic graph can be turned.")


def kinds_of_rows(truth, rng):
    offsets = 2.5 * (rng.permutation(len(truth.graph)) < 3)
    return in_both(lambda t, rng: t + np.outer(rng.random(len(t)) < 0.2, offsets))(truth, rng)


def hit_baseline(truth, _):
    """A twentieth of the baseline is really mixed rows."""
    cut = len(truth.mixed) // 20
    baseline = pd.concat([truth.baseline[cut:], truth.mixed[:cut]])
    return replace(truth, mixed=truth.mixed[cut:], baseline=baseline)


def rare_states(table, rng):
    """One cell in a thousand holds one of two further states."""
    strays = rng.choice(["3", "9"], table.shape)
    return table.astype(object).mask(rng.random(table.shape) < 0.001, strays)


def misread(table, rng):
    """One cell in fifty shows the state of another row."""
    others = table.sample(frac=1, random_state=rng).set_axis(table.index)
    return table.mask(rng.random(table.shape) < 0.02, others)


OF_MEASUREMENTS = {
    "none": lambda truth, _: truth,
    "1 value in 500 is 100 times too large": in_both(
        lambda t, rng: t.mask(rng.random(t.shape) < 0.002, 100 * t)
    ),
    "a tenth of the values at a detection limit": in_both(lambda t, _: t.clip(lower=-1.3)),
    "a quarter under a limit, written as 0": in_both(
        lambda t, _: (50 * np.exp(t.clip(-9, 9) / 2)).where(t > -0.7, 0)
    ),
    "log-normal values": in_both(lambda t, _: 50 * np.exp(t.clip(-9, 9))),
    "rounded to a third of a deviation": in_both(lambda t, _: (3 * t + 20).round()),
    "a noisy instrument": in_both(lambda t, rng: t + 0.3 * rng.normal(size=t.shape)),
    "a tenth blank at random": in_both(lambda t, rng: t.mask(rng.random(t.shape) < 0.1)),
    "high values mostly blank": in_both(
        lambda t, rng: t.mask((t > 1) & (rng.random(t.shape) < 0.6))
    ),
    "the lowest values blank": in_both(lambda t, _: t.mask(t < -2.2)),
    "drift of 0.1": drift(0.1),
    "drift of 0.2": drift(0.2),
    "a hidden node": hidden_node,
    "two kinds of rows": kinds_of_rows,
    "a reversed edge": reversed_edge,
    "a twentieth of the baseline hit": hit_baseline,
    "300 baseline rows": baseline_of(300),
    "100 baseline rows": baseline_of(100),
    "30 baseline rows": baseline_of(30),
}
OF_CATEGORIES = {
    "none": lambda truth, _: truth,
    "rare states": in_both(rare_states),
    "1 cell in 50 misread": in_both(misread),
    "one state mostly blank": in_both(
        lambda t, rng: t.mask((t == t.iloc[:, 0].cat.categories[0]) & (rng.random(t.shape) < 0.6))
    ),
    "a hidden node": hidden_node,
    "a reversed edge": reversed_edge,
    "a twentieth of the baseline hit": hit_baseline,
    "100 baseline rows": baseline_of(100),
}


def measured_truth(rng, targets: int) -> worlds.Truth:
    return worlds.MeasuredWorld(rng, rough=True).experiment(ROWS, targets)


def categorical_truth(rng, targets: int) -> worlds.Truth:
    network, mixture = cp.random_network(12, seed=rng), cp.Mixture([({}, 1.0)])
    if targets:
        mixture = cp.random_mixture(network, targets=targets, size=(1, 3), seed=rng)
    tables = (cp.sample(network, one, rows=2 * ROWS, seed=rng) for one in (mixture, None))
    return worlds.Truth(network.graph, *tables, worlds.by_nodes(mixture))


def _table(title: str, draw: Callable, flaws: dict, options: argparse.Namespace) -> None:
    lines = []
    for label, flaw in flaws.items():
        outcomes, covered = [], []
        for rng in runs(title + label, 40, options):
            truth, null = (flaw(draw(rng, targets), rng) for targets in (3, 0))
            result, seconds = timed(truth.graph, truth.mixed, baseline=truth.baseline)
            alarm = any(timed(null.graph, null.mixed, baseline=null.baseline)[0].mixture.targets)
            outcomes.append((*worlds.node_scores(truth.weights, result.mixture), alarm, seconds))
            if len(worlds.by_nodes(result.mixture)) == len(result.mixture):
                covered += covers(result, truth.weights, frozenset)
        names = "recall", "precision", "misplaced", "false alarms", "CPU s"
        lines.append(means(label, outcomes, *names) | {"coverage": np.mean(covered)})
    print_table(title, lines)


def measurements(options: argparse.Namespace) -> None:
    _table("12 rough measurements, three targets", measured_truth, OF_MEASUREMENTS, options)


def categories(options: argparse.Namespace) -> None:
    _table("12 categories, three hard targets", categorical_truth, OF_CATEGORIES, options)


def main() -> None:
    run_parts(argparse.ArgumentParser(description=__doc__), measurements, categories)


if __name__ == "__main__":
    main()
