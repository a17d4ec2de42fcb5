"""Finding the header among a table's first rows, under any title, notes and empty rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from causalprism.errors import InputError
from causalprism.formats.spelling import MISSING_WORDS, identifier, number

HEAD_ROWS = 200
"""How many rows that are not empty decide a table's layout."""

_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T]\d.*)?")

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    names: list[str] | None
    """The cells of the header, if there is one."""
    start: int
    """The first row under the header."""
    title_rows: int
    """How many rows with text in them were passed over."""


def find_layout(head: Sequence[Row], expect: Collection[str] = ()) -> Layout:
    """Where a table starts. A row that holds every name in ``expect`` is its header."""
    places = [place for place, row in enumerate(head) if any(map(str.strip, row))]
    if not places:
        raise InputError("The file holds no rows.")
    rows = [[cell.strip() for cell in head[place]] for place in places]
    wanted = {identifier(name) for name in expect}
    for first, row in enumerate(rows[:30] if wanted else []):
        if wanted <= {identifier(cell) for cell in row}:
            return Layout(row, places[first] + 1, first)
    first = _first_row(rows, places)
    if _is_only_values(rows[first]):
        return Layout(None, places[first], first)
    return Layout(rows[first], places[first] + 1, first)


def is_footnote(row: Row) -> bool:
    """Whether a row is a lone phrase, such as a source line under a table."""
    return not "".join(row[1:]).strip() and (len(row[0].split()) > 2 or ": " in row[0])


def _first_row(rows: list[list[str]], places: list[int]) -> int:
    """The first row that is about as wide as the table, and is not a title over a header."""
    body = rows[len(rows) // 2 :]
    filled = Counter(column for row in body for column, cell in enumerate(row) if cell)
    used = [column for column, count in filled.items() if 2 * count > len(body)] or [*filled]
    for index, row in enumerate(rows[:-1]):
        own = {column for column, cell in enumerate(row) if cell}
        reaches_the_end = max(own) >= max(used)
        if 2 * len(own) + reaches_the_end <= len(used):
            continue
        stands_apart = places[index + 1] > places[index] + 1 and len(rows) - index > 10
        may_be_title = not reaches_the_end or stands_apart or row[0].startswith("#")
        if not may_be_title or _is_like_those_below(rows[index + 1], rows[index + 2 :]):
            return index
    return 0


def _is_like_those_below(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has a number, or repeats a cell of its column, as a header would not."""
    return any(number(cell) is not None for cell in row) or any(
        cell and cell == other.strip()
        for lower in below
        if lower != row
        for cell, other in zip(row, lower, strict=False)
    )


def _is_only_values(row: Row) -> bool:
    """Whether a row is numbers and dates, other than the 0, 1, 2 that pandas names columns by."""
    cells = [cell for cell in row if cell.lower() not in MISSING_WORDS]
    if len(cells) > 1 and cells == [str(position) for position in range(len(cells))]:
        return False
    numbers = [cell for cell in cells if number(cell) is not None]
    dates = [cell for cell in cells if _DATE.fullmatch(cell)]
    return bool(numbers) and len(numbers) + len(dates) == len(cells)
