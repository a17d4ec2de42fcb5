"""Ten times the usual size, and refusals past each limit. Each case has a process of its own."""

import gzip
import io
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import networkx as nx
import numpy as np
import pandas as pd
import psutil

import causalprism as cp
from benchmarks.harness import print_table
from causalprism import limits

Work = Callable[[], object]
ROOM_TO_REFUSE_IN = 1.5e9


def from_rows(method: str, rows: int) -> Work:
    network, mixture = cp.random_problem(12, seed=7)
    mixed, baseline = (
        cp.sample(network, m, rows=rows, seed=s) for s, m in enumerate([mixture, None])
    )
    return partial(cp.disentangle, network.graph, mixed, baseline=baseline, method=method)


def sampling(rows: int) -> Work:
    return partial(cp.sample, *cp.random_problem(12, seed=7), rows=rows)


def exact(nodes: int) -> Work:
    network = cp.random_network(nodes, seed=7)
    return partial(cp.disentangle_exact, network, cp.random_mixture(network, targets=10, seed=7))


def impacts(times: int) -> Work:
    table = pd.DataFrame(np.random.default_rng(7).normal(size=(times, 20)))
    return partial(cp.impacts, table, [(1, 1), (2, 3), (4, 6)])


GROWTH = {
    "sample, rows": (sampling, 10**6),
    "lifting, rows": (partial(from_rows, "lifting"), 10**6),
    "likelihood, rows": (partial(from_rows, "likelihood"), 10**6),
    "exact lifting, nodes": (exact, 50),
    "impacts of 20 series, times": (impacts, 10**5),
}


def unpacking() -> Work:
    packed = gzip.compress(bytes(limits.UNPACKED_BYTES + 1), compresslevel=1)
    return partial(cp.read_table, cp.Upload("a.gz", packed))


def parquet() -> Work:
    file = io.BytesIO()
    rows = limits.PARQUET_CELLS // 100 + 1
    pd.DataFrame(np.zeros((rows, 100), np.int8)).add_prefix("x").to_parquet(file)
    return partial(cp.read_table, cp.Upload("a.parquet", file.getvalue()))


def table_of(**columns: object) -> pd.DataFrame:
    return pd.DataFrame(columns).astype(str)


def many_parents() -> Work:
    graph = nx.DiGraph((f"P{i}", "X") for i in range(40))
    table = table_of(**{name: [0, 1] for name in graph})
    return partial(cp.disentangle, graph, table, baseline=table)


def many_states() -> Work:
    table = table_of(X=[f"s{i % 300}" for i in range(10**5)])
    return partial(cp.disentangle, nx.empty_graph("X", nx.DiGraph), table, baseline=table)


def many_conditions() -> Work:
    table = table_of(V1=0, V2=0, well=range(10**5))
    return partial(cp.disentangle_conditions, cp.example("C.1").network, table, condition="well")


def many_nodes() -> Work:
    edges = "".join(f"N{i} -> N{i + 1}\n" for i in range(2 * limits.NODES))
    return partial(cp.read_graph, cp.Upload("graph.txt", edges.encode()))


def wide_series(times: int, columns: int, windows: int) -> Work:
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(times, columns)))
    return partial(cp.impacts, table, list(range(1, windows + 1)))


def upload() -> Work:
    return partial(cp.read_table, cp.Upload("a.csv", bytes(limits.UPLOAD_BYTES + 1)))


REFUSALS: dict[str, Callable[[], Work]] = {
    "upload": upload,
    "unpacked bytes": unpacking,
    "Parquet cells": parquet,
    "nodes": many_nodes,
    "CPD cells": many_parents,
    "states": many_states,
    "conditions": many_conditions,
    "sample": lambda: sampling(10**10),
    "Workbench rows": lambda: partial(cp.Settings, rows=10**9),
    "candidate causes": lambda: wide_series(200, 2_000, 3),
    "window counts": lambda: wide_series(10**6, 10, 400),
    "story": lambda: partial(cp.Story, days=10**9),
    "study": lambda: partial(cp.StudyPlan, repeats=10**9),
}


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def grow(name: str, factor: int) -> tuple[float, float]:
    """Seconds, and the memory that the input and the work add to an idle process."""
    prepare, size = GROWTH[name]
    prepare(max(size // 100, 5))()
    idle = peak_bytes()
    work = prepare(size * factor)
    start = time.perf_counter()
    work()
    return time.perf_counter() - start, (peak_bytes() - idle) / 1e6


def refuse(name: str) -> dict[str, object]:
    work = REFUSALS[name]()
    cap = psutil.Process().memory_info().vms + int(ROOM_TO_REFUSE_IN)
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    start = time.perf_counter()
    try:
        work()
    except cp.InputError as refusal:
        return {"limit": name, "s": time.perf_counter() - start, "message": str(refusal)[:110]}
    raise AssertionError(f"Input past the limit on {name} was not refused.")


def main() -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        lines = []
        for name, (_, size) in GROWTH.items():
            (seconds, memory), (later, more) = pool.map(grow, [name, name], [1, 10])
            lines.append(
                {
                    "work": f"{name}: {size:,}",
                    "s": seconds,
                    "MB": round(memory),
                    "ten times: s": later,
                    "ten times: MB": round(more),
                }
            )
        print_table("Growth", lines)
        print_table("Refusals, with 1.5 GB to spare", pool.map(refuse, REFUSALS))


if __name__ == "__main__":
    main()
