"""How a table and its logs would be read, before anything is solved."""

from dataclasses import dataclass

import pandas as pd

from causalprism.columns.kinds import Column, Kind
from causalprism.errors import InputError, OptionNeededError
from causalprism.formats.tables.reading import TableSource
from causalprism.timeseries.columns import Choice, open_series
from causalprism.timeseries.events import Coding, could_be_codes, find_states
from causalprism.timeseries.grid import Step
from causalprism.timeseries.logs import Logs, read_logs
from causalprism.timeseries.reading import default_windows
from causalprism.timeseries.roles import assign_roles, build_timeline
from causalprism.timeseries.splits import ask_about_blocks
from causalprism.timeseries.windows import Window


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
    """With ``states`` and ``reference``, how the paper's method makes events of the column."""
    range: tuple[float, float] | None = None
    fault: str = ""
    could_be_codes: bool = False
    log: str = ""
    """The name of the log that the column is from, if it is not the series' own."""


@dataclass(frozen=True)
class SeriesSummary:
    """A table's columns, and what ``impacts`` would do with them by default."""

    rows: int
    columns: tuple[ColumnSummary, ...]
    time: str | None
    subject: str | None
    causes: tuple[str, ...]
    effects: tuple[str, ...]
    windows: tuple[Window, ...]
    step: str | None
    """The step in words, or None if the times cannot be read as they are."""
    problem: str | None
    """Why they cannot, and which option would help."""
    split: OptionNeededError | None
    """The question, if a column might name subjects."""
    notes: tuple[str, ...]


def describe_series(
    series: TableSource,
    *,
    events: Logs | None = None,
    time: Choice = None,
    subject: Choice = None,
    step: Step | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
) -> SeriesSummary:
    """How ``impacts`` reads a table. A fault in the times is reported, not raised."""
    table, split = open_series(series), None
    try:
        roles = assign_roles(table, time, subject)
        if subject is None and roles.subject is None:
            ask_about_blocks(roles.columns, [*roles.usable, *roles.unused], bool(roles.time))
    except OptionNeededError as question:
        roles, split = assign_roles(table, time, False), question
    labels = series.index if isinstance(series, pd.DataFrame) and time is None else None
    logs = read_logs(events, roles)
    try:
        may_merge = bool(logs) and not roles.events
        timeline = build_timeline(roles, labels, step, day_first, timezone, may_merge=may_merge)
        problem = str(split) if split else None
    except InputError as error:
        timeline, problem = None, str(error)
    causes, effects = roles.defaults([name for log in logs for name in log.causes])
    faulty = {name for name, column in roles.columns.items() if column.fault}
    return SeriesSummary(
        rows=len(roles.table),
        columns=(
            *(_summarise(column) for column in roles.columns.values()),
            *(_summarise(column, log.name) for log in logs for column in log.columns.values()),
        ),
        time=roles.time[0] if roles.time else None,
        subject=roles.subject,
        causes=tuple(name for name in causes if name not in faulty),
        effects=tuple(name for name in effects if name not in faulty),
        windows=default_windows(timeline or len(roles.table), causes, effects, bool(logs)),
        step=timeline.step_text if timeline else None,
        problem=problem,
        split=split,
        notes=roles.table.notes + (timeline.notes if timeline else ()),
    )


def _summarise(column: Column, log: str = "") -> ColumnSummary:
    name, kind, blanks = column.name, column.kind, int(column.values.isna().sum())
    try:
        states = find_states(column, Coding(), is_log=bool(log))
    except InputError:
        return ColumnSummary(name, kind, blanks, False, False, fault=column.fault, log=log)
    is_number = kind != "category"
    return ColumnSummary(
        name,
        kind,
        blanks,
        can_be_cause=True,
        can_be_effect=is_number and not log,
        states=states.names,
        reference=states.reference,
        cuts=states.cuts,
        range=(float(column.values.min()), float(column.values.max())) if is_number else None,
        could_be_codes=could_be_codes(column),
        log=log,
    )
