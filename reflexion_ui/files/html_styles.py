"""What a web page's styles do to its meaning: they hide text, strike it out, raise it or lower it."""

import re

import css_inline
from bs4 import Tag

from reflexion_ui.files.grid import too_many

MOST_STYLES = 10_000
PROPERTIES = ("display", "visibility", "text-decoration", "text-decoration-line", "vertical-align")
LONGEST_VALUE = 60
SHEET = re.compile(r"(<style\b[^<>]*>)(.*?)(?=</style|\Z)", re.IGNORECASE | re.DOTALL)
COMMENT = re.compile(r"/\*.*?(\*/|\Z)", re.DOTALL)
DECLARATION = re.compile(r"(?<=[{;])([^{};:]*+):([^{};]*+)(?:;|(?=}))")


def inlined(name: str, page: str) -> str:
    """With what the page's own style sheets say of each element in its `style`. Nothing is fetched."""
    count = 0

    def needed(declaration: re.Match[str]) -> str:
        """Each is copied to every element that it fits, so a small page could grow without bound."""
        nonlocal count
        key, value = declaration[1].strip().lower(), declaration[2].strip()
        if key not in PROPERTIES:
            return ""
        if (count := count + 1) > MOST_STYLES:
            raise too_many(name, MOST_STYLES, "styles that show, hide or decorate text")
        return f"{key}:{value};" if len(value) <= LONGEST_VALUE else ""

    page = SHEET.sub(lambda sheet: sheet[1] + DECLARATION.sub(needed, COMMENT.sub("", sheet[2])), page)
    return css_inline.inline(page, link_tags="remove") if count else page


def is_hidden(element: Tag) -> bool:
    return takes_no_room(element) or "hidden" in _style(element).get("visibility", ())


def takes_no_room(element: Tag) -> bool:
    return element.get("hidden") not in (None, "until-found") or "none" in _style(element).get("display", ())


def is_struck(element: Tag) -> bool:
    style = _style(element)
    lines = [*style.get("text-decoration", ()), *style.get("text-decoration-line", ())]
    return element.name in ("del", "x-s", "x-strike") or "line-through" in lines


def is_raised(element: Tag) -> bool:
    return element.name == "sup" or "super" in _style(element).get("vertical-align", ())


def is_lowered(element: Tag) -> bool:
    return element.name == "sub" or "sub" in _style(element).get("vertical-align", ())


def _style(element: Tag) -> dict[str, list[str]]:
    declarations = (one.partition(":") for one in str(element.get("style", "")).lower().split(";"))
    return {key.strip(): value.replace("!", " ").split() for key, _, value in declarations}
