"""Reading networks against pgmpy, reading tables against pandas, and the command's start-up."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import causalprism as cp
from benchmarks.harness import (
    PUBLIC_DATA,
    best_seconds,
    has_public_data,
    print_table,
    seconds_in_turns,
)

ROWS = 1_000_000


def network_rows():
    from pgmpy.readwrite import BIFReader

    for path in sorted((PUBLIC_DATA / "networks").glob("*.bif")):
        ours = best_seconds(partial(cp.read_network, path), repeats=5)
        theirs = best_seconds(lambda path=path: BIFReader(str(path)).get_model(), repeats=2)
        yield {"network": path.stem, "ours, s": ours, "pgmpy, s": theirs, "speed-up": theirs / ours}


def table_rows(folder):
    network = cp.random_network(12, seed=1)
    digits = pd.DataFrame({name: cells.cat.codes for name, cells in sampled(network, ROWS).items()})
    words = digits.apply(lambda codes: pd.Categorical.from_codes(codes, ["low", "mid", "high"]))
    numbers = pd.DataFrame(np.random.default_rng(1).normal(size=(ROWS, 6)).round(6)).add_prefix("x")
    path = folder / "large.csv"
    for name, frame in {
        "12 of words": words,
        "12 of digits": digits,
        "6 of decimals": numbers,
    }.items():
        frame.to_csv(path, index=False)
        if frame is numbers:
            read = partial(read_numbers, path)
        else:
            states = {node: [str(s) for s in frame[node].unique()] for node in frame}
            read = partial(cp.match_tables, cp.Network.from_graph(network.graph, states), path)
        works = partial(pd.read_csv, path), partial(cp.read_table, path), read
        theirs, table, coded = seconds_in_turns(*works)
        yield {
            "columns": name,
            "pandas, s": theirs,
            "read_table / pandas": table / theirs,
            "with states or numbers / pandas": coded / theirs,
        }


def read_numbers(path):
    table = cp.read_table(path)
    return [table.numbers(column) for column in table.columns]


def sampled(network, rows, mixture=None):
    return cp.sample(network, mixture, rows=rows, seed=2)


def command_rows(folder):
    network = cp.random_network(12, seed=1)
    node = network[network.order[5]]
    mixture = cp.Mixture([({}, 0.6), ({node.name: node.states[0]}, 0.4)])
    cp.write_network(network, folder / "network.bif")
    cp.write_table(sampled(network, 1000, mixture), folder / "mixed.csv")
    cp.write_table(cp.sample(network, rows=1000, seed=3), folder / "baseline.csv")
    command = [Path(sys.executable).with_name("causalprism"), "disentangle"]
    runs = {
        "python -c 'import pandas'": [sys.executable, "-c", "import pandas"],
        "--help": [*command, "--help"],
        "CPDs known": [*command, "network.bif", "mixed.csv"],
        "with a baseline": [*command, "network.bif", "mixed.csv", "--baseline", "baseline.csv"],
    }
    # An installed package is compiled once, which some environments turn off.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "pyc")}
    for name, words in runs.items():
        run = partial(subprocess.run, words, cwd=folder, env=env, check=True, capture_output=True)
        yield {"run": name, "seconds": best_seconds(run, repeats=4)}


def main():
    with tempfile.TemporaryDirectory() as folder:
        print_table("The command, on 1,000 rows of 12 nodes", command_rows(Path(folder)))
        print_table(f"A CSV file of {ROWS:,} rows", table_rows(Path(folder)))
    if has_public_data("reading the public networks"):
        print_table("BIF files", network_rows())


if __name__ == "__main__":
    main()
