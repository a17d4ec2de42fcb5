"""Each subcommand, from start to exit, beside a script that does less with the usual libraries."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import causalprism as cp
from benchmarks.harness import print_table, seconds_in_turns

COMMAND = Path(sys.executable).with_name("causalprism")
PEERS = {
    "import pandas": "import pandas",
    "pgmpy: read, fit CPDs": """
import pandas
from pgmpy.readwrite import BIFReader
pandas.read_csv("mixed.csv")
BIFReader("network.bif").get_model().fit(pandas.read_csv("baseline.csv", dtype=str))
""",
    "statsmodels: read, VAR(3)": """
import pandas
from statsmodels.tsa.api import VAR
VAR(pandas.read_csv("diary.csv", index_col=0).dropna().astype(float).to_numpy()).fit(3).pvalues
""",
}


def write_mixture_files(folder: Path, rows: int, rng: np.random.Generator) -> None:
    network, mixture = cp.random_problem(12, seed=rng)
    cp.write_network(network, folder / "network.bif")
    cp.sample(network, mixture, rows=rows, seed=rng).to_csv(folder / "mixed.csv", index=False)
    cp.sample(network, rows=rows, seed=rng).to_csv(folder / "baseline.csv", index=False)


def write_diary(folder: Path, days: int, rng: np.random.Generator) -> int:
    diary = cp.Story(days=days, seed=int(rng.integers(10**6))).simulate()
    diary.to_csv(folder / "diary.csv", index=False)
    return len(diary)


def runs(folder: Path) -> Iterator[tuple[str, str, str]]:
    """A name, the command's words and a peer. The files are in place when each is yielded."""
    rng = np.random.default_rng()
    yield "--help", "--help", "import pandas"
    for rows in (1_000, 1_000_000):
        write_mixture_files(folder, rows, rng)
        words = "disentangle network.bif mixed.csv --baseline baseline.csv"
        yield f"disentangle, {rows:,} rows", words, "pgmpy: read, fit CPDs"
        yield "… with a report", f"{words} --report report.html", "pgmpy: read, fit CPDs"
    for days in (14, 3_000):
        words = "impacts diary.csv --window 1 --window 2 --window 3"
        yield (
            f"impacts, {write_diary(folder, days, rng):,} times",
            words,
            "statsmodels: read, VAR(3)",
        )
        yield "… with a report", f"{words} --report report.html", "statsmodels: read, VAR(3)"
    yield "study, one curve of 2 repeats", "study --curve nodes --repeats 2", "import pandas"


def main() -> None:
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        for name, words, peer in runs(Path(folder)):
            ours, theirs = seconds_in_turns(
                partial(run, [COMMAND, *words.split()]),
                partial(run, [sys.executable, "-c", PEERS[peer]]),
            )
            lines.append(
                {"work": name, "s": ours, "peer": peer, "peer's s": theirs, "÷ peer": ours / theirs}
            )
    print_table("The command", lines)


if __name__ == "__main__":
    main()
