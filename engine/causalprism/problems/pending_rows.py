"""Rows as they were typed into a CPD. One is applied once it sums to 1, and waits until then."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from causalprism.arrays import Floats
from causalprism.errors import InputError
from causalprism.formats.number_entry import parse_number
from causalprism.model.node import Node
from causalprism.model.rounding import FLOAT_ERROR
from causalprism.phrases import plural
from causalprism.problems.network_edits import scaled_to_one

Cells = Mapping[int, Mapping[int, str]]
"""Text by row and column."""


@dataclass(frozen=True, eq=False)
class PendingRows:
    cpd: Floats
    """With every typed row that could be applied."""
    cells: Cells = field(default_factory=dict)

    @cached_property
    def faults(self) -> dict[int, str]:
        """Why each row that waits cannot be applied."""
        return self._read()[1]

    def fit(self, node: Node) -> bool:
        """Whether the node's CPD is still the one that was typed in."""
        return self.cpd.shape == node.cpd.shape and np.allclose(self.cpd, node.cpd, 0, FLOAT_ERROR)

    def with_rows(self, cells: Cells) -> PendingRows:
        rows, columns = max(cells) + 1, max(map(max, cells.values())) + 1
        if rows > self.cpd.shape[0] or columns > self.cpd.shape[1]:
            raise InputError(
                f"That reaches to row {rows} and column {columns}, but this CPD has "
                f"{plural(self.cpd.shape[0], 'row')} and {plural(self.cpd.shape[1], 'column')}."
            )
        typed = {**self.cells, **cells}
        return PendingRows(PendingRows(self.cpd, typed)._read()[0], typed)

    def waiting(self) -> PendingRows:
        """Without the text of the rows that were applied."""
        return PendingRows(self.cpd, {row: self.cells[row] for row in self.faults})

    def normalised(self) -> PendingRows:
        cpd = self.cpd.copy()
        for row in self.faults:
            cpd[row] = scaled_to_one(read_row(cpd[row], self.cells[row])[None])[0]
        return PendingRows(cpd)

    def _read(self) -> tuple[Floats, dict[int, str]]:
        cpd, faults = self.cpd.copy(), {}
        for row, cells in self.cells.items():
            try:
                values = read_row(cpd[row], cells)
            except InputError as fault:
                faults[row] = str(fault)
                continue
            # A file's rounded rows are forgiven, but 0.9 and 0.09 from a keyboard are a slip.
            if abs(values.sum() - 1) > FLOAT_ERROR:
                faults[row] = f"This row sums to {values.sum():.10g}, not 1."
            else:
                cpd[row] = values
        return cpd, faults


def read_row(current: Floats, cells: Mapping[int, str]) -> Floats:
    """A CPD row with the typed ``cells`` in place. The sum is not checked.

    What the others leave goes to the blank cells, or else to the only cell that was not typed.
    """
    row = current.copy()
    blank = [column for column, text in cells.items() if not text.strip()]
    for column, text in cells.items():
        if text.strip():
            row[column] = parse_number(text)
            if row[column] < 0:
                raise InputError(f"{text.strip()} is negative, and a probability cannot be.")
    untouched = [column for column in range(len(row)) if column not in cells]
    rest = blank or (untouched if len(untouched) == 1 else [])
    left = 1 - np.delete(row, rest).sum()
    if rest and (blank or left > -FLOAT_ERROR):
        row[rest] = round(left / len(rest), 15) if left > FLOAT_ERROR else 0
    return row
