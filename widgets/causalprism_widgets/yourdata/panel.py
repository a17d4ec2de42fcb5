"""The "Your data" tab."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from causalprism.analysis.conditions import solve_conditions
from causalprism.analysis.script import Reading, Solving
from causalprism.columns.experiment import model_nodes
from causalprism.columns.roles import Depth, Levels
from causalprism.errors import InputError
from causalprism.formats.number_entry import parse_number
from causalprism.formats.sources import Source, Upload
from causalprism.formats.tables.reading import TABLE_SUFFIXES, TableSource
from causalprism.mixtures.lifting.finite import EPSILON
from causalprism.mixtures.result import Result
from causalprism.model.graphs import Graph
from causalprism.model.network import Network
from causalprism.problems.network_files import MODEL_SUFFIXES, read_model
from causalprism.problems.sketch import Sketch
from causalprism.progress import Progress
from causalprism_widgets.jobs import Job
from causalprism_widgets.keeping import Draft
from causalprism_widgets.panel import trait
from causalprism_widgets.rendering import render
from causalprism_widgets.reports.mixture_graph import GraphView
from causalprism_widgets.view import Download
from causalprism_widgets.yourdata import drafts, samples, shell
from causalprism_widgets.yourdata.graph_actions import GraphActions, graph_file
from causalprism_widgets.yourdata.inputs import Inputs, Sheet, Tables
from causalprism_widgets.yourdata.matching import Matching
from causalprism_widgets.yourdata.outcome import Outcome
from causalprism_widgets.yourdata.table_actions import TableActions


class YourData(GraphActions, TableActions):
    """Bring tables and perhaps a graph, and leave with targets, a report and a script.

    It may start from the arguments of ``cp.match_tables``. With ``keep_draft``, the browser keeps
    the inputs across reloads.
    """

    def __init__(
        self,
        model: Network | Graph | Source | None = None,
        mixed: TableSource | None = None,
        baseline: TableSource | None = None,
        *,
        condition: str | None = None,
        control: str | Sequence[str] = (),
        counts: str | None = None,
        levels: Levels = None,
        columns: Mapping[str, str] | None = None,
        covariates: str | Sequence[str] = (),
        depth: Depth = None,
        sheet: str | None = None,
        baseline_sheet: str | None = None,
        keep_draft: bool = False,
        **widget: Any,
    ) -> None:
        reading = Reading(
            condition=condition,
            control=(control,) if isinstance(control, str) else tuple(control),
            counts=counts,
            levels=levels,
            columns=dict(columns or {}),
            covariates=(covariates,) if isinstance(covariates, str) else tuple(covariates),
            depth=depth,
            sheet=sheet,
            baseline_sheet=baseline_sheet,
        )
        self.keeps_draft = keep_draft
        self.outcome: Outcome | None = None
        self.saving = Job(self)
        self._condition = ""
        self._asked: tuple[object, ...] | None = None
        self._copied: tuple[object, Network | Graph] = (None, Graph())
        super().__init__(_inputs(model, mixed, baseline, reading), "cp-yourdata", **widget)
        self.follow(self.store, self.forget_cycle)

    @trait
    def model(self) -> Network | Graph:
        """The network, or a copy of the graph, that is on the canvas."""
        if (model := self.sketch.model) is not self._copied[0]:
            self._copied = (model, model if isinstance(model, Network) else model.copy())
        return self._copied[1]

    @model.setter
    def model(self, model: Network | Graph) -> None:
        self.edit(sketch=_inputs(model, None, None, Reading()).sketch)

    @trait
    def results(self) -> dict[str, Result]:
        """Each condition's result; "" names a lone one. Empty if the inputs have changed."""
        is_fresh = self.outcome and self.outcome.inputs.question == self.inputs.question
        return dict(self.outcome.results) if self.outcome and is_fresh else {}

    @trait
    def result(self) -> Result | None:
        """The result of the condition that is shown, or else of the first."""
        results = self.results
        return results.get(self.condition_among(results))

    @trait
    def shown_condition(self) -> str:
        """The condition that is open, or "" while the overview or a lone result is shown."""
        return self.opened_among(self.results)

    @shown_condition.setter
    def shown_condition(self, name: str) -> None:
        self.act("show_condition", value=name)

    def condition_among(self, names: Mapping[str, object]) -> str:
        return self._condition if self._condition in names else next(iter(names), "")

    def opened_among(self, names: Mapping[str, object]) -> str:
        return self.condition_among(names) if len(names) == 1 or self._condition in names else ""

    @property
    def used_graph(self) -> GraphView | None:
        if not (self.outcome and self.results):
            return None
        view = self.outcome.view
        return view.conditions.get(self.shown_condition, view).graph

    @property
    def scripted(self) -> Inputs:
        """The inputs that the script repeats: those of the result, once there is one."""
        return self.outcome.inputs if self.outcome else self.inputs

    def render(self) -> str:
        return render(
            "yourdata/panel.html",
            panel=self,
            inputs=self.inputs,
            shell=shell,
            epsilon=self.inputs.solving.epsilon or EPSILON,
            graph_endings=",".join(MODEL_SUFFIXES),
            table_endings=",".join(TABLE_SUFFIXES),
        )

    def draft(self) -> Draft:
        is_under_way = self.job.is_running and self._asked == self.inputs.question
        return drafts.draft_of(self.inputs, was_run=is_under_way or bool(self.results))

    def restored(self, text: str, files: Mapping[str, Upload]) -> Inputs:
        inputs, was_run = drafts.inputs_of(text, files)
        self._asked = inputs.question if was_run and not inputs.lack else None
        return inputs

    def on_restore(self, *args: Any, **kwargs: Any) -> None:
        """A result is not kept, but found again: the same inputs and seed give the same one."""
        super().on_restore(*args, **kwargs)
        if self._asked:
            self.on_run()

    def on_sample(self, layout: str) -> None:
        self._condition = ""
        self.start_from(_inputs(*samples.SAMPLES[layout]()))
        self.on_run()

    def on_save_samples(self) -> Download:
        return Download("causalprism-sample.zip", samples.sample_archive())

    def on_clear(self) -> None:
        self.is_large = False
        self.start_from(Inputs())

    def on_method(self, value: str) -> None:
        if value != self.inputs.solving.method:
            self.edit(solving=Solving(method=value))

    def on_resamples(self, value: str) -> None:
        self.edit(solving=Solving(resamples=int(value)))

    def on_epsilon(self, value: str) -> None:
        epsilon = parse_number(value)
        if not 0 < epsilon < 1:
            raise InputError(f"The least weight is a number between 0 and 1, not {value!r}.")
        self.edit(solving=Solving(method="lifting", epsilon=epsilon))

    def on_run(self) -> None:
        inputs, known = self.inputs, self.matching
        if any(job.is_running for job in self.opening.values()):
            raise InputError("A table is still being read. Press Run once it is there.")
        if lack := inputs.lack:
            raise InputError(lack)

        def work(progress: Progress) -> tuple[Matching, Outcome | None]:
            progress(0, "Reading the tables")
            matching = known if known.experiment or known.refusal else Matching.of(inputs)
            if (experiment := matching.experiment) is None:
                return matching, None
            results = solve_conditions(experiment, progress=progress, **inputs.solving.options())
            return matching, Outcome(inputs, experiment, results)

        self.is_large, self._asked = False, inputs.question
        self.job.start(work, lambda done: self._show_outcome(*done))

    def on_pane(self, value: str) -> None:
        self.pane = value

    def on_show_condition(self, value: str) -> None:
        self._condition = value

    def on_save(self, ending: str) -> None:
        if (outcome := self.outcome) is None:
            raise InputError("There is no result to download yet.")
        if self.saving.is_running:
            raise InputError("Another download is still being made. Try again in a moment.")
        condition = self.opened_among(outcome.results)
        self.saving.start(
            lambda _: outcome.download(ending, condition), self.offer, doing="Making the file"
        )

    def on_cancel_saving(self) -> None:
        self.saving.cancel()

    def on_save_script(self) -> Download:
        return Download("analysis.py", f"{self.scripted.script().python()}\n".encode())

    def on_save_scripted_graph(self) -> Download:
        return graph_file(self.scripted.sketch)

    def _show_outcome(self, matching: Matching, outcome: Outcome | None) -> None:
        self.show_matching(matching)
        if matching.refusal:
            raise InputError(matching.refusal.cause)
        self.outcome, self.pane = outcome, "result"


def _inputs(
    model: Network | Graph | Source | None,
    mixed: TableSource | None,
    baseline: TableSource | None,
    reading: Reading,
) -> Inputs:
    if isinstance(model, Upload):
        sketch = Sketch.read(model)
    elif isinstance(model, str | os.PathLike):
        sketch = Sketch.of(read_model(model), Path(model).name)
    elif getattr(model, "cpds", None):
        sketch = Sketch.of(Network.from_pgmpy(model), "network.bif")
    elif model is not None and model_nodes(model):
        sketch = (
            Sketch.of(model, "network.bif")
            if isinstance(model, Network)
            else Sketch.of(model.copy())
        )
    else:
        sketch = Sketch()
    sheets = [
        None if source is None else Sheet.read(source, role, sketch.graph, name)
        for role, source, name in (
            ("mixed", mixed, reading.sheet),
            ("baseline", baseline, reading.baseline_sheet),
        )
    ]
    return Inputs(sketch, Tables(sheets[0], sheets[1], reading, chosen=reading))
