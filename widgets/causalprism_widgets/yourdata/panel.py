"""The "Your data" tab."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from causalprism.analysis.mixtures import solve_conditions
from causalprism.analysis.recipe import Reading, Solving
from causalprism.columns.experiment import model_nodes
from causalprism.columns.roles import Levels
from causalprism.errors import InputError
from causalprism.formats.sources import Source, Upload
from causalprism.formats.tables.reading import TABLE_SUFFIXES, TableSource
from causalprism.formats.typed import parse_number
from causalprism.mixtures.lifting.finite import EPSILON
from causalprism.mixtures.result import Result
from causalprism.model.graphs import Graph
from causalprism.model.network import Network
from causalprism.problems.network_files import GRAPH_SUFFIXES, NETWORK_SUFFIXES, read_model
from causalprism.progress import Progress
from causalprism_widgets.jobs import Job
from causalprism_widgets.rendering import render
from causalprism_widgets.view import Download
from causalprism_widgets.yourdata import samples
from causalprism_widgets.yourdata.graph_actions import GraphActions
from causalprism_widgets.yourdata.inputs import Inputs, Sheet, Tables
from causalprism_widgets.yourdata.matching import Matching
from causalprism_widgets.yourdata.outcome import Outcome
from causalprism_widgets.yourdata.sketch import Sketch
from causalprism_widgets.yourdata.table_actions import TableActions


class YourData(GraphActions, TableActions):
    """Bring a graph and tables, and leave with targets, a report and a script.

    It may start from the arguments of ``cp.match_tables``. With ``keep_draft``, the browser keeps
    a drawn graph across reloads.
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
        keep_draft: bool = False,
    ) -> None:
        reading = Reading(
            condition=condition,
            control=(control,) if isinstance(control, str) else tuple(control),
            counts=counts,
            levels=levels,
            columns=dict(columns or {}),
        )
        self.keeps_draft = keep_draft
        self.outcome: Outcome | None = None
        self.saving = Job(self)
        self._condition = ""
        super().__init__(_inputs(model, mixed, baseline, reading), "cp-yourdata")

    @property
    def model(self) -> Network | Graph:
        """The network, or a copy of the graph, that is on the canvas."""
        model = self.sketch.model
        return model if isinstance(model, Network) else model.copy()

    @property
    def results(self) -> dict[str, Result]:
        """Each condition's result; "" names a lone one. Empty if the inputs have changed."""
        is_fresh = self.outcome is not None and self.outcome.inputs == self.inputs
        return dict(self.outcome.results) if self.outcome and is_fresh else {}

    @property
    def result(self) -> Result | None:
        """The result of the condition that is shown."""
        results = self.results
        return results[self.condition_among(results)] if results else None

    def condition_among(self, names: Mapping[str, object]) -> str:
        return self._condition if self._condition in names else next(iter(names), "")

    def render(self) -> str:
        # An empty draft asks the browser for the one that it kept.
        is_touched = self.history.past or self.history.future or self.sketch.graph
        draft = (Sketch() if self.sketch.file_name else self.sketch).draft() if is_touched else ""
        return render(
            "yourdata/panel.html",
            panel=self,
            inputs=self.inputs,
            draft=draft,
            epsilon=self.inputs.solving.epsilon or EPSILON,
            graph_endings=",".join(NETWORK_SUFFIXES + GRAPH_SUFFIXES),
            table_endings=",".join(TABLE_SUFFIXES),
        )

    def on_restore(self, draft: str) -> None:
        if (sketch := Sketch.from_draft(draft)).graph and not self.sketch.graph:
            self.fittings += 1
            self.edit(sketch=sketch)
            self.tell("The graph that you drew is back. Tables are not kept, so add them again.")

    def on_sample(self, layout: str) -> None:
        files = samples.sample_files()
        tables = {role: files[name] for role, name in samples.LAYOUTS[layout].items()}
        reading = Reading(condition=None if "baseline" in tables else "guide")
        self._start_from(
            _inputs(files[samples.GRAPH], tables["mixed"], tables.get("baseline"), reading)
        )
        self.on_run()

    def on_save_samples(self) -> Download:
        return Download("causalprism-sample.zip", samples.sample_archive())

    def on_clear(self) -> None:
        self._start_from(Inputs())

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
        if lack := inputs.lack:
            raise InputError(lack)

        def work(progress: Progress) -> tuple[Matching, Outcome | None]:
            progress(0, "Reading the tables")
            matching = known if known.experiment or known.refusal else Matching.of(inputs)
            if (experiment := matching.experiment) is None:
                return matching, None
            results = solve_conditions(experiment, progress=progress, **inputs.solving.options())
            return matching, Outcome(inputs, experiment, results)

        self.is_drawing = False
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
        self.saving.start(lambda _: outcome.download(ending), self.offer)

    def on_save_script(self) -> Download:
        return Download("analysis.py", f"{self.inputs.recipe().python()}\n".encode())

    def _show_outcome(self, matching: Matching, outcome: Outcome | None) -> None:
        self.show_matching(matching)
        if outcome is None:
            raise InputError(matching.cause)
        self.outcome, self.pane = outcome, "result"

    def _start_from(self, inputs: Inputs) -> None:
        self.say_how_to_undo()
        self.fittings += 1
        self.is_drawing = False
        self.edit(**vars(inputs))


def _inputs(
    model: Network | Graph | Source | None,
    mixed: TableSource | None,
    baseline: TableSource | None,
    reading: Reading,
) -> Inputs:
    if isinstance(model, Upload | str | os.PathLike):
        name = model.name if isinstance(model, Upload) else Path(model).name
        sketch = Sketch.of(read_model(model), name)
    elif model is not None and model_nodes(model):
        sketch = (
            Sketch.of(model, "network.bif")
            if isinstance(model, Network)
            else Sketch.of(model.copy())
        )
    else:
        sketch = Sketch()
    sheets = [
        None if source is None else Sheet.read(source, role, sketch.graph)
        for role, source in (("mixed", mixed), ("baseline", baseline))
    ]
    return Inputs(sketch, Tables(sheets[0], sheets[1], reading))
