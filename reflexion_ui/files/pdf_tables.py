"""Finds the tables on a PDF's pages, and puts each in the place of its lines of text."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import liteparse

from reflexion_ui.text.strings import normal_form

FULL_PAGE = 0.7  # a table that ends below this much of its page may go on overleaf


@dataclass
class Table:
    rows: list[list[str]]
    """The first is the header."""
    fills_page: bool


Page = list[str | Table]


def with_tables(content: bytes, texts: Sequence[str]) -> list[Page]:
    parser = liteparse.LiteParse(
        ocr_enabled=False,
        extract_blocks=True,
        extract_links=False,
        keep_headers_footers=True,
        max_pages=len(texts),
        continue_on_page_error=True,
        quiet=True,
    )
    try:
        found = {page.page_num: list(_tables(page)) for page in parser.parse(content).pages}
    except liteparse.ParseError:  # it refuses some flawed files whose text is sound
        found = {}
    pages = [_placed(text, found.get(number, [])) for number, text in enumerate(texts, 1)]
    for before, page in itertools.pairwise(pages):
        _carry_header(before, page)
    return pages


def _tables(page: liteparse.ParsedPage) -> Iterator[Table]:
    for block in page.blocks or ():
        rows = [[cell.text for cell in row] for row in [block.header, *(block.rows or ())] if row]
        if block.kind == "table" and block.bbox and rows and len(rows[0]) > 1:
            yield Table(rows, block.bbox.y + block.bbox.height > FULL_PAGE * page.height)


def _placed(text: str, tables: list[Table]) -> Page:
    """Text and tables by turns, with text at both ends.

    Without ruled lines, a table is a guess. It is taken only if its cells spell whole lines of the text, in the order
    in which the file has them. So a wrong guess neither loses a word nor moves it to another row.
    """
    lines = text.split("\n")
    spelt = [_letters(line) for line in lines]
    whole, starts = "".join(spelt), [0, *itertools.accumulate(map(len, spelt))]
    page: Page = []
    at = 0
    for table in tables:
        wanted = _letters("".join(cell for row in table.rows for cell in row))
        start = whole.find(wanted, starts[at])
        first, last = bisect.bisect_right(starts, start) - 1, bisect.bisect_left(starts, start + len(wanted))
        if wanted and start >= 0 and (starts[first], starts[last]) == (start, start + len(wanted)):
            page += ["\n".join(lines[at:first]), table]
            at = last
    return [*page, "\n".join(lines[at:])]


def _carry_header(before: Page, page: Page) -> None:
    """A table goes on overleaf if only the pages' own headers and footers stand between its parts."""
    match before, page:
        case [*_, Table() as begun, str(below)], [str(above), Table() as rest, *_]:
            on_both_pages = _lines(before) & _lines(page)
            goes_on = begun.fills_page and _lines([below, above]) <= on_both_pages
            if goes_on and len(begun.rows[0]) == len(rest.rows[0]) and begun.rows[0] != rest.rows[0]:
                rest.rows.insert(0, begun.rows[0])


def _lines(page: Page) -> set[str]:
    """Without digits, since a footer counts the pages."""
    lines = (line for part in page if isinstance(part, str) for line in part.split("\n"))
    return {re.sub(r"\d", "", _letters(line)) for line in lines} - {""}


def _letters(text: str) -> str:
    """Two readers agree on letters and digits, but not on spaces, hyphens and quotation marks."""
    return "".join(filter(str.isalnum, normal_form("NFKC", text)))
