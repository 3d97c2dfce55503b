"""Turns untrusted text into safe HTML: Markdown with code and maths, or the changes between two texts."""

import contextlib
import difflib
import functools
import itertools
import re
from collections.abc import Sequence
from typing import Any

import nh3
import pygments
from latex2mathml import commands
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.utils import OptionsDict
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.texmath import texmath_plugin
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from reflexion_ui.core import syntax, values
from reflexion_ui.core.budget import Budget, TooCostly, budget_plugin

MATH_TAGS = set(
    """math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle msub msubsup msup mtable
    mtd mtext mtr munder munderover""".split()
)
MATH_ATTRIBUTES = set("accent columnalign display displaystyle fence form linethickness mathvariant stretchy".split())
DEFINITIONS = (commands.NEWCOMMAND, commands.NEWENVIRONMENT, commands.DEF)  # a few can expand to millions

# Past these, text is shown plain.
LONGEST = 50_000  # characters
LONGEST_FORMULA = 2_000
LONGEST_CODE = 10_000
MOST_LINK_TEXT = 100_000
MOST_COMPARISONS = 3_000_000
SLOW_TO_COLOUR = re.compile(r"\s{120}|^.{500}", re.MULTILINE)  # one step of a lexer can take seconds on these


class _Matcher(difflib.SequenceMatcher[str]):
    """On words that repeat, difflib takes cubic time."""

    a: Sequence[str]
    b2j: dict[str, list[int]]
    comparisons = 0

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, *rest: Any, **named: Any) -> difflib.Match:
        self.comparisons += sum(1 + len(self.b2j.get(word, ())) for word in self.a[alo:ahi])
        if self.comparisons > MOST_COMPARISONS:
            raise TooCostly
        return super().find_longest_match(alo, ahi, *rest, **named)


@functools.lru_cache(maxsize=512)
def to_html(text: str, doubtful: tuple[str, ...] = ()) -> Markup:
    """Whatever may scroll sideways can be reached by the keyboard."""
    if len(text) <= LONGEST:
        with contextlib.suppress(TooCostly, RecursionError):
            rendered = _markdown.render(_fenced(text), {"budget": Budget(), "link_text": 0, "doubtful": doubtful})
            return Markup(re.sub(r'<(pre|table|math display="block")', r'<\1 tabindex="0"', rendered))
    return Markup('<p style="white-space: pre-wrap">{}</p>').format(text)


@functools.lru_cache(maxsize=64)
def changes(before: str, after: str) -> Markup:
    """The later text, with the words that went and the words that came marked."""
    old, new = (re.findall(r"\s*(?:\w+|[^\w\s])", text.rstrip()) for text in (before, after))
    try:
        steps = _Matcher(None, old, new, autojunk=False).get_opcodes()
    except TooCostly:
        return escape(after)
    marked: list[str] = []
    for kind, a, b, c, d in steps:
        went, came = "".join(old[a:b]), "".join(new[c:d])
        marked += [came] if kind == "equal" else [_wrapped("del", went), _wrapped("ins", came)]
    return Markup().join(marked)


def code_styles() -> str:
    light = HtmlFormatter(style="xcode").get_token_style_defs("body:not(.dark) .text pre")
    dark = HtmlFormatter(style="github-dark").get_token_style_defs(".dark .text pre")
    return "\n".join([*light, *dark])


def _fenced(text: str) -> str:
    """Small models write code with no fence around it, and Markdown would take its indentation and its asterisks."""
    if len(text) <= LONGEST_CODE and "```" not in text and re.search(r":\n+[ \t]", text) and syntax.parse(text):
        return f"```python\n{text}\n```"
    return text


def _wrapped(tag: str, text: str) -> Markup:
    words = text.lstrip()
    return Markup("{0}<{1}>{2}</{1}>").format(text.removesuffix(words), tag, words) if words else Markup()


@functools.lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


def _fence(renderer: Any, tokens: Sequence[Any], index: int, options: Any, env: Any) -> str:
    """Code that is too costly to colour is still code."""

    def highlight(code: str, language: str, _: str) -> str:
        budget = env["budget"]
        if len(code) > LONGEST_CODE or SLOW_TO_COLOUR.search(code) or budget.spent or not (lexer := _lexer(language)):
            return ""
        words = list(itertools.takewhile(lambda _: not budget.spent, lexer.get_tokens(code)))
        return "" if budget.spent else str(pygments.format(words, HtmlFormatter(nowrap=True)))

    own: Any = {**options, "highlight": highlight}
    return str(renderer.fence(tokens, index, OptionsDict(own), env))


def _math(_: Any, tokens: Sequence[Any], index: int, __: Any, env: Any) -> str:
    token = tokens[index]
    plain = f"<code>{escape(token.content)}</code>"
    if len(token.content) > LONGEST_FORMULA or env["budget"].spent or any(one in token.content for one in DEFINITIONS):
        return plain
    try:
        mathml = convert(token.content, display="inline" if token.type == "math_inline" else "block")
    except Exception:  # half-written formulas are normal while streaming
        return plain
    return nh3.clean(mathml, tags=MATH_TAGS, attributes={"*": MATH_ATTRIBUTES})  # \text{} passes markup through


def _text(_: Any, tokens: Sequence[Any], index: int, __: Any, env: Any) -> str:
    text, parts, done = tokens[index].content, [], 0
    doubtful = set(map(values.tokens, env["doubtful"]))
    for word in values.TOKEN.finditer(text) if doubtful else ():
        if values.tokens(word[0]) in doubtful:
            parts += [text[done : word.start()], Markup('<mark title="Doubtful">{}</mark>').format(word[0])]
            done = word.end()
    return "".join(part if isinstance(part, Markup) else escapeHtml(part) for part in (*parts, text[done:]))


def _link(renderer: Any, tokens: Sequence[Any], index: int, options: Any, env: Any) -> str:
    env["link_text"] += sum(map(len, tokens[index].attrs.values()))  # references can repeat a long address
    if env["link_text"] > MOST_LINK_TEXT:
        raise TooCostly
    tokens[index].attrs.update(target="_blank", rel="noopener noreferrer")
    return str(renderer.renderToken(tokens, index, options, env))


# Images stay links, so that an answer cannot make the browser call another host.
_markdown = (
    MarkdownIt("js-default", {"breaks": True})
    .disable("image")
    .use(texmath_plugin, delimiters="brackets")
    .use(dollarmath_plugin, allow_space=False, allow_digits=False, allow_labels=False, double_inline=True)
    .use(budget_plugin)
)
for _kind in ("math_inline", "math_inline_double", "math_block", "math_block_eqno"):
    _markdown.add_render_rule(_kind, _math)
_markdown.add_render_rule("text", _text)
_markdown.add_render_rule("link_open", _link)
_markdown.add_render_rule("fence", _fence)
