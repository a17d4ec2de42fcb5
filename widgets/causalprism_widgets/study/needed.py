"""How many rows the problem in the Workbench needs."""

from functools import partial
from typing import Any

from markupsafe import Markup

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.number_entry import parse_per_cent
from causalprism.formats.tables.writing import table_to_csv
from causalprism.model.network import require_nodes
from causalprism.study.needed import RowsNeeded, RowsQuestion, most_rows_within, rows_needed_runs
from causalprism.study.plan import require_tolerance
from causalprism_widgets.figures.study import METHOD_COLOURS, rows_curve
from causalprism_widgets.panel import trait
from causalprism_widgets.rendering import render
from causalprism_widgets.study.live import LiveRuns
from causalprism_widgets.view import Download, file_name
from causalprism_widgets.workbench.store import ProblemPanel, Shown


class RowsPlanner(ProblemPanel):
    """An answer belongs to one network, mixture and goal, and goes when any of them changes."""

    def __init__(
        self,
        problem: Shown = None,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        **widget: Any,
    ) -> None:
        self.tolerance = RowsQuestion.tolerance
        self.known_cpds = False
        self._asked: RowsQuestion | None = None
        self._runs_for = partial(rows_needed_runs, workers=workers, scheduler=scheduler)
        self._live = LiveRuns(self)
        self.job = self._live.job
        super().__init__(problem, "cp-planner", **widget)
        self.follow(self.store, self._drop_stale_answer)

    @trait
    def result(self) -> RowsNeeded | None:
        return RowsNeeded(self._asked, self._live.runs) if self._asked else None

    def render(self) -> str:
        return render(
            "study/planner.html",
            panel=self,
            question=self._question() if self.problem.network else None,
            has_runs=bool(self._live.runs),
            answer=self._live.drawing(None, self._answer) if self._asked else None,
        )

    def on_run(self) -> None:
        question = self._asked = self._question()
        self._live.start(lambda progress: self._runs_for(question, progress=progress))

    def on_cancel(self) -> None:
        self._live.cancel()

    def on_tolerance(self, value: str) -> None:
        self.tolerance = require_tolerance(parse_per_cent(value))
        self._drop_stale_answer()

    def on_known_cpds(self, value: bool) -> None:
        self.known_cpds = value
        self._drop_stale_answer()

    def on_download(self) -> Download:
        if not self.result:
            raise InputError("There are no runs to download yet.")
        name = file_name(f"{self.problem.title} rows needed", ".csv")
        return Download(name, table_to_csv(self.result.to_frame()))

    def _question(self) -> RowsQuestion:
        network = self.problem.network
        require_nodes(network)
        return RowsQuestion(
            network,
            self.problem.mixture,
            tolerance=self.tolerance,
            known_cpds=self.known_cpds,
            most_rows=most_rows_within(limits.STUDY_PANEL_CELLS, network),
        )

    def _drop_stale_answer(self) -> None:
        if self._asked and (not self.problem.network or self._asked != self._question()):
            self._asked = None
            self._live.clear()

    def _answer(self) -> Markup:
        result = self.result
        assert result is not None
        figure = rows_curve(result, legend=False)
        return render("study/answer.html", result=result, figure=figure, colours=METHOD_COLOURS)
