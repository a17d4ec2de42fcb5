"""Timing, tables and data that the benchmarks share."""

import argparse
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import pandas as pd

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least wall time of several runs, which other load on the machine disturbs least."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def has_public_data(needed_for: str) -> bool:
    """Whether the public data sets are there. If not, say what is skipped."""
    if not PUBLIC_DATA.is_dir():
        print(f"Skipped {needed_for}: the public data sets are not in ../shared/data.\n")
    return PUBLIC_DATA.is_dir()


def print_table(title: str, rows: Iterable[Mapping[str, object]]) -> None:
    table = pd.DataFrame(list(rows)).to_string(index=False, float_format="{:.3g}".format, na_rep="")
    print(f"{title}\n{table}\n", flush=True)


def run_parts(
    parser: argparse.ArgumentParser, *parts: Callable[[argparse.Namespace], None]
) -> None:
    """Run the parts of a benchmark that the command line names, or else all of them."""
    named = {part.__name__: part for part in parts}
    parser.add_argument("--only", choices=named, action="append", help="run just this part")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of runs")
    options = parser.parse_args()
    for name in options.only or named:
        named[name](options)


def scaled(count: int, options: argparse.Namespace) -> int:
    return max(round(count * options.scale), 2)


def seconds_in_turns(*works: Callable[[], object], budget: float = 6) -> list[float]:
    """The least time of each work. They take turns, so that all meet the same load."""
    start = time.perf_counter()
    rounds = [[best_seconds(work, 1) for work in works]]
    while len(rounds) < 7 and time.perf_counter() - start < budget:
        rounds.append([best_seconds(work, 1) for work in works])
    return [min(times) for times in zip(*rounds, strict=True)]
