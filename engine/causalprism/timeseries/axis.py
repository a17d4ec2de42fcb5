"""Each row's time and subject, from the columns that were chosen for them."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from causalprism.columns.kinds import Column
from causalprism.columns.times import DAY, HOUR, is_summer, read_times
from causalprism.errors import InputError
from causalprism.formats.spelling import cell_text, identifier
from causalprism.formats.tables.reading import Table

_BACKWARDS = re.compile(r"(?i)[\W_](ago|remaining|left|until|bp)(?![a-z])")
DATE_PARTS = {
    ("year", "month", "day", "hour", "minute"): "{} {} {} {}:{:0>2}",
    ("year", "month", "day", "hour"): "{} {} {} {}:00",
    ("year", "month", "day"): "{} {} {}",
    ("year", "week"): "{} W{}",
    ("year", "month"): "{} {}",
    ("year", "quarter"): "{} Q{}",
}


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
    if spelling := DATE_PARTS.get(tuple(identifier(column.name) for column in columns)):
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
            parts["clock"] = as_hours(clock.values) * HOUR
    if "day" not in parts:
        if timezone is not None:
            raise InputError(f"A time zone needs dates, and column {first.name!r} holds none.")
        if not is_number:
            return _past_midnight(parts["clock"], [series])
        return -first.values if _BACKWARDS.search(first.name) else first.values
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


def _joined(columns: Sequence[Column], spelling: str) -> Column:
    """The parts of each row's date as one text. A part that is blank is that of the row above."""
    parts = [column.values.ffill().astype(object).map(cell_text) for column in columns]
    texts = pd.Series(map(spelling.format, *parts), parts[0].index).str.replace("QQ", "Q")
    name = " and ".join(column.name for column in columns)
    return Column(name, "date", texts.where(columns[-1].values.notna()).rename(name))


def as_hours(numbers: pd.Series) -> pd.Series:
    """Whole hours may be written as 100 to 2400."""
    return numbers if (numbers % 100 > 0).any() else numbers / 100
