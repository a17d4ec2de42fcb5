"""Times as people spell them: a day, a time of day and a zone, each read once for a column."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.spelling import NO_VALUE, number

DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)

_YEAR = r"(?:1[89]|2[012])\d\d"
_HALF = r" ?[ap]\.?m\.?"
_CLOCK = rf"\d{{1,3}}[:h]\d\d(?::\d\d(?:[.,]\d+)?)?(?:{_HALF})?|\d\d?(?:\.\d\d)?{_HALF}"
_ZONE = r"(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?|[a-z]{1,5}"
_PARTS = (
    rf"(?s)^(?:(?P<before>.*?)(?:[ t:_,@]|^)(?P<clock>{_CLOCK}) ?(?P<zone>{_ZONE})?"
    r"(?P<after> \d{4})?(?: \(.*\)|\[.*\]| [a-z]{3,4})?|(?P<whole>.*))$"
)
_TIDYING = [
    ("[ \t\xa0\u202f]{2,}|[\t\xa0\u202f]", " "),
    (f"^{NO_VALUE}$", ""),
    # After a whole date, the time of day may have other marks than colons, or none.
    (
        r"^(?:(\d{8})[ t_]?|(\d+[-./]\w+[-./]\d+)[ t_])(\d\d)[-.]?(\d\d)(?:[-.]?(\d\d)(\.\d+)?)?",
        r"\1\2 \3:\4:\5\6",
    ),
    (rf"^({_CLOCK}),? (\w.*\d)$", r"\2 \1"),
    (r":(\D|$)", r"\1"),
]
_NO_PART_OF_A_DAY = r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(at|of)\b"
_SPAN = r"-?\d+ days? \+?[\d:.]+|[\d.]+ ?(m?s|sec|min|h|hr|hours?|d|days?)|P[\dTDHMS.]+"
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
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_REWRITES = [
    (rf"^({_YEAR})(\d\d)(\d\d)$", r"\1 \2 \3"),
    (_NO_PART_OF_A_DAY, ""),
    (r"(?<=^\d{4})m(?=\d)", " "),
    (r"[^a-z\d]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)", " "),
    (rf"\b({MONTHS})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)\b|\b(w)(?:eek|k)\b", r"\1\2"),
    (r"q +([1-4])\b", lambda quarter: MONTHS.split("|")[3 * int(quarter[1]) - 3]),
]

_PACKINGS = {
    # How such a number is written out, and what it then looks like.
    "%Y%m%d%H%M%S": ("{:.0f}", _YEAR + r"\d{10}"),
    "%Y%m%d%H%M": ("{:.0f}", _YEAR + r"\d{8}"),
    "%Y%m%d%H": ("{:.0f}", _YEAR + r"\d{6}"),
    "%Y%m%d": ("{:.0f}", _YEAR + r"\d{4}"),
    "%Y%m": ("{:.0f}", _YEAR + r"\d\d"),
    "%G%V": ("{:.0f}", _YEAR + r"\d\d"),
    "%Y%j": ("{:.0f}", _YEAR + r"\d{3}"),
    "%y%m%d%H%M": ("{:.0f}", r"\d{10}"),
    **dict.fromkeys(["%d%m%Y", "%m%d%Y"], ("{:08.0f}", r"\d{4}" + _YEAR)),
    **dict.fromkeys(["%y%m%d", "%d%m%y", "%m%d%y"], ("{:06.0f}", r"(?!00)\d{6}")),
    "%Y.%m": ("{:.2f}", _YEAR + r"\.\d\d"),
    "%m.%Y": ("{:07.4f}", r"\d\d\." + _YEAR),
    "%H%M": ("{:04.0f}", r"\d{4}"),
    "%H%M%S": ("{:06.0f}", r"\d{6}"),
    "%H.%M": ("{:05.2f}", r"\d\d\.\d\d"),
}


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
        if column[:9].str.fullmatch(_SPAN).any():
            spans = pd.to_timedelta(column.astype(object), errors="coerce")
            _refuse(column[spans.isna() & (column.fillna("") != "")], "is not a span of time")
            column = spans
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
    text = pa.array(column.astype("string[pyarrow]").str.lower().str.strip().fillna(""))
    for pattern, replacement in _TIDYING:
        text = pc.replace_substring_regex(text, pattern, replacement)
    found = pc.extract_regex(text, _PARTS)
    before, clock, zone, after, whole = (
        pd.Series(pd.arrays.ArrowStringArray(part), column.index) for part in found.flatten()
    )
    return before + after + whole, clock, zone


def _words(day: str) -> str:
    for pattern, replacement in _REWRITES:
        day = re.sub(pattern, replacement, day)  # type: ignore[call-overload]
    return " ".join(day.split())


def _shape(words: str) -> str:
    return re.sub(r"\b\d\d?\b", "n", re.sub(r"\b\d{4}\b", "Y", re.sub(MONTHS, "b", words)))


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
    is_iso, is_early = shapes == "Y n n", pd.DatetimeIndex(dates[:-1]).day <= 12
    if (is_iso == is_early).all() and 2 < is_iso.sum() < len(words) - 2:
        _refuse(
            shown[is_iso],
            "may have had its day and month swapped by a spreadsheet, since only days up to the "
            "12th are spelled so. Import the original dates as text",
        )
    return pd.Series(dates[pd.Index(days[firsts]).get_indexer(pd.Index(days))], days.index)


def _one_order(words: pd.Series, shown: pd.Series, formats: list[str], day_first: Any) -> pd.Series:
    problem = "is not a time"
    if day_first is not None and formats[0].startswith("%d %m"):
        formats = [formats[not day_first]]
        problem = f"is not a date with the {'day' if day_first else 'month'} first"
    read = {one: _dates(words, one) for one in formats}
    best = min(read.values(), key=lambda dates: dates.isna().sum())
    _refuse(shown[best.isna().to_numpy()], problem)
    fits = {spelling: dates for spelling, dates in read.items() if dates.notna().all()}
    spelling = next(iter(fits))
    if len(fits) > 1 and "%m %d" not in (last := list(fits)[-1])[:5]:
        # Two digits may be a day or a year. The wrong one scatters the dates over the decades.
        (steps, span), (usual_steps, usual_span) = _spread(fits[last]), _spread(fits[spelling])
        if steps < usual_steps / 1.2 or (steps < 1.2 * usual_steps and span < usual_span / 2):
            spelling, fits = last, {}
    if not _has_year(spelling):
        _refuse(shown, "has no year")
    rival = fits.get(spelling.replace("%d %m", "%m %d"))
    if rival is not None and (differs := (rival != read[spelling]).to_numpy()).any():
        raise OptionNeededError(
            _fault(shown[differs], "could have its day or its month first"),
            [Answer("Day first", "day_first", True), Answer("Month first", "day_first", False)],
        )
    return read[spelling]


def _has_year(spelling: str) -> bool:
    return bool(re.search("%[yYG]", spelling))


def _dates(texts: pd.Series, spelling: str) -> pd.Series:
    """NaT where a text is no such date. A week is its Monday, and a missing year a leap year."""
    if "%V" in spelling and "%u" not in spelling:
        texts, spelling = texts + " 1", f"{spelling} %u"
    if not _has_year(spelling):
        texts, spelling = texts + " 2000", f"{spelling} %Y"
    return pd.to_datetime(texts, format=spelling, errors="coerce")


def _spread(times: pd.Series) -> tuple[float, float]:
    """From the first time to the last: how many of their shortest steps, and how long."""
    waits = np.diff(np.unique(times)).astype(float)
    return waits.sum() / waits.min(initial=np.inf), waits.sum()


def unpacked(numbers: pd.Series, *, may_be_clock: bool) -> pd.Series | None:
    """The times that numbers such as 20240131, 23.45 or 45364.0417 stand for, if they are such.

    They are if each is a time and, unless a year leads, the times run more evenly than they do.
    """
    found, head = {}, numbers.iloc[:5000].dropna()
    if _are_serials(head):
        return pd.to_datetime((numbers * 1440).round() * 60, unit="s", origin="1899-12-30")
    for spelling, (digits, pattern) in _PACKINGS.items():
        texts = map(digits.format, head)
        if (may_be_clock or spelling[1] != "H") and all(
            re.fullmatch(pattern, text) and float(text) == value
            for text, value in zip(texts, head, strict=True)
        ):
            times = _dates(head.map(digits.format), spelling)
            steps, usual = _spread(times)[0], _spread(head)[0]
            if times.notna().all() and (spelling.startswith("%Y%m") or steps < 0.99 * usual):
                found[spelling] = steps
    if not found:
        return None
    spelling = min(found, key=found.__getitem__)
    written = numbers.map(_PACKINGS[spelling][0].format, na_action="ignore").astype("string")
    if spelling.startswith(("%d%m", "%m%d")):  # which of the two comes first is settled later
        return written.str.replace(r"^(..)(..)", r"\1/\2/", regex=True)
    times = _dates(written, spelling)
    _refuse(written[times.isna() & written.notna()], "is not a time")
    return times - times.dt.normalize() if spelling[1] == "H" else times


def _are_serials(days: pd.Series) -> bool:
    """A spreadsheet's dates are days since 1900, which are round in minutes and not in decimals."""
    is_round = ((days * 1440 + 0.1) % 1 < 0.2).all() and (days.round(3) != days).sum() > 5
    return bool(is_round and days.between(25_000, 75_000).all())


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
