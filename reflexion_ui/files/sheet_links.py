"""Reads the address in a HYPERLINK formula, of which a workbook saves only the words."""

import re
from collections.abc import Mapping

from openpyxl.utils import coordinate_to_tuple

from reflexion_ui.files import marks
from reflexion_ui.files.grid import Cell, Unreadable, shown

LONGEST_TEXT = 2_100  # Excel takes no longer address
PART = r'"(?:[^"]|"")*+"|\$?[A-Z]{1,3}\$?\d+'  # a text, or a cell of the same sheet
JOINED = rf"(?:{PART})(?:\s*&\s*(?:{PART})){{0,20}}"
LINK = re.compile(rf"=\s*HYPERLINK\(\s*({JOINED})\s*(?:,\s*+(?:({JOINED})\s*|.*))?\)", re.IGNORECASE)


def of_formula(formula: str, saved: Cell, rows: Mapping[int, Mapping[int, Cell]]) -> Cell:
    def value(part: str) -> str:
        if part.startswith('"'):
            return part[1:-1].replace('""', '"')
        number, column = coordinate_to_tuple(part.replace("$", ""))
        return shown(rows.get(number, {}).get(column, ""))[:LONGEST_TEXT]

    if not (found := LINK.fullmatch(formula)):
        if shown(saved).startswith(("http://", "https://")):
            return saved
        return Unreadable("a formula works out its link; put the address itself in the cell", shown(saved))
    address, words = ("".join(map(value, re.findall(PART, one or "", re.IGNORECASE))) for one in found.groups())
    return marks.link(shown(saved) or words or address, address)
