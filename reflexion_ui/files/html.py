"""Turns HTML into Markdown, whether it is a web page or was made from a Word file."""

import re
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from reflexion_ui.errors import InputError
from reflexion_ui.files import marks
from reflexion_ui.files.passages import PASSAGE
from reflexion_ui.files.reading import too_many

MOST_DEPTH = 250  # markdownify recurses
LONG_BLANK = re.compile(r"\s{200,}")  # markdownify takes the square of its length
LONGEST_LIST = 200
HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
GROUPS = ["thead", "tbody", "tfoot"]
BLOCKS = ["p", "div", "li", "td", "th", *HEADINGS]


def parsed(name: str, markup: str) -> BeautifulSoup:
    """The tree of HTML that closes all its tags."""
    soup = BeautifulSoup(f"<div>{markup}</div>", "html.parser")
    level: list[Tag] = [soup]
    for _ in range(MOST_DEPTH):
        level = [child for element in level for child in element.contents if isinstance(child, Tag)]
    if level:
        raise InputError(f"{name} is nested too deeply. Save it as text or PDF.")
    return soup


def to_markdown(name: str, soup: Any, most_cells: int) -> str:
    _spell_out(soup)
    _strike(soup)
    for numbered in soup.find_all("ol"):  # markdownify counts the items again for each one
        items = numbered.find_all("li", recursive=False)
        if len(items) > LONGEST_LIST:
            numbered.name = "ul"
            for number, item in enumerate(items, 1):
                item.insert(0, f"{number}. ")
    _straighten_tables(name, soup, most_cells)
    plain = ["a", "del", "sub", "sup"]  # they are spelt out already
    converter = _Converter(strip=plain, table_infer_header=True, escape_misc=True, heading_style="atx", bullets="-")
    return converter.convert_soup(soup)


def style(element: Tag) -> dict[str, list[str]]:
    """The words of each property in the element's `style` attribute."""
    declarations = (one.partition(":") for one in str(element.get("style", "")).lower().split(";"))
    return {key.strip(): value.replace("!", " ").split() for key, _, value in declarations}


class _Converter(MarkdownConverter):
    def convert_title(self, _: Any, text: str, **__: Any) -> str:
        return f"{text}\n\n"


def _spell_out(soup: Any) -> None:
    """Write links, images and raised or lowered text into the text itself, or they would be lost with the tags."""
    for text in soup.find_all(string=LONG_BLANK):
        text.replace_with(LONG_BLANK.sub(" ", text))
    for element in reversed(soup.find_all()):  # the inner ones first
        if element.name == "img":
            element.name, element.string = "span", element.get("alt", "")
        elif element.name == "a" and element.get("href"):
            first = _first_block(element)  # of several headings or paragraphs, which stay apart
            first.string = marks.link(_line(first), element["href"])
        elif element.name == "sup" or "super" in style(element).get("vertical-align", ()):
            element.string = marks.raised(_line(element))
        elif element.name == "sub" or "sub" in style(element).get("vertical-align", ()):
            element.string = marks.lowered(_line(element))


def _strike(element: Any, within: bool = False) -> None:
    """Mark struck-out text. A mark cannot reach across paragraphs or cells, so each of those gets its own."""
    struck = within or _is_struck(element)
    if struck and not element.find(BLOCKS):
        element.string = marks.struck(_line(element))
        return
    for child in list(element.children):
        if isinstance(child, Tag):
            _strike(child, struck)
        elif struck:
            child.replace_with(marks.struck(child))


def _first_block(element: Any) -> Any:
    for child in element.find_all(recursive=False):
        if (child.name in BLOCKS or child.find(BLOCKS)) and any(child.stripped_strings):
            return _first_block(child)
    return element


def _line(element: Any) -> str:
    return "".join(" " if part.name == "br" else part for part in element.descendants if part.name in ("br", None))


def _is_struck(element: Tag) -> bool:
    styles = style(element)
    lines = [*styles.get("text-decoration", ()), *styles.get("text-decoration-line", ())]
    return element.name in ("del", "x-s", "x-strike") or "line-through" in lines


def _straighten_tables(name: str, soup: Any, most_cells: int) -> None:
    """Make the tables fit Markdown: repeat a cell in each that it spans, and turn a table in a cell into text."""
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
                text = _cell_text(cell)
                left -= len(down) * across * (1 + len(text) // 100)  # a long text counts as several cells
                if left < 0:
                    raise too_many(name, most_cells, "table cells")
                for covered in down:
                    covered.update(dict.fromkeys(range(column, column + across), text))
        lines = [[found.get(n, "") for n in range(max(found) + 1)] for found in texts if any(found.values())]
        _rewrite(soup, table, lines)


def _lays_out(table: Any) -> bool:
    """Whether the table only lays out the parts of a page, and holds no data."""
    if not table.find(["table", *HEADINGS]):
        return False
    rows = _rows(table)
    return len(rows) < 2 or any(len(_words(cell)) > PASSAGE for row in rows for cell in _cells(row))


def _rewrite(soup: Any, table: Any, lines: list[list[str]]) -> None:
    """Put these lines in the place of the table's rows."""
    if caption := table.find("caption", recursive=False):
        table.insert_before(soup.new_tag("p", string=_cell_text(caption)))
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


def _cell_text(cell: Any) -> str:
    for block in cell.find_all(["br", "p", "li", "div", "dt", "dd", *HEADINGS]):
        block.insert(0, " ")
        block.append(" ")
    return _words(cell)


def _words(element: Any) -> str:
    return " ".join(element.get_text().split())


def _span(cell: Any, attribute: str) -> int:
    found = re.match(r"\d{1,4}", cell.get(attribute, ""))
    return max(int(found[0]), 1) if found else 1
