"""The paper's simulation study, whose curves fill in as its runs finish."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
from markupsafe import Markup

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.number_entry import parse_whole_number
from causalprism.formats.sources import Upload
from causalprism.formats.tables.writing import table_to_csv
from causalprism.study.plan import StudyPlan, chosen, parse_whole_numbers
from causalprism.study.result import StudyResult
from causalprism.study.runs import METRICS
from causalprism.study.simulation import study_runs
from causalprism_widgets.figures.study import METHOD_COLOURS, study_curve
from causalprism_widgets.keeping import Draft, KeepingView
from causalprism_widgets.panel import trait
from causalprism_widgets.rendering import render
from causalprism_widgets.store import WorkStore
from causalprism_widgets.study.live import METRIC_MEANINGS, METRIC_OPTIONS, LiveRuns
from causalprism_widgets.view import Download


class StudyCurves(KeepingView[StudyPlan]):
    """``plan`` is what Run will do. ``result`` holds the runs on screen, with their own plan."""

    kept_as = "study"

    def __init__(
        self,
        plan: StudyPlan | None = None,
        *,
        metric: str = "recall",
        workers: int | None = None,
        scheduler: str | None = None,
        keep_draft: bool = False,
        **widget: Any,
    ) -> None:
        self._plan_of_runs = plan or StudyPlan()
        self.store, self.keeps_draft = WorkStore(self._plan_of_runs), keep_draft
        (self._metric,) = chosen(metric, METRICS, "metric")
        self._study_runs = partial(study_runs, workers=workers, scheduler=scheduler)
        self._live = LiveRuns(self)
        self.job = self._live.job
        super().__init__("cp-curves", **widget)
        self.follow(self.store)

    @trait
    def plan(self) -> StudyPlan:
        return self.store.value

    @plan.setter
    def plan(self, plan: StudyPlan) -> None:
        self.store.edit(lambda _: plan)

    @trait
    def metric(self) -> str:
        return self._metric

    @metric.setter
    def metric(self, metric: str) -> None:
        (self._metric,) = chosen(metric, METRICS, "metric")
        self.refresh()

    @trait
    def result(self) -> StudyResult:
        runs = self._live.runs
        return StudyResult(self._plan_of_runs if runs or self.job.is_running else self.plan, runs)

    def render(self) -> str:
        result = self.result
        return render(
            "study/curves.html",
            panel=self,
            result=result,
            metrics=METRIC_OPTIONS,
            meaning=METRIC_MEANINGS[self.metric],
            colours=METHOD_COLOURS,
            cards=self._live.drawing((self.metric, result.plan), self._cards),
        )

    def draft(self) -> Draft:
        return Draft("Study", msgspec.json.encode(self.plan).decode())

    def restored(self, text: str, files: Mapping[str, Upload]) -> StudyPlan:
        return msgspec.json.decode(text, type=StudyPlan)

    def on_run(self) -> None:
        plan = self._plan_of_runs = self.plan
        self._live.start(lambda progress: self._study_runs(plan, progress=progress))

    def on_cancel(self) -> None:
        self._live.cancel()

    def on_metric(self, value: str) -> None:
        self.metric = value

    def on_setting(self, name: str, value: str) -> None:
        parse = parse_whole_numbers if name in ("nodes", "rows") else parse_whole_number
        change: dict[str, Any] = {name: parse(value)}
        plan = replace(self.plan, **change)
        try:
            plan.require_cells_within(limits.STUDY_PANEL_CELLS)
        except InputError as refusal:
            raise InputError(f"{refusal} The command “causalprism study” takes more.") from None
        self.plan = plan

    def on_download(self) -> Download:
        return Download("study.csv", table_to_csv(self.result.to_frame()))

    def on_download_summary(self) -> Download:
        return Download("study-summary.csv", table_to_csv(self.result.summary()))

    def _cards(self) -> Markup:
        result = self.result
        return render(
            "study/cards.html",
            result=result,
            metric=self.metric,
            is_running=self.job.is_running,
            colours=METHOD_COLOURS,
            draw=partial(study_curve, result, metric=self.metric, legend=False),
        )
