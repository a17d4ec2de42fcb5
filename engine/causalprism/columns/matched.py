"""A table whose columns are matched to nodes, and the plain account of how it was read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from causalprism.arrays import Codes, Floats, Integers
from causalprism.errors import InputError
from causalprism.formats.tables.table import Table
from causalprism.model.rows import MISSING, Rows
from causalprism.phrases import listing, plural


@dataclass(frozen=True)
class MatchedTable:
    table: Table
    columns: Mapping[str, str]
    """The column of each node."""
    unused: tuple[str, ...]
    counts: Floats | None


@dataclass(frozen=True)
class Coding:
    """One node's states, and its codes in each table."""

    states: tuple[str, ...]
    codes: Sequence[Codes]
    cuts: tuple[float, ...] = ()
    merged: Sequence[str] = ()
    """Spellings that were taken as one state."""


@dataclass(frozen=True)
class ColumnReading:
    node: str
    column: str
    states: dict[str, float]
    """How many of the observations that were kept show each state."""
    cuts: tuple[float, ...]
    """The top of each level but the last, if the column was cut."""
    missing: int
    """How many rows have no value here."""


@dataclass(frozen=True)
class TableReading:
    """How a table, or one condition's part of it, was read."""

    name: str
    role: str
    """Either "baseline" or "mixed"."""
    condition: str
    rows: int
    """How many rows were kept."""
    observations: float
    """What those rows stand for, which differs from ``rows`` if they have counts."""
    left_out: int
    columns: tuple[ColumnReading, ...]
    unused_columns: tuple[str, ...]


class Part:
    """The rows of a table that are one sample: all of them, or those of some conditions."""

    def __init__(
        self,
        matched: MatchedTable,
        codes: Mapping[str, Codes],
        positions: Integers | None = None,
        condition: str = "",
    ) -> None:
        self.matched, self.condition = matched, condition
        self.name = matched.table.name + (f" ({condition})" if condition else "")
        rows = Rows(codes, matched.table.frame.index, matched.counts)
        rows = rows if positions is None else _taken(rows, positions)
        gaps = {n: column == MISSING for n, column in rows.codes.items() if column.max() == MISSING}
        self.missing = {node: int(gap.sum()) for node, gap in gaps.items()}
        if gaps or rows.counts is not None:
            incomplete = np.zeros(len(rows), bool) if rows.counts is None else np.isnan(rows.counts)
            for gap in gaps.values():
                incomplete |= gap
            kept = ~incomplete if rows.counts is None else ~incomplete & (rows.counts > 0)
            rows = _taken(rows, np.flatnonzero(kept), left_out=int(incomplete.sum()))
        self.rows = rows
        if not len(rows):
            raise InputError(
                f"{self.name} has no rows to use: {self._gaps() or 'all counts are 0'}."
            )

    def notes(self) -> list[str]:
        if not self.rows.left_out:
            return []
        left_out = plural(self.rows.left_out, "incomplete row")
        return [f"{self.name}: left out {left_out}, as {self._gaps() or 'a count is missing'}."]

    def reading(self, role: str, codings: Mapping[str, Coding]) -> TableReading:
        columns = []
        for node, coding in codings.items():
            counts = np.bincount(self.rows.codes[node], self.rows.counts, len(coding.states))
            states = dict(zip(coding.states, counts.tolist(), strict=True))
            column, missing = self.matched.columns[node], self.missing.get(node, 0)
            columns.append(ColumnReading(node, column, states, coding.cuts, missing))
        return TableReading(
            name=self.matched.table.name,
            role=role,
            condition=self.condition,
            rows=len(self.rows),
            observations=self.rows.total,
            left_out=self.rows.left_out,
            columns=tuple(columns),
            unused_columns=self.matched.unused,
        )

    def _gaps(self) -> str:
        worst = sorted(self.missing, key=self.missing.__getitem__, reverse=True)
        gaps = listing(f"{self.matched.columns[node]} ({self.missing[node]:,})" for node in worst)
        return gaps and f"cells are blank or NA in {gaps}"


def _taken(rows: Rows, positions: Integers, left_out: int = 0) -> Rows:
    codes = {node: column.take(positions) for node, column in rows.codes.items()}
    counts = None if rows.counts is None else rows.counts.take(positions)
    return Rows(codes, rows.labels.take(positions), counts, left_out)
