"""The part that each column plays unless the user says otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causalprism.arrays import Floats
from causalprism.columns.kinds import Column
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.tables.reading import Table
from causalprism.timeseries.axis import read_axis
from causalprism.timeseries.columns import (
    ROW_ORDER,
    Choice,
    choose_subject,
    choose_time,
    is_row_number,
    read_columns,
)
from causalprism.timeseries.grid import Step
from causalprism.timeseries.splits import splitting_column
from causalprism.timeseries.timeline import Timeline, place_rows

_LEAST_BLANKS = 0.3


@dataclass(frozen=True, eq=False)
class Roles:
    table: Table
    columns: dict[str, Column]
    time: tuple[str, ...]
    subject: str | None
    usable: tuple[str, ...]
    """The columns that could be causes."""
    numbers: tuple[str, ...]
    """Those of them that could be effects."""
    measurements: tuple[str, ...]
    """The numbers that are readings, and not events or their amounts."""
    unused: tuple[str, ...]

    @property
    def events(self) -> tuple[str, ...]:
        return tuple(name for name in self.usable if name not in self.measurements)

    def defaults(
        self, logged: Sequence[str], *, for_paper: bool = False
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Causes and effects: how events move measurements or, without both, all on all."""
        if for_paper:
            return (*self.usable, *logged), self.numbers
        if (self.events or logged) and self.measurements:
            return (*self.events, *logged), self.measurements
        return tuple(logged) or self.usable, self.numbers


def assign_roles(table: Table, time: Choice, subject: Choice) -> Roles:
    columns = read_columns(table)
    table = replace(table, notes=(*table.notes, *(c.note for c in columns.values() if c.note)))
    times, subjects = choose_time(columns, time), choose_subject(columns, subject)
    if subject is None and subjects is None:
        subjects = splitting_column(columns, times)
    if subjects in times:
        raise InputError(f"Column {subjects!r} cannot be both the time and the subject.")
    rest = [column for name, column in columns.items() if name not in (*times, subjects)]
    # A faulty column keeps its part, so that its fault is reported and not passed over.
    usable = [
        column
        for column in rest
        if column.kind in ("flag", "number", "category", "faulty") and not is_row_number(column)
    ]
    names = tuple(column.name for column in usable)
    numbers = tuple(c.name for c in usable if c.is_numeric or c.kind == "faulty")
    readings = {c.name for c in usable if c.kind == "faulty"} | _readings(usable)
    unused = tuple(column.name for column in rest if column.name not in names)
    measurements = tuple(name for name in names if name in readings)
    return Roles(table, columns, times, subjects, names, numbers, measurements, unused)


def _readings(columns: Sequence[Column]) -> set[str]:
    """The numbers that are not mostly zero nor, beside steadier ones, filled in at events."""
    numbers = {c.name: c.values.to_numpy() for c in columns if c.kind == "number"}
    blanks = {name: np.count_nonzero(np.isnan(v)) / len(v) for name, v in numbers.items()}
    readings = {
        name
        for name, values in numbers.items()
        if 2 * np.count_nonzero(values == 0) <= (1 - blanks[name]) * len(values)
    }
    steadiest = min((blanks[name] for name in readings), default=1)
    doses = {name for name in readings if blanks[name] > 0.5 >= steadiest}
    # Where one dose is written only when it is given, so is a commoner one.
    if doses:
        least = max(_LEAST_BLANKS, 2 * steadiest)
        doses |= {n for n in readings if blanks[n] > least and looks_like_doses(numbers[n])}
    # Beside yes and no, a count that is mostly zero is all that there is to explain.
    return readings - doses or ({*numbers} if len(numbers) < len(columns) else set())


def looks_like_doses(values: Floats) -> bool:
    """Whether the numbers are all positive, and unlike readings owe nothing to the one before."""
    known = values[~np.isnan(values)]
    if len(known) < 3 or known.min() <= 0:
        return False
    return bool(np.mean(np.diff(known) ** 2) >= 1.6 * known.var())


def build_timeline(
    roles: Roles,
    labels: pd.Index | None,
    step: Step | None,
    day_first: bool | None,
    timezone: str | None,
    *,
    may_merge: bool = False,
) -> Timeline:
    """``labels`` is a DataFrame's index, in which rows that were dropped show as gaps."""
    try:
        times, subjects, notes = read_axis(
            roles.table, roles.columns, roles.time, roles.subject, day_first, timezone
        )
        if times is None and subjects is None and _has_dropped_rows(labels):
            times = pd.Series(labels, name="the index")
        timeline = place_rows(len(roles.table), times, subjects, step, may_merge=may_merge)
    except InputError as error:
        kinds = {roles.columns[name].kind for name in roles.time}
        if kinds & {"date", "clock"} or not (kinds or _has_dropped_rows(labels)):
            raise
        answers = [*error.answers, Answer("No time column", "time", False)]
        doubt = " These numbers may be no times." * (kinds <= {"number"})
        raise OptionNeededError(f"{error.cause}{doubt} {ROW_ORDER}", answers) from None
    return replace(timeline, notes=(*timeline.notes, *notes))


def _has_dropped_rows(labels: pd.Index | None) -> bool:
    if labels is None or labels.dtype.kind not in "iu":
        return False
    is_rising = labels.is_monotonic_increasing and labels.is_unique
    return is_rising and labels[-1] - labels[0] >= len(labels)
