"""Makes a page's tables ones that Markdown can hold."""

import re
from typing import Any

from reflexion_ui.files.grid import too_many
from reflexion_ui.files.passages import PASSAGE

HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
GROUPS = ["thead", "tbody", "tfoot"]


def straighten(name: str, soup: Any, most_cells: int) -> None:
    """A cell that spans others is repeated in each, and a table within a cell becomes the cell's text."""
    for table in [one for one in soup.find_all("table") if _lays_out(one)]:
        for row in _rows(table):
            for part in [row.parent, row, *_cells(row)]:
                part.name = "div"
        table.name = "div"

    left = most_cells
    for table in reversed(soup.find_all("table")):  # the inner ones first
        rows = _rows(table)
        texts: list[dict[int, str]] = [{} for _ in rows]
        for number, row in enumerate(rows):
            column = 0
            for cell in _cells(row):
                while column in texts[number]:
                    column += 1
                down, across = texts[number : number + _span(cell, "rowspan")], _span(cell, "colspan")
                text = _text(cell)
                if (left := left - len(down) * across * (1 + len(text) // 100)) < 0:
                    raise too_many(name, most_cells, "table cells")
                for covered in down:
                    covered.update(dict.fromkeys(range(column, column + across), text))
        lines = [[found.get(n, "") for n in range(max(found) + 1)] for found in texts if any(found.values())]
        _rewrite(soup, table, lines)


def _lays_out(table: Any) -> bool:
    """Whether it holds the parts of a page, and no data."""
    if not table.find(["table", *HEADINGS]):
        return False
    rows = _rows(table)
    return len(rows) < 2 or any(len(_words(cell)) > PASSAGE for row in rows for cell in _cells(row))


def _rewrite(soup: Any, table: Any, lines: list[list[str]]) -> None:
    if caption := table.find("caption", recursive=False):
        table.insert_before(soup.new_tag("p", string=_text(caption)))
    table.clear()
    if table.find_parent("table"):
        table.name, table.string = "div", "; ".join(", ".join(line) for line in lines)
        return
    for line in lines:
        row = soup.new_tag("tr")
        row.extend([soup.new_tag("td", string=text) for text in line])
        table.append(row)


def _rows(table: Any) -> list[Any]:
    groups = [table, *table.find_all(GROUPS, recursive=False)]
    return [row for group in groups for row in group.find_all("tr", recursive=False)]


def _cells(row: Any) -> list[Any]:
    return row.find_all(["td", "th"], recursive=False)


def _text(cell: Any) -> str:
    for block in cell.find_all(["br", "p", "li", "div", "dt", "dd", *HEADINGS]):
        block.insert(0, " ")
        block.append(" ")
    return _words(cell)


def _words(element: Any) -> str:
    return " ".join(element.get_text().split())


def _span(cell: Any, attribute: str) -> int:
    found = re.match(r"\d{1,4}", cell.get(attribute, ""))
    return max(int(found[0]), 1) if found else 1
