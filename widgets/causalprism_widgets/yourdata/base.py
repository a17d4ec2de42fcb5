"""The inputs of the tab, kept matched to each other."""

from dataclasses import replace
from typing import Any

from causalprism_widgets.jobs import Job
from causalprism_widgets.keeping import KeepingView
from causalprism_widgets.yourdata.inputs import Inputs
from causalprism_widgets.yourdata.matching import Matching
from causalprism_widgets.yourdata.store import InputsStore

# Smaller tables are matched before the page is redrawn, so that nothing flickers.
_MOST_CELLS_MATCHED_AT_ONCE = 500_000


class InputsPanel(KeepingView[Inputs]):
    kept_as = "data"

    def __init__(self, inputs: Inputs, css_class: str, **widget: Any) -> None:
        self.store = InputsStore(inputs)
        self.matching = Matching(inputs) if inputs.lack else Matching.of(inputs)
        self.job = Job(self)
        self.pane = "tables"
        self._question = inputs.question
        super().__init__(css_class, **widget)
        self.follow(self.store, self._match)
        self.follow(self.store)

    @property
    def inputs(self) -> Inputs:
        return self.store.value

    def edit(self, **changes: Any) -> None:
        self.store.edit(lambda inputs: replace(inputs, **changes))

    def edit_reading(self, **changes: Any) -> None:
        self.edit(tables=self.inputs.tables.choosing(**changes))

    def on_cancel(self) -> None:
        self.job.cancel()

    def show_matching(self, matching: Matching) -> None:
        self.matching = matching
        if matching.refusal:
            self.pane = "tables"

    def _match(self) -> None:
        """Drop whatever was under way for the last inputs, and match the new ones."""
        inputs = self.inputs
        if inputs.question == self._question:
            return
        self._question = inputs.question
        self.job.cancel()
        if self.matching.serves(inputs) and (self.matching.experiment or self.matching.refusal):
            return
        self.matching = Matching(inputs)
        if inputs.lack:
            self.pane = "tables"
        else:
            is_quick = inputs.tables.cells <= _MOST_CELLS_MATCHED_AT_ONCE
            self.job.start(
                lambda _: Matching.of(inputs),
                self.show_matching,
                is_quick=is_quick,
                doing="Reading the tables",
            )
