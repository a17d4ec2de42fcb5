"""Logs of events beside a series: a row for each event, at its own time.

A long log has a column of types and at most one of amounts, and each type is a cause. A wide log
has a column for each amount, and each of those is a cause. A log of times alone is one cause.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import cast

import numpy as np
import pandas as pd

from causalprism.arrays import Booleans, Floats, Integers
from causalprism.columns.kinds import Column
from causalprism.columns.names import Names
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.sources import naming
from causalprism.formats.tables.reading import Table, TableSource
from causalprism.phrases import listing, plural
from causalprism.timeseries.axis import read_axis
from causalprism.timeseries.columns import (
    choose_subject,
    choose_time,
    is_row_number,
    open_series,
    read_columns,
)
from causalprism.timeseries.grid import has_unit
from causalprism.timeseries.placement import Placement
from causalprism.timeseries.roles import Roles
from causalprism.timeseries.timeline import Timeline

Logs = TableSource | Sequence[TableSource] | Mapping[str, TableSource]

_SILENCE = 4
"""A log was not kept during a wait this many times as long as nine in ten of its waits."""
_SHORTEST_SILENCE = 50


@dataclass(frozen=True, eq=False)
class Log:
    name: str
    table: Table
    axis: dict[str, Column]
    """The columns that give the time and the subject."""
    time: tuple[str, ...]
    subject: str | None
    columns: dict[str, Column]
    """All that can be a cause, with a value for each row."""
    causes: tuple[str, ...]
    """Those that are causes by default."""


def read_logs(logs: Logs | None, series: Roles) -> list[Log]:
    """A column's name that is taken twice gets its log's name in front."""
    if logs is None:
        return []
    named: list[tuple[str, TableSource]]
    if isinstance(logs, Mapping):
        named = [(str(name), source) for name, source in logs.items()]
    elif isinstance(logs, list | tuple):
        named = [("", source) for source in logs]
    else:
        named = [("", cast("TableSource", logs))]
    found: list[Log] = []
    for place, (name, source) in enumerate(named, 1):
        table = open_series(source)
        if isinstance(source, pd.DataFrame):
            table = replace(table, name=name or ("events" if len(named) == 1 else f"log {place}"))
        name = name or PurePath(table.name.removesuffix(".gz")).stem
        is_taken = any(log.name == name for log in found)
        found.append(_read_log(f"{name} ({place})" if is_taken else name, table, series))
    uses = Counter([*series.columns, *(name for log in found for name in log.columns)])
    for place, log in enumerate(found):
        new = {old: f"{log.name} {old}" if uses[old] > 1 else old for old in log.columns}
        columns = {new[old]: replace(column, name=new[old]) for old, column in log.columns.items()}
        found[place] = replace(log, columns=columns, causes=tuple(map(new.__getitem__, log.causes)))
    return found


def _read_log(name: str, table: Table, series: Roles) -> Log:
    columns = read_columns(table)
    names = Names(columns)
    same_time = names.find(series.time[0]) if series.time else None
    try:
        time = choose_time(columns, same_time)
    except OptionNeededError as error:  # its answers would be applied to the series
        remedy = "Give the log one time column, with the same name as that of the series."
        raise InputError(f"{table.name}: {error.cause} {remedy}") from None
    if not (time and series.time):
        lacking = series.table.name if time else table.name
        raise InputError(f"{lacking} has no time column, so the events cannot be placed.")
    subject = series.subject and (names.find(series.subject) or choose_subject(columns, None))
    axis = {own: columns[own] for own in (*time, subject) if own}
    rest = {
        own: column
        for own, column in columns.items()
        if own not in axis and column.kind in ("flag", "number", "category", "faulty")
        if not is_row_number(column) and own != choose_subject(columns, None)
    }
    amounts = [column for column in rest.values() if column.kind != "category"]
    # A type recurs, and a remark does not.
    types = [c for c in rest.values() if c.kind == "category" and c.values.count()]
    types = [c for c in types if c.values.nunique() <= max(c.values.count() / 3, 3)]
    rest |= _with_zeros([column for column in amounts if not column.fault])
    causes = {column.name: rest[column.name] for column in amounts}
    if types and len(amounts) <= 1 and not any(column.fault for column in amounts):
        # Of a type and a unit, or a type and a place, the type comes first.
        kinds = next((c for c in types if c.values.nunique() > 1), types[0])
        causes = _by_type(kinds, amounts[0] if amounts else None)
    elif not amounts:
        causes = {name: Column(name, "flag", pd.Series(np.ones(len(table))))}
    notes = (*table.notes, *(column.note for column in columns.values() if column.note))
    if unread := [
        own for own, column in columns.items() if column.kind == "text" and own not in axis
    ]:
        notes += (f"Not used in {table.name}, as they hold free text: {listing(unread)}.",)
    return Log(name, replace(table, notes=notes), axis, time, subject, rest | causes, (*causes,))


def _with_zeros(amounts: list[Column]) -> dict[str, Column]:
    """A blank amount is none if the row has another. In a row with none at all, it is unknown."""
    is_empty = np.all([column.values.isna() for column in amounts], axis=0)
    return {c.name: replace(c, values=c.values.fillna(0).mask(is_empty)) for c in amounts}


def _by_type(types: Column, amounts: Column | None) -> dict[str, Column]:
    """A type that mostly has no amount is counted."""
    causes = {}
    for name in map(str, types.values.cat.categories):
        is_it = (types.values == name).to_numpy()
        if amounts is None or 2 * amounts.values[is_it].count() <= is_it.sum():
            causes[name] = Column(name, "flag", pd.Series(is_it, dtype=float))
        else:
            causes[name] = Column(name, "number", amounts.values.where(is_it, 0), True)
    return causes


def place_log(
    log: Log, timeline: Timeline, day_first: bool | None, timezone: str | None, fill_gaps: bool
) -> tuple[Placement, list[str]]:
    """An event belongs to the last point at or before it, so lag 1 is the first reading after."""
    with naming(log.table.name):
        times, subjects, notes = read_axis(
            log.table, log.axis, log.time, log.subject, day_first, timezone
        )
    assert times is not None
    steps, own = (_in_steps(at, timeline, log.table.name) for at in (times, timeline.times))
    who = (
        None
        if subjects is None
        else pd.Index(timeline.subject_names).get_indexer(pd.Index(subjects))
    )
    rows_of = {} if who is None else pd.Series(who).groupby(who).indices
    logged, points = np.zeros(len(timeline), bool), []
    silences = 0
    for subject in range(len(timeline.subject_names)):
        at = timeline.points_of(subject)
        rows = np.arange(len(steps)) if who is None else np.array(rows_of.get(subject, []), int)
        rows, grid = rows[~np.isnan(steps[rows])], own[at.start : at.stop]
        before = np.searchsorted(grid, steps[rows] + 1e-9, "right") - 1
        is_placed = (before >= 0) & (steps[rows] - grid[before] < 1.75)
        is_placed &= steps[rows] < grid[-1] + 1
        points.append(np.array([rows[is_placed], at.start + before[is_placed]]))
        if len(rows):
            logged[at.start : at.stop], silent = _covered(np.sort(steps[rows]), grid)
            silences += silent
    rows, placed = np.hstack(points)
    if not len(rows):
        raise InputError(
            f"No event of {log.table.name} falls within the series: its times run from "
            f"{times.min()} to {times.max()}, and those of the series from {timeline.times.min()} "
            f"to {timeline.times.max()}." + " Their subjects must match too." * (who is not None)
        )
    logged[placed] = True
    logged |= fill_gaps
    notes.append(_describe(log, len(rows), logged, silences))
    return Placement(rows, placed, len(timeline), logged), [*log.table.notes, *notes]


def _in_steps(times: pd.Series | pd.Index, timeline: Timeline, name: str) -> Floats:
    stamps, first = pd.Index(times), timeline.times[0]
    kinds = {index.dtype.kind if has_unit(index) else "f" for index in (stamps, timeline.times)}
    if len(kinds) > 1:
        raise InputError(
            f"{name} and the series have times of different kinds: {stamps[0]} and {first}."
        )
    if (getattr(stamps, "tz", None) is None) != (getattr(first, "tz", None) is None):
        raise OptionNeededError(
            f"Of {name} and the series, only one gives its offset from UTC. In which time zone are "
            "the times of the other?",
            [Answer("In UTC", "timezone", "UTC")],
        )
    if isinstance(stamps, pd.DatetimeIndex):
        stamps, first = stamps.as_unit("us"), first.as_unit("us")
    since = (stamps - first).to_numpy()
    return np.asarray(since / (np.timedelta64(1, "s") if has_unit(stamps) else 1) / timeline.size)


def _covered(events: Floats, grid: Floats) -> tuple[Booleans, int]:
    """The steps in the log's span and in none of its silences, and how many silences there are."""
    waits = np.diff(events)
    usual = np.quantile(waits, 0.9, method="lower") if len(waits) >= 10 else np.inf
    is_silence = np.r_[True, waits > max(_SILENCE * usual, _SHORTEST_SILENCE), True]
    within: Integers = np.searchsorted(events, grid, "right")
    return ~is_silence[within], len({*within[is_silence[within]].tolist()} - {0, len(events)})


def _describe(log: Log, placed: int, logged: Booleans, silences: int) -> str:
    text = f"{log.table.name} gives {listing(log.causes)}, from {plural(placed, 'row')}."
    if logged.mean() < 0.99:
        text += (
            f" It covers {logged.mean():.0%} of the series. Outside its span"
            + f", and in {plural(silences, 'long silence')} within it" * bool(silences)
            + ", events are unknown and the times are not used."
        )
    return text
