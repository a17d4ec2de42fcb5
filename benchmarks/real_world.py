"""The default estimator outside the paper's world: measurements, soft changes and real cells."""

import argparse
import time
import tracemalloc
import zlib
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import causalprism as cp
from benchmarks import worlds
from benchmarks.harness import (
    PUBLIC_DATA,
    has_public_data,
    print_table,
    run_parts,
    scaled,
    seconds_in_turns,
)

ROWS = 8192
CONTROLS = ["cd3_cd28", "icam2"]
POOLS = [["psitect"], ["g0076", "psitect", "u0126"], ["g0076", "psitect", "u0126", "b2camp"]]


def runs(label: str, count: int, options: argparse.Namespace) -> Iterator[np.random.Generator]:
    for index in range(scaled(count, options)):
        yield np.random.default_rng([options.seed, zlib.crc32(label.encode()), index])


def timed(*arguments, **options) -> tuple[cp.Estimate, float]:
    start = time.process_time()
    return cp.disentangle(*arguments, **options), time.process_time() - start


def means(label: str, outcomes: list[tuple], *names: str) -> dict[str, object]:
    return {
        "case": label,
        "runs": len(outcomes),
        **dict(zip(names, np.mean(outcomes, axis=0), strict=True)),
    }


def measurements(options: argparse.Namespace) -> None:
    lines = []
    for label, rough, missing in [
        ("linear, true graph", False, 0),
        ("rough, true graph", True, 0),
        ("rough, a fifth of the edges missing", True, 0.2),
        ("rough, no graph", True, None),
        ("linear, no graph", False, None),
    ]:
        outcomes = []
        for rng in runs(label, 50, options):
            truth = worlds.MeasuredWorld(rng, rough=rough).experiment(missing=missing or 0)
            graph = None if missing is None else truth.graph
            result, seconds = timed(graph, truth.mixed, baseline=truth.baseline)
            outcomes.append((*worlds.node_scores(truth.weights, result.mixture), seconds))
        lines.append(means(label, outcomes, "recall", "precision", "misplaced", "CPU s"))
    print_table("12 measurements, 4,096 rows, five targets", lines)


def _categories(rng, *, missing=0, jitter=0.0, hidden=False, copies=1):
    network = cp.random_network(10 + hidden, seed=rng)
    graph = worlds.without_edges(network.graph, missing, rng)
    if hidden:
        graph.remove_node(max(graph, key=graph.out_degree))
    samples = (worlds.jittered(network, jitter, rng), network)
    tables = [cp.sample(one, rows=ROWS // copies, seed=rng)[list(graph)] for one in samples]
    return graph, *(pd.concat([table] * copies, ignore_index=True) for table in tables), {}


def _measurements(rng, *, missing=0.0, **options):
    truth = worlds.MeasuredWorld(rng, rough=True).experiment(targets=0, missing=missing)
    return truth.graph, truth.mixed, truth.baseline, options


def false_alarms(options: argparse.Namespace) -> None:
    cases: dict[str, Callable] = {
        "an edge missing": partial(_categories, missing=1),
        "a hidden node": partial(_categories, hidden=True),
        "log-CPDs jittered by 0.1": partial(_categories, jitter=0.1),
        "each row three times": partial(_categories, copies=3),
        "rough measurements, spoilt graph": partial(_measurements, missing=0.2),
        "measurements cut into 3 levels": partial(_measurements, levels=3),
    }
    lines = []
    for label, draw in cases.items():
        outcomes = []
        for rng in runs(label, 200, options):
            graph, mixed, baseline, more = draw(rng)
            result, seconds = timed(graph, mixed, baseline=baseline, **more)
            outcomes.append((any(result.mixture.targets), seconds))
        lines.append(means(label, outcomes, "report one", "CPU s"))
    print_table("No intervention", lines)


def covers(result: cp.Estimate, weights: dict, key: Callable) -> list[bool]:
    """For each reported target that is true, whether its interval holds its weight."""
    pairs = zip(map(key, result.mixture.targets), result.intervals, strict=True)
    return [low <= weights[target] <= high for target, (low, high) in pairs if target in weights]


def soft_changes(options: argparse.Namespace) -> None:
    lines = []
    for label in ("tilted", "another table"):
        outcomes, covered = [], []
        for rng in runs(label, 100, options):
            network = cp.random_network(10, seed=rng)
            node, odds = (
                str(rng.choice(network.names)),
                np.exp(rng.permutation([0, 0, 1.5]) + 0.4 * rng.normal(size=3)),
            )

            def change(cpd, rng=rng, odds=odds, label=label):
                return cpd * odds if label == "tilted" else rng.dirichlet([1] * 3, len(cpd))

            halves = (network, worlds.with_cpds(network, change, [node]))
            mixed = pd.concat(cp.sample(one, rows=ROWS // 2, seed=rng) for one in halves)
            result, seconds = timed(
                network.graph, mixed, baseline=cp.sample(network, rows=ROWS, seed=rng)
            )
            outcomes.append((set(result.changes().node) == {node}, seconds))
            covered += covers(result, {frozenset(): 0.5, frozenset([node]): 0.5}, frozenset)
        lines.append(
            means(label, outcomes, "exactly that node", "CPU s") | {"coverage": np.mean(covered)}
        )
    print_table("One of 10 categories changed softly in half of 8,192 rows", lines)


def hard_targets(options: argparse.Namespace) -> None:
    lines = []
    for label, nodes, jitter, missing, blank, count in [
        ("10 nodes, drift and a missing edge", 10, 0.1, 1, 0, 100),
        ("100 nodes, 6% blanks", 100, 0, 0, 0.06, 20),
    ]:
        outcomes = []
        for rng in runs(label, count, options):
            network = cp.random_network(nodes, seed=rng)
            mixture = cp.random_mixture(network, targets=5, size=(1, 3), seed=rng)
            mixed = cp.sample(worlds.jittered(network, jitter, rng), mixture, rows=ROWS, seed=rng)
            tables = [
                t.mask(rng.random(t.shape) < blank)
                for t in (mixed, cp.sample(network, rows=ROWS, seed=rng))
            ]
            result, seconds = timed(
                worlds.without_edges(network.graph, missing, rng), tables[0], baseline=tables[1]
            )
            scores = cp.score(mixture, result.mixture)
            outcomes.append((scores.recall, scores.precision, scores.misplaced_weight, seconds))
        lines.append(means(label, outcomes, "recall", "precision", "misplaced", "CPU s"))
    print_table("Five hard targets of 1 to 3 nodes, 8,192 rows", lines)


def coverage(options: argparse.Namespace) -> None:
    problem, covered = cp.example("C.2"), {}
    for rng in runs("C.2", 200, options):
        mixed = cp.sample(problem.network, problem.mixture, rows=1000, seed=rng)
        result = cp.disentangle(
            problem.network, mixed, baseline=cp.sample(problem.network, rows=1000, seed=rng)
        )
        covered.setdefault("C.2 at 1,000 rows", []).extend(
            covers(result, dict(problem.mixture), cp.Target)
        )
    for rng in runs("light", 20, options):
        network = cp.random_network(50, seed=rng)
        light = [({node.name: str(rng.choice(node.states))}, 0.018) for node in network]
        mixed = cp.sample(network, cp.Mixture([({}, 0.1), *light]), rows=ROWS, seed=rng)
        result = cp.disentangle(network, mixed, baseline=cp.sample(network, rows=ROWS, seed=rng))
        covered.setdefault("no intervention among 50 light targets", []).extend(
            covers(result, {frozenset(): 0.1}, frozenset)
        )
    for rng in runs("measured", 50, options):
        truth = worlds.MeasuredWorld(rng, rough=True).experiment()
        result = cp.disentangle(truth.graph, truth.mixed, baseline=truth.baseline)
        if len(worlds.by_nodes(result.mixture)) == len(result.mixture):
            covered.setdefault("rough measurements", []).extend(
                covers(result, truth.weights, frozenset)
            )
    print_table(
        "Coverage",
        ({"case": k, "intervals": len(v), "coverage": np.mean(v)} for k, v in covered.items()),
    )


def sorted_share(conditions: pd.Series, result: cp.Estimate) -> float:
    """Of the rows whose most probable target is their condition's, under the best matching."""
    table = pd.crosstab(
        conditions.to_numpy(), result.row_probabilities().to_numpy().argmax(axis=1)
    ).to_numpy()
    return table[linear_sum_assignment(-table)].sum() / len(conditions)


def pooled_cells(
    cells: pd.DataFrame, drugs: list[str], rng
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """Three fifths of the controls as the baseline; the others with 150-700 cells of each drug."""
    controls = cells[cells.condition.isin(CONTROLS)].sample(frac=1, random_state=rng)
    cut = len(controls) * 3 // 5
    treated = [
        cells[cells.condition == drug].sample(rng.integers(150, 701), random_state=rng)
        for drug in drugs
    ]
    mixed = pd.concat([controls[cut:].assign(condition="control"), *treated])
    return (
        mixed.drop(columns="condition"),
        controls[:cut].drop(columns="condition"),
        mixed.condition,
    )


def sachs(options: argparse.Namespace) -> None:
    if not has_public_data("the Sachs cells"):
        return
    cells, lines, alarms = pd.read_csv(PUBLIC_DATA / "sachs" / "cells.csv"), [], []
    controls = cells[cells.condition.isin(CONTROLS)].drop(columns="condition")
    for name, graph in {
        "graph": cp.read_graph(PUBLIC_DATA / "sachs" / "edges.txt"),
        "no graph": None,
    }.items():
        for drugs in POOLS:
            outcomes = []
            for rng in runs(" ".join(drugs), 20, options):
                mixed, baseline, conditions = pooled_cells(cells, drugs, rng)
                result, seconds = timed(graph, mixed, baseline=baseline)
                error = abs(result.mixture.weight({}) - (conditions == "control").mean())
                outcomes.append(
                    (sorted_share(conditions, result), error, len(result.mixture) - 1, seconds)
                )
            line = means(
                f"{', '.join(drugs)}; {name}",
                outcomes,
                "sorted rightly",
                "error of untouched",
                "targets",
                "CPU s",
            )
            lines.append(line | {"worst": min(outcomes)[0]})
        half = len(controls) // 2
        shuffled = [
            controls.sample(frac=1, random_state=rng) for rng in runs("controls", 20, options)
        ]
        splits = {
            "at random": [(one[:half], one[half:]) for one in shuffled],
            "by position": [
                pair
                for cut in (600, 853, half, 1053)
                for pair in ((controls[:cut], controls[cut:]), (controls[cut:], controls[:cut]))
            ],
        }
        for how, pairs in splits.items():
            outcomes = [
                (any(cp.disentangle(graph, a, baseline=b).mixture.targets),) for a, b in pairs
            ]
            alarms.append(means(f"{how}; {name}", outcomes, "report one"))
    print_table("Sachs cells, pooled", lines)
    print_table("Sachs controls against controls", alarms)


def speed(options: argparse.Namespace) -> None:
    from sklearn.mixture import GaussianMixture

    ratios = []
    for rng in runs("speed", 8, options):
        truth = worlds.MeasuredWorld(rng, rough=bool(len(ratios) % 2)).experiment()
        rows = truth.mixed.to_numpy()
        ours, theirs = seconds_in_turns(
            partial(cp.disentangle, truth.graph, truth.mixed, baseline=truth.baseline),
            lambda rows=rows: [
                GaussianMixture(k, random_state=0).fit(rows).bic(rows) for k in range(1, 11)
            ],
            budget=2,
        )
        ratios.append((ours, theirs))
    line = means("12 measurements × 4,096 rows", ratios, "seconds", "Gaussian mixtures")
    print_table("Speed", [line | {"ratio": line["seconds"] / line["Gaussian mixtures"]}])
    lines = []
    for rows in (10_000, 100_000):
        truth = worlds.MeasuredWorld(
            np.random.default_rng(options.seed), 100, 200, rough=True
        ).experiment(rows)
        result, seconds = timed(truth.graph, truth.mixed, baseline=truth.baseline)
        tracemalloc.start()
        timed(truth.graph, truth.mixed, baseline=truth.baseline)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        recall, precision, _ = worlds.node_scores(truth.weights, result.mixture)
        lines.append(
            {
                "rows": rows,
                "CPU s": seconds,
                "peak MB": round(peak / 1e6),
                "recall": recall,
                "precision": precision,
            }
        )
    print_table("100 measurements", lines)


def main() -> None:
    run_parts(
        argparse.ArgumentParser(description=__doc__),
        measurements,
        false_alarms,
        soft_changes,
        hard_targets,
        coverage,
        sachs,
        speed,
    )


if __name__ == "__main__":
    main()
