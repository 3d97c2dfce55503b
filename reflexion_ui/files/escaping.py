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
    """Nothing in it is markup."""
    escaped = re.sub(r"[\\`*_\[\]>#|&~$]", r"\\\g<0>", text).replace("<", "&lt;")
    lines = (re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", line.strip(" \t")) for line in re.split(r"\r\n?|\n", escaped))
    indents = (len(line) - len(line.lstrip(" \t")) for line in re.split(r"\r\n?|\n", text))
    return "  \n".join("\N{NO-BREAK SPACE}" * bool(line) * n + line for n, line in zip(indents, lines, strict=True))


def inert(answer: str) -> str:
    """An answer's Markdown, without live HTML or images. Where a parser cannot confirm that, it is a block of code."""
    budget = Budget()
    with contextlib.suppress(TooCostly):
        for candidate in (answer, _escaped(answer)) if len(answer) <= LONGEST else ():
            if all(_harmless(parser, candidate, budget) for parser in _dialects()):
                return candidate
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", answer)), default=0))
    return f"{fence}text\n{answer}\n{fence}"


def _escaped(answer: str) -> str:
    """Right for all but the oddest answers. It closes the last block of code, too."""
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
    """It holds nothing live, defines no link for another answer to use, and swallows nothing that follows it."""
    found: dict[str, Any] = {"budget": budget}
    blocks = parser.parse(text + NEXT, found)
    tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
    live = any(token.type in ("html_block", "html_inline", "image") for token in tokens)
    unread = any(token.level + 1 >= parser.options["maxNesting"] for token in blocks)
    scripted = not all(type(parser).validateLink(parser, str(token.attrs.get("href", ""))) for token in tokens)
    return not (live or unread or scripted or found.get("references")) and blocks[-1].type == "heading_close"


@functools.cache
def _dialects() -> list[Any]:
    """Tables and formulas change where a code span ends, and not every reader has them."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    with_maths = MarkdownIt().enable("table").use(dollarmath_plugin).disable("math_block")
    parsers = [MarkdownIt(), MarkdownIt().enable("table"), with_maths]
    for parser in parsers:
        parser.validateLink = lambda url: True  # type: ignore[method-assign]  # as lax as the laxest reader
    return [parser.use(budget_plugin) for parser in parsers]
