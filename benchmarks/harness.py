"""Timing, tables and data that the benchmarks share."""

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


def seconds_in_turns(*works: Callable[[], object], budget: float = 6) -> list[float]:
    """The least time of each work. They take turns, so that all meet the same load."""
    start = time.perf_counter()
    rounds = [[best_seconds(work, 1) for work in works]]
    while len(rounds) < 7 and time.perf_counter() - start < budget:
        rounds.append([best_seconds(work, 1) for work in works])
    return [min(times) for times in zip(*rounds, strict=True)]
