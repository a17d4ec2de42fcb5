"""Writing tables so that a spreadsheet shows their text, and never runs it."""

import io
import os
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.saving import write_file
from causalprism.formats.spelling import cell_text, defused
from causalprism.formats.tables.table import Table

_SHEET_ROWS = 2**20 - 1


def table_to_csv(frame: pd.DataFrame) -> bytes:
    """CSV without the index. Text that would start a formula gets an apostrophe before it."""
    columns = [_csv_column(cells) for _, cells in frame.items()]
    names = [defused(cell_text(name)) for name in frame.columns]
    file = io.BytesIO()
    file.write("\ufeff".encode())  # without this mark, Excel garbles accents
    pyarrow.csv.write_csv(pa.table(columns, names=names), file)
    return file.getvalue()


def table_to_xlsx(frame: pd.DataFrame) -> bytes:
    """A workbook without the index, in which every text is a text cell."""
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    limits.require_within(_SHEET_ROWS, len(frame), "rows for one sheet (CSV holds more)")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")

    def stored(value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        cell.data_type = "s"
        return cell

    for row in [frame.columns, *frame.astype(object).where(frame.notna(), None).to_numpy()]:
        sheet.append([stored(value) for value in row])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def write_table(frame: pd.DataFrame | Table, path: str | os.PathLike[str]) -> None:
    """Save as .csv or .xlsx, whichever ``path`` ends in."""
    frame = frame.frame if isinstance(frame, Table) else frame
    require_table_suffix(path, len(frame))
    is_csv = Path(path).suffix.lower() == ".csv"
    write_file(path, table_to_csv(frame) if is_csv else table_to_xlsx(frame))


def require_table_suffix(path: str | os.PathLike[str], rows: int = 0) -> None:
    """Refuse a name that tells no format, or a format that cannot hold so many ``rows``."""
    if Path(path).suffix.lower() == ".xlsx":
        limits.require_within(_SHEET_ROWS, rows, f"rows for {path} (a .csv file holds more)")
    if Path(path).suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"A table is written as .csv or .xlsx, and {path} ends in neither.")


def _csv_column(cells: "pd.Series[Any]") -> Any:
    if pd.api.types.is_numeric_dtype(cells):
        return pa.array(cells, from_pandas=True)
    codes, values = pd.factorize(cells)
    texts = pa.array([defused(cell_text(value)) for value in values], pa.large_string())
    return texts.take(pa.array(codes, mask=codes < 0))
