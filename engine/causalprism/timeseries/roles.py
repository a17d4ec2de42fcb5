"""The part that each column plays unless the user says otherwise."""

from dataclasses import dataclass, replace

import pandas as pd

from causalprism.columns.kinds import Column, Kind
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.tables.reading import Table, TableSource
from causalprism.timeseries.columns import (
    Choice,
    choose_subject,
    choose_time,
    is_row_number,
    open_series,
    read_axis,
    read_columns,
)
from causalprism.timeseries.events import code_column
from causalprism.timeseries.timeline import Step, Timeline, place_rows


@dataclass(frozen=True, eq=False)
class Roles:
    table: Table
    columns: dict[str, Column]
    time: tuple[str, ...]
    subject: str | None
    causes: tuple[str, ...]
    effects: tuple[str, ...]
    unused: tuple[str, ...]


def assign_roles(table: Table, time: Choice, subject: Choice) -> Roles:
    columns = read_columns(table)
    table = replace(table, notes=(*table.notes, *(c.note for c in columns.values() if c.note)))
    times, subjects = choose_time(columns, time), choose_subject(columns, subject)
    if subjects in times:
        raise InputError(f"Column {subjects!r} cannot be both the time and the subject.")
    rest = [column for name, column in columns.items() if name not in (*times, subjects)]
    # A faulty column keeps its part, so that its fault is reported and not passed over.
    usable = [
        column
        for column in rest
        if column.kind in ("flag", "number", "category", "faulty") and not is_row_number(column)
    ]
    causes = tuple(column.name for column in usable)
    effects = tuple(c.name for c in usable if c.is_numeric or c.kind == "faulty")
    unused = tuple(sorted({column.name for column in rest} - {*causes}, key=list(columns).index))
    return Roles(table, columns, times, subjects, causes, effects, unused)


def build_timeline(
    roles: Roles,
    labels: pd.Index | None,
    step: Step | None,
    day_first: bool | None,
    timezone: str | None,
) -> Timeline:
    """``labels`` is a DataFrame's index, in which rows that were dropped show as gaps."""
    times, subjects, notes = read_axis(
        roles.table, roles.columns, roles.time, roles.subject, day_first, timezone
    )
    if times is None and subjects is None and labels is not None and _has_dropped_rows(labels):
        times = pd.Series(labels, name="the index")
    try:
        timeline = place_rows(len(roles.table), times, subjects, step)
    except InputError as error:
        if times is None or times.dtype.kind in "mM":
            raise
        raise OptionNeededError(
            f"{getattr(error, 'cause', error)} These numbers may be no times.",
            [*getattr(error, "answers", ()), Answer("No time column", "time", False)],
        ) from None
    return replace(timeline, notes=(*timeline.notes, *notes))


def _has_dropped_rows(labels: pd.Index) -> bool:
    is_rising = labels.dtype.kind in "iu" and labels.is_monotonic_increasing and labels.is_unique
    return is_rising and labels[-1] - labels[0] >= len(labels)


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: Kind
    blanks: int
    can_be_cause: bool
    can_be_effect: bool
    states: tuple[str, ...] = ()
    reference: str | None = None
    cuts: tuple[float, ...] = ()
    """With ``states`` and ``reference``, how the column becomes events by default."""
    range: tuple[float, float] | None = None
    fault: str = ""
    is_mostly_zero: bool = False


@dataclass(frozen=True)
class SeriesSummary:
    """A table's columns, and what ``impacts`` would do with them by default."""

    rows: int
    columns: tuple[ColumnSummary, ...]
    time: str | None
    subject: str | None
    causes: tuple[str, ...]
    effects: tuple[str, ...]
    step: str | None
    """The step in words, or None if the times cannot be read as they are."""
    problem: str | None
    """Why they cannot, and which option would help."""
    notes: tuple[str, ...]


def describe_series(
    series: TableSource,
    *,
    time: Choice = None,
    subject: Choice = None,
    step: Step | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
) -> SeriesSummary:
    """How ``impacts`` reads a table. A fault in the times is reported, not raised."""
    roles = assign_roles(open_series(series), time, subject)
    labels = series.index if isinstance(series, pd.DataFrame) and time is None else None
    try:
        timeline, problem = build_timeline(roles, labels, step, day_first, timezone), None
    except InputError as error:
        timeline, problem = None, str(error)
    return SeriesSummary(
        rows=len(roles.table),
        columns=tuple(_summarise(column, timeline) for column in roles.columns.values()),
        time=roles.time[0] if roles.time else None,
        subject=roles.subject,
        causes=tuple(name for name in roles.causes if not roles.columns[name].fault),
        effects=tuple(name for name in roles.effects if not roles.columns[name].fault),
        step=timeline.step_text if timeline else None,
        problem=problem,
        notes=roles.table.notes + (timeline.notes if timeline else ()),
    )


def _summarise(column: Column, timeline: Timeline | None) -> ColumnSummary:
    blanks = int(column.values.isna().sum())
    try:
        variable = code_column(column, None, timeline)
    except InputError:
        return ColumnSummary(column.name, column.kind, blanks, False, False, fault=column.fault)
    is_number = column.kind != "category"
    return ColumnSummary(
        column.name,
        column.kind,
        blanks,
        can_be_cause=True,
        can_be_effect=is_number,
        states=variable.states,
        reference=variable.reference,
        cuts=variable.cuts,
        range=(float(column.values.min()), float(column.values.max())) if is_number else None,
        is_mostly_zero=is_number and 2 * int(column.values.eq(0).sum()) > column.values.count(),
    )
