"""The cells of a spreadsheet file: xlsx, xls or ods."""

import datetime
import io
import zipfile
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from causalprism.errors import InputError
from causalprism.formats.sources import require_unpacked_size
from causalprism.formats.spelling import cell_text
from causalprism.formats.tables.layout import HEAD_ROWS, Layout, find_layout
from causalprism.phrases import listing


def split_workbook(data: bytes, expect: Collection[str]) -> tuple[pd.DataFrame, Layout, list[str]]:
    """The cells under the header of the largest sheet, indexed by row; the layout; and notes."""
    try:
        if data.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
            require_unpacked_size(sum(part.file_size for part in parts))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        loaded = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
        sheets = [sheet for sheet in loaded if sheet.start]
        if not sheets:
            raise InputError("The workbook holds no rows.")
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        rows = sheet.to_python()
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError("This is not a workbook, or it is damaged or cut short.") from error
    layout = find_layout([[cell_text(cell) for cell in row] for row in rows[:HEAD_ROWS]], expect)
    first = (sheet.start or (0, 0))[0] + layout.start + 1
    body = rows[layout.start :]
    frame = pd.DataFrame(dict(enumerate(map(_column, zip(*body, strict=True)))))
    frame.index = pd.RangeIndex(first, first + len(frame))
    others = listing(repr(other.name) for other in sheets if other is not sheet)
    return frame, layout, [f"read the sheet {sheet.name!r}, not {others}"] if others else []


def _column(cells: Sequence[Any]) -> Any:
    """Numbers or dates if the cells are all of that kind, and otherwise text."""
    kinds = {type(cell) for cell in cells if cell != ""}
    if kinds and kinds <= {int, float}:
        return pd.Series([None if cell == "" else cell for cell in cells], dtype=float)
    if kinds and kinds <= {datetime.date, datetime.datetime}:
        return pd.Series([cell or None for cell in cells], dtype="datetime64[us]")
    return pd.Series([cell_text(cell) for cell in cells], dtype=pd.StringDtype("pyarrow"))
