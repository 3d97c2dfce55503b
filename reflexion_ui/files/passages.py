"""Cuts a document's text into passages, each of which keeps what gives it its meaning."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from reflexion_ui.files.reading import too_many

PASSAGE = 500  # characters, which is about as much as the embedder reads
LONGEST_ROW = 2_000
LONGEST_HEADING = 300
MOST_LINES = 100_000
MOST_TOKENS = 600_000  # the parser makes three for each cell of a table


class Piece(NamedTuple):
    place: str
    text: str


def of_text(text: str, place: str = "") -> Iterator[Piece]:
    """Cut text into whole paragraphs where they fit, and else into whole lines, sentences or words."""
    from semchunk.semchunk import chunk as split

    # The splitter cuts at line ends, and then at spaces. So a Chinese full stop gains a space, marked by \0, and the
    # end of a wrapped line becomes a space, marked by \1. Both are undone in the chunks.
    marked = re.sub(r"。(?=\S)", "。\0 ", unwrapped(_tidy(text), "\1 "))
    for chunk in map(str, split(marked, PASSAGE, len, memoize=False)):
        restored = re.sub("\1 ?", "\n", re.sub("\0 ?", "", chunk)).strip("\n").rstrip()
        if restored:
            yield Piece(place, restored)


def unwrapped(text: str, gap: str = " ") -> str:
    """Join a long line to the next, where that goes on with its sentence."""
    return re.sub(r"\n(?<=.{40}[\w, ]\n)(?=(\w))", lambda found: gap if found[1].islower() else "\n", text)


def row_of(cells: Sequence[str]) -> str:
    """A table's row as Markdown writes it, so that an empty cell still shows."""
    return " ".join(f"| {' | '.join(cells)} |".split())


def of_table(header: str, rows: Sequence[str], place: str = "") -> Iterator[Piece]:
    """Cut a table into whole rows under their header. If a title spans columns, the header has two rows."""
    titles = [title.strip() for title in header.split("|")]
    if rows and any(one and one == other for one, other in itertools.pairwise(titles)):
        header, rows = f"{header}\n{rows[0]}", rows[1:]
    held: list[str] = []
    for row in rows:
        parts = [row] if len(row) <= LONGEST_ROW else [piece.text for piece in of_text(row)]
        for part in parts:
            if held and len("\n".join([header, *held, part])) > PASSAGE:
                yield Piece(place, "\n".join([header, *held]))
                held = []
            held.append(part)
    yield Piece(place, "\n".join([header, *held]))


def of_markdown(name: str, text: str, converted: bool = False) -> Iterator[Piece]:
    """Cut Markdown into pieces, each placed under its headings. A `converted` text loses its converter's escapes.

    The parser only says on which lines the headings and tables are, so no line can be lost.
    """
    from markdown_it.common.utils import unescapeAll

    lines = _tidy(text).split("\n")
    if len(lines) > MOST_LINES:
        raise too_many(name, MOST_LINES, "lines")
    blocks = _blocks(name, "\n".join(lines))
    code = {number for block in blocks if block.kind == "fence" for number in range(block.start, block.end)}
    if converted:
        lines = [line if number in code else unescapeAll(line) for number, line in enumerate(lines)]

    path: list[tuple[int, str]] = []
    held: list[str] = []
    at = 0
    marked = [block for block in blocks if block.kind in ("heading", "table")]
    end = _Block("end", len(lines), len(lines), level=0)
    for block, following in itertools.pairwise([*marked, end]):
        held += lines[at : block.start]
        at = block.end
        if block.kind == "table":
            yield from of_text("\n".join(held), _place(path))
            header, _, *rows = (" ".join(line.split()) for line in lines[block.start : block.end])
            yield from of_table(header, rows, _place(path))
            held = []
            continue
        title = " ".join((unescapeAll(block.title) if converted else block.title).split())
        heads_something = any(lines[at : following.start]) or following.level > block.level
        above = [one for one in path if one[0] < block.level]
        new_path = [*above, (block.level, _shortened(title))] if heads_something else above
        if new_path != path:
            yield from of_text("\n".join(held), _place(path))
            path, held = new_path, []
        if not heads_something or len(title) > LONGEST_HEADING:  # it would be in no passage's place
            held += lines[block.start : block.end]
    yield from of_text("\n".join(held + lines[at:]), _place(path))


@dataclass
class _Block:
    kind: str
    start: int
    end: int
    level: int = 7
    """A heading's level. Any other block lies below them all."""
    title: str = ""


class _Tokens(list[Any]):
    """Keeps only the tokens that begin a block, since a few lines can make a table of millions of empty cells."""

    def __init__(self, name: str) -> None:
        self._name, self._seen = name, 0

    def append(self, token: Any) -> None:
        self._seen += 1
        if self._seen > MOST_TOKENS:
            raise too_many(self._name, MOST_TOKENS // 3, "paragraphs and table cells")
        heading = token.type == "heading_open" and not token.level
        title = token.type == "inline" and bool(self) and self[-1].type == "heading_open"
        if heading or title or token.type in ("table_open", "fence"):
            super().append(token)


def _blocks(name: str, text: str) -> list[_Block]:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.front_matter import front_matter_plugin

    # What stands in a quotation heads nothing, and links need not be resolved. Both can be slow to parse.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["blockquote", "reference"])
    tokens = _Tokens(name)
    parser.use(front_matter_plugin).block.parse(text, parser, {}, tokens)
    blocks: list[_Block] = []
    for token in tokens:
        if token.type == "inline":
            blocks[-1].title = token.content
        else:
            blocks.append(_Block(token.type.removesuffix("_open"), *token.map))
            if token.type == "heading_open":
                blocks[-1].level = int(token.tag[1])
    return blocks


def _tidy(text: str) -> str:
    """The text without long runs of blank space, which mean nothing and are slow to split."""
    spaced = re.sub(r"[^\S\n]{80,}|\N{NO-BREAK SPACE}", " ", re.sub("[\0\1]", "", text))
    lines = (line.rstrip() for line in spaced.split("\n"))
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines).replace("\r", "\n"))


def _place(path: Sequence[tuple[int, str]]) -> str:
    return ": ".join(title for _, title in path if title)


def _shortened(title: str) -> str:
    return title if len(title) <= LONGEST_HEADING else title[:LONGEST_HEADING].rsplit(" ", 1)[0] + "…"
