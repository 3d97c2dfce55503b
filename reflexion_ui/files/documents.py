"""Reads a document as passages that can be searched and cited."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from reflexion_ui.core.documents import Document, Passage
from reflexion_ui.errors import InputError
from reflexion_ui.files import delimited, passages
from reflexion_ui.files.grid import Grid, first_full_row, shown
from reflexion_ui.files.passages import Piece
from reflexion_ui.files.reading import OLD_OFFICE, ZIP, check_packing, decode, read_bytes, too_many
from reflexion_ui.text.strings import clean

MOST_CHARACTERS = 1_000_000
MOST_PASSAGES = 20_000
MOST_KEPT = 4 * MOST_CHARACTERS  # with the headings and headers that passages repeat
KINDS = "Attach text, Markdown, HTML, PDF, Word, CSV or xlsx."
PROSE = ("", ".md", ".markdown", ".mdx", ".txt", ".text", ".rst")  # elsewhere, # begins a comment
WEB_PAGE = re.compile(r"\s*<(!doctype html|html)", re.IGNORECASE)


def read_document(path: Path, encoding: str | None = None) -> Document:
    name = clean(path.name)
    pieces, notes = _read(name, read_bytes(path), encoding)
    found, size = [], 0
    for place, text in pieces:
        found.append(Passage(document=name, place=place, text=text))
        size += len(place) + len(text)
        if size > MOST_KEPT:
            raise too_many(name, MOST_KEPT, "characters, once each passage has its headings")
        if len(found) > MOST_PASSAGES:
            raise too_many(name, MOST_PASSAGES, "passages")
    if not found:
        raise InputError(f"{name} holds no text. Attach another file.")
    return Document(name=name, passages=tuple(found), notes=notes)


def _read(name: str, content: bytes, encoding: str | None) -> tuple[Iterable[Piece], tuple[str, ...]]:
    """The document's pieces, and notes on what was left out. A reader is imported only when its kind comes up."""
    suffix = Path(name).suffix.lower()
    if b"%PDF-" in content[:1024] and (suffix == ".pdf" or content.startswith(b"%PDF-")):
        from reflexion_ui.files import pdf

        pages, length = [], 0
        for page in pdf.pages(name, content):
            length += len(page)
            _check_length(name, length)
            pages.append(page)
        return pdf.passages(content, pages), pdf.notes(name, pages)
    if suffix == ".pdf":
        raise InputError(f"{name} is not a PDF, though it is named so. Save it again.")
    if content.startswith((ZIP, OLD_OFFICE, b"{\\rtf")):
        return _office(name, content)

    text = decode(name, content, encoding, KINDS).text
    if suffix in (".html", ".htm", ".xhtml") or WEB_PAGE.match(text):
        from reflexion_ui.files import web_page

        markdown, notes = web_page.read(name, text)
        return _converted(name, markdown), notes
    _check_length(name, len(text))
    if suffix in (".csv", ".tsv"):
        return _table(delimited.read(name, text)), ()
    if suffix in PROSE:
        return passages.of_markdown(name, text), ()
    return passages.of_text(text), ()


def _office(name: str, content: bytes) -> tuple[Iterable[Piece], tuple[str, ...]]:
    import anydoc

    check_packing(name, content)
    if content.startswith(ZIP) and anydoc.format_from_bytes(content) == "xlsx":
        from reflexion_ui.files import workbook

        sheets, notes = workbook.read(name, content)
        return (piece for title, grid in sheets.items() for piece in _table(grid, title)), notes
    from reflexion_ui.files import word

    return _converted(name, word.to_markdown(name, content)), ()


def _converted(name: str, markdown: str) -> Iterator[Piece]:
    _check_length(name, len(markdown))
    return passages.of_markdown(name, markdown, converted=True)


def _table(grid: Grid, place: str = "") -> Iterator[Piece]:
    rows = [" | ".join(" ".join(shown(cell).split()) for cell in line.cells).rstrip(" |") for line in grid]
    first = first_full_row(grid)
    yield from passages.of_text("\n".join(rows[:first]), place)
    if first is not None:
        yield from passages.of_table(rows[first], rows[first + 1 :], place)


def _check_length(name: str, characters: int) -> None:
    if characters > MOST_CHARACTERS:
        raise too_many(name, MOST_CHARACTERS, "characters")
