"""How soon the default study shows its first points, and how soon it ends."""

import resource
import time

import causalprism as cp
from benchmarks.harness import print_table
from causalprism_widgets import StudyCurves


def in_the_tab() -> dict[str, object]:
    """From pressing Run, with every figure built as for the browser."""
    panel = StudyCurves()
    start, cpu = time.perf_counter(), time.process_time()
    panel.act("run")
    while "<cp-plot" not in panel.html and panel.job.is_running:
        time.sleep(0.01)
    first = time.perf_counter() - start
    panel.job.wait()
    assert panel.result.is_complete, panel.notice
    return {
        "where": "the tab",
        "first points, s": first,
        "end, s": time.perf_counter() - start,
        "CPU, s": time.process_time() - cpu,
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def in_the_library(workers: int) -> dict[str, object]:
    start = time.perf_counter()
    times = [time.perf_counter() - start for _ in cp.study_runs(cp.StudyPlan(), workers=workers)]
    return {"where": f"workers={workers}", "first points, s": times[0], "end, s": times[-1]}


def main() -> None:
    rows = [in_the_tab(), in_the_library(1), in_the_library(2)]
    print_table(f"The default study, of {cp.StudyPlan().problems} problems", rows)


if __name__ == "__main__":
    main()
