"""Splitting text into rows and cells: CSV, TSV and their kin.

Arrow reads a regular file at once. One with ragged lines or cells that span lines goes through
the csv module first, which can say on what line each row is.
"""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from causalprism.errors import InputError
from causalprism.formats.tables.layout import HEAD_ROWS, Layout, find_layout, is_footnote
from causalprism.phrases import plural

_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+|[^,]*")

Head = list[tuple[int, list[str]]]
"""The first rows, each with the line on which it ends."""


def split_text(data: bytes, expect: Collection[str]) -> tuple[pd.DataFrame, Layout, str]:
    """The cells under the header, indexed by line; the layout; and the separator of UTF-8."""
    separator, head = _best_split(data)
    rows = [row for _, row in head]
    layout = find_layout(rows, expect)
    width = usual = _usual_width(rows[layout.start :])[0]
    if layout.names is not None:
        named = len(layout.names)
        firsts = [row[0] for row in rows[layout.start :] if any(row)]
        has_last_cells = any(r[-1].strip() for r in rows[layout.start :] if r and len(r) == width)
        if width == named + 1 and has_last_cells and len({*firsts}) == len(firsts) > 1:
            layout = replace(layout, names=["", *layout.names])  # R leaves row names unheaded
        elif width > named and has_last_cells:
            width = named
        width = max(width, len(np.trim_zeros([len(name) for name in layout.names or ()], "b")))
    skipped = head[layout.start - 1][0] if layout.start else 0
    cells, lines = _regular(data, separator, skipped, width) or _irregular(
        data, separator, skipped, width, usual
    )
    columns = {place: pd.arrays.ArrowStringArray(cells[place]) for place in range(width)}
    return pd.DataFrame(columns, index=lines, copy=False), layout, separator


def text_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Every row with its line, for a short list whose rows may differ in length."""
    data = text.encode()
    separator = _best_split(data)[0]
    return _rows(data, " " if separator == _NO_SEPARATOR else separator)


def _rows(data: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 0
    try:
        for row in reader:
            line = reader.line_num
            yield line, row
    except csv.Error:
        raise InputError(
            f"Line {line + 1} has a quotation mark that is not closed, or a cell of more than "
            f"{csv.field_size_limit():,} characters."
        ) from None


def _head(data: bytes, separator: str) -> Head:
    head, filled, cells = [], 0, 0
    for line, row in _rows(data, separator):
        head.append((line, row))
        filled += any(row)
        cells += len(row)
        if filled >= HEAD_ROWS or (cells > 20_000 and filled >= 30):
            break
    return head


def _usual_width(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest number of cells in a row, the wider of equals, and the share of such rows."""
    widths = Counter(len(row) for row in rows if len(row) > 1 or "".join(row).strip())
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(widths.total(), 1)


def _best_split(data: bytes) -> tuple[str, Head]:
    """The separator that cuts the most rows into the same number of cells."""
    best: tuple[float, str, Head] = (0, _NO_SEPARATOR, [])
    for separator in _SEPARATORS + " ":
        if data.find(separator.encode(), 0, 2**22) < 0 or (separator == " " and best[0]):
            continue
        head = _head(data, separator)
        rows = [row for _, row in head if any(row)]
        width, share = _usual_width(rows)
        if separator == " " and rows:
            # Names hold spaces too, so only a wholly regular file is split by them.
            share *= len(rows) > 1 and len(rows[0]) >= max(width - 1, 2)
            share *= _usual_width(rows[1:])[1] > 0.9
        elif separator == "," and width == 2 and rows and len(rows[0]) == 1:
            share *= not all(_DECIMAL_COMMA.fullmatch(",".join(row)) for row in rows[1:])
        if width > 1 and share > best[0]:
            best = share, separator, head
    return best[1], best[2] or _head(data, best[1])


def _regular(data: bytes, separator: str, skipped: int, width: int) -> tuple[Any, pd.Index] | None:
    """The cells and their lines, if every line is one whole row."""
    if separator == " " or not width:
        return None
    try:
        cells = _arrow_cells(data, separator, skipped, width, spanning=False)
    except pa.ArrowInvalid:
        return None
    if b'"' in data:
        lines = data.count(b"\n") + (not data.endswith(b"\n"))
        last_line = data[data.rfind(b"\n", 0, -1) + 1 :]
        is_plain = f'{separator} "'.encode() not in data and last_line.count(b'"') % 2 == 0
        if lines != skipped + len(cells) or not is_plain:
            return None
    return cells, pd.RangeIndex(skipped + 1, skipped + 1 + len(cells))


def _irregular(
    data: bytes, separator: str, skipped: int, width: int, usual: int
) -> tuple[Any, pd.Index]:
    """The cells and their lines. If the ``usual`` row omits its last cells, those are blank."""
    tidy = io.StringIO()
    writer = csv.writer(tidy)
    lines = array("q")
    previous = 0
    # An extra line ends up inside the last cell if, and only if, its quotation mark is open.
    for line, row in _rows(data + b"\n" + _NO_SEPARATOR.encode(), separator):
        start, previous = previous + 1, line
        if row and len(row[-1]) > 1 and row[-1].endswith("\n" + _NO_SEPARATOR):
            raise InputError(
                f"Line {start} has a quotation mark that is not closed. The file may be cut short."
            )
        if line <= skipped or not "".join(row).strip():
            continue
        if len(row) != width:
            if row[0].startswith("#"):
                continue
            if len(row) >= usual or is_footnote(row):
                row += [""] * (width - len(row))
            if len(row) < width or "".join(row[width:]).strip():
                raise InputError(
                    f"Line {start} has {plural(len(row), 'cell')}, but the table has "
                    f"{plural(width, 'column')}."
                    + (" The file may be cut short." if len(row) < width else "")
                )
        writer.writerow(row[:width])
        lines.append(start)
    if not lines:
        raise InputError("There are no rows under the header.")
    cells = _arrow_cells(tidy.getvalue().encode(), ",", 0, width, spanning=True)
    return cells, pd.Index(np.array(lines))


def _arrow_cells(data: bytes, separator: str, skipped: int, width: int, *, spanning: bool) -> Any:
    names = [str(place) for place in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(
            column_names=names, skip_rows=skipped, block_size=max(2**20, width * 2**13)
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, ignore_empty_lines=False, newlines_in_values=spanning
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
        ),
    )
