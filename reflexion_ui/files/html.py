"""Turns HTML into Markdown: a web page, or what was made of a Word file."""

import re
from typing import Any

import nh3
from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from reflexion_ui.errors import InputError, one_line
from reflexion_ui.files import html_styles, html_tables, marks
from reflexion_ui.files.grid import too_many

MOST_TAGS = 20_000
MOST_CELLS = 50_000
MOST_DEPTH = 250  # markdownify recurses
UNSEEN = {"script", "style", "template", "svg", "iframe", "noscript", "xml"}
ATTRIBUTES = {
    "*": {"style", "hidden", "id", "aria-controls"},
    "a": {"href"},
    "img": {"alt"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
STYLING = re.compile(r"<(/?)(b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])([^<>]*)>", re.IGNORECASE)
LONG_BLANK = re.compile(r"\s{200,}")  # markdownify takes the square of its length
LONGEST_LIST = 200
BLOCKS = ["p", "div", "li", "td", "th", *html_tables.HEADINGS]


def read(name: str, page: str) -> tuple[str, tuple[str, ...]]:
    """What a browser shows of a page, and a note on what it does not."""
    page = STYLING.sub(_defused, page)
    tags = re.findall(r"<([a-zA-Z][\w:-]*)", page)
    if len(tags) > MOST_TAGS:
        raise too_many(name, MOST_TAGS, "tags")
    # nh3 parses as a browser does, and so closes the paragraphs and cells that a page leaves open.
    seen = {tag.lower() for tag in tags} - UNSEEN
    sound = nh3.clean(html_styles.inlined(name, page), tags=seen, clean_content_tags=UNSEEN, attributes=ATTRIBUTES)
    soup = parsed(name, sound)
    hidden = " … ".join(_take_hidden(soup))
    notes = (f"In {name}, hidden text was left out: “{one_line(hidden)}”.",) if hidden else ()
    return to_markdown(name, soup, MOST_CELLS), notes


def parsed(name: str, sound: str) -> BeautifulSoup:
    """Of HTML that closes all its tags."""
    soup = BeautifulSoup(f"<div>{sound}</div>", "html.parser")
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
        if len(items := numbered.find_all("li", recursive=False)) > LONGEST_LIST:
            numbered.name = "ul"
            for number, item in enumerate(items, 1):
                item.insert(0, f"{number}. ")
    html_tables.straighten(name, soup, most_cells)
    plain = ["a", "del", "sub", "sup"]  # they are spelt out already
    converter = _Converter(strip=plain, table_infer_header=True, escape_misc=True, heading_style="atx", bullets="-")
    return converter.convert_soup(soup)


class _Converter(MarkdownConverter):
    def convert_title(self, _: Any, text: str, **__: Any) -> str:
        return f"{text}\n\n"


def _defused(tag: re.Match[str]) -> str:
    """Left open, a styling tag would be opened again in every later paragraph. Under another name it is not."""
    closing, name, attributes = tag.groups()
    if closing or name.lower() in ("s", "strike") or re.search("class|style|hidden", attributes, re.IGNORECASE):
        return f"<{closing}x-{name}{attributes}>"
    return "<!---->"


def _take_hidden(soup: Any) -> list[str]:
    """What one of the page's buttons unfolds, such as an answer in a FAQ, counts as shown."""
    folded = {one for button in soup.find_all(attrs={"aria-controls": True}) for one in button["aria-controls"].split()}
    texts = []
    for element in soup.find_all(html_styles.is_hidden):
        if element.get("id") not in folded:
            texts.append(element.get_text(" ", strip=True))
            element.clear()
            if element.name in ("td", "th", "li") and html_styles.takes_no_room(element):
                element.name = "span"  # or it would keep its column or its number
    return [text for text in texts if text]


def _spell_out(soup: Any) -> None:
    """Writes into the text itself what would be lost with the tags."""
    for text in soup.find_all(string=LONG_BLANK):
        text.replace_with(LONG_BLANK.sub(" ", text))
    for element in reversed(soup.find_all()):  # the inner ones first
        if element.name == "img":
            element.name, element.string = "span", element.get("alt", "")
        elif element.name == "a" and element.get("href"):
            first = _first_block(element)  # of several headings or paragraphs, which stay apart
            first.string = marks.link(_line(first), element["href"])
        elif html_styles.is_raised(element):
            element.string = marks.raised(_line(element))
        elif html_styles.is_lowered(element):
            element.string = marks.lowered(_line(element))


def _strike(element: Any, within: bool = False) -> None:
    """A mark cannot reach across paragraphs or cells, so a struck row or list is marked part by part."""
    struck = within or html_styles.is_struck(element)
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
