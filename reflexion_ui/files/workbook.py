"""Reads what an xlsx workbook shows: its visible sheets, rows and columns."""

import bisect
import datetime
import io
import re
import warnings
from collections.abc import Collection, Iterator
from typing import Any

import anydoc
import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import coordinate_to_tuple, get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from reflexion_ui.errors import InputError, one_line
from reflexion_ui.files import marks, worksheet
from reflexion_ui.files.grid import Cell, Grid, Line, Unreadable, shown, to_grid
from reflexion_ui.files.reading import check_packing
from reflexion_ui.files.worksheet import Allowance, Formatted, Sheet

SYNTAX_OR_LETTER = re.compile(r'("[^"]*"|\[[^]]*]|[\\_*].|General|E[+-])|([a-z]|[^\x00-\x7f])', re.IGNORECASE)
LONGEST_TEXT = 2_100  # Excel takes no longer address
PART = r'"(?:[^"]|"")*+"|\$?[A-Z]{1,3}\$?\d+'  # a text, or a cell of the same sheet
JOINED = rf"(?:{PART})(?:\s*&\s*(?:{PART})){{0,20}}"
LINK = re.compile(rf"=\s*HYPERLINK\(\s*({JOINED})\s*(?:,\s*+(?:({JOINED})\s*|.*))?\)", re.IGNORECASE)

Rows = dict[int, dict[int, Cell]]


def read(name: str, content: bytes) -> tuple[dict[str, Grid], tuple[str, ...]]:
    """Each visible sheet's grid by its title, and a note on what is hidden."""
    check_packing(name, content)
    allowance = Allowance(name, content)
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not know
            book = openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=True, keep_links=False, rich_text=True
            )
            sheets = worksheet.visible_sheets(book, allowance)
        values = (value for sheet in sheets for row in sheet.rows.values() for value in row.values())
        rendered = _rendered({value for value in values if isinstance(value, Formatted)})
        cells = [_as_shown(sheet, rendered, allowance) for sheet in sheets]
    except InputError:
        raise
    except Exception:  # a damaged file fails in many ways
        raise InputError(f"{name} is not a readable xlsx file. Save it again, as xlsx or CSV.") from None

    grids = {}
    hidden = [f"the sheet {one.title!r}" for one in book.worksheets if one.sheet_state != "visible"]
    for sheet, rows in zip(sheets, cells, strict=True):
        prefix = f"{sheet.title}, " if len(sheets) > 1 else ""
        columns = [column for column in sheet.columns() if column not in sheet.hidden_columns]
        numbers = [number for number in rows if number not in sheet.hidden_rows]
        lines = (Line(f"{prefix}row {n}", [rows[n].get(column, "") for column in columns]) for n in numbers)
        grids[sheet.title] = to_grid(name, lines)
        hidden += [f"{prefix}column {get_column_letter(column)}" for column in sorted(sheet.hidden_columns)]
        hidden += [f"{prefix}row {number}" for number in rows if number in sheet.hidden_rows]
    notes = (f"In {name}, what is hidden was left out: {one_line('; '.join(hidden))}.",) if hidden else ()
    return grids, notes


def _as_shown(sheet: Sheet, rendered: dict[Formatted, str], allowance: Allowance) -> Rows:
    """The sheet's cells with their number formats, links, strikes and merges applied."""
    rows: Rows = {
        number: {column: rendered[one] if isinstance(one, Formatted) else one for column, one in row.items()}
        for number, row in sheet.rows.items()
    }
    numbers, columns = sorted(rows), sheet.columns()

    def within(span: CellRange) -> Iterator[tuple[int, int]]:
        """The range's cells in the rows and columns that hold something. A whole range can have billions."""
        across = columns[bisect.bisect_left(columns, span.min_col) : bisect.bisect(columns, span.max_col)]
        for number in numbers[bisect.bisect_left(numbers, span.min_row) : bisect.bisect(numbers, span.max_row)]:
            yield from ((number, column) for column in across)

    def put(number: int, column: int, cell: Cell) -> None:
        allowance.spend(shown(cell))
        rows[number][column] = cell

    for (number, column), formula in sheet.link_formulas.items():
        put(number, column, _hyperlink(formula, rows[number][column], rows))
    for span, address in sheet.links:
        for number, column in within(span):
            cell = rows[number].get(column, "")
            put(number, column, marks.link(cell, address) if isinstance(cell, str) else cell)
    for number, column in sheet.struck:
        rows[number][column] = Unreadable("it is struck out", marks.struck(shown(rows[number][column])))
    titles = {number for number, row in sheet.rows.items() if len(row) == 1}  # merged only to stand over the table
    for span in sheet.merged:
        if top := rows.get(span.min_row, {}).get(span.min_col):
            for number, column in within(span):
                put(number, column, "" if span.min_row in titles and column != span.min_col else top)
    return rows


def _rendered(numbers: Collection[Formatted]) -> dict[Formatted, str]:
    """The numbers as their formats show them. anydoc renders formats only in a file, so one is made for it."""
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


def _hyperlink(formula: str, saved: Cell, rows: Rows) -> Cell:
    """The link of a HYPERLINK formula, of which a workbook saves only the words."""

    def value(part: str) -> str:
        if part.startswith('"'):
            return part[1:-1].replace('""', '"')
        number, column = coordinate_to_tuple(part.replace("$", ""))
        return shown(rows.get(number, {}).get(column, ""))[:LONGEST_TEXT]

    found = LINK.fullmatch(formula)
    if not found:
        return Unreadable("a formula works out its link; put the address itself in the cell", shown(saved))
    address, words = ("".join(map(value, re.findall(PART, one or "", re.IGNORECASE))) for one in found.groups())
    return marks.link(shown(saved) or words or address, address)
