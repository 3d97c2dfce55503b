"""Turns a web page into Markdown."""

import re
from typing import Any

import nh3
from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

from reflexion_ui.core.errors import InputError
from reflexion_ui.files.grid import too_many

MOST_TAGS = 20_000
MOST_CELLS = 50_000
UNSEEN = {"script", "style", "template", "svg", "iframe", "noscript", "xml"}
# They mean nothing in a passage. Left open, each would be opened again in every later paragraph.
STYLING = re.compile(r"</?(b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])[^<]*?>", re.IGNORECASE)
LONGEST_LIST = 200
HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]


class _Converter(MarkdownConverter):
    def convert_img(self, element: Any, *_: Any, **__: Any) -> str:
        return str(element.get("alt", ""))

    def convert_title(self, _: Any, text: str, **__: Any) -> str:
        return f"{text}\n\n"


def to_markdown(name: str, page: str) -> str:
    page = STYLING.sub("<!---->", page)
    tags = re.findall(r"<([a-zA-Z][\w:-]*)", page)
    if len(tags) > MOST_TAGS:
        raise too_many(name, MOST_TAGS, "tags")
    # nh3 parses as a browser does, and so closes the paragraphs and cells that a page leaves open.
    kept = {"a": {"href"}, "img": {"alt"}, "ol": {"start"}, "td": {"colspan", "rowspan"}, "th": {"colspan", "rowspan"}}
    seen = {tag.lower() for tag in tags} - UNSEEN
    sound = nh3.clean(page, tags=seen, clean_content_tags=UNSEEN, attributes=kept, url_relative="deny")
    try:
        soup = BeautifulSoup(f"<div>{sound}</div>", "html.parser")
        for raised in soup.find_all("sup"):  # or a million would read 106
            raised.insert(0, "^")
        for numbered in soup.find_all("ol"):  # markdownify counts the items again for each one
            if len(items := numbered.find_all("li", recursive=False)) > LONGEST_LIST:
                numbered.name = "ul"
                for number, item in enumerate(items, 1):
                    item.insert(0, f"{number}. ")
        _straighten_tables(name, soup)
        return _Converter(table_infer_header=True, escape_misc=True, heading_style="atx", bullets="-").convert_soup(
            soup
        )
    except RecursionError:
        raise InputError(f"{name} is nested too deeply. Save it as text or PDF.") from None


def _straighten_tables(name: str, soup: Any) -> None:
    """Markdown has no tables that lay out a page, and no cell that spans others: such a cell is repeated."""
    holders = {id(table): table for one in soup.find_all(["table", *HEADINGS]) if (table := one.find_parent("table"))}
    parts = soup.find_all(["table", "thead", "tbody", "tfoot", "tr", "td", "th"])
    for part in [one for one in parts if id(one if one.name == "table" else one.find_parent("table")) in holders]:
        part.name = "div"

    left = MOST_CELLS
    for table in soup.find_all("table"):
        rows = table.find_all("tr")
        texts: list[dict[int, str]] = [{} for _ in rows]
        for number, row in enumerate(rows):
            column = 0
            for cell in row.find_all(["td", "th"]):
                while column in texts[number]:
                    column += 1
                down, across = texts[number : number + _span(cell, "rowspan")], _span(cell, "colspan")
                for gap in cell.find_all(["br", "p", "li", "div"]):
                    gap.insert(0, " ")
                text = cell.get_text()
                if (left := left - len(down) * across * (1 + len(text) // 100)) < 0:
                    raise too_many(name, MOST_CELLS, "table cells")
                for covered in down:
                    covered.update(dict.fromkeys(range(column, column + across), text))
        for row, found in zip(rows, texts, strict=True):
            row.clear()
            row.extend([soup.new_tag("td", string=found.get(n, "")) for n in range(max(found, default=-1) + 1)])


def _span(cell: Any, attribute: str) -> int:
    found = re.match(r"\d{1,4}", cell.get(attribute, ""))
    return max(int(found[0]), 1) if found else 1
