"""Times as people spell them: a day, a time of day and a zone, each read once for a column."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.spelling import MISSING_WORDS, number

DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)

_HALF = r" ?[ap]\.?m\.?"
_CLOCK = rf"\d{{1,3}}[:h]\d\d(?::\d\d(?:[.,]\d+)?)?(?:{_HALF})?|\d\d?(?:\.\d\d)?{_HALF}"
_ZONE = r"(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?|[a-z]{1,5}"
_PARTS = (
    rf"(?s)^(?:(?P<before>.*?)(?:[ t:_,@]|^)(?P<clock>{_CLOCK}) ?(?P<zone>{_ZONE})?"
    r"(?P<after> \d{4})?(?: \(.*\)|\[.*\]| [a-z]{3,4})?|(?P<whole>.*))$"
)
_NO_PART_OF_A_DAY = r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(at|of)\b"
_SUMMER_ZONE = r".*dt|[cewm]es[tz]|bst|ist"
# A day's shape has Y for four digits, n for one or two, and b for the name of a month.
_FORMATS = {
    "Y n n": ["%Y %m %d"],
    "n n Y": ["%d %m %Y", "%m %d %Y"],
    "n n n": ["%d %m %y", "%m %d %y", "%y %m %d"],
    "n b Y": ["%d %b %Y"],
    "b n Y": ["%b %d %Y"],
    "Y b n": ["%Y %b %d"],
    "n b n": ["%d %b %y", "%y %b %d"],
    "b n n": ["%b %d %y"],
    "Y n": ["%Y %m"],
    "n Y": ["%m %Y"],
    "b Y": ["%b %Y"],
    "Y b": ["%Y %b"],
    "b n": ["%b %y", "%b %d"],
    "n b": ["%y %b", "%d %b"],
    "Y w n": ["%G w %V"],
    "w n Y": ["w %V %G"],
    "Y w n n": ["%G w %V %u"],
}
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_REWRITES = [
    (r"^((?:18|19|2[012])\d\d)(\d\d)(\d\d)?$", r"\1 \2 \3"),
    (_NO_PART_OF_A_DAY, ""),
    (r"[^a-z\d]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)", " "),
    (rf"\b({_MONTHS})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)\b|\b(w)(?:eek|k)\b", r"\1\2"),
    (r"q +([1-4])\b", lambda quarter: _MONTHS.split("|")[3 * int(quarter[1]) - 3]),
]


def kind_of_times(texts: list[str]) -> str | None:
    """Whether most of the ``texts`` are each a "date" or a "clock", a time of day alone."""
    days, clocks, _ = _split(pd.Series(texts, dtype="string"))
    is_dated = np.array(
        [number(day) is None and _shape(_words(day)) in _FORMATS for day in days], bool
    )
    is_timed = (clocks != "").to_numpy(bool)
    is_dated |= is_timed & days.str.fullmatch(r"\d{8}").to_numpy(bool)
    if 2 * (is_dated | (is_timed & (days == ""))).sum() <= len(texts):
        return None
    return "date" if is_dated.any() else "clock"


def read_times(column: pd.Series, day_first: bool | None) -> pd.DataFrame:
    """Each cell's ``day``, ``clock``, ``offset`` from UTC and ``zone`` letters."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif column.dtype.kind not in "mM":
        column = column.astype("string[pyarrow]").str.strip()
        for zone in (None, "UTC"):  # ISO 8601, the usual case, is read at once
            with suppress(pa.ArrowInvalid):
                pc.cast(pa.array(column[:9]), pa.timestamp("us", zone))  # as failing is slow
                moments = pc.cast(pa.array(column), pa.timestamp("us", zone)).to_pandas()
                return pd.DataFrame({"day": moments.set_axis(column.index)})
    if column.dtype.kind in "mM":
        return pd.DataFrame({"day" if column.dtype.kind == "M" else "clock": column})
    days, clocks, zones = _split(column)
    parts = {"day": _days(days, column, day_first), "clock": _each(clocks, _clock)}
    parts["offset"] = _each(zones, _offset)
    parts["zone"] = zones.where((zones != "") & parts["offset"].isna())
    _refuse(column[(clocks != "") & parts["clock"].isna()], "is not a time")
    if parts["offset"].notna().any():
        first = column[parts["offset"].notna()].iloc[0]
        lacking = (clocks != "") & parts["offset"].isna() & ~zones.isin(["utc", "gmt"])
        _refuse(column[lacking], f"and {first!r} do not both give their offset from UTC")
    found = pd.DataFrame(parts).dropna(axis="columns", how="all")
    if found.empty:
        raise InputError(f"The time column {column.name!r} is empty.")
    return found


def is_summer(zones: pd.Series) -> pd.Series:
    """Whether each time's letters, such as CEST beside CET, are those of summer time."""
    summer = zones.str.fullmatch(_SUMMER_ZONE).fillna(False).astype(bool)
    if max(zones[summer].nunique(), zones[~summer].nunique()) > 1:
        names = ", ".join(zones.dropna().str.upper().unique())
        raise InputError(f"The times are in several zones ({names}). Give offsets such as +02:00.")
    return summer


def _split(column: pd.Series) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Each cell's day, clock and zone, in lower case. A part that it lacks is empty."""
    text = column.astype("string[pyarrow]").str.lower()
    text = text.str.replace("[ \t\xa0\u202f]{2,}|[\t\xa0\u202f]", " ", regex=True).str.strip()
    text = text.mask(text.isin(MISSING_WORDS)).fillna("")
    packed = r"^(\d{8})[ t_]?(\d\d)(\d\d)(?:(\d\d)(\.\d+)?)?"
    text = pc.replace_substring_regex(pa.array(text), packed, r"\1 \2:\3:\4\5")
    text = pc.replace_substring_regex(text, rf"^({_CLOCK}),? (\w.*\d)$", r"\2 \1")
    found = pc.extract_regex(pc.replace_substring_regex(text, r":(\D|$)", r"\1"), _PARTS)
    before, clock, zone, after, whole = (
        pd.Series(pd.arrays.ArrowStringArray(part), column.index) for part in found.flatten()
    )
    return before + after + whole, clock, zone


def _words(day: str) -> str:
    for pattern, replacement in _REWRITES:
        day = re.sub(pattern, replacement, day)  # type: ignore[call-overload]
    return " ".join(day.split())


def _shape(words: str) -> str:
    return re.sub(r"\b\d\d?\b", "n", re.sub(r"\b\d{4}\b", "Y", re.sub(_MONTHS, "b", words)))


def _days(days: pd.Series, cells: pd.Series, day_first: bool | None) -> pd.Series:
    """One order for all days of a shape: pandas alone would switch from row to row."""
    firsts = ~days.duplicated().to_numpy() & (days != "").to_numpy(bool)
    words, shown = days[firsts].map(_words).astype(object), cells[firsts]
    shapes = words.map(_shape).to_numpy()
    dates = np.full(len(words) + 1, "NaT", "datetime64[us]")
    for shape in dict.fromkeys(shapes):
        own = np.flatnonzero(shapes == shape)
        if shape not in _FORMATS:
            _refuse(shown.iloc[own], "is not a time, or is spelled in a way that cannot be read")
        dates[own] = _one_order(words.iloc[own], shown.iloc[own], _FORMATS[shape], day_first)
    return pd.Series(dates[pd.Index(days[firsts]).get_indexer(pd.Index(days))], days.index)


def _one_order(words: pd.Series, shown: pd.Series, formats: list[str], day_first: Any) -> pd.Series:
    problem = "is not a time"
    if day_first is not None and formats[0].startswith("%d %m"):
        formats = [formats[not day_first]]
        problem = f"is not a date with the {'day' if day_first else 'month'} first"
    if "%V" in formats[0] and "%u" not in formats[0]:  # a week counts as its Monday
        words, formats = words + " 1", [f"{formats[0]} %u"]
    read = {one: pd.to_datetime(words, format=one, errors="coerce") for one in formats}
    best = min(read.values(), key=lambda dates: dates.isna().sum())
    _refuse(shown[best.isna().to_numpy()], problem)
    fits = {spelling: dates for spelling, dates in read.items() if dates.notna().all()}
    spelling = next(iter(fits))
    if len(fits) > 1 and "%m %d" not in (last := list(fits)[-1])[:5]:
        # Two digits may be a day or a year. The wrong one scatters the dates over the decades.
        (steps, span), (usual_steps, usual_span) = _spread(fits[last]), _spread(fits[spelling])
        if steps < usual_steps / 1.2 or (steps < 1.2 * usual_steps and span < usual_span / 2):
            spelling, fits = last, {}
    if "%y" not in spelling.lower() and "%G" not in spelling:
        _refuse(shown, "has no year")
    rival = fits.get(spelling.replace("%d %m", "%m %d"))
    if rival is not None and (differs := (rival != read[spelling]).to_numpy()).any():
        raise OptionNeededError(
            _fault(shown[differs], "could have its day or its month first"),
            [Answer("Day first", "day_first", True), Answer("Month first", "day_first", False)],
        )
    return read[spelling]


def _spread(dates: pd.Series) -> tuple[float, float]:
    """From the first date to the last: how many of their shortest steps, and how many days."""
    waits = np.diff(np.unique(dates.to_numpy("datetime64[D]"))).astype(float)
    return waits.sum() / waits.min(initial=np.inf), waits.sum()


def _each(texts: pd.Series, seconds_in: Any) -> pd.Series:
    codes, distinct = pd.factorize(texts)
    seconds = np.array([seconds_in(text) if text else np.nan for text in distinct], float)
    return pd.Series((np.round(seconds * 1e6)).astype("timedelta64[us]")[codes], texts.index)


def _clock(text: str) -> float:
    digits = re.sub(r"^(\d+)[h.]", r"\1:", text.rstrip("apm. ")).replace(",", ".")
    hours, minutes, seconds = [*map(float, digits.split(":")), 0, 0][:3]
    if max(minutes, seconds - 1) >= 60 or ("m" in text and hours > 12):
        return np.nan
    if "m" in text:
        hours = hours % 12 + 12 * ("p" in text)
    return 3600 * hours + 60 * minutes + seconds


def _offset(zone: str) -> float:
    if not (found := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone)):
        return 0 if zone == "z" else np.nan
    return float(f"{found[1]}1") * (3600 * int(found[2]) + 60 * int(found[3] or 0))


def _refuse(values: pd.Series, problem: str) -> None:
    if not values.empty:
        raise InputError(_fault(values, problem))


def _fault(values: pd.Series, problem: str) -> str:
    place = f"{values.index.name or 'row'} {values.index[0]}"
    return f"In column {values.name!r}, {place}, {values.iloc[0]!r} {problem}."
