"""The cells of a spreadsheet file: xlsx, xls or ods."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from causalprism import limits
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.sources import require_unpacked_size
from causalprism.formats.spelling import cell_text, folded, identifier
from causalprism.formats.tables.layout import HEAD_ROWS, Layout, find_layout
from causalprism.phrases import listing

_DAMAGE = (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, NotImplementedError, KeyError)


class _Sheet(NamedTuple):
    name: str
    rows: list[list[Any]]
    first_row: int
    layout: Layout
    size: int
    """How many cells are filled."""

    @property
    def names(self) -> set[str]:
        return {identifier(name) for name in self.layout.names or () if name}


def split_workbook(
    data: bytes, expect: Collection[str], wanted: str | None
) -> tuple[pd.DataFrame, Layout, list[str]]:
    """The cells under the header of one sheet, indexed by row; the layout; and notes."""
    try:
        strays = _stray_cells(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if wanted is not None:
            names = [name for name in book.sheet_names if folded(name) == folded(str(wanted))]
        read = [_read_sheet(book, name, expect) for name in names if name not in strays]
    except (*_DAMAGE, UnicodeError, EOFError, zlib.error) as error:
        raise InputError("This is not a workbook, or it is damaged or cut short.") from error
    if not names:
        raise InputError(f"It has no sheet {wanted!r}. It has {listing(book.sheet_names)}.")
    sheets = sorted(filter(None, read), key=lambda sheet: -sheet.size)
    for name, (size, cell) in strays.items():
        if name in names and (not sheets or 2 * size >= sheets[0].size):
            raise InputError(
                f"The sheet {name!r} reaches as far as {cell}, but is nearly all empty. "
                "Clear the cells that lie far from its table."
            )
    if not sheets:
        raise InputError("The workbook holds no rows.")
    sheet = _only_table(
        [s for s in sheets if {*map(identifier, expect)} <= s.names] or sheets, names
    )
    body = sheet.rows[sheet.layout.start :]
    frame = pd.DataFrame(dict(enumerate(map(_column, zip(*body, strict=True)))))
    frame.index += sheet.first_row + sheet.layout.start
    others = listing(repr(n) for n in [*(s.name for s in sheets), *strays] if n != sheet.name)
    return frame, sheet.layout, [f"read the sheet {sheet.name!r}, not {others}"] if others else []


def _only_table(sheets: list[_Sheet], order: list[str]) -> _Sheet:
    """The largest sheet, unless another has its columns or half its cells."""
    best = sheets[0]
    alike = [
        s
        for s in sheets
        if 2 * s.size >= best.size or 2 * len(s.names & best.names) > len(best.names)
    ]
    if alike[1:]:
        names = sorted((sheet.name for sheet in alike), key=order.index)
        raise OptionNeededError(
            f"The sheets {listing(map(repr, names))} each hold a table.",
            [Answer(f"Read the sheet {name}", "sheet", name) for name in names[:12]],
        )
    return best


def _read_sheet(book: CalamineWorkbook, name: str, expect: Collection[str]) -> _Sheet | None:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = sheet.to_python()
    head = [[cell_text(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    if not (sheet.start and any(cell.strip() for row in head for cell in row)):
        return None
    size = sum(len(row) - row.count("") for row in rows)
    return _Sheet(name, rows, sheet.start[0] + 1, find_layout(head, expect), size)


def _stray_cells(data: bytes) -> dict[str, tuple[int, str]]:
    """The xlsx sheets that span far more cells than they fill, with their size and far corner.

    Calamine makes room for the whole rectangle, and ends the process if there is none.
    """
    if not data.startswith(b"PK"):
        return {}
    archive, strays = zipfile.ZipFile(io.BytesIO(data)), {}
    require_unpacked_size(sum(part.file_size for part in archive.infolist()))
    if "content.xml" in archive.namelist():
        _refuse_stray_ods_cells(archive.read("content.xml"))
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.get("Id"): link.get("Target", "").split("xl/")[-1] for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        filled = re.findall(rb' r="([A-Z]+)(\d+)"[^>]*(?<!/)>', archive.read(f"xl/{paths[link]}"))
        letters = max({column for column, _ in filled}, key=lambda c: (len(c), c), default=b"")
        width = sum(26**power * (code - 64) for power, code in enumerate(letters[::-1]))
        height = max(map(int, {row for _, row in filled}), default=0)
        if width * height > limits.EMPTY_SHEET_CELLS + 10 * len(filled):
            strays[sheet.get("name", "")] = len(filled), f"{letters.decode()}{height}"
    return strays


def _refuse_stray_ods_cells(content: bytes) -> None:
    """An ods file's sheets are all loaded at once, so none of them may reach too far."""
    for sheet in content.split(b"<table:table ")[1:]:
        height = reach = width = filled = 0
        for row in sheet.split(b"<table:table-row")[1:]:
            height += max(map(int, re.findall(rb'rows-repeated="(\d+)"', row)), default=1)
            if used := row.rpartition(b"office:value-type")[0]:
                repeats = sum(map(int, re.findall(rb'columns-repeated="(\d+)"', used)))
                cells = used.count(b"<table:table-cell")
                reach, width, filled = height, max(width, cells + repeats), filled + cells
        empty = reach * width - 10 * filled
        limits.require_within(limits.EMPTY_SHEET_CELLS, empty, "empty cells before a stray one")


def _column(cells: Sequence[Any]) -> Any:
    """Numbers or dates if the cells are all of that kind, and otherwise text."""
    kinds = {type(cell) for cell in cells if cell != ""}
    if kinds and kinds <= {int, float}:
        return pd.Series([None if cell == "" else cell for cell in cells], dtype=float)
    if kinds and kinds <= {datetime.date, datetime.datetime}:
        return pd.Series([cell or None for cell in cells], dtype="datetime64[us]")
    return pd.Series([cell_text(cell) for cell in cells], dtype=pd.StringDtype("pyarrow"))
