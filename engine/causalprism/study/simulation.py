"""The simulation study of the paper's Appendix E, for both estimators on the same problems."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from causalprism.progress import Progress, silent
from causalprism.study.plan import StudyPlan
from causalprism.study.result import StudyResult
from causalprism.study.runs import Run, run_random_problem
from causalprism.study.workers import as_finished, pool


def run_study(
    plan: StudyPlan | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> StudyResult:
    """Run a ``StudyPlan``, whose fields may also be given as keywords.

    The problems go to ``workers`` processes, or to the Dask ``scheduler`` at that address, or
    wherever ``joblib.parallel_config`` says, which by default is this process. The result is the
    same.
    """
    plan = replace(plan or StudyPlan(), **changes)
    runs = study_runs(plan, workers=workers, scheduler=scheduler, progress=progress)
    return StudyResult(plan, tuple(runs))


def study_runs(
    plan: StudyPlan,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Generator[Run, None, None]:
    """Each run as it finishes. Closing the generator stops the workers.

    Every point gets its first problem before any gets a second, so whole curves appear early.
    """
    points, total, finished = plan.points(), plan.problems, 0
    tasks = (
        partial(run_random_problem, point, repeat, plan.seed, plan.methods)
        for repeat in range(plan.repeats)
        for point in points
    )

    def report() -> None:
        solved = finished // len(plan.methods)
        progress(solved / total, f"{solved:,} of {total:,} problems")

    with (
        pool(workers, scheduler) as parallel,
        closing(as_finished(parallel, tasks, report)) as runs,
    ):
        for run in runs:
            finished += 1
            yield run
