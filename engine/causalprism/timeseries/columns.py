"""Which columns give the time and the subject."""

import re
from collections.abc import Collection, Mapping
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from causalprism.columns.kinds import Column, Kind, read_column
from causalprism.columns.names import find_name
from causalprism.columns.times import MONTHS, kind_of_times, read_times, unpacked
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.spelling import identifier
from causalprism.formats.tables.reading import Table, TableSource, read_table
from causalprism.formats.threads import each
from causalprism.phrases import listing
from causalprism.timeseries.axis import DATE_PARTS, as_hours

Choice = str | Literal[False] | None
"""A column's name, None to have one chosen, or False for no such column."""

ROW_ORDER = "With no time column, the rows are taken to be evenly spaced and oldest first."

_TIME_NAME = re.compile(
    r"(t|time|date|datetime|timestamp|timestep|timepoint|tick|epoch|day|week|month|year|hour"
    r"|minute|second|step|period|elapsed)([(\[].*)?|(time|elapsed)(s|ms|sec|min|h|hours|days)"
)
TIME_WORD = re.compile(
    r"time|date|datum|stamp|zeit|(^|[^a-z])(ts|(sec|min|hour|day|week|month|year)\w*)"
)
_HOUR_NAME = re.compile(r"(h|hh|hr|time|hours?(ending|ofday|oftheday)?)([(\[].*)?")
_SUBJECT_NAME = re.compile(r"id|(subject|patient|participant|person|user|session|animal)(id)?")
_HALVES = {"am", "pm"}
_CALENDAR = ("year", "quarter", "month", "week", "day", "hour", "minute")
_CALENDAR_NAMES = {
    name: place
    for names in (MONTHS, "mon|tue|wed|thu|fri|sat|sun")
    for place, name in enumerate(names.split("|"))
}
_LIKE_A_TIME = r"\D*(?:\d+\D+\d+.*|(?:19|20)\d\d\D*)"


def open_series(series: TableSource, expect: Collection[str] = ()) -> Table:
    """The table, with a DataFrame's index of times or subjects among its columns."""
    if isinstance(series, pd.DataFrame) and _holds_times(series.index):
        fallback = "index" if "time" in series else "time"
        names = [name or f"{fallback}{at or ''}" for at, name in enumerate(series.index.names)]
        levels = series.index.to_frame(index=False).set_axis(names, axis=1)
        levels = levels[[name for name in names if name not in series]]
        series = pd.concat([levels, series.reset_index(drop=True)], axis="columns")
    return read_table(series, expect=expect)


def _holds_times(index: pd.Index) -> bool:
    return (
        isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex | pd.MultiIndex)
        or _is_named(_TIME_NAME, str(index.name))
        or _is_named(_SUBJECT_NAME, str(index.name))
        or (index.dtype.kind not in "iuf" and kind_of_times([*map(str, index[:9])]) == "date")
    )


def _is_named(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.fullmatch(identifier(name)))


def read_columns(table: Table) -> dict[str, Column]:
    """Every column. Its name settles whether spans, or numbers such as 20240131, are times."""
    read = each(partial(read_column, table), table.columns, rows=len(table))
    columns = {column.name: column for column in read}
    for name, column in columns.items():
        is_clock = bool(re.search("time|hhmm|clock", name.lower()))
        is_named = is_clock or _is_named(_TIME_NAME, name) or re.search("date|ymd", name.lower())
        if column.values.dtype.kind == "m" and not is_named:
            columns[name] = Column(name, "number", column.values.dt.total_seconds(), True)
        elif column.kind == "number":
            head = column.values.to_numpy()[:200]
            # Times of day rise or fall all day long, and packed dates never repeat.
            runs = len(head) > 40 and abs(np.sign(np.diff(head)).mean()) > 0.8
            if is_named or (head[0].round(4) == head[0] and (runs or len({*head}) == len(head))):
                times = unpacked(column.values, may_be_clock=is_clock or runs)
                if times is not None:
                    kind: Kind = "clock" if times.dtype.kind == "m" else "date"
                    columns[name] = Column(name, kind, times)
    return columns


def choose_time(columns: Mapping[str, Column], choice: Choice) -> tuple[str, ...]:
    """No column, the time column, or those that give it together, such as a date and an hour."""
    if choice is False:
        return ()
    heads = {name: column.values.iloc[:10_000] for name, column in columns.items()}
    dates = [name for name, column in columns.items() if column.kind == "date"]
    clocks = [name for name, column in columns.items() if column.kind == "clock"]
    if choice is not None:
        name = find_name(choice, columns)
    elif candidates := dates or clocks or [n for n in columns if _may_be_time(columns[n])]:
        name = _likeliest({name: heads[name] for name in candidates}, are_dates=bool(dates))
    else:
        _refuse_counting_down(columns)
        return ()
    if parts := _calendar_parts(columns, name, may_ask=choice is None):
        return parts
    if name in clocks and len(dates) == 1 and not _has_clock(heads[dates[0]]):
        return dates[0], name, *_rest_of_clock(columns, name)
    hours = [n for n in columns if _is_named(_HOUR_NAME, n) and columns[n].kind == "number"]
    partners = clocks or [n for n in hours if as_hours(heads[n]).dropna().between(0, 24).all()]
    if name in dates and partners and not heads[name].is_unique and not _has_clock(heads[name]):
        # Of several, the one that best tells a day's rows apart.
        days = heads[name].astype(str)
        apart = {n: (days + heads[n].astype(str)).nunique() for n in partners}
        clock = max(partners, key=lambda n: (apart[n], _is_named(_TIME_NAME, n)))
        return name, clock, *_rest_of_clock(columns, clock)
    return (name,)


def _likeliest(heads: Mapping[str, pd.Series], *, are_dates: bool) -> str:
    """The most varied column, as a date of birth is no time axis. Its equals must agree with it."""
    variety = {name: head.nunique() for name, head in heads.items()}
    best = max(variety, key=variety.__getitem__)
    rivals = [name for name in heads if variety[name] > 0.9 * variety[best]]
    if are_dates and rivals[1:] and variety[best] > 20:
        days = pd.DataFrame({name: _rough_days(heads[name]) for name in rivals})
        if (days.rank().corr()[best] < 0.9).any():
            raise OptionNeededError(
                f"The columns {listing(map(repr, rivals))} could each be the time, and they put "
                "the rows in different orders.",
                [Answer(f"{name} is the time", "time", name) for name in rivals],
            )
    return best


def _rough_days(dates: pd.Series) -> pd.Series:
    """Blank where they cannot be read, which is told only if the column is used."""
    try:
        return read_times(dates, None)["day"]
    except InputError:
        return pd.Series(np.nan, dates.index)


def _rest_of_clock(columns: Mapping[str, Column], clock: str) -> list[str]:
    """The minutes beside a column of hours, and any column of AM and PM."""
    return [
        name
        for name, column in columns.items()
        if (identifier(name) == "minute" and column.kind == columns[clock].kind == "number")
        or (
            column.kind == "category"
            and {*map(identifier, column.values.cat.categories)} == _HALVES
        )
    ]


def _refuse_counting_down(columns: Mapping[str, Column]) -> None:
    """With no time column the rows are taken as oldest first, which a falling counter belies."""
    for name, column in columns.items():
        waits = np.diff(_as_counter(column))
        waits = waits[np.abs(waits) > 0]
        # A counter may repeat, skip a value, be rounded, or start again.
        if len(waits) > 8 and np.isclose(waits, -abs(np.median(waits)), 0.15, 0).mean() > 0.7:
            use = [Answer(f"{name} is the time", "time", name)] * (column.kind == "number")
            raise OptionNeededError(
                f"Column {name!r} counts down, so the rows may be newest first. " + ROW_ORDER,
                [*use, Answer("The rows are oldest first", "time", False)],
            )


def _as_counter(column: Column) -> np.ndarray:
    """A column's first values as numbers, if they are numbers, numbered labels, or days' names."""
    head = column.values.iloc[:2000]
    if column.kind not in ("text", "category"):
        return head.to_numpy() if column.kind == "number" else np.empty(0)
    words = head.astype(str).str.lower()
    places = words.str[:3].map(_CALENDAR_NAMES)
    numbers = places if places.notna().all() else words.str.extract(r"^\D*(\d+)\D*$")[0]
    return numbers.astype(float).to_numpy()


def _calendar_parts(columns: Mapping[str, Column], name: str, *, may_ask: bool) -> tuple[str, ...]:
    """Columns such as year and week, if ``name`` is one and cannot order the rows alone."""
    named = {identifier(n): n for n in columns if columns[n].kind in ("number", "category")}
    parts = {unit: named[unit] for unit in _CALENDAR if unit in named}
    if name not in parts.values() or len(parts) < 2:
        return ()
    rows = pd.DataFrame({n: columns[n].values.array for n in parts.values()}).drop_duplicates()
    # With no year, months start again in January, so the file's own order counts too.
    orders = [rows.sort_values([*rows]), *([] if "year" in parts else [rows, rows[::-1]])]
    if columns[name].is_numeric and any((np.diff(one[name].dropna()) > 0).all() for one in orders):
        return ()
    units = next((u for u in DATE_PARTS if parts.keys() >= {*u} and u[-1] == [*parts][-1]), ())
    if units and rows[parts["year"]].astype(str).str.match(r"[12]\d{3}\b").any():
        return tuple(parts[unit] for unit in units)
    if may_ask:
        raise OptionNeededError(
            f"The columns {listing(map(repr, parts.values()))} seem to give the time together. "
            "Join them into one column of dates or of elapsed time.",
            [Answer(f"Use {name} alone", "time", name), Answer("No time column", "time", False)],
        )
    return ()


def _may_be_time(column: Column) -> bool:
    """By its name or by its values, since the order of the rows is no stand-in for it."""
    head, is_named = column.values.iloc[:200].dropna(), _is_named(_TIME_NAME, column.name)
    if column.kind == "number" and not is_named and len(head) > 9:
        waits = np.diff(head)
        is_hinted = head.min() > 1e9 or TIME_WORD.search(column.name.lower())
        return bool((waits * waits[0] > 0).all() and is_hinted)
    if column.kind not in ("category", "text"):
        return is_named and column.kind not in ("flag", "empty")
    head = head.astype(str)
    if is_named or head.str.contains(r"\d:\d\d").all():
        return 2 * head.nunique() > len(head) or bool(head.str.contains(r"\d").all())
    is_label = bool(re.search("id$|code|name|file", column.name.lower()))
    return not is_label and head.is_unique and bool(head.str.fullmatch(_LIKE_A_TIME).all())


def _has_clock(dates: pd.Series) -> bool:
    return bool(dates.astype(str).str.contains(r"[1-9]\d?:\d|:[1-9]|:0[1-9]").any())


def choose_subject(columns: Mapping[str, Column], choice: Choice) -> str | None:
    if choice is not None:
        return None if choice is False else find_name(choice, columns)
    for name, column in columns.items():
        # An identifier of rows is no identifier of subjects.
        if _is_named(_SUBJECT_NAME, name) and 0 < 2 * column.values.nunique() < len(column.values):
            return name
    return None


def is_row_number(column: Column) -> bool:
    """Whether a column only numbers the rows, as a saved index does."""
    values = column.values.to_numpy() if column.kind == "number" else np.empty(0)
    return (
        len(values) > 9
        and values[-1] - values[0] == len(values) - 1
        and bool((np.diff(values) == 1).all())
    )
