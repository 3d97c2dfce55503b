"""Takes from openpyxl what a workbook's sheets hold."""

import bisect
import datetime
import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange

from reflexion_ui.files import marks
from reflexion_ui.files.grid import MOST_CELLS, Cell, Unreadable, check_size
from reflexion_ui.files.reading import room, too_many, unpacks_too_far

YES = ("1", "true")
LONGEST_FORMAT = 255  # as in Excel


class Formatted(NamedTuple):
    """A number with the code of its format, which has yet to be applied."""

    value: float | datetime.timedelta
    code: str


@dataclass
class Sheet:
    title: str
    rows: dict[int, dict[int, Cell | Formatted]] = field(default_factory=dict)
    """Only the cells that hold something, by row and column."""
    struck: set[tuple[int, int]] = field(default_factory=set)
    """The cells whose whole text is struck out."""
    link_formulas: dict[tuple[int, int], str] = field(default_factory=dict)
    links: list[tuple[CellRange, str]] = field(default_factory=list)
    merged: list[CellRange] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)

    def columns(self) -> list[int]:
        return sorted({column for row in self.rows.values() for column in row})


class Allowance:
    """Counts cells and text against the limits. Cells can share one text, and a range can stand for many cells."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name, self._most_text = name, room(content)
        self._cells = self._text = 0

    def spend(self, text: str) -> None:
        self._cells += 1
        self._text += len(text)
        if self._cells > MOST_CELLS:
            raise too_many(self.name, MOST_CELLS, "cells")
        if self._text > self._most_text:
            raise unpacks_too_far(self.name, self._most_text)


class _Parser(WorkSheetParser):
    """openpyxl's worksheets make an object for every empty cell up to the last styled one. Its parser does not."""

    def parse_cell(self, element: Any) -> Any:
        if not len(element) and not element.get("r"):  # a few kilobytes can hold a million of these
            self.col_counter += 1
            return None
        cell = super().parse_cell(element)
        if (formula := element.find(FORMULA_TAG)) is not None:
            if cell["value"] is None and cell["data_type"] == "n":
                cell["data_type"] = "e"
            if "HYPERLINK(" in (formula.text or "").upper() or formula.get("si") in self.shared_formulae:
                cell["link"] = str(self.parse_formula(element))  # type: ignore[no-untyped-call]
        return cell


def visible_sheets(book: Any, allowance: Allowance) -> list[Sheet]:
    parts = {sheet._worksheet_path: sheet for sheet in book.worksheets if sheet.sheet_state == "visible"}
    return [_read(book, source, allowance) for source in parts.values()]


def _read(book: Any, source: Any, allowance: Allowance) -> Sheet:
    sheet = Sheet(source.title)
    options = {"date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats, "epoch": book.epoch}
    parser: Any = _Parser(source._get_source(), source._shared_strings, data_only=True, rich_text=True, **options)
    for number, found in parser.parse():
        for parsed in filter(None, found):
            formula = parsed.pop("link", "")
            cell = ReadOnlyCell(source, **parsed)
            if not (value := _value(cell)):
                continue
            allowance.spend(formula + (value if isinstance(value, str) else ""))
            sheet.rows.setdefault(number, {})[cell.column] = value
            if formula:
                sheet.link_formulas[number, cell.column] = formula
            if _is_struck(cell):
                sheet.struck.add((number, cell.column))
        check_size(allowance.name, len(sheet.rows), len(sheet.rows.get(number, ())))
    columns = sheet.columns()
    check_size(allowance.name, len(sheet.rows), len(columns))

    sheet.merged = list(parser.merged_cells.mergeCell) if parser.merged_cells else []
    sheet.hidden_rows = {int(number) for number, row in parser.row_dimensions.items() if row.get("hidden") in YES}
    for one in parser.column_dimensions.values():
        if one.get("hidden") in YES:
            first, last = bisect.bisect_left(columns, int(one["min"])), bisect.bisect(columns, int(one["max"]))
            sheet.hidden_columns.update(columns[first:last])
    if links := [link for link in parser.hyperlinks.hyperlink if link.id]:  # the others lead within the workbook
        addresses = {one.id: one.Target for one in get_dependents(book._archive, get_rels_path(source._worksheet_path))}
        for link in links:
            fragment = f"#{link.location}" if link.location else ""
            sheet.links.append((CellRange(link.ref), addresses[link.id] + fragment))
    return sheet


def _value(cell: Any) -> Cell | Formatted:
    """The cell's value. Dates are written the ISO way, since Excel's order of day and month depends on the locale."""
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
        case CellRichText():
            return _marked(cell)
    return unescape(str(value))


def _marked(cell: Any) -> str:
    """The text of a cell whose parts have their own fonts, with marks on what is struck out, raised or lowered."""
    text, wholly = "", _is_struck(cell)
    for (strike, height), runs in itertools.groupby(cell.value, lambda run: _font(cell, run)):
        part = unescape("".join(map(str, runs)))
        if height == "superscript":
            part = marks.raised(part)
        elif height == "subscript":
            part = marks.lowered(part)
        text += marks.struck(part) if strike and not wholly else part
    return text


def _is_struck(cell: Any) -> bool:
    runs = cell.value if isinstance(cell.value, CellRichText) else [cell.value]
    strikes = [_font(cell, run)[0] for run in runs if str(run).strip()]
    return bool(strikes) and all(strikes)


def _font(cell: Any, run: object) -> tuple[bool, str | None]:
    """Whether a run of text is struck out, and whether it is raised or lowered."""
    font = run.font if isinstance(run, TextBlock) else cell.font
    return bool(font.strike), font.vertAlign
