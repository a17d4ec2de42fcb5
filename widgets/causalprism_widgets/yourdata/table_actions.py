"""Opening tables, and settling how they are read."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from causalprism.columns.names import Names, aliases
from causalprism.columns.suggestions import likely_condition
from causalprism.formats.sources import Upload
from causalprism.problems.sketch import remove_node
from causalprism_widgets.jobs import Job
from causalprism_widgets.workbooks import Workbook, read_or_ask
from causalprism_widgets.yourdata.base import InputsPanel
from causalprism_widgets.yourdata.inputs import Sheet

_QUICK_BYTES = 2 * 10**6


class TableActions(InputsPanel):
    workbook: tuple[str, Workbook] | None = None
    """An upload that waits for the choice of its sheet, after its role."""
    sought = ""
    """Only the nodes with this in their names are listed."""

    @cached_property
    def opening(self) -> dict[str, Job]:
        """A job for each role, so that the second file need not wait for the first."""
        return {"mixed": Job(self), "baseline": Job(self)}

    def on_open_table(self, role: str, file: Upload, sheet: str | None = None) -> None:
        def arrive(read: Sheet | Workbook) -> None:
            if isinstance(read, Workbook):
                self.workbook = (role, read)
            else:
                self._set_sheet(role, read)

        self.workbook = None
        read = partial(Sheet.read, file, role, self.inputs.sketch.graph, sheet)
        is_quick = len(file.data) <= _QUICK_BYTES
        self.opening[role].start(partial(read_or_ask, file, read), arrive, is_quick=is_quick)

    def on_cancel_opening(self, role: str) -> None:
        self.opening[role].cancel()

    def on_sheet(self, name: str | None) -> None:
        """None gives up the workbook."""
        waiting, self.workbook = self.workbook, None
        if waiting and name is not None:
            role, workbook = waiting
            self.on_open_table(role, workbook.file, name)

    def on_remove_table(self, role: str) -> None:
        self._set_sheet(role, None)

    def on_condition(self, value: str) -> None:
        self._reserve(value, condition=value, control=())

    def on_counts(self, value: str) -> None:
        self._reserve(value, counts=value or None)

    def on_depth(self, value: str) -> None:
        """``value`` is "" to go by the data, "none", or a column's name after a colon."""
        column = value.partition(":")[2]
        self._reserve(column, depth=column or (False if value else None))

    def on_add_covariate(self, value: str) -> None:
        if value:
            self._reserve(value, covariates=(*self.inputs.reading.covariates, value))

    def on_remove_covariate(self, value: str) -> None:
        self.edit_reading(covariates=tuple(c for c in self.inputs.reading.covariates if c != value))

    def on_find_node(self, value: str) -> None:
        self.sought = value.strip()

    def on_add_control(self, value: str) -> None:
        if value:
            self.edit_reading(control=(*self.inputs.reading.control, value))

    def on_remove_control(self, value: str) -> None:
        self.edit_reading(control=tuple(c for c in self.inputs.reading.control if c != value))

    def on_column(self, node: str, value: str) -> None:
        columns = {**self.inputs.tables.reading.columns, node: value}
        self.edit_reading(columns={n: c for n, c in columns.items() if c not in ("", n)})

    def on_levels(self, value: str) -> None:
        if value != "by node":
            self.edit_reading(levels=int(value) if value else None)

    def on_node_levels(self, node: str, value: str) -> None:
        levels, experiment = self.inputs.reading.levels, self.matching.experiment
        if not isinstance(levels, Mapping):
            variables = experiment.variables if experiment else ()
            levels = {one.name: levels for one in variables if levels and one.cuts}
        levels = {**levels, node: int(value or 0)}
        self.edit_reading(levels={name: count for name, count in levels.items() if count} or None)

    def on_remedy(self, index: int = 0) -> None:
        if index >= len(self.matching.remedies):
            return
        _, option, value = self.matching.remedies[index]
        if isinstance(value, Mapping):
            self.edit_reading(columns={**self.inputs.tables.reading.columns, **value})
        elif option == "control":
            self.edit_reading(control=tuple(value) if isinstance(value, list) else (str(value),))
        else:
            self._reserve(str(value), **{option: value})

    def _reserve(self, column: str, **changes: Any) -> None:
        """Give a column another use than as a node. A node that nothing was drawn to gives way."""
        sketch, tables = self.inputs.sketch, self.inputs.tables
        if sketch.file_name is None and column in sketch.graph and not sketch.graph.degree[column]:
            sketch = remove_node(sketch, column)
        self.edit(sketch=sketch, tables=tables.choosing(**changes))

    def _set_sheet(self, role: str, sheet: Sheet | None) -> None:
        """Change a table, and apply those of the user's choices whose columns it has."""
        old = self.inputs.tables
        tables = replace(old, mixed=sheet) if role == "mixed" else replace(old, baseline=sheet)
        reading, names = tables.chosen, tables.columns
        find = Names(names).find
        condition = reading.condition if role == "mixed" else old.reading.condition
        if role == "mixed" and sheet and condition not in ("", *sheet.table.columns):
            condition = likely_condition(sheet.table, self.inputs.sketch.graph)
        reading = replace(
            reading,
            condition=(condition or None) if tables.mixed else None,
            sheet=tables.mixed.name if tables.mixed else None,
            baseline_sheet=tables.baseline.name if tables.baseline else None,
            counts=reading.counts and find(reading.counts),
            depth=reading.depth and find(reading.depth),
            covariates=tuple(filter(None, map(find, reading.covariates))),
            columns={
                n: c
                for n, c in reading.columns.items()
                if {*aliases(reading.columns, n)} & {*names}
            },
        )
        conditions = replace(tables, reading=reading).conditions if reading.control else []
        reading = replace(reading, control=tuple(c for c in reading.control if c in conditions))
        self.pane, self.sought = "tables", ""
        self.edit(tables=replace(tables, reading=reading))
