"""The default estimator beside the paper's algorithm: accuracy, calibration and speed.

Published networks other than those in the public data are given as extra BIF files.
"""

import argparse
import logging
import time
import timeit
import tracemalloc
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import causalprism as cp
from benchmarks.harness import PUBLIC_DATA, has_public_data, print_table, run_parts, scaled
from causalprism.model.mixture import NO_INTERVENTION

Draw = Callable[..., tuple[cp.Network, cp.Mixture]]

PROTOCOL = [  # nodes, log2 of the rows, graph family, problems
    (4, 14, "scale-free", 500),
    (12, 10, "scale-free", 200),
    (12, 14, "scale-free", 200),
    (12, 14, "erdos-renyi", 50),
    (12, 20, "scale-free", 20),
    (50, 14, "scale-free", 10),
]
UNEQUAL = [(4, 100), (6, 40), (8, 30), (12, 20)]  # nodes, problems
SMALL_BASELINE = 500
UNPERTURBED = [(4, 14), (12, 10), (12, 14)]
MOST_LIFTINGS = 20


def problems(
    draw: Draw, label: str, rows: int, count: int, seed: int, baseline_rows: int | None = None
) -> Iterator[tuple]:
    """Each as a network, a mixture, mixed rows, and baseline rows: by default as many."""
    for index in range(count):
        rng = np.random.default_rng([seed, zlib.crc32(label.encode()), rows, index])
        network, mixture = draw(seed=rng)
        mixed = cp.sample(network, mixture, rows=rows, seed=rng)
        yield network, mixture, mixed, cp.sample(network, rows=baseline_rows or rows, seed=rng)


def accuracy(
    draw: Draw, label: str, power: int, count: int, seed: int, baseline_rows: int | None = None
) -> dict[str, object]:
    ours, papers, covered, named, seconds = [], [], [], [], []
    drawn = problems(draw, label, 2**power, count, seed, baseline_rows)
    for network, mixture, mixed, baseline in drawn:
        start = time.process_time()
        result = cp.disentangle(network, mixed, baseline=baseline)
        seconds.append(time.process_time() - start)
        ours.append(cp.score(mixture, result.mixture))
        for target, (low, high) in zip(result.mixture.targets, result.intervals, strict=True):
            if weight := mixture.weight(target):
                covered.append(low <= weight <= high)
        named += [result.stand_in(target) is not None for target in mixture.targets]
        if len(papers) < MOST_LIFTINGS:
            lifted = cp.disentangle(network, mixed, baseline=baseline, method="lifting")
            papers.append(cp.score(mixture, lifted.mixture))
    found, paper = pd.DataFrame(ours), pd.DataFrame(papers).mean()
    return {
        "problem": f"{label}, 2^{power} rows",
        "runs": count,
        "recall": found.recall.mean(),
        "precision": found.precision.mean(),
        "misplaced": found.misplaced_weight.mean(),
        "±": found.misplaced_weight.sem(),
        "found or named": np.mean(named),
        "coverage": np.mean(covered),
        "CPU s": np.mean(seconds),
        "paper's": f"{paper.recall:.2f} / {paper.precision:.2f} / {paper.misplaced_weight:.2f}",
    }


def protocol(options: argparse.Namespace) -> None:
    lines = []
    for nodes, power, family, count in PROTOCOL:
        draw, runs = partial(cp.random_problem, nodes, family=family), scaled(count, options)
        lines.append(accuracy(draw, f"{nodes} nodes, {family}", power, runs, options.seed))
    print_table("The paper's protocol (paper's: recall / precision / misplaced)", lines)


def unequal(options: argparse.Namespace) -> None:
    lines = []
    for nodes, count in UNEQUAL:
        draw, runs = partial(cp.random_problem, nodes), scaled(count, options)
        lines.append(accuracy(draw, f"{nodes} nodes", 16, runs, options.seed, SMALL_BASELINE))
    print_table(f"The same protocol with only {SMALL_BASELINE} baseline rows", lines)


def published(options: argparse.Namespace) -> None:
    paths = list(options.networks)
    if has_public_data("asia, child, alarm and insurance"):
        names = ("asia", "child", "alarm", "insurance")
        paths = [PUBLIC_DATA / "networks" / f"{name}.bif" for name in names] + paths
    lines = []
    for path in paths:
        network = cp.read_network(path)

        def draw(seed, network=network):
            return network, cp.random_mixture(network, targets=6, size=(1, 3), seed=seed)

        label = f"{path.stem} ({len(network)})"
        lines.append(accuracy(draw, label, 14, scaled(30, options), options.seed))
    print_table("Published networks, with 6 targets of 1 to 3 nodes", lines)


def unperturbed(options: argparse.Namespace) -> None:
    lines = []
    for nodes, power in UNPERTURBED:

        def draw(seed, nodes=nodes):
            return cp.random_network(nodes, seed=seed), NO_INTERVENTION

        label, runs = f"{nodes} nodes", scaled(200, options)
        outcomes = []
        for network, _, mixed, baseline in problems(draw, label, 2**power, runs, options.seed):
            result = cp.disentangle(network, mixed, baseline=baseline)
            lifted = cp.disentangle(network, mixed, baseline=baseline, method="lifting")
            outcomes.append(
                {
                    "any intervention": any(result.mixture.targets),
                    "graph doubted": any(c.name == "Graph" and not c.passed for c in result.checks),
                    "paper's": any(lifted.mixture.targets),
                }
            )
        shares = pd.DataFrame(outcomes).mean()
        lines.append({"problem": f"{label}, 2^{power} rows", "runs": runs, **shares})
    print_table("Unperturbed rows: share of runs", lines)


def speed(options: argparse.Namespace) -> None:
    from pgmpy.models import DiscreteBayesianNetwork

    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    lines = []
    for nodes, power, count in [(4, 12, 20), (8, 12, 20), (12, 14, 20), (12, 20, 5), (50, 14, 3)]:
        draw, runs = partial(cp.random_problem, nodes), []
        for network, _, mixed, baseline in problems(
            draw, f"{nodes}", 2**power, count, options.seed
        ):
            solve = partial(cp.disentangle, network.graph, mixed, baseline=baseline)
            fit = partial(DiscreteBayesianNetwork(network.graph).fit, baseline)
            runs.append((cpu_seconds(solve), cpu_seconds(fit)))
        tracemalloc.start()
        solve()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        ours, pgmpys = np.transpose(runs)
        lines.append(
            {
                "problem": f"{nodes} nodes, 2^{power} rows",
                "median CPU s": np.median(ours),
                "slowest": ours.max(),
                "× pgmpy's CPD fit": ours.sum() / pgmpys.sum(),
                "peak MB": round(peak / 1e6),
            }
        )
    print_table("Speed, from DataFrames to the checked result", lines)


def cpu_seconds(work: Callable[[], object]) -> float:
    """The lesser of two runs. On one thread it is the wall time that an idle machine would take."""
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", type=Path, help="more BIF files")
    run_parts(parser, protocol, unequal, published, unperturbed, speed)


if __name__ == "__main__":
    main()
