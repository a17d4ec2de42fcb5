"""The store of the tab's inputs, whose undo does not hoard large tables."""

from dataclasses import replace

from causalprism_widgets.store import WorkStore
from causalprism_widgets.yourdata.inputs import Inputs, Sheet

_MOST_CELLS_KEPT = 10**6


class InputsStore(WorkStore[Inputs]):
    def notify(self) -> None:
        # A large table is kept until it has been replaced twice. Every graph is kept.
        if self.past and _sheets(last := self.past[-1].value) != _sheets(self.value):
            self.past = [
                # Under a new name, lest it overwrite the browser's draft, which has the table.
                old._replace(value=replace(old.value, tables=last.tables), work=f"{old.work}+")
                if old.value.tables.cells > _MOST_CELLS_KEPT and _sheets(old.value) - _sheets(last)
                else old
                for old in self.past
            ]
        super().notify()


def _sheets(inputs: Inputs) -> set[Sheet | None]:
    return {inputs.tables.mixed, inputs.tables.baseline} - {None}
