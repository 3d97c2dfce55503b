"""Puts untrusted text into a Markdown file, so that it stays text in whatever opens the file."""

import contextlib
import functools
import re
from typing import Any

from reflexion_ui.text.markdown_budget import Budget, TooCostly, budget_plugin

LONGEST = 20_000  # characters of an answer that are worth parsing
CODE_SPAN_OR_MARKUP = re.compile(r"(\\.|(?<!`)(`++).*?(?<!`)\2(?!`))|(<|(?<=!)\[)")
FENCE = re.compile(r"`{3,}+(?=[^`]*$)|~{3,}")
NEXT = "\n\n# next"


def literal(text: str) -> str:
    """The text, escaped so that nothing in it is markup."""
    escaped = re.sub(r"[\\`*_\[\]>#|&~$]", r"\\\g<0>", text).replace("<", "&lt;")
    return "  \n".join(map(_literal_line, re.split(r"\r\n?|\n", escaped)))


def inert(answer: str) -> str:
    """An answer's Markdown, without live HTML or images. Where a parser cannot confirm that, it is a block of code."""
    if len(answer) <= LONGEST:
        budget = Budget()
        with contextlib.suppress(TooCostly):
            for candidate in (answer, _escaped(answer)):
                if all(_harmless(parser, candidate, budget) for parser in _dialects()):
                    return candidate
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", answer)), default=0))
    return f"{fence}text\n{answer}\n{fence}"


def _literal_line(line: str) -> str:
    """The line with its indent kept, and with a backslash where it would begin a list or underline a heading."""
    words = line.strip(" \t")
    if not words:
        return ""
    indent = len(line) - len(line.lstrip(" \t"))
    return "\N{NO-BREAK SPACE}" * indent + re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", words)


def _escaped(answer: str) -> str:
    """The answer with HTML and images escaped outside code, and its last fence closed. Odd Markdown can defeat it."""
    lines, fence = [], ""
    for line in answer.split("\n"):
        mark = FENCE.match(line)
        if not fence and not mark:
            line = CODE_SPAN_OR_MARKUP.sub(lambda found: found[1] or {"<": "&lt;", "[": "\\["}[found[3]], line)
        elif not fence and mark:
            fence = mark[0]
        elif re.fullmatch(rf" {{0,3}}{fence}{fence[0]}*\s*", line):
            fence = ""
        lines.append(line)
    return "\n".join([*lines, fence]).rstrip()


def _harmless(parser: Any, text: str, budget: Budget) -> bool:
    """Whether the text holds nothing live, defines no link for another answer, and swallows nothing after it."""
    found: dict[str, Any] = {"budget": budget}
    blocks = parser.parse(text + NEXT, found)
    tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
    live = any(token.type in ("html_block", "html_inline", "image") for token in tokens)
    unread = any(token.level + 1 >= parser.options["maxNesting"] for token in blocks)
    scripted = not all(type(parser).validateLink(parser, str(token.attrs.get("href", ""))) for token in tokens)
    return not (live or unread or scripted or found.get("references")) and blocks[-1].type == "heading_close"


@functools.cache
def _dialects() -> list[Any]:
    """Parsers with and without tables and formulas, since those change where a code span ends."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    with_maths = MarkdownIt().enable("table").use(dollarmath_plugin).disable("math_block")
    parsers = [MarkdownIt(), MarkdownIt().enable("table"), with_maths]
    for parser in parsers:
        parser.validateLink = lambda url: True  # type: ignore[method-assign]  # as lax as the laxest reader
    return [parser.use(budget_plugin) for parser in parsers]
