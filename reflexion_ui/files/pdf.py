"""Reads the text and the tables of a PDF's pages."""

import io
import itertools
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence

import pypdf

from reflexion_ui.errors import InputError
from reflexion_ui.files import MB, pdf_tables, unpacks_too_far
from reflexion_ui.files.passages import Piece, of_table, of_text, row_of, unwrapped
from reflexion_ui.text.strings import clean

MOST_PAGES = 5_000
MOST_DRAWING = 50 * MB
STEP = 10  # about the bytes of one step of a drawing


def pages(name: str, content: bytes) -> Iterator[str]:
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    limit = left = min(MOST_DRAWING, MB + 30 * len(content))

    def spend(size: int) -> None:
        """Pages can share one drawing, and a drawing can repeat another, so each use counts."""
        nonlocal left
        if (left := left - size) < 0:
            raise unpacks_too_far(name, limit)

    def text(page: pypdf.PageObject) -> str:
        drawing = page.get_contents()
        spend(len(drawing.get_data()) if drawing is not None else 0)
        found = page.extract_text(visitor_operand_before=lambda *_: spend(STEP))
        spend(0)  # pypdf passes over errors in a drawing within a drawing
        return clean(found)

    try:
        with pypdf.apply_configuration(zlib_maximum_output_length=limit, lzw_maximum_output_length=limit):
            reader = pypdf.PdfReader(io.BytesIO(content))
            if len(reader.pages) > MOST_PAGES:
                raise InputError(f"{name} has more than {MOST_PAGES:,} pages, which is the limit. Split it up.")
            yield from map(text, reader.pages)
    except InputError:
        raise
    except pypdf.errors.LimitReachedError:
        raise unpacks_too_far(name, limit) from None
    except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError):
        raise InputError(f"{name} is protected by a password. Save a copy without one.") from None
    except Exception:  # a damaged file fails in many ways
        raise InputError(f"{name} is a damaged PDF. Save it again.") from None


def passages(content: bytes, texts: Sequence[str]) -> Iterator[Piece]:
    """Of a file whose `pages` were read, and so is within the limits."""
    for number, page in enumerate(pdf_tables.with_tables(content, texts), 1):
        for part in page:
            if isinstance(part, str):
                yield from of_text(_flowing(part), f"p. {number}")
            else:
                header, *rows = (_flowing(row_of(cells)) for cells in part.rows)
                yield from of_table(header, rows, f"p. {number}")


def notes(name: str, texts: Sequence[str]) -> tuple[str, ...]:
    """Names the pages that gave no text."""
    if not any(texts):
        raise InputError(f"{name} is a scan: its pages hold no text. Run it through text recognition (OCR) first.")
    groups = itertools.groupby(enumerate(texts, 1), key=lambda page: bool(page[1]))
    runs = [[number for number, _ in run] for has_text, run in groups if not has_text]
    if not runs:
        return ()
    named = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    which = f"pages {named}" if runs[1:] or runs[0][1:] else f"page {named}"
    return (f"In {name}, {which} gave no text. A scan needs text recognition (OCR) first.",)


def _flowing(text: str) -> str:
    """Without what typesetting did to it: ligatures, hyphens, and line ends within a sentence."""
    text = re.sub("[\ufb00-\ufb06]", lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text)
    return unwrapped(text.replace(" \n", "\n"))
