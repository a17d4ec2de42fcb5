"""One column of a table, seen as texts or as numbers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalprism import limits
from causalprism.arrays import Integers
from causalprism.errors import InputError
from causalprism.formats.numbers import MANY_NUMBERS, NotANumberError, unit_of
from causalprism.formats.spelling import is_missing, loose, number
from causalprism.formats.tables.table import Table
from causalprism.formats.threads import once
from causalprism.phrases import listing

Numbers = NDArray[Any]
"""In the table's own type, as a screen's counts would take four times the room as floats."""

_MOST_NUMERIC_STATES = 20
_FIRST_ROWS = 300
_NO_READING = (-999, -999.9, -9999, -99999)
"""Codes for a blank, where they lie far below all other numbers."""


class Cells:
    """Each view of the column is worked out once, and only if it is asked for."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name, self.series = table, name, table.cells(name)
        self.is_declared = isinstance(self.series.dtype, pd.CategoricalDtype)
        """Whether the column is categorical, so that its texts are states as they stand."""

    @once
    def _distinct(self) -> tuple[Integers, list[str]]:
        return self.table.distinct(self.name)

    @property
    def positions(self) -> Integers:
        """Each row's place among the ``texts``, or -1."""
        return self._distinct[0]

    @property
    def texts(self) -> list[str]:
        return self._distinct[1]

    @property
    def uses(self) -> Integers:
        """How many rows hold each of the ``texts``."""
        return np.bincount(self.positions + 1, minlength=len(self.texts) + 1)[1:]

    @once
    def first_texts(self) -> list[str]:
        """The different values of the first rows, which settle most questions about a column."""
        texts = self.table.distinct(self.name, rows=_FIRST_ROWS)[1]
        return [text for text in texts if not is_missing(text)]

    @once
    def variety(self) -> int:
        """How many different values there are, counted no further than the limit on states."""
        if self.is_declared:
            return len(self.texts)
        if self.series.dtype.kind == "f":  # spelling out every number would be slow
            first = self.series.iloc[:_FIRST_ROWS].nunique()
            return first if first > limits.STATES else self.series.nunique()
        texts = self.first_texts if len(self.first_texts) > limits.STATES else self.texts
        if len(texts) > limits.STATES + 20:
            return len(texts)
        return len({loose(text) for text in texts if not is_missing(text)})

    @once
    def _parsed(self) -> tuple[Numbers, str] | NotANumberError:
        """The numbers, and a note on any that were not taken as they stand."""
        try:
            numbers, words = self.table.parse(self.name)
        except NotANumberError as error:
            return error
        note = bool(words) * (
            f"Column {self.name} has readings out of range ({listing(words)}). Each counts as "
            "the limit that it names, or else as the column's lowest or highest number. "
        )
        lowest = np.fmin.reduce(numbers, initial=0)
        if lowest in _NO_READING and not (numbers[numbers > lowest] < lowest / 3).any():
            numbers = np.where(numbers == lowest, np.nan, numbers)
            note += f"In column {self.name}, {lowest:g} is taken to mean that there is no value."
        return numbers, note.strip()

    @property
    def numbers(self) -> Numbers:
        """NaN where a cell is blank. A cell that is no number is refused."""
        if isinstance(self._parsed, NotANumberError):
            self.table.refuse(self._parsed.position, f"column {self.name} holds {self._parsed}")
        return self._parsed[0]

    @property
    def is_numeric(self) -> bool:
        """Whether each cell is a number or a blank, and some cell is a number."""
        if isinstance(self._parsed, NotANumberError):
            return self._parsed.is_ambiguous
        return not np.isnan(self._parsed[0]).all()

    @property
    def holds_numbers(self) -> bool:
        """Whether the column is numbers, or so many numbers that any word among them is a slip."""
        numbers = (number(text) is not None for text in self.first_texts)
        return self.is_numeric or sum(numbers) >= max(MANY_NUMBERS, len(self.first_texts) / 3)

    def rarely_repeats(self) -> bool:
        return self.variety >= MANY_NUMBERS and 4 * self.variety > 3 * int(self.series.count())

    def is_measured(self, *, is_weighted: bool = False) -> bool:
        """Whether the column holds too many different numbers for each to be a state."""
        if self.is_declared and self.variety <= limits.STATES:
            return False
        is_varied = self.variety > _MOST_NUMERIC_STATES or (
            self.rarely_repeats() and not is_weighted
        )
        return is_varied and self.holds_numbers

    @property
    def is_whole(self) -> bool:
        """Whether the column is whole numbers from 0 up, as counts are."""
        if self.is_declared or self.series.dtype.kind == "b" or not self.is_numeric:
            return False
        try:
            return not len(self.not_whole())
        except InputError:
            return False

    def not_whole(self) -> Integers:
        """The rows that hold a negative number or a fraction."""
        numbers = self.numbers
        if numbers.dtype.kind == "f":
            return np.flatnonzero((numbers < 0) | (numbers > np.floor(numbers)) | np.isinf(numbers))
        return np.flatnonzero(numbers < 0)

    @property
    def unit(self) -> str:
        """What is written beside each of the numbers, such as ``%``."""
        written = [] if self.series.dtype.kind in "iuf" else self.first_texts
        return next(filter(None, map(unit_of, written[:20])), "").strip()

    @property
    def note(self) -> str:
        return "" if isinstance(self._parsed, NotANumberError) else self._parsed[1]
