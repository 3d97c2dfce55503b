"""Turns untrusted text into safe HTML: Markdown with code and maths, or the changes between two texts."""

import difflib
import functools
import re
from collections.abc import Sequence
from typing import Any

import nh3
import pygments
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.texmath import texmath_plugin
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

MATH_TAGS = set(
    """math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle msub msubsup msup mtable
    mtd mtext mtr munder munderover""".split()
)
MATH_ATTRIBUTES = set("accent columnalign display displaystyle fence form linethickness mathvariant stretchy".split())


@functools.lru_cache(maxsize=512)
def to_html(text: str) -> Markup:
    """Whatever may scroll sideways can be reached by the keyboard."""
    return Markup(re.sub(r'<(pre|table|math display="block")', r'<\1 tabindex="0"', _markdown.render(text)))


@functools.lru_cache(maxsize=64)
def changes(before: str, after: str) -> Markup:
    """The later text, with the words that went and the words that came marked."""
    old, new = (re.findall(r"\s*(?:\w+|[^\w\s])", text) for text in (before, after))
    marked = Markup()
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind == "equal":
            marked += "".join(new[c:d])
        else:
            marked += _wrapped("del", "".join(old[a:b])) + _wrapped("ins", "".join(new[c:d]))
    return marked


def code_styles() -> str:
    light = HtmlFormatter(style="xcode").get_token_style_defs("body:not(.dark) .text pre")
    dark = HtmlFormatter(style="github-dark").get_token_style_defs(".dark .text pre")
    return "\n".join([*light, *dark])


def _wrapped(tag: str, text: str) -> Markup:
    words = text.lstrip()
    return Markup("{0}<{1}>{2}</{1}>").format(text.removesuffix(words), tag, words) if words else Markup()


def _highlight(code: str, language: str, _: str) -> str:
    try:
        return str(pygments.highlight(code, get_lexer_by_name(language), HtmlFormatter(nowrap=True)))
    except ClassNotFound:
        return ""


def _math(_: Any, tokens: Sequence[Any], index: int, *__: Any) -> str:
    token = tokens[index]
    try:
        mathml = convert(token.content, display="inline" if token.type == "math_inline" else "block")
    except Exception:  # half-written formulas are normal while streaming
        return f"<code>{escape(token.content)}</code>"
    return nh3.clean(mathml, tags=MATH_TAGS, attributes={"*": MATH_ATTRIBUTES})  # \text{} passes markup through


def _link(renderer: Any, tokens: Sequence[Any], index: int, options: Any, env: Any) -> str:
    tokens[index].attrs.update(target="_blank", rel="noopener noreferrer")
    return str(renderer.renderToken(tokens, index, options, env))


# Images stay links, so that an answer cannot make the browser call another host.
_markdown = (
    MarkdownIt("js-default", {"highlight": _highlight, "breaks": True})
    .disable("image")
    .use(texmath_plugin, delimiters="brackets")
    .use(dollarmath_plugin, allow_space=False, allow_digits=False, allow_labels=False, double_inline=True)
)
for _kind in ("math_inline", "math_inline_double", "math_block", "math_block_eqno"):
    _markdown.add_render_rule(_kind, _math)
_markdown.add_render_rule("link_open", _link)
