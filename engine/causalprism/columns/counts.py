"""A column that says how many observations each row stands for."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from causalprism.arrays import Floats, Integers
from causalprism.formats.options import OptionNeededError
from causalprism.formats.spelling import folded
from causalprism.formats.tables.table import Table

_USUAL_NAMES = {"count", "counts", "n", "freq", "frequency"}
_LARGEST = 1e15


def read_counts(table: Table, column: str) -> Floats:
    """The counts, with NaN where one is missing."""
    counts = table.numbers(column)
    for row in np.flatnonzero((counts < 0) | (counts > _LARGEST))[:1]:
        table.refuse(row, f"column {column} holds {counts[row]:g}, which is no count.")
    fractions = np.flatnonzero(counts % 1 > 0)
    if len(fractions) and isinstance(table.frame[column].dtype, pd.StringDtype):
        written = table.frame[column].take(fractions).str.strip()
        if written.str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}").all():
            table.refuse(
                fractions[0],
                f"the count {written.iloc[0]} may have decimals or thousands. "
                "Save the counts with no thousands separator.",
            )
    return counts


def refuse_overlooked_counts(table: Table, unused: Sequence[str], keys: Sequence[Integers]) -> None:
    """Refuse a frequency table whose counts were not named, since each row would count once.

    It shows by a column with the usual name, beside more different rows than chance would give.
    """
    for column in unused:
        if folded(column) in _USUAL_NAMES and table.is_numeric(column):
            settings = math.prod(len(pd.unique(key)) for key in keys)
            is_telling = len(table) ** 2 >= 8 * settings or 2 * len(table) > settings
            if is_telling and not pd.DataFrame(dict(enumerate(keys))).duplicated().any():
                raise OptionNeededError(
                    f"{table.name} lists each setting once, so column {column} seems to count "
                    "its rows. If it does not, rename it.",
                    "counts",
                    column,
                )
