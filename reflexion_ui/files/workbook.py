"""Reads what an xlsx workbook shows: its visible sheets, rows and columns."""

import bisect
import io
import warnings
from collections.abc import Iterator

import openpyxl
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from reflexion_ui.errors import InputError, one_line
from reflexion_ui.files import marks, number_formats, office, sheet_links, worksheet
from reflexion_ui.files.grid import Cell, Grid, Line, Unreadable, grid, shown
from reflexion_ui.files.number_formats import Formatted
from reflexion_ui.files.worksheet import Allowance, Sheet

Rows = dict[int, dict[int, Cell]]


def read(name: str, content: bytes) -> tuple[dict[str, Grid], tuple[str, ...]]:
    """By the sheet's title, with a note on what is hidden."""
    office.check_packing(name, content)
    allowance = Allowance(name, content)
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not know
            book = openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=True, keep_links=False, rich_text=True
            )
            sheets = worksheet.visible_sheets(book, allowance)
        values = (value for sheet in sheets for row in sheet.rows.values() for value in row.values())
        rendered = number_formats.rendered({value for value in values if isinstance(value, Formatted)})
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
        grids[sheet.title] = grid(name, lines)
        hidden += [f"{prefix}column {get_column_letter(column)}" for column in sorted(sheet.hidden_columns)]
        hidden += [f"{prefix}row {number}" for number in rows if number in sheet.hidden_rows]
    return grids, (f"In {name}, what is hidden was left out: {one_line('; '.join(hidden))}.",) if hidden else ()


def _as_shown(sheet: Sheet, rendered: dict[Formatted, str], allowance: Allowance) -> Rows:
    rows: Rows = {
        number: {column: rendered[one] if isinstance(one, Formatted) else one for column, one in row.items()}
        for number, row in sheet.rows.items()
    }
    numbers, columns = sorted(rows), sheet.columns()

    def within(span: CellRange) -> Iterator[tuple[int, int]]:
        """Only in the rows and columns that hold something, since a range can have billions of cells."""
        across = columns[bisect.bisect_left(columns, span.min_col) : bisect.bisect(columns, span.max_col)]
        for number in numbers[bisect.bisect_left(numbers, span.min_row) : bisect.bisect(numbers, span.max_row)]:
            yield from ((number, column) for column in across)

    def put(number: int, column: int, cell: Cell) -> None:
        allowance.spend(shown(cell))
        rows[number][column] = cell

    for (number, column), formula in sheet.link_formulas.items():
        put(number, column, sheet_links.of_formula(formula, rows[number][column], rows))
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
