"""The one reader of tables, which the app, the command and the library share."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from causalprism import limits
from causalprism.arrays import Booleans, Integers
from causalprism.errors import InputError
from causalprism.files.delimited import split_text
from causalprism.files.layout import Layout, is_footnote
from causalprism.files.sources import Source, Upload, decoded, load, naming, require_unpacked_size
from causalprism.files.spelling import cell_text
from causalprism.files.table import Table, column_names
from causalprism.phrases import plural

__all__ = ["TABLE_SUFFIXES", "Table", "TableSource", "read_table"]

TableSource = Source | pd.DataFrame | Table

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *_WORKBOOK_SUFFIXES, ".parquet")
_PARQUET_START = b"PAR1\x15"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TOTALS = ("total", "totals", "grand total", "sum")
_NOT_A_TABLE = re.compile(
    r"""\s*(<\?xml|<!doctype|<html|%PDF|[\[{]\s*[\[{"]|(network|net|dag)\b[^\n{]*\s*\{)""", re.I
)


def read_table(
    source: TableSource, *, name: str = "The table", expect: Collection[str] = ()
) -> Table:
    """The table in a CSV, TSV, xlsx or Parquet file, gzipped or not, or in a DataFrame.

    ``name`` is what messages call a DataFrame. ``expect`` lists columns that the caller will look
    for, which settles where the header is.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        table = _typed_table(name, source)
    else:
        file = load(source)
        with naming(file.name):
            table = _file_table(file, expect)
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows.")
    return table


def is_binary_table(data: bytes) -> bool:
    return data.startswith((_PARQUET_START, *_WORKBOOK_STARTS))


def _file_table(file: Upload, expect: Collection[str]) -> Table:
    if file.data.startswith(_PARQUET_START):
        return _typed_table(file.name, _parquet_frame(file.data))
    if file.data.startswith(_WORKBOOK_STARTS):
        from causalprism.files.workbooks import split_workbook

        frame, layout, notes = split_workbook(file.data, expect)
        return _laid_out_table(file.name, frame, layout, notes, separator=None)
    text = decoded(file.data)
    if _NOT_A_TABLE.match(text[:1000]):
        raise InputError("This is not a table. Tables are CSV, TSV, xlsx or Parquet files.")
    frame, layout, separator = split_text(text, expect)
    return _laid_out_table(file.name, frame, layout, [], separator=separator)


def _parquet_frame(data: bytes) -> pd.DataFrame:
    import pyarrow.parquet  # slow to import

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        cells = file.metadata.num_rows * file.metadata.num_columns
        limits.require_within(limits.PARQUET_CELLS, cells, "cells")
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        require_unpacked_size(sum(group.total_byte_size for group in groups))
        frame: pd.DataFrame = file.read().to_pandas()
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError("The Parquet file is damaged or cut short.") from error
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.reset_index(allow_duplicates=True)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _typed_table(name: str, frame: pd.DataFrame) -> Table:
    names, repeated = column_names(list(frame.columns))
    frame = frame.copy(deep=False)
    frame.columns = pd.Index(names)
    return Table(name, frame, repeated=repeated)


def _laid_out_table(
    name: str, frame: pd.DataFrame, layout: Layout, notes: list[str], *, separator: str | None
) -> Table:
    """Name the columns, and drop the rows and the unnamed columns that are empty."""
    header = [*(layout.names or ()), *[""] * frame.shape[1]][: frame.shape[1]]
    kept = [p for p, cell in enumerate(header) if cell or not _equal_to(frame[p], "").all()]
    frame = frame[kept] if len(kept) < len(header) else frame
    frame = _without(frame, _rows_equal_to(frame, [""] * len(kept)))
    if layout.names and len(kept) > 1:
        repeats = _rows_equal_to(frame, [header[place] for place in kept])
        frame = _without(frame, repeats)
        if len(repeats):
            notes.append(f"passed over {plural(len(repeats), 'repeat')} of the header")
    if footnotes := _footnotes(frame):
        frame = frame.iloc[:-footnotes]
        notes.append(f"passed over {plural(footnotes, 'row')} of notes or totals under the table")
    has_header = layout.names is not None
    names, repeated = column_names([header[p] for p in kept] if has_header else range(len(kept)))
    frame.columns = pd.Index(names)
    if layout.title_rows:
        notes.append(f"passed over {plural(layout.title_rows, 'row')} of text above the table")
    if not has_header:
        notes.append("the first row is numbers, so there is no header; columns are named from 0")
    unit = "row" if separator is None else "line"
    sentences = tuple(f"{name}: {note}." for note in notes)
    return Table(name, frame, unit, has_header, separator, sentences, repeated)


def _rows_equal_to(frame: pd.DataFrame, texts: list[str]) -> Integers:
    """The positions of such rows. The first column rules out nearly all, so this is quick."""
    rows = np.arange(len(frame))
    for place, text in zip(frame.columns, texts, strict=True):
        if len(rows):
            cells = frame[place] if len(rows) == len(frame) else frame[place].take(rows)
            rows = rows[_equal_to(cells, text)]
    return rows


def _equal_to(cells: pd.Series[Any], text: str) -> Booleans:
    if isinstance(cells.dtype, pd.StringDtype):
        return (cells.str.strip() == text).to_numpy(dtype=bool)
    return cells.isna().to_numpy() & (not text)


def _without(frame: pd.DataFrame, rows: Integers) -> pd.DataFrame:
    return frame.drop(index=frame.index[rows]) if len(rows) else frame


def _footnotes(frame: pd.DataFrame) -> int:
    """How many of the last rows are notes, or a row of totals."""
    if frame.shape[1] < 2 or frame.empty:
        return 0
    label = cell_text(frame.iat[-1, 0]).strip()
    if label.lower().rstrip(":") in _TOTALS:
        return int(_equal_to(frame.iloc[:, 0], label).sum() == 1)
    if not is_footnote([label]):
        return 0
    tail = Table("", frame.tail(20), has_header=False).text_rows()
    return len(list(itertools.takewhile(lambda line: is_footnote(line[1]), reversed(tail))))
