"""Times as people spell them."""

import re
import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.spelling import MISSING_WORDS

_DAY_AND_MONTH = r"^(?:[^\W\d]+\.?,? )?(\d{1,2})[./-](\d{1,2})[./-](?:\d{4}|\d{2})\b"
_CLOCK = r"\d{1,3}:\d{2}(?::\d{2}(?:\.\d+)?)?(?: ?[AaPp][Mm])?"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"{_DAY_AND_MONTH}|^\d{{4}}[./-]\d\d?[./-]\d|^\d{{4}}-(?:\d\d|Q\d)$|^\d{{8}}T\d"
    rf"|\b{_MONTH}[ .,/-]+\d\d?\w*,? \d{{4}}|\d[ ./-]+{_MONTH}[ .,/-]+\d\d|^{_MONTH}[ -]\d{{4}}$",
    re.IGNORECASE,
)
_OFFSET = r":\d\d(?:\.\d+)? ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"


def is_date(text: str) -> bool:
    return bool(_DATE.search(text.strip()))


def is_clock(text: str) -> bool:
    """Whether ``text`` is a time of day with no date."""
    return bool(re.fullmatch(_CLOCK, text.strip()))


def read_times(column: pd.Series, day_first: bool | None, timezone: str | None) -> pd.Series:
    """The column as moments, durations or numbers. A blank stays blank."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif column.dtype.kind in "iuf" and _is_packed_date(column):
        column = pd.to_datetime(column.astype("Int64").astype("string"), format="%Y%m%d")
    elif column.dtype.kind not in "iufmM":
        text = column.astype("string").str.strip()
        column = _parse(text.mask(text.str.lower().isin([*MISSING_WORDS, "nat"])), day_first)
    return column if timezone is None else _in_zone(column, timezone)


def _is_packed_date(numbers: pd.Series) -> bool:
    """Whether the numbers are dates such as 20240131."""
    known = numbers.dropna()
    if known.empty or not known.between(18000101, 22001231).all() or (known % 1).any():
        return False
    dates = pd.to_datetime(known.astype(int).astype(str), format="%Y%m%d", errors="coerce")
    return bool(dates.notna().all())


def _parse(text: pd.Series, day_first: bool | None) -> pd.Series:
    known = text.dropna()
    if known.empty:
        raise InputError(f"The time column {text.name!r} is empty.")
    if is_clock(known.iloc[0]):
        times = _durations(text)
    else:
        times = _moments(text, _day_comes_first(known, day_first))
    _refuse(text[times.isna() & text.notna()], "is not a time")
    return times


def _durations(text: pd.Series) -> pd.Series:
    if text.str.contains("m", case=False).any():
        moments = pd.to_datetime(text, format="mixed", errors="coerce")
        return pd.Series(moments - moments.dt.normalize())
    with_seconds = text.where(text.str.count(":") != 1, text + ":00")
    return pd.Series(pd.to_timedelta(with_seconds, errors="coerce"))


def _day_comes_first(known: pd.Series, day_first: bool | None) -> bool:
    """One order for the whole column: pandas alone would switch from row to row."""
    if not re.match(_DAY_AND_MONTH, known.iloc[0]):
        _refuse(known[known.str.match(_DAY_AND_MONTH)], f"is not spelled like {known.iloc[0]!r}")
        return False
    dates = known.str.replace(r"[ T]+\d+:.*", "", regex=True).drop_duplicates()
    parts = dates.str.extract(_DAY_AND_MONTH).astype(float)
    _refuse(dates[parts[0].isna()], f"is not spelled like {known.iloc[0]!r}")
    if day_first is None:
        if (parts <= 12).all(axis=None) and (parts[0] != parts[1]).any():
            raise OptionNeededError(
                _fault(dates[parts[0] != parts[1]], "could have its day or its month first"),
                [Answer("Day first", "day_first", True), Answer("Month first", "day_first", False)],
            )
        day_first = bool((parts[0] > 12).sum() > (parts[1] > 12).sum())
    order = "day" if day_first else "month"
    _refuse(dates[parts[int(day_first)] > 12], f"is not a date with the {order} first")
    return day_first


def _moments(text: pd.Series, day_first: bool) -> pd.Series:
    first = text.dropna().iloc[0]
    has_offset = text.dropna().str.contains(_OFFSET)
    _refuse(
        text.dropna()[has_offset != has_offset.iloc[0]],
        f"and {first!r} do not both give their offset from UTC",
    )
    utc = bool(has_offset.iloc[0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns of each spelling that it cannot guess
        iso = re.match(r"\d{4}-\d\d-\d\d", first)
        spelling = "ISO8601" if iso else guess_datetime_format(first, dayfirst=day_first)
        try:
            times = pd.to_datetime(
                text, format=spelling or "mixed", dayfirst=day_first, utc=utc, errors="coerce"
            )
            others = text[times.isna() & text.notna()]
            _refuse(others[[not is_date(value) for value in others]], "is not a time")
            if not others.empty:
                times = pd.to_datetime(
                    text, format="mixed", dayfirst=day_first, utc=utc, errors="coerce"
                )
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"The times in {text.name!r} cannot be read: {error}") from error
    return times


def _in_zone(times: pd.Series, timezone: str) -> pd.Series:
    if times.dtype.kind != "M":
        raise InputError(f"A time zone needs dates, and column {times.name!r} holds none.")
    try:
        pd.Timestamp(0, tz=timezone)
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"{timezone!r} is not a time zone, such as 'Europe/Paris'.") from error
    if times.dt.tz is not None:
        return pd.Series(times.dt.tz_convert(timezone))
    try:
        return pd.Series(times.dt.tz_localize(timezone, ambiguous="infer"))
    except Exception as error:  # its class depends on the time zone library under pandas
        raise InputError(
            f"The times in {times.name!r} do not fit a change of the clocks in {timezone}: "
            f"{str(error).split('. ')[0]}."
        ) from error


def _refuse(values: pd.Series, problem: str) -> None:
    if not values.empty:
        raise InputError(_fault(values, problem))


def _fault(values: pd.Series, problem: str) -> str:
    place = f"{values.index.name or 'row'} {values.index[0]}"
    return f"In column {values.name!r}, {place}, {values.iloc[0]!r} {problem}."
