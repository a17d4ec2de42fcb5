"""The whole Study tab: the paper's curves, beside the rows that one problem needs."""

from typing import Any

from causalprism.study.needed import RowsNeeded
from causalprism.study.plan import StudyPlan
from causalprism.study.result import StudyResult
from causalprism_widgets.panel import trait
from causalprism_widgets.study.curves import StudyCurves
from causalprism_widgets.study.needed import RowsPlanner
from causalprism_widgets.workbench.store import ProblemGroup, Shown


class Study(ProblemGroup):
    """Run the simulation study, and ask how many rows ``problem`` needs.

    The runs are made in this process, which costs the least memory, unless ``workers`` or a Dask
    ``scheduler`` is given.
    """

    def __init__(
        self,
        problem: Shown = None,
        *,
        plan: StudyPlan | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        keep_draft: bool = False,
        **widget: Any,
    ) -> None:
        self.curves = StudyCurves(plan, workers=workers, scheduler=scheduler, keep_draft=keep_draft)
        self.planner = RowsPlanner(problem, workers=workers, scheduler=scheduler)
        self.store = self.planner.store
        super().__init__([self.curves, self.planner], "cp-study", **widget)

    @trait
    def result(self) -> StudyResult:
        """The study's runs so far."""
        return self.curves.result

    @trait
    def rows_needed(self) -> RowsNeeded | None:
        return self.planner.result
