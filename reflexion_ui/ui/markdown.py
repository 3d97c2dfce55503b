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
from markdown_it.common.utils import escapeHtml
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from reflexion_ui.text import lexical, syntax
from reflexion_ui.text.markdown_budget import Budget, TooCostly
from reflexion_ui.text.strings import holds_all_of, normal_form
from reflexion_ui.ui import dialect

# Past these, text is shown plain.
LONGEST = 50_000  # characters
LONGEST_CODE = 10_000
MOST_COMPARISONS = 3_000_000
SLOW_TO_COLOUR = re.compile(r"\s{120}|^.{500}", re.MULTILINE)  # one step of a lexer can take seconds on these

MATHML_TAGS = set(
    """math menclose mfrac mi mn mo mover mpadded mroot mrow mspace msqrt mstyle msub msubsup msup mtable
    mtd mtext mtr munder munderover""".split()
)
MATHML_ATTRIBUTES = set(
    "accent columnalign display displaystyle fence form linethickness mathvariant notation stretchy width".split()
)
DEFINITIONS = (commands.NEWCOMMAND, commands.NEWENVIRONMENT, commands.DEF)  # a few can expand to millions
ROWS = re.compile(r"(\\begin|\\end)\{(?:aligned|gathered|gather\*?|eqnarray\*?)\}")  # the converter lacks these
ROW_GAP = re.compile(r"\\\\\[[\d.]+(?:pt|em|ex|mm)\]")
# To LaTeX, a percent sign begins a comment, and a space between two words is nothing.
UNSEEN = re.compile(
    r"""\\text[a-z]*\{[^{}]*\} | \\[a-zA-Z]+\s* | \\.
    | (?P<sign> % | (?<=[^\W_]{2})\ (?=[^\W_]) | (?<=[^\W_]|[%,])\ (?=[^\W_]{2}) )""",
    re.VERBOSE,
)
COMMAND = re.compile(r"\\(?:begin\{array\}|begin|end|color|textcolor)\{[^{}]*\}|\\[a-zA-Z]+|\\.")


class _Matcher(difflib.SequenceMatcher[str]):
    """Gives up past a number of comparisons, since difflib takes cubic time on words that repeat."""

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
    """Markdown as HTML, with the `doubtful` words marked. What may scroll sideways can be reached by keyboard."""
    if len(text) <= LONGEST:
        with contextlib.suppress(TooCostly, RecursionError):
            rendered = _markdown.render(_fenced(text), {"budget": Budget(), "doubtful": doubtful})
            return Markup(re.sub(r'<(pre|table|math display="block")', r'<\1 tabindex="0"', rendered))
    return _as_written(text)


@functools.lru_cache(maxsize=64)
def changes(before: str, after: str) -> Markup:
    """The later text, with the words that went and the words that came marked."""
    old, new = (re.findall(r"\s*(?:\w+|\S)|\s+", text.rstrip()) for text in (before, after))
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


def _as_written(text: str) -> Markup:
    return Markup('<p style="white-space: pre-wrap">{}</p>').format(text)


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
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def _fence(_: Any, tokens: Sequence[Any], index: int, __: Any, env: Any) -> str:
    """What follows the opening marks is a caption, since it need not be the name of a language."""
    code, info = tokens[index].content, tokens[index].info.strip()
    caption = f'<div class="caption">{escapeHtml(info)}</div>' if info else ""
    coloured = _coloured(code, info.partition(" ")[0], env["budget"])
    return f"{caption}<pre><code>{coloured or escapeHtml(code)}</code></pre>\n"


def _coloured(code: str, language: str, budget: Budget) -> str:
    """Code with syntax highlighting. Empty if that is too costly, or if the lexer drops any of it."""
    if len(code) > LONGEST_CODE or SLOW_TO_COLOUR.search(code) or budget.spent or not (lexer := _lexer(language)):
        return ""
    words = list(itertools.takewhile(lambda _: not budget.spent, lexer.get_tokens(code)))
    if "".join(word for _, word in words).rstrip() != code.rstrip():
        return ""
    return str(pygments.format(words, HtmlFormatter(nowrap=True)))


def _formula(_: Any, tokens: Sequence[Any], index: int, __: Any, env: Any) -> str:
    token = tokens[index]
    mathml = "" if env["budget"].spent else _mathml(token.meta["latex"], token.meta["display"])
    return mathml or f"<code>{escapeHtml(token.content)}</code>"


def _mathml(latex: str, display: bool) -> str:
    """A formula as safe MathML. Empty if that would leave any of it out."""
    if any(one in latex for one in DEFINITIONS):
        return ""
    latex = ROW_GAP.sub(r"\\\\", ROWS.sub(r"\1{align*}", latex))
    latex = UNSEEN.sub(lambda found: "\\" + found[0] if found["sign"] else found[0], latex)
    try:
        mathml = convert(latex, display="block" if display else "inline")
        if 'linebreak="newline"' in mathml:  # browsers break lines only between the rows of a table
            mathml = convert(rf"\displaylines{{{latex}}}", display="block" if display else "inline")
    except Exception:  # the converter has no error class of its own, and models write any LaTeX
        return ""
    mathml = nh3.clean(mathml, tags=MATHML_TAGS, attributes={"*": MATHML_ATTRIBUTES})  # \text{} passes markup through
    shown = Markup(mathml).striptags()
    said, shown = (normal_form("NFKC", text) for text in (COMMAND.sub("", latex), shown))
    return mathml if holds_all_of(shown, said) else ""


def _text(_: Any, tokens: Sequence[Any], index: int, __: Any, env: Any) -> str:
    text, marked, done = tokens[index].content, "", 0
    doubtful = set(map(lexical.tokens, env["doubtful"]))
    if doubtful:
        for word in lexical.TOKEN.finditer(text):
            if lexical.tokens(word[0]) in doubtful:
                marked += f'{escapeHtml(text[done : word.start()])}<mark title="Doubtful">{escapeHtml(word[0])}</mark>'
                done = word.end()
    return (marked + escapeHtml(text[done:])).replace("\n", "<br>")


def _link(renderer: Any, tokens: Sequence[Any], index: int, options: Any, env: Any) -> str:
    tokens[index].attrs.update(target="_blank", rel="noopener noreferrer")
    return str(renderer.renderToken(tokens, index, options, env))


def _target(_: Any, tokens: Sequence[Any], index: int, *__: Any) -> str:
    return f' <span class="caption">{escapeHtml(tokens[index].content)}</span>'


def _item(renderer: Any, tokens: Sequence[Any], index: int, options: Any, env: Any) -> str:
    """A list item keeps its own number, where the browser would count on from the first."""
    if tokens[index].info:
        tokens[index].attrs["value"] = tokens[index].info
    if len(tokens[index].info) > 2:  # too wide for the margin
        tokens[index].attrs["style"] = "list-style-position: inside"
    return str(renderer.renderToken(tokens, index, options, env))


def _paragraph(renderer: Any, tokens: Sequence[Any], index: int, options: Any, env: Any) -> str:
    """In a tight list a paragraph has no tags, and would run into the lines of a formula before or after it."""
    if tokens[index].hidden and tokens[index - 1].type == "paragraph_close":
        return "\n"
    return str(renderer.renderToken(tokens, index, options, env))


_markdown = dialect.parser()
_markdown.add_render_rule("as_written", lambda _, tokens, index, *__: str(_as_written(tokens[index].content)))
_markdown.add_render_rule("fence", _fence)
_markdown.add_render_rule("formula", _formula)
_markdown.add_render_rule("link_open", _link)
_markdown.add_render_rule("list_item_open", _item)
_markdown.add_render_rule("paragraph_open", _paragraph)
_markdown.add_render_rule("target", _target)
_markdown.add_render_rule("text", _text)
