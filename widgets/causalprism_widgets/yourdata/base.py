"""The inputs of the tab, with their history, kept matched to each other."""

from dataclasses import replace
from typing import Any

from causalprism.analysis.recipe import Reading
from causalprism_widgets.jobs import Job
from causalprism_widgets.view import View
from causalprism_widgets.yourdata.history import InputsHistory
from causalprism_widgets.yourdata.inputs import Inputs
from causalprism_widgets.yourdata.matching import Matching

# Smaller tables are matched before the page is redrawn, so that nothing flickers.
_MOST_CELLS_MATCHED_AT_ONCE = 500_000


class InputsPanel(View):
    def __init__(self, inputs: Inputs, css_class: str) -> None:
        self.history = InputsHistory(inputs)
        self.matching = Matching(inputs) if inputs.lack else Matching.of(inputs)
        self.job = Job(self)
        self.pane = "tables"
        self.cycle: list[str] = []
        self.fittings = 0
        """How many times the canvas had to zoom to fit."""
        super().__init__(css_class)

    @property
    def inputs(self) -> Inputs:
        return self.history.present

    def edit(self, **changes: Any) -> None:
        before = self.inputs
        self.history.record(replace(before, **changes))
        self._follow(before)

    def edit_reading(self, **changes: Any) -> None:
        reading: Reading = replace(self.inputs.tables.reading, **changes)
        self.edit(tables=replace(self.inputs.tables, reading=reading))

    def on_undo(self) -> None:
        before = self.inputs
        self.history.undo()
        self._follow(before)

    def on_redo(self) -> None:
        before = self.inputs
        self.history.redo()
        self._follow(before)

    def on_cancel(self) -> None:
        self.job.cancel()

    def show_matching(self, matching: Matching) -> None:
        self.matching = matching
        if matching.refusal:
            self.pane = "tables"

    def _follow(self, before: Inputs) -> None:
        """Drop whatever was under way for the inputs ``before``, and match the new ones."""
        inputs = self.inputs
        self.cycle = []
        if inputs == before:
            return
        self.job.cancel()
        if self.matching.serves(inputs) and (self.matching.experiment or self.matching.refusal):
            return
        self.matching = Matching(inputs)
        if inputs.lack:
            self.pane = "tables"
        elif inputs.tables.cells <= _MOST_CELLS_MATCHED_AT_ONCE:
            self.show_matching(Matching.of(inputs))
        else:
            self.job.start(lambda _: Matching.of(inputs), self.show_matching)
            self.job.doing = "Reading the tables"
