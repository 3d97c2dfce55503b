"""Turns a word processor's file into Markdown: docx and doc by way of HTML, and ODT and RTF directly."""

import io
import re
import zipfile
from typing import Literal

import anydoc
import office_oxide

from reflexion_ui.errors import InputError
from reflexion_ui.files import html
from reflexion_ui.files.reading import too_many

MOST_TAGS = 400_000
MOST_CELLS = 200_000
LINE_BREAK = re.compile(r"(?<=[^\s\\])\\(\n)(?=\S)")  # as Markdown writes one within a paragraph
STYLING = re.compile(r"</?(span|strong|em|u|mark)\b[^<>]*>")
SEAM = re.compile(r"</(del|sub|sup)><\1>")  # Word cuts text into runs wherever it was edited
EQUATION_SIGNS = {
    "num": ("(", ")/"),
    "den": ("(", ")"),
    "sup": ("^(", ")"),
    "sub": ("_(", ")"),
    "rad": ("√(", ")"),
    "d": ("(", ")"),
}
PASSED_OVER = {
    r'<w:(footnote|endnote)Reference\b[^<>]*?w:id="(\d+)"[^<>]*>': r"</w:r><w:r><w:t>[\1 \2]</w:t>",
    r'<w:(footnote|endnote) w:id="(\d+)"[^<>]*><w:p\b[^<>/]*>': r"\g<0><w:r><w:t>[\1 \2]</w:t></w:r>",
    r'<w:gridBefore w:val="([1-9]\d?)"/>(?:<[^<>]*/>){0,20}</w:trPr>': (
        r'\g<0><w:tc><w:tcPr><w:gridSpan w:val="\1"/></w:tcPr><w:p/></w:tc>'
    ),
    **{f"<m:{tag}>": rf"\g<0><m:r><m:t>{sign}</m:t></m:r>" for tag, (sign, _) in EQUATION_SIGNS.items()},
    **{f"</m:{tag}>": rf"<m:r><m:t>{sign}</m:t></m:r>\g<0>" for tag, (_, sign) in EQUATION_SIGNS.items()},
}
"""What office_oxide does not read, and the same as text or a cell: notes' marks, rows that start late, equations."""


def to_markdown(name: str, content: bytes) -> str:
    kind = anydoc.format_from_bytes(content)
    if kind not in ("docx", "doc", "odt", "rtf"):
        raise InputError(
            f"{name} is an archive, or an office file that is damaged, protected or of another kind. "
            "Save it as docx, xlsx or PDF, without a password."
        )
    try:
        if kind == "docx" or kind == "doc":
            return _of_word(name, content, kind)
        return LINE_BREAK.sub(r"\1", anydoc.to_markdown_bytes(content, kind)).replace("<br>", " ")
    except InputError:
        raise
    except anydoc.ResourceLimitError:
        raise InputError(f"{name} is too large or too deeply nested. Attach the part that you need.") from None
    except Exception as error:  # a damaged file fails in many ways
        if "encrypted" in str(error).lower():
            raise InputError(f"{name} is protected by a password. Save a copy without one.") from None
        raise InputError(f"{name} is a damaged office file. Save it again.") from None


def _of_word(name: str, content: bytes, kind: Literal["docx", "doc"]) -> str:
    """Convert with office_oxide, since anydoc drops footers and raised text, and shows hidden text."""
    document = office_oxide.Document.from_bytes(_spelt_out(content) if kind == "docx" else content, kind)
    page = SEAM.sub("", STYLING.sub("", document.to_html()))
    if page.count("</") > MOST_TAGS:
        raise too_many(name, MOST_TAGS // 2, "paragraphs and table cells")
    soup = html.parsed(name, page)
    # Headers and footers hold for every page, so they go first, where they fall under no heading.
    margins = soup.new_tag("div")
    soup.insert(0, margins)
    margins.extend(list(dict.fromkeys(one.extract() for one in soup.find_all(["header", "footer"]))))
    return html.to_markdown(name, soup, MOST_CELLS)


def _spelt_out(content: bytes) -> bytes:
    """A copy that office_oxide reads whole. Comments in the margin are left out: they are not meant for readers."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as package, zipfile.ZipFile(copy, "w") as rewritten:
        for name in set(package.namelist()) - {"word/comments.xml"}:
            part = package.read(name)
            if name.endswith(".xml"):
                for pattern, text in PASSED_OVER.items():
                    part = re.sub(pattern.encode(), text.encode(), part)
            rewritten.writestr(name, part)
    return copy.getvalue()
