"""Markdown as answers mean it. Where CommonMark would drop or change what was written, that stays as written."""

import re
from itertools import pairwise

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from reflexion_ui.text.markdown_budget import budget_plugin
from reflexion_ui.text.strings import holds_all_of

LONGEST_FORMULA = 2_000  # characters
LONGEST_PATH = 260
FORMULA = re.compile(
    r"""\\\[ (?P<brackets> (?:[^\\]|\\[^][])++ ) \\\]
    | \\\( (?P<parentheses> (?:[^\\]|\\[^()])++ ) \\\)
    | (?<!\$) \$\$ (?P<dollars> (?:[^\\$]|\\.)++ ) \$\$ (?!\$)
    | (?<![a-zA-Z\d$]) \$ (?!\s) (?P<dollar> (?:[^\\$`]|\\.)++ ) (?<!\s) \$ (?![a-zA-Z\d$])  # not $5 and $10""",
    re.VERBOSE | re.DOTALL,
)
OPERAND = re.compile(r"[a-zA-Z\d\u0370-\u03ff²³%)\]]")  # Chinese and Korean do emphasise a part of a word
DRIVE = re.compile(r"(?:\b[a-zA-Z]:|\\\\\w+)\\")
ESCAPABLE = frozenset("*_`~$|#<>%&")
LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def parser() -> MarkdownIt:
    """Images stay links, so that an answer cannot make the browser call another host."""
    made = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference", "entity"]).use(budget_plugin)
    made.validateLink = _is_address  # type: ignore[method-assign]
    made.block.ruler.before("fence", "formula", _lines_of_formula, {"alt": ["paragraph"]})
    made.inline.ruler.before("escape", "formula", _formula)
    made.inline.ruler.at("escape", _escape)
    made.inline.ruler.at("emphasis", _emphasis)
    made.inline.ruler.at("link", _link)
    made.core.ruler.push("whole", _keep_whole)
    made.core.ruler.push("cells", _break_lines_in_cells)
    return made


def _is_address(url: str) -> bool:
    """Only web and mail addresses make links, so that `handlers[0](event)` stays text."""
    return url.lower().startswith(("http://", "https://", "mailto:"))


def _lines_of_formula(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Makes one paragraph of a formula's lines, so that one that starts with - or = begins no list or heading."""
    start = state.bMarks[first] + state.tShift[first]
    if state.is_code_block(first) or not state.src.startswith(("$$", "\\["), start):
        return False
    found = FORMULA.match(state.src, start, min(start + LONGEST_FORMULA, state.eMarks[end - 1]))
    if not found or "\n" not in found[0] or "```" in found[0]:
        return False
    if "\n\n" in found[0] and not found[0][2].isspace():  # these two marks are no pair
        return False
    if not silent:
        state.line = first + found[0].count("\n") + 1
        state.push("paragraph_open", "p", 1).map = [first, state.line]
        inline = state.push("inline", "", 0)
        inline.content, inline.children = state.getLines(first, state.line, state.blkIndent, False).strip(), []
        state.push("paragraph_close", "p", -1)
    return True


def _formula(state: StateInline, silent: bool) -> bool:
    found = FORMULA.match(state.src, state.pos, min(state.pos + LONGEST_FORMULA, state.posMax))
    if not found:
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content = found[0]
        token.meta = {"latex": found[str(found.lastgroup)], "display": found.lastgroup in ("brackets", "dollars")}
    state.pos = found.end()
    return True


def _escape(state: StateInline, silent: bool) -> bool:
    """A backslash goes only from before a mark, and never from a Windows path."""
    if state.src[state.pos] != "\\" or state.src[state.pos + 1 : state.pos + 2] not in ESCAPABLE:
        return False
    line = state.src[max(0, state.pos - LONGEST_PATH) : state.pos + 1].rpartition("\n")[2]
    return not DRIVE.search(line) and rules_inline.escape(state, silent)


def _emphasis(state: StateInline, silent: bool) -> bool:
    """The marks in `2*3*4` and `__init__` are a part of the text."""
    start, known = state.pos, len(state.delimiters)
    if not rules_inline.emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start], state.src[state.pos : state.pos + 1]
    for mark in state.delimiters[known:]:
        if OPERAND.match(before) or state.src.startswith("__", start):
            mark.open = False
        if after.isascii() and after.isalnum():
            mark.close = False
    return True


def _link(state: StateInline, silent: bool) -> bool:
    """Shows a link's address and title after it."""
    start = state.pos
    if not rules_inline.link(state, silent):
        return False
    if not silent:
        label_end = state.md.helpers.parseLinkLabel(state, start, True)
        target = state.src[label_end + 1 : state.pos]
        state.push("target", "", 0).content = target
    return True


def _keep_whole(state: StateCore) -> None:
    """A block that the parser has not kept all of, such as a table with a cell too many, is shown as written."""
    lines = state.src.split("\n")
    starts = [at for at, token in enumerate(state.tokens) if token.level == 0 and token.nesting >= 0]
    kept: list[Token] = []
    for start, end in pairwise([*starts, len(state.tokens)]):
        block = state.tokens[start:end]
        first, last = block[0].map or (0, 0)
        written = "\n".join(lines[first:last])
        shown = "".join(part.info + part.content for token in block for part in token.children or [token])
        kept += block if holds_all_of(shown, written) else [Token("as_written", "", 0, content=written)]
    state.tokens[:] = kept


def _break_lines_in_cells(state: StateCore) -> None:
    """A cell has no other way to break a line than <br>. Elsewhere that is text, like all HTML."""
    for opening, cell in pairwise(state.tokens):
        if opening.type in ("th_open", "td_open"):
            for token in cell.children or ():
                if token.type == "text":
                    token.content = LINE_BREAK.sub("\n", token.content)
