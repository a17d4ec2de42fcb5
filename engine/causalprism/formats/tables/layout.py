"""Finding the header among a table's first rows, under any title, notes and empty rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from causalprism.errors import InputError
from causalprism.formats.spelling import identifier, is_missing, number

HEAD_ROWS = 200
"""How many rows that are not empty decide a table's layout."""

_VALUE = "0"
_TIME_OR_LIMIT = re.compile(r"[<>].*|(.*\W)?\d{1,4}([-/.]\d\d?[-/.]\d|:\d\d).*")
_UNIT = re.compile(r"[(\[].*[)\]]|\S{0,4}[/%°]\S{0,3}")
_UNIT_WORD = re.compile(
    r"(?i)\b((milli|micro|centi|kilo)?(second|gram(me)?|met(er|re)|lit(er|re)|volt|watt|calorie)s"
    r"|minutes|hours|days|weeks|months|years|units|degrees|celsius|percent|per|dollars|euros|pounds"
    r"|(sec|min|hr|lb)s?|ms|[mkµu]g|[cmk]m|ml|mmol|mmhg|bpm|kcal|hz|usd|eur)\b"
)

Row = Sequence[str]


class Layout(NamedTuple):
    names: list[str] | None
    """The cells of the header, if there is one."""
    start: int
    """The first row under the header."""
    title_rows: int
    """How many rows with text in them were passed over."""
    units: str = ""
    """The row of units between the header and the start, if there is one."""


def find_layout(head: Sequence[Row], expect: Collection[str] = ()) -> Layout:
    """Where a table starts. A row that holds every name in ``expect`` is its header."""
    places = [place for place, row in enumerate(head) if any(map(str.strip, row))]
    if not places:
        raise InputError("The file holds no rows.")
    rows = [[cell.strip() for cell in head[place]] for place in places]
    wanted = {identifier(name) for name in expect}
    named = [at for at, row in enumerate(rows[:30]) if wanted and wanted <= {*map(identifier, row)}]
    first = named[0] if named else _first_row(rows, places)
    if not named and _is_data(rows[first], rows[first + 1 :]):
        return Layout(None, places[first], first)
    if rows[first + 2 :] and _are_units(rows[first + 1], rows[first + 2 :]):
        return Layout(rows[first], places[first + 1] + 1, first, ", ".join(rows[first + 1]))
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
        following = rows[index + 1]
        fits = _fits(following, rows[index + 2 :])
        is_unlike = not any(fits) and not any(_shape(cell) == _VALUE for cell in following)
        units = [cell for cell in following if _UNIT.fullmatch(cell)]
        is_units = units and all(len(cell) < 5 or cell in units for cell in following)
        is_plainly_header = len(fits) > 1 and (None in fits or len(rows) > 20)
        if not is_unlike or is_units or not (may_be_title or is_plainly_header):
            return index
        if may_be_title or _VALUE in map(_shape, row) or len({*row}) < len(row):
            continue
        # Two full rows of words: a title over the header, or the header over its units.
        if _are_units(following, rows[index + 2 :]):
            return index
        if _UNIT_WORD.search(" ".join(following)) or not re.search("[ :]", "".join(row)):
            raise InputError(
                f"Either {', '.join(row)[:60]!r} or {', '.join(following)[:60]!r} could be the "
                "header. Remove the other row, or put units in brackets."
            )
    return 0


def _are_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row holds only units, each over a column of numbers or times."""
    cells = [cell for cell in row[:50] if _shape(cell)]
    units = [cell for cell in cells if _UNIT.fullmatch(cell) or _UNIT_WORD.search(cell)]
    is_worded = all(len(cell) < 5 or cell in units for cell in cells)
    return bool(units) and is_worded and _fits(row, below) == [None] * len(cells)


def _shape(cell: str) -> str:
    """What cells of one column share: being a number or a time, or else a word without digits."""
    if number(cell) is not None or _TIME_OR_LIMIT.fullmatch(cell):
        return _VALUE
    return "" if is_missing(cell) and cell.lower() != "none" else re.sub(r"\d+", "#", cell)


def _fits(row: Row, below: Sequence[Row]) -> list[bool | None]:
    """Whether each cell is like those under it, in the columns whose cells are alike.

    A word over numbers or times, the surest sign of a header, gives None.
    """
    fits: list[bool | None] = []
    for column, cell in enumerate(row[:50]):
        shapes = Counter(_shape(other[column]) for other in below[:60] if column < len(other))
        del shapes[""]
        if 2 * shapes[_VALUE] > shapes.total() and _shape(cell):
            fits.append(_shape(cell) == _VALUE or None)
        elif _shape(cell) and 2 * len(shapes) <= shapes.total() > 0:
            fits.append(_shape(cell) in shapes)
    return fits


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether a first row is values like those under it, so that there is no header."""
    values = [cell for cell in row if _shape(cell) == _VALUE]
    is_all_values = len(values) == sum(bool(_shape(cell)) for cell in row)
    start = int(values[0]) if values and values[0].isdecimal() and not is_all_values else 0
    if len(values) > 2 - is_all_values and values == [str(start + n) for n in range(len(values))]:
        return False  # columns that are numbered, as pandas does it, or named by years
    if values:
        fits = _fits(row, below)
        return is_all_values or (None not in fits and 2 * fits.count(True) > len(fits))
    columns = [
        {other[at] for other in below if other != row and at < len(other)} for at in range(len(row))
    ]
    return len(row) > 1 and all(map(set.__contains__, columns, row))
