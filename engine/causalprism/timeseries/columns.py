"""Which columns give the time and the subject, and each row's time and subject."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from causalprism.columns.kinds import Column, Kind, read_column
from causalprism.columns.names import find_name
from causalprism.columns.times import (
    DAY,
    HOUR,
    MONTHS,
    is_summer,
    kind_of_times,
    read_times,
    unpacked,
)
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.spelling import cell_text, identifier
from causalprism.formats.tables.reading import Table, TableSource, read_table
from causalprism.formats.threads import each
from causalprism.phrases import listing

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
_SPELLINGS = {
    ("year", "month", "day", "hour", "minute"): "{} {} {} {}:{:0>2}",
    ("year", "month", "day", "hour"): "{} {} {} {}:00",
    ("year", "month", "day"): "{} {} {}",
    ("year", "week"): "{} W{}",
    ("year", "month"): "{} {}",
    ("year", "quarter"): "{} Q{}",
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
        # A column such as the date of birth is no time axis.
        name = max(candidates, key=lambda name: heads[name].nunique())
    else:
        _refuse_counting_down(columns)
        return ()
    if parts := _calendar_parts(columns, name, may_ask=choice is None):
        return parts
    if name in clocks and len(dates) == 1 and not _has_clock(heads[dates[0]]):
        return dates[0], name, *_rest_of_clock(columns, name)
    hours = [n for n in columns if _is_named(_HOUR_NAME, n) and columns[n].kind == "number"]
    partners = clocks or [n for n in hours if _hours(heads[n]).dropna().between(0, 24).all()]
    if name in dates and partners and not heads[name].is_unique and not _has_clock(heads[name]):
        # Of several, the one that best tells a day's rows apart.
        days = heads[name].astype(str)
        apart = {n: (days + heads[n].astype(str)).nunique() for n in partners}
        clock = max(partners, key=lambda n: (apart[n], _is_named(_TIME_NAME, n)))
        return name, clock, *_rest_of_clock(columns, clock)
    return (name,)


def _hours(numbers: pd.Series) -> pd.Series:
    """Whole hours may be written as 100 to 2400."""
    return numbers if (numbers % 100 > 0).any() else numbers / 100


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
    units = next((u for u in _SPELLINGS if parts.keys() >= {*u} and u[-1] == [*parts][-1]), ())
    if units and rows[parts["year"]].astype(str).str.match(r"[12]\d{3}\b").any():
        return tuple(parts[unit] for unit in units)
    if may_ask:
        raise OptionNeededError(
            f"The columns {listing(map(repr, parts.values()))} seem to give the time together. "
            "Join them into one column of dates or of elapsed time.",
            [Answer(f"Use {name} alone", "time", name), Answer("No time column", "time", False)],
        )
    return ()


def _joined(columns: Sequence[Column], spelling: str) -> Column:
    """The parts of each row's date as one text. A part that is blank is that of the row above."""
    parts = [column.values.ffill().astype(object).map(cell_text) for column in columns]
    texts = pd.Series(map(spelling.format, *parts), parts[0].index).str.replace("QQ", "Q")
    name = " and ".join(column.name for column in columns)
    return Column(name, "date", texts.where(columns[-1].values.notna()).rename(name))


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


def read_axis(
    table: Table,
    columns: Mapping[str, Column],
    time: Sequence[str],
    subject: str | None,
    day_first: bool | None,
    timezone: str | None,
) -> tuple[pd.Series | None, pd.Series | None, list[str]]:
    """Each row's time and subject, where there is a column for them; and notes.

    Times are moments, spans or numbers. A row without one has a blank.
    """
    times, subjects, notes = None, None, []
    if subject is not None:
        codes, names = table.distinct(subject)
        subjects = pd.Series([name.strip() or None for name in names] + [None]).take(codes)
        if 2 * subjects.count() < len(subjects) and pd.notna(subjects.iloc[0]):
            subjects = subjects.ffill()
            notes.append(f"A row with no {subject!r} belongs to the one above it.")
    if time:
        series = np.zeros(len(table)) if subjects is None else pd.factorize(subjects)[0]
        times = _times([columns[name] for name in time], series, day_first, timezone)
        times = times.rename(" and ".join(time))
    return times, subjects, notes


def _times(
    columns: Sequence[Column], series: np.ndarray, day_first: bool | None, timezone: str | None
) -> pd.Series:
    if spelling := _SPELLINGS.get(tuple(identifier(column.name) for column in columns)):
        columns = [_joined(columns, spelling)]
    first = columns[0]
    if first.fault:
        raise InputError(first.fault)
    is_number = first.values.dtype.kind in "iuf"
    parts = {} if is_number else dict(read_times(first.values, day_first))
    for place, clock in enumerate(columns[1:]):
        if clock.kind == "category":
            is_late = clock.values.map(identifier).astype(object) == "pm"
            parts["clock"] += (is_late.astype(int) - (parts["clock"] >= 12 * HOUR)) * 12 * HOUR
        elif clock.kind != "number":
            parts |= dict(read_times(clock.values, None))
        elif place:
            parts["clock"] += clock.values * (HOUR / 60)
        else:
            parts["clock"] = _hours(clock.values) * HOUR
    if "day" not in parts:
        if timezone is not None:
            raise InputError(f"A time zone needs dates, and column {first.name!r} holds none.")
        return first.values if is_number else _past_midnight(parts["clock"], [series])
    times = parts["day"]
    if "clock" in parts:
        clocks, is_undated = parts["clock"], times.isna() & parts["clock"].notna()
        if is_undated.any():  # a date that is written once holds for the rows under it
            clocks = _past_midnight(clocks, [series, times.notna().cumsum().to_numpy()])
            times = times.mask(is_undated, times.ffill())
        # Spreadsheets leave out the time of day at midnight.
        times = times + (clocks if columns[1:] else clocks.fillna(0 * HOUR))
    if "offset" in parts:
        times = (times - parts["offset"].fillna(0 * HOUR)).dt.tz_localize("UTC")
    elif "zone" in parts and parts["zone"].dropna().isin(["utc", "gmt"]).all():
        times = times.dt.tz_localize("UTC")
    elif "zone" in parts and timezone is None and parts["zone"].nunique() > 1:
        times = times - is_summer(parts["zone"]).astype(int) * HOUR
    return times if timezone is None else _in_zone(times, timezone, series, parts.get("zone"))


def _past_midnight(clocks: pd.Series, groups: list[np.ndarray]) -> pd.Series:
    """Times of day, plus a day for each midnight that a group's rows pass in their own order."""
    waits = (
        clocks.groupby(groups).ffill().groupby(groups).diff().dt.total_seconds().fillna(0) / 86_400
    )
    if clocks.max() > DAY:
        leaps = waits.abs() > 2
        is_running = (waits[~leaps] >= 0).all() or (waits[~leaps] <= 0).all()
        if clocks.max() < 60 * HOUR and is_running and (waits[leaps] * waits.median() < 0).any():
            raise InputError(
                "The times seem to be minutes and seconds that start again after an hour. "
                "Write each with its hours, as in 0:59:30 and 1:00:00."
            )
        return clocks
    midnights = -waits.round()
    is_ordered = pd.concat([waits + midnights >= 0, waits + midnights <= 0], axis="columns")
    midnights *= is_ordered.groupby(groups).transform("all").any(axis="columns").to_numpy()
    return pd.Series(clocks + midnights.groupby(groups).cumsum() * DAY)


def _in_zone(
    times: pd.Series, zone: str, series: np.ndarray, letters: pd.Series | None
) -> pd.Series:
    try:
        pd.Timestamp(0, tz=zone)
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"{zone!r} is not a time zone, such as 'Europe/Paris'.") from error
    if times.dt.tz is not None:
        return pd.Series(times.dt.tz_convert(zone))
    summer = np.ones(len(times), bool) if letters is None else is_summer(letters).to_numpy()
    twice = times.dt.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()
    rows = np.flatnonzero(twice & times.notna()) if letters is None else np.empty(0, int)
    # In the hour that comes twice, summer time ends where a subject's clock goes back.
    for own in pd.Series(rows).groupby([series[rows], times.dt.year.to_numpy()[rows]]):
        is_newest_first = times[series == own[0][0]].diff().median() < 0 * HOUR
        places = own[1].to_numpy()[:: -1 if is_newest_first else 1]
        summer[places[1:]] = np.cumsum(np.diff(times.to_numpy()[places]).astype(int) <= 0) == 0
    local = times.dt.tz_localize(zone, ambiguous=summer, nonexistent="NaT")
    for skipped in times[local.isna() & times.notna()][:1]:
        raise InputError(f"There was no {skipped} in {zone}, as the clocks went forward.")
    return pd.Series(local)
