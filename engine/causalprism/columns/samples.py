"""The coded rows of one sample, and the plain account of how they were read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causalprism.arrays import Booleans, Codes, Floats, Integers
from causalprism.columns.cells import Numbers
from causalprism.errors import InputError
from causalprism.formats.tables.table import Table
from causalprism.model.rows import MISSING, Rows
from causalprism.model.variables import Kind, Variable
from causalprism.phrases import plural

_BINS = 24


@dataclass(frozen=True, eq=False)
class CodedTable:
    table: Table
    columns: Mapping[str, str]
    """The column of each variable."""
    unused: tuple[str, ...]
    codes: Mapping[str, Codes]
    numbers: Mapping[str, Numbers]
    counts: Floats | None
    depth: Floats | None
    nodes: Sequence[str]

    @cached_property
    def is_usable(self) -> Booleans:
        """Whether each row has a value for some node, and any count and depth that it needs."""
        usable = np.zeros(len(self.table), bool)
        for node in self.nodes:
            numbers = self.numbers.get(node)
            usable |= self.codes[node] != MISSING if numbers is None else ~np.isnan(numbers)
            if usable.all():
                break
        if self.counts is not None:
            usable &= ~np.isnan(self.counts)
        return usable if self.depth is None else usable & (self.depth > 0)

    def repeats(self, other: "CodedTable", *, is_one_source: bool) -> bool:
        """Whether the two hold the same rows, in an order or a variety that chance cannot match."""
        if len(self.table) != len(other.table) or not all(
            np.isclose(np.nansum(ours), np.nansum(theirs))  # which nearly always settles it at once
            for ours, theirs in zip(self._values(), other._values(), strict=True)
        ):
            return False
        ours, theirs = (
            pd.util.hash_pandas_object(pd.DataFrame(np.array(values, float).T), index=False)
            for values in (self._values(), other._values())
        )
        if np.array_equal(ours, theirs):
            return is_one_source or len(ours) > 100
        return ours.nunique() > 20 and np.array_equal(np.sort(ours), np.sort(theirs))

    def _values(self) -> list[Numbers]:
        counts = np.broadcast_to(1.0, len(self.table)) if self.counts is None else self.counts
        return [*{**self.codes, **self.numbers}.values(), counts]


@dataclass(frozen=True)
class ColumnReading:
    node: str
    column: str
    kind: Kind
    is_covariate: bool
    states: dict[str, float]
    """How many observations show each state. Empty for numbers that were not cut."""
    cuts: tuple[float, ...]
    """The top of each level but the last, if the column was cut."""
    missing: int
    """How many rows have no value here."""
    bins: tuple[float, ...] = ()
    """For numbers, the edges of the ``histogram``. Every sample has the same ones."""
    histogram: tuple[float, ...] = ()
    """How many observations fall in each bin. The two outer bins take in the tails."""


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

    def __init__(self, coded: CodedTable, positions: Integers | None, condition: str = "") -> None:
        self.coded, self.condition = coded, condition
        self.name = coded.table.name + (f" ({condition})" if condition else "")
        given = np.arange(len(coded.table)) if positions is None else positions
        self.positions = given if coded.is_usable.all() else given[coded.is_usable[given]]
        self.left_out = len(given) - len(self.positions)
        if coded.counts is not None:
            self.positions = self.positions[coded.counts[self.positions] > 0]
        if not len(self.positions):
            raise InputError(f"{self.name} has no rows to use: each is blank, or counts as 0.")

    def rows(self, names: Sequence[str] | None = None) -> Rows:
        """Taken anew each time, so that a screen never holds every condition's at once."""
        coded = self.coded
        own = slice(None) if len(self.positions) == len(coded.table) else self.positions
        names = list(coded.columns) if names is None else names
        return Rows(
            codes={name: coded.codes[name][own] for name in names if name in coded.codes},
            labels=coded.table.frame.index[own],
            counts=None if coded.counts is None else coded.counts[own],
            left_out=self.left_out,
            numbers={
                n: np.asarray(coded.numbers[n][own], float) for n in names if n in coded.numbers
            },
            depth=None if coded.depth is None else coded.depth[own],
            name=self.name,
        )

    def notes(self) -> list[str]:
        if not self.left_out:
            return []
        lacks = {"count": self.coded.counts, "depth": self.coded.depth}
        lack = " or no ".join(["values", *(what for what in lacks if lacks[what] is not None)])
        return [f"{self.name}: left out {plural(self.left_out, 'row')} with no {lack}."]

    def reading(
        self, role: str, variables: Sequence[Variable], bins: Mapping[str, Floats]
    ) -> TableReading:
        rows, columns = self.rows([variable.name for variable in variables]), []
        for one in variables:
            states, edges, histogram = {}, bins.get(one.name, np.empty(0)), np.empty(0)
            if one.states:
                counts = np.bincount(rows.codes[one.name], rows.counts, MISSING + 1).tolist()
                states = dict(zip(one.states, counts, strict=False))
            if len(edges):
                values = rows.numbers[one.name].clip(edges[0], edges[-1])
                histogram = np.histogram(values, edges, weights=rows.counts)[0]
            column, missing = self.coded.columns[one.name], int(rows.is_blank(one.name).sum())
            summary = one.cuts, missing, tuple(edges.tolist()), tuple(histogram.tolist())
            columns.append(
                ColumnReading(one.name, column, one.kind, one.is_covariate, states, *summary)
            )
        sizes = len(rows), rows.total, self.left_out
        name, unused = self.coded.table.name, self.coded.unused
        return TableReading(name, role, self.condition, *sizes, tuple(columns), unused)


def shared_bins(columns: Sequence[Numbers]) -> Floats:
    """Edges that suit a variable in every table: equal steps, or equal ratios if it is skewed."""
    values = np.concatenate([column[:: 1 + len(column) // 10_000] for column in columns])
    values = values[~np.isnan(values)].astype(float)
    low, middle, high = np.quantile(values if len(values) else [0], [0.005, 0.5, 0.995])
    if high - low < _BINS and not (values % 1).any():
        return np.arange(np.floor(low), np.ceil(high) + 2) - 0.5
    if low > 0 and high - middle > 4 * (middle - low):
        return np.geomspace(low, high, _BINS + 1)
    return np.linspace(low, high if high > low else low + 1, _BINS + 1)
