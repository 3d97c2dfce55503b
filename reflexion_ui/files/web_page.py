"""Reads what a browser shows of a web page."""

import re
from typing import Any

import css_inline
import nh3
from bs4 import Tag

from reflexion_ui.errors import one_line
from reflexion_ui.files import html
from reflexion_ui.files.reading import too_many

MOST_TAGS = 20_000
MOST_CELLS = 50_000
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
MOST_STYLES = 10_000
PROPERTIES = ("display", "visibility", "text-decoration", "text-decoration-line", "vertical-align")
LONGEST_VALUE = 60
SHEET = re.compile(r"(<style\b[^<>]*>)(.*?)(?=</style|\Z)", re.IGNORECASE | re.DOTALL)
COMMENT = re.compile(r"/\*.*?(\*/|\Z)", re.DOTALL)
DECLARATION = re.compile(r"(?<=[{;])([^{};:]*+):([^{};]*+)(?:;|(?=}))")


def read(name: str, page: str) -> tuple[str, tuple[str, ...]]:
    """The page as Markdown, and a note on any hidden text."""
    page = STYLING.sub(_defused, page)
    tags = re.findall(r"<([a-zA-Z][\w:-]*)", page)
    if len(tags) > MOST_TAGS:
        raise too_many(name, MOST_TAGS, "tags")
    # nh3 parses as a browser does, and so closes the paragraphs and cells that a page leaves open.
    seen = {tag.lower() for tag in tags} - UNSEEN
    sound = nh3.clean(_inlined(name, page), tags=seen, clean_content_tags=UNSEEN, attributes=ATTRIBUTES)
    soup = html.parsed(name, sound)
    hidden = " … ".join(_take_hidden(soup))
    notes = (f"In {name}, hidden text was left out: “{one_line(hidden)}”.",) if hidden else ()
    return html.to_markdown(name, soup, MOST_CELLS), notes


def _defused(tag: re.Match[str]) -> str:
    """Rename or drop a styling tag. If it is left open, the parser would open it again in every later paragraph."""
    closing, name, attributes = tag.groups()
    if closing or name.lower() in ("s", "strike") or re.search("class|style|hidden", attributes, re.IGNORECASE):
        return f"<{closing}x-{name}{attributes}>"
    return "<!---->"


def _inlined(name: str, page: str) -> str:
    """The page, with the rules of its own style sheets copied into each element's `style`. Nothing is fetched."""
    count = 0

    def needed(declaration: re.Match[str]) -> str:
        """Keep only what changes the meaning. Each is copied to every element that it fits, which adds up."""
        nonlocal count
        key, value = declaration[1].strip().lower(), declaration[2].strip()
        if key not in PROPERTIES:
            return ""
        count += 1
        if count > MOST_STYLES:
            raise too_many(name, MOST_STYLES, "styles that show, hide or decorate text")
        return f"{key}:{value};" if len(value) <= LONGEST_VALUE else ""

    page = SHEET.sub(lambda sheet: sheet[1] + DECLARATION.sub(needed, COMMENT.sub("", sheet[2])), page)
    return css_inline.inline(page, link_tags="remove") if count else page


def _take_hidden(soup: Any) -> list[str]:
    """Empty the hidden elements, and return their texts. What a button unfolds, as in a FAQ, counts as shown."""
    folded = {one for button in soup.find_all(attrs={"aria-controls": True}) for one in button["aria-controls"].split()}
    texts = []
    for element in soup.find_all(_is_hidden):
        if element.get("id") not in folded:
            texts.append(element.get_text(" ", strip=True))
            element.clear()
            if element.name in ("td", "th", "li") and _takes_no_room(element):
                element.name = "span"  # or it would keep its column or its number
    return [text for text in texts if text]


def _is_hidden(element: Tag) -> bool:
    return _takes_no_room(element) or "hidden" in html.style(element).get("visibility", ())


def _takes_no_room(element: Tag) -> bool:
    return element.get("hidden") not in (None, "until-found") or "none" in html.style(element).get("display", ())
