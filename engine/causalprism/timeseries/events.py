"""From a column to its events: the states whose impacts are measured against a reference state."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import Booleans, Floats, Integers
from causalprism.columns.kinds import TRUTH, Column
from causalprism.columns.names import Names
from causalprism.errors import InputError
from causalprism.timeseries.timeline import Timeline

BLANK = "(blank)"


@dataclass(frozen=True)
class Coding:
    """How a column becomes events. What is left out gets its default."""

    cuts: tuple[float, ...] = ()
    """The levels at which numbers are cut. A value equal to a level falls below it."""
    reference: str | None = None


CodingLike = Coding | str | float | Sequence[float] | None
"""A reference state, one or more levels to cut at, or None for the default."""


@dataclass(frozen=True, eq=False)
class Variable:
    """A column as states."""

    name: str
    states: tuple[str, ...]
    reference: str
    cuts: tuple[float, ...]
    codes: Integers
    """A position in ``states`` for each row of the table, or -1 where it is not known."""

    @property
    def events(self) -> tuple[str, ...]:
        return tuple(state for state in self.states if state != self.reference)

    def event_name(self, state: str) -> str:
        """``meal``, ``dose=high`` or ``glucose > 110``."""
        if state in ("1", "true") and {*self.states} - {BLANK} in ({"0", "1"}, {"false", "true"}):
            return self.name
        return f"{self.name}{' ' if self.cuts else '='}{state}"

    def with_blank_state(self) -> "Variable":
        codes = np.where(self.codes < 0, len(self.states), self.codes)
        return replace(self, states=(*self.states, BLANK), codes=codes)

    def occurs(self, state: str, timeline: Timeline) -> Booleans:
        return _any_row(self.codes == self.states.index(state), timeline)

    def is_known(self, timeline: Timeline) -> Booleans:
        return _any_row(self.codes >= 0, timeline)


def _any_row(holds: Booleans, timeline: Timeline) -> Booleans:
    holds = holds[: len(timeline)] if timeline.is_table_order else holds[timeline.rows]
    if len(timeline) == len(holds):
        return holds
    return np.logical_or.reduceat(holds, timeline.first_rows)


def measurements(column: Column, timeline: Timeline) -> Floats:
    """A numeric column's value at each point, or NaN."""
    values: Floats = column.values.to_numpy()
    values = values[: len(timeline)] if timeline.is_table_order else values[timeline.rows]
    if np.isinf(values).any():
        raise InputError(f"Column {column.name!r} holds an infinite value.")
    if len(timeline) == len(values):
        return values
    known = ~np.isnan(values)
    sums = np.add.reduceat(np.where(known, values, 0), timeline.first_rows)
    counts = np.add.reduceat(known, timeline.first_rows, dtype=np.intp)
    means: Floats = sums / np.where(counts > 0, counts, np.nan)
    return means


def code_column(column: Column, wish: CodingLike, timeline: Timeline | None = None) -> Variable:
    """The states of a column. After resampling, a number is cut by its mean over each step."""
    name, coding = column.name, _read_coding(column.name, wish)
    cuts: tuple[float, ...] = ()
    states: tuple[str, ...]
    if column.kind in ("flag", "number"):
        values = column.values.to_numpy()
        if column.kind == "flag" and not coding.cuts:
            states = ("0", "1") if column.is_numeric else ("false", "true")
            codes = _band(values, (0.5,))
        elif not coding.cuts and (coding.reference not in (None, BLANK) or _is_one_mark(values)):
            codes, found = pd.factorize(values, sort=True)
            states = tuple(f"{value:.15g}" for value in found)
        else:
            if timeline is not None and len(timeline) < len(timeline.rows):
                repeats = np.diff(timeline.first_rows, append=len(timeline.rows))
                values = np.full(len(values), np.nan)
                values[timeline.rows] = np.repeat(measurements(column, timeline), repeats)
            cuts = coding.cuts or (_median_cut(values),)
            states, codes = _band_names(cuts), _band(values, cuts)
        reference = states[0]
    elif column.kind == "category" and not coding.cuts:
        states, codes = tuple(column.values.cat.categories), column.values.cat.codes.to_numpy()
        reference = states[np.bincount(codes[codes >= 0]).argmax()]
    else:
        if column.fault:
            raise InputError(column.fault)
        if column.kind == "text":
            limits.require_within(
                limits.STATES, column.values.nunique(), f"states in column {name!r}"
            )
        what = "cut at levels" if coding.cuts else "a cause"
        raise InputError(f"Column {name!r} cannot be {what}: it holds {_HOLDS[column.kind]}.")
    limits.require_within(limits.STATES, len(states), f"states in column {name!r}")

    variable = Variable(name, states, reference, cuts, codes.astype(np.int16, copy=False))
    if coding.reference == BLANK or _is_event_log(variable):
        if column.kind == "flag" and not cuts:
            variable = replace(variable, codes=np.maximum(variable.codes, 0))
        else:
            variable = replace(variable.with_blank_state(), reference=BLANK)
    if coding.reference is None:
        return variable
    wanted = coding.reference
    if column.kind == "flag" and not cuts and wanted.lower() in (*TRUTH, BLANK):
        wanted = states[TRUTH.get(wanted.lower(), 0)]
    return replace(variable, reference=Names(variable.states, name, "state").require(wanted))


_HOLDS = {
    "date": "dates",
    "clock": "times of day",
    "category": "no numbers",
    "text": "free text",
    "empty": "nothing",
}


def _read_coding(name: str, wish: CodingLike) -> Coding:
    if wish is None or isinstance(wish, str | bool):
        return Coding(reference=None if wish is None else str(wish))
    coding = wish if isinstance(wish, Coding) else Coding()
    levels = wish.cuts if isinstance(wish, Coding) else wish
    try:
        cuts = sorted(set(map(float, levels if isinstance(levels, Iterable) else [levels])))
    except (TypeError, ValueError):
        cuts = [np.nan]
    if not np.isfinite(cuts).all():
        raise InputError(f"The levels at which to cut {name!r} must be numbers, not {levels!r}.")
    return replace(coding, cuts=tuple(cuts))


def _is_event_log(variable: Variable) -> bool:
    """Whether the column is filled in only when something happens."""
    blanks = int(np.count_nonzero(variable.codes < 0))
    if blanks == 0:
        return False
    known = variable.codes[variable.codes >= 0]
    if variable.states in (("0", "1"), ("false", "true")):
        return bool(known.all())
    return 2 * blanks > len(variable.codes) or len(variable.states) == 1


def _is_one_mark(values: Floats) -> bool:
    """Whether each cell is blank or holds the same number, which leaves nothing to cut."""
    return bool(np.isnan(values.sum()) and np.fmin.reduce(values) == np.fmax.reduce(values))


def _median_cut(values: Floats) -> float:
    """The median or, where nothing lies above it, the next value down."""
    known = values[~np.isnan(values)]
    if not len(known):
        return 0.0
    middle = (len(known) - 1) // 2
    known.partition(middle)
    median = known[middle] if len(known) % 2 else (known[middle] + known[middle + 1 :].min()) / 2
    if median == known[middle:].max() and known.min() < median:
        median = known[known < median].max()
    return float(median)


def _band(values: Floats, cuts: tuple[float, ...]) -> Integers:
    codes = -np.isnan(values).astype(np.int16)
    for cut in cuts:
        codes += values > cut
    return codes


def _band_names(cuts: tuple[float, ...]) -> tuple[str, ...]:
    for digits in (6, 17):
        levels = [f"{cut:.{digits}g}" for cut in cuts]
        if len(set(levels)) == len(levels):
            break
    between = (f"{low} to {high}" for low, high in pairwise(levels))
    return (f"<= {levels[0]}", *between, f"> {levels[-1]}")
