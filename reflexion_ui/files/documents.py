"""Reads a text, Markdown or PDF file as passages that can be searched and cited."""

import io
import logging
import re
import textwrap
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from reflexion_ui.errors import InputError, one_line
from reflexion_ui.files import read_bytes, read_text
from reflexion_ui.records import Document, Passage
from reflexion_ui.text import clean

MOST_BYTES = 20 * 2**20
MOST_CHARACTERS = 1_000_000
PASSAGE = 500  # characters, which is about as much as the embedder reads
KINDS = "Attach text, Markdown or PDF."


def read_document(path: Path) -> Document:
    content = read_bytes(path, MOST_BYTES)
    if b"%PDF-" in content[:1024] and (path.suffix.lower() == ".pdf" or content.startswith(b"%PDF-")):
        sections = list(_pages(path, content))
    elif path.suffix.lower() == ".pdf":
        raise InputError(f"{path.name} is not a PDF, though it is named so. Save it again.")
    elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")):
        raise InputError(f"{path.name} is an office file or an archive. {KINDS}")
    else:
        sections = list(_headed(read_text(path, remedy=KINDS)))
    if sum(len(text) for _, text in sections) > MOST_CHARACTERS:
        raise _too_long(path)
    name = clean(path.name)
    passages = tuple(Passage(document=name, place=place, text=one) for place, text in sections for one in _split(text))
    if not passages:
        raise InputError(f"{path.name} holds no text. Attach another file.")
    return Document(name=name, passages=passages)


def _pages(path: Path, content: bytes) -> Iterator[tuple[str, str]]:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    length = 0
    try:
        for number, page in enumerate(pypdf.PdfReader(io.BytesIO(content)).pages, 1):
            text = re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", clean(page.extract_text()))
            yield f"p. {number}", re.sub("[\ufb00-\ufb06]", lambda found: unicodedata.normalize("NFKC", found[0]), text)
            if (length := length + len(text)) > MOST_CHARACTERS:
                return
    except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError):
        raise InputError(f"{path.name} is protected by a password. Save a copy without one.") from None
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(f"{path.name} is a damaged PDF ({one_line(error)}). Save it again.") from None
    if not length:
        raise InputError(f"{path.name} is a scan: its pages hold no text. Run it through text recognition (OCR) first.")


def _headed(text: str) -> Iterator[tuple[str, str]]:
    """Markdown's sections. Plain text is one section."""
    heading, fenced = "", False
    lines: list[str] = []
    for line in text.split("\n"):
        fenced ^= line.lstrip().startswith("```")
        if not fenced and (found := re.match(r" {0,3}#{1,6}\s+(.*\S)", line)):
            body, title = "\n".join(lines).strip(), found[1].rstrip("# ")
            yield heading[:80], body or heading * (len(heading) > 80)
            heading, lines = title if body or not heading else f"{heading[:40]}: {title}", []
        else:
            lines.append(line)
    yield heading[:80], "\n".join(lines).strip() or heading


def _split(text: str) -> Iterator[str]:
    """Whole paragraphs where they fit, and else whole sentences."""
    passage = ""
    for paragraph in re.split(r"\n\s*\n", text):
        flat = " ".join(paragraph.split())
        parts = [flat] if len(flat) <= PASSAGE else re.split(r"(?<=[.!?]) |(?<=。)", flat)
        for part in (piece for long in parts for piece in textwrap.wrap(long, PASSAGE)):
            if len(passage) + len(part) > PASSAGE and passage:
                yield passage
                passage = ""
            passage = f"{passage} {part}".strip()
        if len(passage) > PASSAGE / 3:  # a short paragraph, such as a title, stays with the next
            yield passage
            passage = ""
    if passage:
        yield passage


def _too_long(path: Path) -> InputError:
    return InputError(f"{path.name} holds more than {MOST_CHARACTERS:,} characters. Attach the part that you need.")
