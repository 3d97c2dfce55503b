"""Reads an xlsx workbook's visible sheets, with each cell as the spreadsheet shows it."""

import bisect
import datetime
import io
import re
import warnings
from collections.abc import Collection
from typing import Any, NamedTuple

import anydoc
import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from reflexion_ui.core.errors import InputError
from reflexion_ui.files import office, room, unpacks_too_far
from reflexion_ui.files.grid import MOST_CELLS, Cell, Grid, Line, Unreadable, check_size, grid, too_many

LONGEST_FORMAT = 255  # as in Excel
SYNTAX_OR_LETTER = re.compile(r'("[^"]*"|\[[^]]*]|[\\_*].|General|E[+-])|([a-z]|[^\x00-\x7f])', re.IGNORECASE)


class Formatted(NamedTuple):
    value: float | datetime.timedelta
    code: str


Rows = dict[int, dict[int, Cell | Formatted]]
"""Only the cells that hold something, by row and column."""


class _Parser(WorkSheetParser):
    """openpyxl's worksheets make an object for every empty cell up to the last styled one. Its parser does not."""

    def parse_cell(self, element: Any) -> Any:
        if not len(element) and not element.get("r"):  # a few kilobytes can hold a million of these
            self.col_counter += 1
            return None
        cell = super().parse_cell(element)
        if cell["value"] is None and cell["data_type"] == "n" and element.find(FORMULA_TAG) is not None:
            cell["data_type"] = "e"
        return cell


def read(name: str, content: bytes) -> dict[str, Grid]:
    """By the sheet's title."""
    office.check_packing(name, content)
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not know
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
            sheets = _sheets(name, book, room(content, office.MOST_UNPACKED))
        cells = (cell for rows in sheets.values() for row in rows.values() for cell in row.values())
        rendered = _rendered({cell for cell in cells if isinstance(cell, Formatted)})
    except InputError:
        raise
    except Exception:  # a damaged file fails in many ways
        raise InputError(f"{name} is not a readable xlsx file. Save it again, as xlsx or CSV.") from None

    def lines(title: str) -> list[Line]:
        prefix, columns = f"{title}, " if len(sheets) > 1 else "", _columns(sheets[title])
        rows = ((number, [row.get(column, "") for column in columns]) for number, row in sheets[title].items())
        return [
            Line(f"{prefix}row {number}", [rendered[one] if isinstance(one, Formatted) else one for one in row])
            for number, row in rows
        ]

    return {title: grid(name, lines(title)) for title in sheets}


def _sheets(name: str, book: Any, most_text: int) -> dict[str, Rows]:
    sheets: dict[str, Rows] = {}
    cells = text = 0

    def put(row: dict[int, Cell | Formatted], column: int, value: Cell | Formatted) -> None:
        nonlocal cells, text
        row[column], cells = value, cells + 1
        if cells > MOST_CELLS:
            raise too_many(name, MOST_CELLS, "cells")
        if (text := text + len(value if isinstance(value, str) else "")) > most_text:  # cells can share one text
            raise unpacks_too_far(name, most_text)

    parts = {sheet._worksheet_path: sheet for sheet in book.worksheets if sheet.sheet_state == "visible"}
    for sheet in parts.values():
        rows = sheets[sheet.title] = {}
        styles = {"date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
        parser = _Parser(sheet._get_source(), sheet._shared_strings, data_only=True, epoch=book.epoch, **styles)
        for number, found in parser.parse():
            for cell in filter(None, found):
                if value := _value(ReadOnlyCell(sheet, **cell)):
                    put(rows.setdefault(number, {}), cell["column"], value)
            check_size(name, len(rows), len(rows.get(number, ())))
        numbers = sorted(rows)
        for span in parser.merged_cells.mergeCell if parser.merged_cells else ():  # it counts for each of its rows
            if top := rows.get(span.min_row, {}).get(span.min_col):
                for number in numbers[bisect.bisect(numbers, span.min_row) : bisect.bisect(numbers, span.max_row)]:
                    put(rows[number], span.min_col, top)
        check_size(name, len(rows), len(_columns(rows)))
    return sheets


def _columns(rows: Rows) -> list[int]:
    return sorted({column for row in rows.values() for column in row})


def _value(cell: Any) -> Cell | Formatted:
    """Dates are written the ISO way, since the order of day and month in Excel's depends on who opens the file."""
    if cell.data_type == "e":
        return Unreadable("a formula has no value")
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case datetime.datetime():
            return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        case datetime.time():
            return value.isoformat("milliseconds").removesuffix(".000").removesuffix(":00")
        case int() | float() if cell.number_format == "General":
            return str(value) if isinstance(value, int) else f"{value:.15g}"
        case int() | float() | datetime.timedelta():
            return Formatted(value, cell.number_format[:LONGEST_FORMAT])
    return unescape(str(value))


def _rendered(numbers: Collection[Formatted]) -> dict[Formatted, str]:
    """anydoc renders Excel's number formats, but only in a file. So it is given one that holds just these numbers."""
    if not numbers:
        return {}
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for value, code in numbers:
        cell = WriteOnlyCell(sheet)
        cell.value = value
        # Excel marks a unit or a currency sign as literal when it is typed. Other programs leave it bare.
        literal = SYNTAX_OR_LETTER.sub(lambda found: found[1] or f"\\{found[2]}", code)
        cell.number_format = code if isinstance(value, datetime.timedelta) else literal
        sheet.append([cell, "keeps an empty row"])
    book.save(saved)
    table: Any = anydoc.to_document(saved.getvalue(), "xlsx").blocks[0].table
    texts = ("".join(part.text or "" for block in row[0].cell.blocks for part in block.content) for row in table.grid)
    return dict(zip(numbers, texts, strict=True))
