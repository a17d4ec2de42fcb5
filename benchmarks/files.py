"""Reading networks against pgmpy, reading tables against pandas, and the command's start-up."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import networkx as nx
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
from causalprism.columns.experiment import observe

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
        "6 of decimals, 5% blank": numbers.mask(numbers.abs() < 0.063),
    }.items():
        frame.to_csv(path, index=False)
        graph = nx.empty_graph(list(frame), nx.DiGraph)
        read = partial(observe, graph, path, pd.read_csv(path, nrows=2000))
        works = partial(pd.read_csv, path), partial(cp.read_table, path), read
        theirs, table, coded = seconds_in_turns(*works)
        yield {
            "columns": name,
            "pandas, s": theirs,
            "read_table / pandas": table / theirs,
            "as variables / pandas": coded / theirs,
        }


def screen_rows(folder):
    """200,000 cells of 20,000 genes and 500 guides, read by a process of its own."""
    import h5py
    from anndata.io import sparse_dataset, write_elem
    from scipy import sparse

    rng, path = np.random.default_rng(0), folder / "screen.h5ad"
    genes = pd.Index([f"G{number}" for number in range(20_000)], dtype=object)
    guides = pd.Index(["NT", *(f"{gene}_1" for gene in genes[:500])], dtype=object)
    codes = np.where(rng.random(200_000) < 0.05, 0, rng.integers(1, 501, 200_000))
    names = pd.Index(map(str, range(200_000)), dtype=object)
    means = np.minimum(rng.lognormal(-4.2, 1.6, len(genes)), 1)
    piece = sparse.csr_matrix(rng.poisson(means, (2000, len(genes))).astype(np.float32))
    with h5py.File(path, "w") as file:
        obs = pd.DataFrame({"guide": pd.Categorical.from_codes(codes, guides)}, names)
        write_elem(file, "obs", obs)
        write_elem(file, "var", pd.DataFrame(index=genes))
        write_elem(file, "X", piece)
        for _ in range(99):
            sparse_dataset(file["X"]).append(piece)
    code = f"""
import causalprism as cp, psutil, time
experiment = cp.match_tables(None, {str(path)!r}, condition="guide")
cells = [len(experiment.observations(guide).mixed) for guide in experiment.mixed]
print(time.process_time(), psutil.Process().memory_info().rss / 1e6)"""
    seconds, size = map(float, subprocess.check_output([sys.executable, "-c", code]).split())
    yield {"file, MB": path.stat().st_size / 1e6, "CPU seconds": seconds, "MB at the end": size}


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
        print_table("A screen as .h5ad", screen_rows(Path(folder)))
    if has_public_data("reading the public networks"):
        print_table("BIF files", network_rows())


if __name__ == "__main__":
    main()
