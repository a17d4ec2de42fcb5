"""What one column holds, judged by itself."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import MISSING
from causalprism.columns.cells import Cells
from causalprism.columns.states import own_states, state_codes
from causalprism.columns.times import kind_of_times
from causalprism.errors import InputError
from causalprism.formats.spelling import is_missing, number
from causalprism.formats.tables.table import Table

Kind = Literal["date", "clock", "flag", "number", "category", "text", "faulty", "empty"]
"""A flag is true/false, yes/no or 0/1. Text has too many values to be a category. A faulty
column is numbers with something else among them."""

TRUTH = {"true": 1, "yes": 1, "y": 1, "1": 1, "false": 0, "no": 0, "n": 0, "0": 0}


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    values: pd.Series
    """Floats for a flag or a number, and a categorical for a category."""
    is_numeric: bool = False
    fault: str = ""
    note: str = ""
    """How readings out of range were treated, if there are any."""


def read_column(table: Table, name: str) -> Column:
    cells = Cells(table, name)
    series = cells.series.rename_axis(table.unit)
    if series.dtype.kind in "mM" or isinstance(series.dtype, pd.PeriodDtype):
        return Column(name, "clock" if series.dtype.kind == "m" else "date", series)
    try:
        if cells.is_numeric and (not cells.is_declared or cells.variety > limits.STATES):
            return _numbers(series, cells.numbers, series.dtype.kind != "b", cells.note)
        if kind := kind_of_times(cells.first_texts[:40]):
            return Column(name, "date" if kind == "date" else "clock", series)
        if all(is_missing(text) or text.strip().lower() in TRUTH for text in cells.texts):
            truths = [*(TRUTH.get(text.strip().lower(), np.nan) for text in cells.texts), np.nan]
            return _numbers(series, np.array(truths)[cells.positions], is_numeric=False)
        if not cells.is_declared and (cells.holds_numbers or _has_strays(cells)):
            return _numbers(series, cells.numbers, is_numeric=True)
    except InputError as error:
        return Column(name, "faulty", series, fault=str(error))
    if cells.variety > limits.STATES:
        return Column(name, "text", series)
    states = own_states([cells])
    codes = state_codes(cells, states)[0].astype(np.int16)
    values = pd.Categorical.from_codes(np.where(codes == MISSING, -1, codes), pd.Index(states))
    return Column(
        name, "category", pd.Series(values.remove_unused_categories(), series.index, name=name)
    )


def _has_strays(cells: Cells) -> bool:
    """Whether words among a few numbers are too rare to be states such as 1, 2 and 3+."""
    uses = dict(zip(cells.texts[:1000], cells.uses, strict=False))
    numbers = [text for text in uses if number(text) is not None]
    least = 0.99 if all(len(text.strip()) < 3 for text in numbers) else 0.9
    filled = sum(count for text, count in uses.items() if not is_missing(text))
    return bool(sum(map(uses.__getitem__, numbers)) > least * filled)


def _numbers(series: pd.Series, numbers: np.ndarray, is_numeric: bool, note: str = "") -> Column:
    values = pd.Series(numbers, series.index, float, series.name, copy=False)
    is_flag = all((np.isnan(n) | (n == 0) | (n == 1)).all() for n in (numbers[:100], numbers))
    kind: Kind = "number" if not is_flag else "empty" if values.isna().all() else "flag"
    return Column(str(series.name), kind, values, is_numeric, note=note)
