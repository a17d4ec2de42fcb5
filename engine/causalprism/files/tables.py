"""The one reader of tables, which the app, the command and the library share."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from causalprism import limits
from causalprism.arrays import Booleans
from causalprism.errors import InputError
from causalprism.files.delimited import split_text
from causalprism.files.layout import Layout
from causalprism.files.sources import Source, Upload, decoded, load, naming, require_unpacked_size
from causalprism.files.table import Table, column_names
from causalprism.phrases import plural

__all__ = ["TABLE_SUFFIXES", "Table", "TableSource", "read_table"]

TableSource = Source | pd.DataFrame | Table

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *_WORKBOOK_SUFFIXES, ".parquet")
_PARQUET_START = b"PAR1\x15"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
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
    kept = [p for p, cell in enumerate(header) if cell or not _blank(frame[p]).all()]
    frame = frame[kept] if len(kept) < len(header) else frame
    empty = np.arange(len(frame))
    for place in kept:
        if len(empty):
            cells = frame[place]
            empty = empty[_blank(cells if len(empty) == len(cells) else cells.take(empty))]
    if len(empty):
        frame = frame.drop(index=frame.index[empty])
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


def _blank(cells: pd.Series[Any]) -> Booleans:
    if isinstance(cells.dtype, pd.StringDtype):
        return (cells.str.strip() == "").to_numpy(dtype=bool)
    return cells.isna().to_numpy()
