"""Writes numbers as their formats in a workbook show them."""

import datetime
import io
import re
from collections.abc import Collection
from typing import Any, NamedTuple

import anydoc
import openpyxl
from openpyxl.cell import WriteOnlyCell

LONGEST_FORMAT = 255  # as in Excel
SYNTAX_OR_LETTER = re.compile(r'("[^"]*"|\[[^]]*]|[\\_*].|General|E[+-])|([a-z]|[^\x00-\x7f])', re.IGNORECASE)


class Formatted(NamedTuple):
    value: float | datetime.timedelta
    code: str


def rendered(numbers: Collection[Formatted]) -> dict[Formatted, str]:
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
