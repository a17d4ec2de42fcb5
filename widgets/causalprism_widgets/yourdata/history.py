"""Undo and redo for the tab's inputs."""

from dataclasses import replace

from causalprism_widgets.history import History
from causalprism_widgets.yourdata.inputs import Inputs, Sheet

_MOST_CELLS_KEPT = 10**6


class InputsHistory(History[Inputs]):
    def record(self, inputs: Inputs) -> None:
        last = self.present
        if inputs == last and inputs.sketch.positions == last.sketch.positions:
            return
        if _sheets(inputs) != _sheets(last):
            # A large table is kept until it has been replaced twice. Every graph is kept.
            self.past = [
                replace(old, tables=last.tables)
                if old.tables.cells > _MOST_CELLS_KEPT and _sheets(old) - _sheets(last)
                else old
                for old in self.past
            ]
        super().record(inputs)


def _sheets(inputs: Inputs) -> set[Sheet | None]:
    return {inputs.tables.mixed, inputs.tables.baseline} - {None}
