"""Reads a PDF. pypdf gives each page's text in the file's own order, and liteparse finds the tables in it."""

import bisect
import io
import itertools
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import liteparse
import pypdf

from reflexion_ui.errors import InputError
from reflexion_ui.files.passages import Piece, of_table, of_text, row_of, unwrapped
from reflexion_ui.files.reading import MB, MOST_UNPACKED, unpacks_too_far
from reflexion_ui.text.strings import clean, normal_form

MOST_PAGES = 5_000
STEP = 10  # about the bytes of one step of a drawing
FULL_PAGE = 0.7  # a table that ends below this much of its page may go on overleaf


@dataclass
class Table:
    rows: list[list[str]]
    """The first row is the header."""
    fills_page: bool


Page = list[str | Table]


def pages(name: str, content: bytes) -> Iterator[str]:
    """The text of each page."""
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    limit = left = min(MOST_UNPACKED, MB + 30 * len(content))

    def spend(size: int) -> None:
        """Pages can share one drawing, and a drawing can repeat another, so each use counts."""
        nonlocal left
        left -= size
        if left < 0:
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
    """The passages of a file whose `pages` gave these texts, and which is therefore within the limits."""
    for number, page in enumerate(_with_tables(content, texts), 1):
        for part in page:
            if isinstance(part, str):
                yield from of_text(_flowing(part), f"p. {number}")
            else:
                header, *rows = (_flowing(row_of(cells)) for cells in part.rows)
                yield from of_table(header, rows, f"p. {number}")


def notes(name: str, texts: Sequence[str]) -> tuple[str, ...]:
    """A note that names the pages that gave no text."""
    if not any(texts):
        raise InputError(f"{name} is a scan: its pages hold no text. Run it through text recognition (OCR) first.")
    groups = itertools.groupby(enumerate(texts, 1), key=lambda page: bool(page[1]))
    runs = [[number for number, _ in run] for has_text, run in groups if not has_text]
    if not runs:
        return ()
    named = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    which = f"pages {named}" if texts.count("") > 1 else f"page {named}"
    return (f"In {name}, {which} gave no text. A scan needs text recognition (OCR) first.",)


def _flowing(text: str) -> str:
    """The text without what typesetting did to it: ligatures, hyphens, and line ends within a sentence."""
    text = re.sub("[\ufb00-\ufb06]", lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text)
    return unwrapped(text.replace(" \n", "\n"))


def _with_tables(content: bytes, texts: Sequence[str]) -> list[Page]:
    parser = liteparse.LiteParse(
        ocr_enabled=False,
        extract_blocks=True,
        extract_links=False,
        keep_headers_footers=True,
        max_pages=len(texts),
        continue_on_page_error=True,
        quiet=True,
    )
    try:
        found = {page.page_num: list(_tables(page)) for page in parser.parse(content).pages}
    except liteparse.ParseError:  # it refuses some flawed files whose text is sound
        found = {}
    pages = [_placed(text, found.get(number, [])) for number, text in enumerate(texts, 1)]
    for before, page in itertools.pairwise(pages):
        _carry_header(before, page)
    return pages


def _tables(page: liteparse.ParsedPage) -> Iterator[Table]:
    for block in page.blocks or ():
        rows = [[cell.text for cell in row] for row in [block.header, *(block.rows or ())] if row]
        if block.kind == "table" and block.bbox and rows and len(rows[0]) > 1:
            yield Table(rows, block.bbox.y + block.bbox.height > FULL_PAGE * page.height)


def _placed(text: str, tables: list[Table]) -> Page:
    """The page with each table in the place of its lines. Text and tables alternate, with text at both ends.

    Without ruled lines, a table is a guess. It is taken only if its cells spell whole lines of the text, in the order
    in which the file has them. So a wrong guess neither loses a word nor moves it to another row.
    """
    lines = text.split("\n")
    spelt = [_letters(line) for line in lines]
    whole, starts = "".join(spelt), [0, *itertools.accumulate(map(len, spelt))]
    page: Page = []
    at = 0
    for table in tables:
        wanted = _letters("".join(cell for row in table.rows for cell in row))
        start = whole.find(wanted, starts[at])
        first, last = bisect.bisect_right(starts, start) - 1, bisect.bisect_left(starts, start + len(wanted))
        if wanted and start >= 0 and (starts[first], starts[last]) == (start, start + len(wanted)):
            page += ["\n".join(lines[at:first]), table]
            at = last
    return [*page, "\n".join(lines[at:])]


def _carry_header(before: Page, page: Page) -> None:
    """Repeat a table's header on the next page, if only page headers and footers stand between its two parts."""
    match before, page:
        case [*_, Table() as begun, str(below)], [str(above), Table() as rest, *_]:
            on_both_pages = _lines(before) & _lines(page)
            goes_on = begun.fills_page and _lines([below, above]) <= on_both_pages
            if goes_on and len(begun.rows[0]) == len(rest.rows[0]) and begun.rows[0] != rest.rows[0]:
                rest.rows.insert(0, begun.rows[0])


def _lines(page: Page) -> set[str]:
    """The page's lines of text without their digits, since a footer counts the pages."""
    lines = (line for part in page if isinstance(part, str) for line in part.split("\n"))
    return {re.sub(r"\d", "", _letters(line)) for line in lines} - {""}


def _letters(text: str) -> str:
    """Only the letters and digits. The two readers differ on spaces, hyphens and quotation marks."""
    return "".join(filter(str.isalnum, normal_form("NFKC", text)))
