"""A table as it was read: named columns of cells, and where each row came from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from causalprism.arrays import Floats, Integers
from causalprism.errors import InputError
from causalprism.formats.numbers import NotANumberError, parse_numbers
from causalprism.formats.spelling import cell_text
from causalprism.formats.tables.texts import FIRST_ROWS, distinct_texts
from causalprism.phrases import listing

TEXT = pd.ArrowDtype(pa.string())
"""Short cells take a third less memory in this type than in pandas' own type of text."""


@dataclass(frozen=True, eq=False)
class Table:
    """Rows under a header. Cells keep their text, so ``None`` and ``NA`` are not yet missing."""

    name: str
    """What messages call the table."""
    frame: pd.DataFrame
    """Text for a text file, and otherwise the file's own types. The index says where each row
    is: its line in a text file, its row in a sheet, or its label in a DataFrame."""
    unit: str = "row"
    """What the index counts: "line" or "row"."""
    has_header: bool = True
    """Without a header, the columns are named 0, 1, 2 and so on."""
    comma_is_decimal: bool = False
    notes: tuple[str, ...] = ()
    """Sentences on what was passed over or assumed."""
    repeated: frozenset[str] = frozenset()
    """Names that head more than one column. The later ones are renamed ``A (2)`` and so on."""
    genes: tuple[str, ...] = ()
    """The columns that are known to be genes, as are those of an AnnData's matrix."""
    depth: str | None = None
    """If those are counts, the column of each cell's total, in which every gene counts."""

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.frame.columns)

    def __len__(self) -> int:
        return len(self.frame)

    def place(self, position: int) -> str:
        """``line 12``, for the row at ``position``."""
        return f"{self.unit} {self.frame.index[position]}"

    def refuse(self, position: int, problem: str) -> NoReturn:
        """Raise an ``InputError`` that names the table and the place of a row."""
        raise InputError(f"{self.name}, {self.place(position)}: {problem}")

    def cells(self, column: str) -> pd.Series[Any]:
        if column not in self.frame.columns:
            raise InputError(
                f"{self.name} has no column {column!r}; its columns are {listing(self.columns)}."
            )
        if column in self.repeated:
            raise InputError(f"{self.name} has more than one column named {column}.")
        return self.frame[column]

    def distinct(self, column: str, rows: int | None = None) -> tuple[Integers, list[str]]:
        """The texts of a column, and each row's position among them. An empty cell has -1 or "".

        A categorical column gives all its categories, in their order.
        """
        cells = self.cells(column).iloc[:rows]
        if isinstance(cells.dtype, pd.CategoricalDtype):
            codes, values = cells.array.codes, cells.dtype.categories
        elif is_text(cells) and len(cells) > 10 * FIRST_ROWS:
            return distinct_texts(cells)
        else:
            try:
                codes, values = pd.factorize(cells)
            except (TypeError, pa.ArrowException):
                raise InputError(f"{self.name}: column {column} holds lists or records.") from None
        return codes, [cell_text(value) for value in values.to_numpy()]

    def numbers(self, column: str) -> Floats:
        """A column as numbers, with NaN where a cell is blank or says ``NA`` or the like."""
        try:
            return np.asarray(self.parse(column)[0], float)
        except NotANumberError as error:
            self.refuse(error.position, f"column {column} holds {error}")

    def text_rows(self) -> list[tuple[int, Sequence[str]]]:
        """The header and then each row, as text, numbered from 1."""
        return list(enumerate([self.columns] * self.has_header + text_cells(self.frame), 1))

    def head(self, rows: int, columns: int) -> list[tuple[object, Sequence[str]]]:
        """The place and the text of the first cells of each of the first rows."""
        corner = self.frame.iloc[:rows, :columns]
        return list(zip(corner.index, text_cells(corner), strict=True))

    def take(self, positions: Integers | slice) -> Table:
        """Some of the rows, which keep their places."""
        return replace(self, frame=self.frame.iloc[positions])

    def parse(self, column: str) -> tuple[Any, list[str]]:
        """What ``parse_numbers`` makes of a column. Plain numbers keep their type."""
        cells = self.cells(column)
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf":
            return cells.to_numpy(), []
        if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_complex_dtype(cells):
            return cells.to_numpy(dtype=float, na_value=np.nan), []
        if is_text(cells):
            texts = pa.array(cells)
        else:
            codes, distinct = self.distinct(column)
            texts = pa.array(distinct, pa.string()).take(pa.array(codes, mask=codes < 0))
        return parse_numbers(texts, comma_is_decimal=self.comma_is_decimal)


def is_text(cells: pd.Series[Any]) -> bool:
    return isinstance(cells.dtype, pd.StringDtype) or cells.dtype == TEXT


def text_cells(frame: pd.DataFrame) -> list[Sequence[str]]:
    rows = frame.astype(object).where(frame.notna(), None).to_numpy()
    return [[cell_text(cell) for cell in row] for row in rows]


def column_names(header: Sequence[object]) -> tuple[list[str], frozenset[str]]:
    """A distinct name for each column, and the names that the header repeats."""
    names = [cell_text(cell) or f"Unnamed: {place}" for place, cell in enumerate(header)]
    counts = Counter(names)
    taken = set(names)
    seen: Counter[str] = Counter()
    for place, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while (other := f"{name} ({seen[name]})") in taken:
                seen[name] += 1
            names[place] = other
            taken.add(other)
    return names, frozenset(name for name, count in counts.items() if count > 1)
