"""Finding the header among a table's first rows, under any title, notes and empty rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from causalprism.errors import InputError
from causalprism.formats.spelling import identifier, is_missing, number

HEAD_ROWS = 200
"""How many rows that are not empty decide a table's layout."""

_TITLE_ROWS = 30
_VALUE = "0"
_TITLE = re.compile(r"(?i)^#|:|\b(study|experiment|diary|data|table|title|(ex|re)port(ed)?)\b")
_HEADS_NAMES = re.compile(r"^$|I[Dd]$|(?i:(^|[\W_])id$|name|sample|subject|patient|gene|cell)")
_RULE = re.compile(r"[-=:+|\s]*")
_TIME_OR_LIMIT = re.compile(r"[<>].*|(.*\W)?\d{1,4}([-/.]\d\d?[-/.]\d|:\d\d).*")
_UNIT = re.compile(
    r"(?i)^([(\[].*[)\]]|\S{0,4}[/%°]\S{0,3})$"
    r"|\b((milli|micro|centi|kilo)?(second|gram(me)?|met(er|re)|lit(er|re)|volt|watt|calorie)s"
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
    places = [place for place, row in enumerate(head) if not _RULE.fullmatch("".join(row))]
    if not places:
        raise InputError("The file holds no rows.")
    rows = [[cell.strip() for cell in head[place]] for place in places]
    wanted = {identifier(name) for name in expect}
    top = enumerate(rows[:_TITLE_ROWS])
    named = [at for at, row in top if wanted and wanted <= {*map(identifier, row)}]
    first = named[0] if named else _first_row(rows, places)
    if not named and _is_data(rows[first], rows[first + 1 :]):
        return Layout(None, places[first], first)
    has_units = rows[first + 2 :] and _are_units(rows[first + 1], rows[first + 2 :])
    start = places[first + bool(has_units)] + 1
    if start not in places and any("--" in "".join(row) for row in head[start : start + 1]):
        start += 1  # a rule under the header
    return Layout(rows[first], start, first, ", ".join(rows[first + 1]) if has_units else "")


def is_footnote(row: Row) -> bool:
    """Whether a row is a lone phrase, such as a source line under a table."""
    return not "".join(row[1:]).strip() and (len(row[0].split()) > 2 or ": " in row[0])


def _first_row(rows: list[list[str]], places: list[int]) -> int:
    """The last row of names above the values, if each wide row above it is plainly a title."""
    body = rows[len(rows) // 2 :]
    filled = Counter(column for row in body for column, cell in enumerate(row) if cell)
    used = [column for column, count in filled.items() if 2 * count > len(body)] or [*filled]
    found: dict[int, bool] = {}  # the rows that could be the header, and whether plainly so
    short, alike = set(), 0
    for at, row in enumerate(rows[:-1]):
        own = [column for column, cell in enumerate(row) if cell]
        short |= {at} if own[-1] < max(used) else set()
        if 2 * len(own) + (at not in short) <= len(used):
            continue
        fits = _fits(row, rows[at + 1 :])
        is_names = not any(fits) and _VALUE not in map(_shape, row)
        is_new = all(rows[other] != row for other in found)
        if not found or (is_names and fits and is_new and not _are_units(row, rows[at + 1 :])):
            found[at] = len(fits) > 1 and (None in fits or len(rows) > 20)
        alike = alike + 1 if any(fits) and None not in fits else 0
        if alike > 1 or at > min(found) + _TITLE_ROWS:
            break
    *above, last = found or [0]
    for at in above:
        stands_apart = places[last] - places[at] > last - at and len(rows) - at > 10
        if at in short or stands_apart or _TITLE.search(rows[at][0]):
            continue
        if not found[last]:
            return at
        if _VALUE not in map(_shape, rows[at]) and len({*rows[at]}) == len(rows[at]):
            raise InputError(
                f"Either {', '.join(rows[at])[:60]!r} or {', '.join(rows[last])[:60]!r} could be "
                "the header. Remove the other row, or put units in brackets."
            )
    return last


def _are_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row holds only units, over columns of numbers or times."""
    cells = [cell for cell in row[:50] if _shape(cell)]
    units, fits = [*filter(_UNIT.search, cells)], _fits(row, below)
    is_worded = all(len(cell) < 5 or cell in units for cell in cells)
    return bool(units) and is_worded and None in fits and not any(fits)


@lru_cache(2**12)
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
    if values := [cell for cell in row if _shape(cell) == _VALUE]:
        fits, is_all_values = _fits(row, below), {*map(_shape, row)} <= {_VALUE, ""}
        # Columns may be numbered, as pandas does it, or named by years, hours or doses.
        start = int(values[0]) if values[0].isdecimal() and not is_all_values else 0
        is_numbered = values == [str(start + n) for n in range(len(values))]
        numbers = [value for value in map(number, values) if value is not None]
        is_rising = numbers == sorted({*numbers}) and (numbers[2:] or "".join(values).isdecimal())
        if (is_numbered and len(values) > 2 - is_all_values) or (is_rising and False in fits):
            return False
        return is_all_values or (None not in fits and True in fits)
    columns = [
        [other[at] for other in below if other != row and at < len(other)] for at in range(len(row))
    ]
    # A column of names, which never repeat, says nothing unless its first cell is a heading.
    known = [
        cell in column
        for cell, column in zip(row, columns, strict=True)
        if len({*column}) < len(column) or len(column) < 5 or _HEADS_NAMES.search(cell)
    ]
    return len(row) > 1 and bool(known) and all(known)
