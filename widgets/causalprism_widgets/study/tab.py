"""The whole Study tab: the paper's curves, beside the rows that one problem needs."""

import ipywidgets

from causalprism.problems.problem import Problem
from causalprism.study.needed import RowsNeeded
from causalprism.study.plan import StudyPlan
from causalprism.study.result import StudyResult
from causalprism_widgets.study.curves import StudyCurves
from causalprism_widgets.study.needed import RowsPlanner
from causalprism_widgets.workbench.store import Store


class Study(ipywidgets.Box):  # type: ignore[misc]
    """Run the simulation study, and ask how many rows ``problem`` needs.

    The runs are made in this process, which costs the least memory, unless ``workers`` or a Dask
    ``scheduler`` is given.
    """

    def __init__(
        self,
        problem: Problem | Store | None = None,
        *,
        plan: StudyPlan | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.curves = StudyCurves(plan, workers=workers, scheduler=scheduler)
        self.planner = RowsPlanner(problem, workers=workers, scheduler=scheduler)
        super().__init__([self.curves, self.planner], _dom_classes=["cp-study"])

    @property
    def result(self) -> StudyResult:
        """The study's runs so far."""
        return self.curves.result

    @property
    def rows_needed(self) -> RowsNeeded | None:
        return self.planner.result
