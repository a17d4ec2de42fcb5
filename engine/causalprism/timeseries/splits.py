"""Finding, by its content, a column such as ``mouse`` that splits the rows into separate series."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from causalprism.arrays import Integers
from causalprism.columns.kinds import Column
from causalprism.errors import Answer, OptionNeededError
from causalprism.phrases import listing
from causalprism.timeseries.columns import TIME_WORD

_LEAST_REPEATS = 0.2
_LEAST_ROWS = 4


def splitting_column(columns: Mapping[str, Column], time: Sequence[str]) -> str | None:
    """If many times repeat: the column within whose values none does."""
    if not time or columns[time[0]].values.is_unique:
        return None
    times = _groups([columns[name].values for name in time])
    has_time = columns[time[0]].values.notna().to_numpy()
    if len(np.unique(times[has_time])) > (1 - _LEAST_REPEATS) * has_time.sum():
        return None
    found: dict[bytes, str] = {}
    for name, column in columns.items():
        if name not in time and (codes := _labels(column)) is not None:
            pairs = (codes * (times.max() + 1) + times)[has_time]
            if len(np.unique(pairs)) == len(pairs):
                found.setdefault(codes.tobytes(), name)
    for name in found.values():
        if _may_be_clock(columns[name]) and columns[time[0]].kind == "date":
            raise OptionNeededError(
                f"The times repeat, and column {name!r} tells such rows apart. If it gives the "
                "time of day, name it 'hour' or 'minute', or join it to the date.",
                [Answer(f"{name} names the subject", "subject", name)],
            )
    if len(found) > 1:
        raise OptionNeededError(
            f"The times repeat, and {listing(map(repr, found.values()))} could each tell the "
            "separate series apart.",
            [Answer(f"{name} names the subject", "subject", name) for name in found.values()],
        )
    return next(iter(found.values()), None)


def _may_be_clock(column: Column) -> bool:
    """Whether numbers may count the parts of a day or an hour, and not subjects."""
    is_named = TIME_WORD.search(column.name.lower())
    return column.kind == "number" and bool(is_named or column.values.nunique() % 24 == 0)


def ask_about_blocks(columns: Mapping[str, Column], names: Collection[str], has_time: bool) -> None:
    """Ask about a column among ``names`` whose values each fill one run of rows.

    It may name subjects that follow one another, or phases of one series.
    """
    for name in names:
        column = columns[name]
        codes = None if has_time and column.kind == "number" else _labels(column)
        if codes is not None and np.count_nonzero(np.diff(codes)) == codes.max():
            raise OptionNeededError(
                f"Column {name!r} splits the rows into {codes.max() + 1:,} runs. Are they separate "
                "series, such as subjects or sessions?",
                [
                    Answer(f"Yes, {name} names the subject", "subject", name),
                    Answer("No, it is one series", "subject", False),
                ],
            )


def _labels(column: Column) -> Integers | None:
    """Each row's label in order of appearance, if the column could label series."""
    is_whole = column.kind == "number" and not (column.values.iloc[:100] % 1 > 0).any()
    if not (is_whole or column.kind in ("category", "text")) or column.values.isna().any():
        return None
    codes = _groups([column.values])
    return codes if 0 < codes.max() < len(codes) / _LEAST_ROWS else None


def _groups(columns: Sequence[pd.Series]) -> Integers:
    codes = np.zeros(len(columns[0]), np.int64)
    for values in columns:
        own, distinct = pd.factorize(values, use_na_sentinel=False)
        codes = codes * len(distinct) + own
    return codes
