"""The one reader of tables, which the app, the command and the library share."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from causalprism import limits
from causalprism.arrays import Booleans
from causalprism.errors import InputError
from causalprism.formats.sources import File, Source, naming, opened, require_unpacked_size
from causalprism.formats.spelling import cell_text
from causalprism.formats.tables import screens
from causalprism.formats.tables.delimited import split_text
from causalprism.formats.tables.layout import Layout, is_footnote
from causalprism.formats.tables.table import Table, column_names, is_text, text_cells
from causalprism.formats.tables.texts import first_bytes
from causalprism.phrases import plural

__all__ = ["TABLE_SUFFIXES", "Table", "TableSource", "read_table"]


class AnnData(Protocol):
    """Known by its shape, as the ``anndata`` package is optional."""

    @property
    def obs_names(self) -> Any: ...


TableSource = Source | pd.DataFrame | Table | AnnData

TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".gz",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".ods",
    ".parquet",
    ".h5ad",
)
_PARQUET_START = b"PAR1\x15"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SUMMARY = re.compile(
    r"(?i)\s*((grand )?totals?|sum|mean|average|avg|median|sd|sem|std?\.? ?dev|min|max)\W*"
)
_MOST_FOOTNOTES = 50
_NOT_A_TABLE = re.compile(
    rb"""\s*(<\?xml|<!doctype|<html|%PDF|[\[{]\s*[\[{"]|(network|net|dag)\b[^\n{]*\s*\{)""", re.I
)


def read_table(
    source: TableSource,
    *,
    sheet: str | None = None,
    name: str = "The table",
    expect: Collection[str] = (),
) -> Table:
    """The table in a CSV, TSV, xlsx, Parquet or h5ad file, or in a DataFrame or an AnnData.

    ``sheet`` chooses among a workbook's sheets. ``name`` is what messages call a table that is no
    file. ``expect`` lists columns that the caller will look for, which settles where the header
    is, and which genes are kept.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        table = _typed_table(name, source)
    elif hasattr(source, "obs_names"):
        with naming(name):
            table = screens.read_anndata(name, source, expect)
    else:
        with opened(source) as file:
            table = table_in(file, expect, sheet)
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows.")
    return table


def is_binary_table(file: File) -> bool:
    return file.start.startswith((_PARQUET_START, *_WORKBOOK_STARTS))


def table_in(file: File, expect: Collection[str] = (), sheet: str | None = None) -> Table:
    if file.start.startswith(_WORKBOOK_STARTS):
        from causalprism.formats.tables.workbooks import split_workbook

        cells = split_workbook(file.seekable().read(), expect, sheet)
        return _laid_out_table(file.name, *cells)
    if sheet is not None:
        raise InputError(f"This is no workbook, so it has no sheet {sheet!r}.")
    if file.start.startswith(_PARQUET_START):
        return _typed_table(file.name, _parquet_frame(file.seekable()))
    if file.start.startswith(b"\x89HDF") or file.suffix == ".h5ad":
        return screens.read_h5ad(file, expect)
    file = file.in_utf8()
    if _NOT_A_TABLE.match(file.start[:1000]):
        raise InputError("This is not a table. Tables are CSV, TSV, xlsx, Parquet or h5ad files.")
    frame, layout, comma_is_decimal = split_text(file, expect)
    table = _laid_out_table(file.name, frame, layout, [])
    return replace(table, unit="line", comma_is_decimal=comma_is_decimal)


def _parquet_frame(content: Any) -> pd.DataFrame:
    import pyarrow.parquet  # slow to import

    try:
        file = pyarrow.parquet.ParquetFile(content)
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
    names, repeated = column_names(header := frame.columns.tolist())
    frame = frame.copy(deep=False)
    if names != header:
        frame.columns = pd.Index(names)
    return Table(name, frame, repeated=repeated)


def _laid_out_table(name: str, frame: pd.DataFrame, layout: Layout, notes: list[str]) -> Table:
    """Name the columns, and drop the rows and the unnamed columns that are empty."""
    header = [*(layout.names or ()), *[""] * frame.shape[1]][: frame.shape[1]]
    kept = [p for p, cell in enumerate(header) if cell or not _is_among(frame[p], "").all()]
    frame = frame[kept] if len(kept) < len(header) else frame
    frame, repeats = _without_gaps(frame, [header[place] for place in kept])
    if repeats:
        notes.append(f"passed over {plural(repeats, 'repeat')} of the header")
    if footnotes := _footnotes(frame):
        frame = frame.iloc[:-footnotes]
        notes.append(f"passed over {plural(footnotes, 'row')} of notes or totals under the table")
    has_header = layout.names is not None
    names, repeated = column_names([header[p] for p in kept] if has_header else range(len(kept)))
    frame.columns = pd.Index(names)
    if layout.title_rows:
        notes.append(f"passed over {plural(layout.title_rows, 'row')} of text above the table")
    if layout.units:
        notes.append(f"passed over the units under the header ({layout.units[:60]})")
    if not has_header:
        notes.append(
            "the first row is like the others, so there is no header; columns are named from 0"
        )
    sentences = tuple(f"{name}: {note}." for note in notes)
    return Table(name, frame, has_header=has_header, notes=sentences, repeated=repeated)


def _without_gaps(frame: pd.DataFrame, header: list[str]) -> tuple[pd.DataFrame, int]:
    """Drop the rows that are empty or repeat the header, and count the repeats."""
    if frame.empty:
        return frame, 0
    is_odd = np.ones(len(frame), bool)
    for (_, cells), name in zip(frame.items(), header, strict=True):
        if is_text(cells):
            # Stripping every cell is slow. Blanks and all kinds of space start outside ! to ~.
            first = first_bytes(cells)
            may_repeat = first == f"{name} ".encode()[0]
            if may_repeat.any():
                may_repeat = cells.str.startswith(name).to_numpy(dtype=bool)
            is_odd &= (first < ord("!")) | (first > ord("~")) | may_repeat
        if not is_odd.any():
            return frame, 0
    suspects = frame[is_odd]
    columns = [cells for _, cells in suspects.items()]
    empty = np.all([_is_among(cells, "") for cells in columns], axis=0)
    repeats = np.all([*map(_is_among, columns, header)], axis=0) & ~empty & (len(header) > 1)
    dropped = suspects.index[empty | repeats]
    return frame.drop(index=dropped) if len(dropped) else frame, int(repeats.sum())


def _is_among(cells: pd.Series[Any], *texts: str) -> Booleans:
    if is_text(cells):
        return cells.str.strip().isin(texts).to_numpy(dtype=bool)
    return cells.isna().to_numpy() & ("" in texts)


def _footnotes(frame: pd.DataFrame) -> int:
    """How many of the last rows are notes, or totals and the like."""
    for count in range(min(len(frame), _MOST_FOOTNOTES) if frame.shape[1] > 1 else 0):
        label = cell_text(frame.iat[-1 - count, 0]).strip()
        is_summary = _SUMMARY.fullmatch(label) and _is_among(frame.iloc[:, 0], label).sum() == 1
        if not is_summary and not (
            is_footnote([label]) and is_footnote(text_cells(frame.iloc[[-1 - count]])[0])
        ):
            return count
    return 0
