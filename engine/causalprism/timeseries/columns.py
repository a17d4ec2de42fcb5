"""What each column of a table holds, and which columns give the time and the subject."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import Floats, Integers
from causalprism.errors import InputError
from causalprism.formats.spelling import MISSING_WORDS, Matcher, folded, identifier, loose, number
from causalprism.formats.tables.reading import Table, TableSource, read_table
from causalprism.phrases import listing
from causalprism.timeseries.dates import is_clock, is_date

Kind = Literal["date", "clock", "flag", "number", "category", "text", "faulty", "empty"]
"""A flag is true/false, yes/no or 0/1. Text has too many values to be a category. A faulty
column is numbers with something else among them."""

Choice = str | Literal[False] | None
"""A column's name, None to have one chosen, or False for no such column."""

TRUTH = {"true": 1, "yes": 1, "y": 1, "1": 1, "false": 0, "no": 0, "n": 0, "0": 0}
_TIME_NAME = re.compile(
    r"(t|time|date|datetime|timestamp|timestep|timepoint|tick|epoch|day|week|month|year|hour"
    r"|minute|second|step|period|elapsed)([(\[].*)?|(time|elapsed)(s|ms|sec|min|h|hours|days)"
)
_SUBJECT_NAME = re.compile(r"id|(subject|patient|participant|person|user|session|animal)(id)?")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    values: pd.Series
    """Floats for a flag or a number, and a categorical for a category."""
    is_numeric: bool = False
    fault: str = ""


def open_series(series: TableSource) -> Table:
    """The table, with a DataFrame's index of times or subjects among its columns."""
    if isinstance(series, pd.DataFrame) and _holds_times(series.index):
        fallback = "index" if "time" in series else "time"
        names = [name or f"{fallback}{at or ''}" for at, name in enumerate(series.index.names)]
        levels = series.index.to_frame(index=False).set_axis(names, axis=1)
        levels = levels[[name for name in names if name not in series]]
        series = pd.concat([levels, series.reset_index(drop=True)], axis="columns")
    return read_table(series)


def _holds_times(index: pd.Index) -> bool:
    return (
        isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex | pd.MultiIndex)
        or _is_named(_TIME_NAME, str(index.name))
        or _is_named(_SUBJECT_NAME, str(index.name))
        or (len(index) > 0 and is_date(str(index[0])))
    )


def _is_named(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.fullmatch(identifier(name)))


def read_column(table: Table, name: str) -> Column:
    cells = table.frame[name].rename_axis(table.unit)
    if cells.dtype.kind in "mM" or isinstance(cells.dtype, pd.PeriodDtype):
        if cells.dtype.kind == "m" and not _is_named(_TIME_NAME, name):
            return _numbers(cells, cells.dt.total_seconds().to_numpy(), is_numeric=True)
        return Column(name, "date", cells)
    table.cells(name)  # refuses a name that heads two columns
    fault = ""
    try:
        numbers = table.numbers(name)
        is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
        if not is_categorical or cells.nunique() > limits.STATES:
            return _numbers(cells, numbers, is_numeric=cells.dtype.kind != "b")
    except InputError as error:
        fault = str(error)

    head = [text for text in cells.dropna().iloc[:99].astype(str) if text.strip()]
    if 2 * sum(map(is_date, head)) > len(head):
        return Column(name, "date", cells)
    if 2 * sum(map(is_clock, head)) > len(head):
        return Column(name, "clock", cells)
    codes, texts = table.distinct(name)
    words = [text.strip() for text in texts]
    filled = [word for word in words if word.lower() not in MISSING_WORDS]
    if all(word.lower() in TRUTH for word in filled):
        truths = np.array([*(TRUTH.get(word.lower(), np.nan) for word in words), np.nan])
        return _numbers(cells, truths[codes], is_numeric=False)
    if fault and (table.is_numeric(name) or _is_mostly_numbers(words, codes)):
        return Column(name, "faulty", cells, fault=fault)
    if len(words) > 10 * limits.STATES:
        return Column(name, "text", cells)
    # "High" and "high " are one state, under its first spelling. "None" is a state like any other.
    spellings = {folded(word): word for word in reversed(words) if word}
    states = sorted(spellings.values())
    if len(states) > limits.STATES:
        return Column(name, "text", cells)
    places = [states.index(spellings[folded(word)]) if word else -1 for word in words]
    category = pd.Categorical.from_codes(np.array([*places, -1])[codes], pd.Index(states))
    values = pd.Series(category.remove_unused_categories(), cells.index, name=name)
    return Column(name, "category" if values.notna().any() else "empty", values)


def _is_mostly_numbers(words: list[str], codes: Integers) -> bool:
    """Whether the words among numbers are strays, and not states such as 1, 2 and 3+."""
    counts = np.bincount(codes[codes >= 0], minlength=len(words))[:1000]
    is_number = np.array([number(word) is not None for word in words[:1000]])
    is_filled = np.array([word.lower() not in MISSING_WORDS for word in words[:1000]])
    share = counts[is_number].sum() / max(counts[is_filled].sum(), 1)
    return bool(share > (0.5 if is_number.sum() > 10 else 0.99))


def _numbers(cells: pd.Series, numbers: Floats, *, is_numeric: bool) -> Column:
    values = pd.Series(numbers, cells.index, name=cells.name, copy=False)
    head = numbers[:100]
    if ((head != 0) & (head != 1) & ~np.isnan(head)).any():
        return Column(str(cells.name), "number", values, is_numeric)
    known = numbers[~np.isnan(numbers)]
    if not len(known):
        return Column(str(cells.name), "empty", values)
    is_flag = ((known == 0) | (known == 1)).all()
    return Column(str(cells.name), "flag" if is_flag else "number", values, is_numeric)


def find_name(wanted: object, names: Iterable[str], what: str = "column") -> str:
    """The name that ``wanted`` matches exactly or, failing that, regardless of case and spaces."""
    names = list(names)
    if str(wanted) in names:
        return str(wanted)
    found = Matcher(names, [folded, loose]).find(str(wanted))
    if len(found) != 1:
        raise InputError(f"{str(wanted)!r} is no {what}; there are {listing(map(repr, names))}.")
    return names[found[0]]


def choose_time(columns: Mapping[str, Column], choice: Choice) -> tuple[str, ...]:
    """No column, the time column, or a column of dates and one of times of day."""
    if choice is False:
        return ()
    dates = [name for name, column in columns.items() if column.kind == "date"]
    clocks = [name for name, column in columns.items() if column.kind == "clock"]
    if choice is not None:
        name = find_name(choice, columns)
    else:
        named = [
            name
            for name, column in columns.items()
            if column.kind not in ("flag", "category", "empty") and _is_named(_TIME_NAME, name)
        ]
        if not (candidates := dates or clocks or named):
            return ()
        # A column such as the date of birth is no time axis.
        name = max(candidates, key=lambda name: columns[name].values.iloc[:10_000].nunique())
    if name in dates and len(clocks) == 1:
        days = columns[name].values.dropna().iloc[:10_000].astype(str)
        if days.duplicated().any() and not days.str.contains(r"\d:\d").any():
            return name, clocks[0]
    return (name,)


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
