"""Splitting text into rows and cells: CSV, TSV and their kin.

The first rows settle the separator and the header, and Arrow reads the rest.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from causalprism.errors import InputError
from causalprism.formats.numbers import has_decimal_commas
from causalprism.formats.sources import File
from causalprism.formats.tables.layout import HEAD_ROWS, Layout, find_layout, is_footnote
from causalprism.phrases import plural

_NO_SEPARATOR = "\x1f"
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+|[^,]*")


def split_text(file: File, expect: Collection[str]) -> tuple[pd.DataFrame, Layout, bool]:
    """The cells under the header, indexed by line; the layout; and if commas are decimal."""
    separator = _best_separator(file)
    lines, rows = zip((0, []), *_head(file, separator), strict=True)
    layout = find_layout(rows[1:], expect)
    body = [row for row in rows[layout.start + 1 :] if any(row)]
    width = _usual_width(body)[0]
    # One short row is damaged, but several show a habit of leaving out blank last cells.
    widths = Counter(map(len, body))
    shortest = min((n for n in widths if widths[n] > 1 and 2 * n > width), default=width)
    if (names := layout.names) is not None:
        names[0] = names[0].removeprefix("# ")  # numpy writes its header as a comment
        if names[0] == "#" and len(names) > width:
            del names[0]
        if width > len(names) and any(row[-1].strip() for row in body if len(row) == width):
            if width == len(names) + 1 and len({row[0] for row in body}) == len(body) > 1:
                names.insert(0, "")  # R leaves row names unheaded
            width = len(names)
        width = max(width, len(np.trim_zeros([len(name) for name in names], "b")))
    if not body:
        raise InputError("There are no rows under the header.")
    cells = _cells(file, separator, lines[layout.start], width, shortest)
    return cells, layout, has_decimal_commas(body, separator)


def text_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Every row with its line, for a short list whose rows may differ in length."""
    file = File("", text.encode())
    return _rows(file, _best_separator(file).replace(_NO_SEPARATOR, " "))


def _rows(file: File, separator: str, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it ends."""
    lines = io.TextIOWrapper(file.stream(), encoding="utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 0
    try:
        for row in reader:
            yield (line := reader.line_num), row
    except csv.Error:
        raise InputError(
            f"Line {line + 1} has a quotation mark that is not closed, or a cell of more than "
            f"{csv.field_size_limit():,} characters. The file may be cut short."
        ) from None


def _head(file: File, separator: str) -> Iterator[tuple[int, list[str]]]:
    filled = cells = 0
    for line, row in _rows(file, separator):
        yield line, row
        filled, cells = filled + any(row), cells + len(row)
        if filled >= HEAD_ROWS or (cells > 20_000 and filled >= 30):
            return


def _usual_width(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest number of cells in a row, the wider of equals, and the share of such rows."""
    widths = Counter(len(row) for row in rows if len(row) > 1 or "".join(row).strip())
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(widths.total(), 1)


def _best_separator(file: File) -> str:
    """The one that cuts the most rows into the same number of cells."""
    best = 0.0, _NO_SEPARATOR
    for separator in "\t;|, ":
        if separator.encode() not in file.start or (separator == " " and best[0]):
            continue
        rows = [row for _, row in _head(file, separator) if any(row)]
        width, share = _usual_width(rows)
        if separator == " " and rows:
            # Names hold spaces too, so only a wholly regular file is split by them.
            share *= len(rows[0]) >= max(width - 1, 2) and _usual_width(rows[1:])[1] > 0.9
        elif separator == "," and width == 2 and len(rows[0]) == 1:
            share *= not all(_DECIMAL_COMMA.fullmatch(",".join(row)) for row in rows[1:])
        if width > 1 and share > best[0]:
            best = share, separator
    return best[1]


def _cells(file: File, separator: str, skipped: int, width: int, shortest: int) -> pd.DataFrame:
    """The rows after ``skipped`` lines. None may have fewer cells than the ``shortest``."""
    quotes = file.survey.quotes
    data = file.seekable().read() if quotes or separator == " " else b""
    if separator == " " or f'{separator} "'.encode() in data:
        # Arrow would take padding for empty cells, or the quotation mark after it for text.
        padding = rf'(?m)("[^"]*")|(?:^|(?<={re.escape(separator)})) +| +(?=\r?$)'
        file = File(file.name, re.sub(padding.encode(), rb"\1", data))
    names, ragged = [str(place) for place in range(width)], set()

    def set_aside(row: Any) -> str:
        ragged.add(row.actual_columns)
        return "skip"

    try:
        cells = pyarrow.csv.read_csv(
            file.stream(),
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=skipped, block_size=max(2**22, width * 2**13)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=bool(quotes),
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid as error:
        raise InputError("A quotation mark is not closed, or a row is too long.") from error
    frame = pd.DataFrame(dict(enumerate(map(pd.arrays.ArrowExtensionArray, cells))), copy=False)
    breaks = np.count_nonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n"))
    spare_lines = quotes and breaks + 1 - skipped - len(frame)
    if not (ragged or spare_lines or quotes % 2):
        return frame.set_axis(pd.RangeIndex(skipped + 1, skipped + 1 + len(frame)))
    lines, mended = _number_rows(
        _rows(file, separator, strict=quotes % 2 == 1), skipped, width, shortest
    )
    if len(lines) != len(frame):
        raise InputError("Its quotation marks leave it unclear where the rows end.")
    if not mended:
        return frame.set_axis(lines)
    others = pd.DataFrame(mended.values(), list(mended), frame.columns, frame.dtypes[0])
    return pd.concat([frame.set_axis(lines), others]).sort_index() if lines else others


def _number_rows(
    rows: Iterator[tuple[int, list[str]]], skipped: int, width: int, shortest: int
) -> tuple[list[int], dict[int, list[str]]]:
    """The first line of each row of the right width, and by line the others that hold data."""
    lines, mended = [], {}
    for (before, _), (_, row) in itertools.pairwise(itertools.chain([(0, [""])], rows)):
        if before < skipped:
            continue
        if len(row) in (0, width):
            lines.append(before + 1)
        elif "".join(row).strip() and not row[0].startswith(("#", "```")):
            if "".join(row[width:]).strip() or (
                len(row) < min(shortest, width) and not is_footnote(row)
            ):
                raise InputError(
                    f"Line {before + 1} has {plural(len(row), 'cell')}, but the table has "
                    f"{plural(width, 'column')}."
                    + " The file may be cut short."
                    * (len(row) < width)
                )
            mended[before + 1] = (row + [""] * width)[:width]
    return lines, mended
