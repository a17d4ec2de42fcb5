"""Each feature of the library beside a peer. The inputs are drawn anew at each run."""

import logging
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.readwrite import BIFReader
from statsmodels.tsa.api import VAR

import causalprism as cp
from benchmarks.harness import print_table, seconds_in_turns

Work = Callable[[], object]
Pair = tuple[str, Work, str, Work]
PROBLEMS = 3


def line(name: str, ours: Work, peer: str, theirs: Work) -> dict[str, object]:
    mine, other = seconds_in_turns(ours, theirs)
    return {"work": name, "s": mine, "peer": peer, "peer's s": other, "÷ peer": mine / other}


def each(works: list[Work]) -> Work:
    return lambda: [work() for work in works]


def imports() -> Iterator[Pair]:
    def python(code: str) -> Work:
        return partial(subprocess.run, [sys.executable, "-c", code], check=True)

    peer = ("import pandas, networkx", python("import pandas, networkx"))
    yield "import causalprism", python("import causalprism"), *peer
    solvers = (
        "from causalprism import read_network, sample, disentangle, disentangle_exact, impacts"
    )
    yield "… and its solvers", python(solvers), *peer


def mixtures(rng: np.random.Generator) -> Iterator[Pair]:
    for nodes, power in [(4, 10), (12, 14), (12, 20)]:
        solves, fits = [], []
        for _ in range(PROBLEMS):
            network, mixture = cp.random_problem(nodes, seed=rng)
            mixed = cp.sample(network, mixture, rows=2**power, seed=rng)
            baseline = cp.sample(network, rows=2**power, seed=rng)
            solves.append(partial(cp.disentangle, network.graph, mixed, baseline=baseline))
            fits.append(partial(DiscreteBayesianNetwork(network.graph).fit, baseline))
        for method in ("lifting", "likelihood"):
            name = f"{method}, {nodes} nodes, 2^{power} rows, × {PROBLEMS}"
            ours = each([partial(solve, method=method) for solve in solves])
            yield name, ours, "pgmpy's CPD fit", each(fits)
    network = cp.random_network(12, seed=rng)
    for power in (10, 18):
        theirs = partial(network.to_pgmpy().simulate, 2**power, show_progress=False)
        ours = partial(cp.sample, network, rows=2**power)
        yield f"sample, 12 nodes, 2^{power} rows", ours, "pgmpy's simulate", theirs
    for nodes in (5, 150):
        network, mixture = cp.random_problem(nodes, seed=rng)
        ours = partial(cp.disentangle_exact, network, mixture)
        theirs = partial(network.to_pgmpy().do, network.names[:2])
        yield f"exact lifting, {nodes} nodes", ours, "one do() of pgmpy", theirs


def files(rng: np.random.Generator, folder: Path) -> Iterator[Pair]:
    for nodes in (5, 60):
        path = folder / f"{nodes}.bif"
        cp.write_network(cp.random_network(nodes, seed=rng), path)
        theirs = partial(lambda name: BIFReader(name).get_model(), str(path))
        yield f"read BIF, {nodes} nodes", partial(cp.read_network, path), "pgmpy's reader", theirs
    network = cp.random_network(12, seed=rng)
    for rows in (1_000, 1_000_000):
        path = folder / f"{rows}.csv"
        cp.sample(network, rows=rows, seed=rng).to_csv(path, index=False)
        ours = partial(cp.match_tables, network, path)
        yield f"read and match CSV, {rows:,} rows", ours, "read_csv", partial(pd.read_csv, path)


def series(rng: np.random.Generator) -> Iterator[Pair]:
    for times, count in [(1_000, 5), (4_000, 25), (100_000, 50)]:
        table = pd.DataFrame(rng.normal(size=(times, count))).add_prefix("x")
        ours = partial(lambda t: cp.impacts(t, [1, 2, 3]).to_frame(), table)
        theirs = partial(lambda t: VAR(t).fit(3).pvalues, table)
        yield f"impacts, {count} series, {times:,} times", ours, "statsmodels VAR(3)", theirs


def main() -> None:
    warnings.simplefilter("ignore")
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    seed = np.random.SeedSequence().entropy % 10**6
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        groups = [imports(), mixtures(rng), files(rng, Path(folder)), series(rng)]
        print_table(f"The library (seed {seed})", (line(*p) for group in groups for p in group))


if __name__ == "__main__":
    main()
