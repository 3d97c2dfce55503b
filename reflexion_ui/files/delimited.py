"""Reads CSV, TSV and other tables whose cells are separated by one character."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from reflexion_ui.errors import InputError
from reflexion_ui.files.grid import MOST_CELLS, Grid, Line, to_grid
from reflexion_ui.files.reading import too_many

DELIMITERS = "\t;|,"  # on a tie, the one that is rarest in prose
SAMPLE = 200_000  # characters
SAMPLE_ROWS = 100
MOST_SEPARATORS = 5 * MOST_CELLS  # spreadsheets pad with empty cells


def read(name: str, text: str, headed: Callable[[Grid], bool] = lambda _: False) -> Grid:
    """The text's rows, split by the separator that yields a header, or else by the one that gives even rows."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    declared = re.match(r'"?sep=(.)"?\1*$', text, re.IGNORECASE | re.MULTILINE)  # Excel's hint
    if declared:
        text = text[declared.end() :]

    def merit(delimiter: str) -> tuple[bool, int]:
        rows = csv.reader(text[:SAMPLE].split("\n"), delimiter=delimiter, skipinitialspace=True)
        sample = list(islice((Line("", cells) for cells in rows if any(cells)), SAMPLE_ROWS))
        widths = Counter(len(line.cells) for line in sample if len(line.cells) > 1)
        return headed(sample), max(widths.values(), default=0)

    delimiter = declared[1] if declared and declared[1] in DELIMITERS else max(DELIMITERS, key=merit)
    if text.count(delimiter) + text.count("\n") > MOST_SEPARATORS:
        raise too_many(name, MOST_SEPARATORS, "cells, counting the empty ones")
    lines = (Line(f"row {number}", cells) for number, cells in enumerate(_records(name, text, delimiter), 1))
    if delimiter == "|":
        lines = (line for line in lines if not _is_rule(line))
    return to_grid(name, lines)


def _records(name: str, text: str, delimiter: str) -> Iterator[list[str]]:
    """The rows by the rules of CSV, except where a quotation mark is plainly part of the text."""
    lines = text.split("\n")
    at = count = 0
    while at < len(lines):
        if '"' not in lines[at]:
            records, end = [lines[at].split(delimiter) if lines[at] else []], at + 1
        else:
            rest = (lines[number] + "\n" for number in range(at, len(lines)))
            reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                records, end = [next(reader)], at + reader.line_num
            except csv.Error:
                if delimiter != "\t" and reader.line_num > 1:
                    raise InputError(
                        f"A quotation mark in row {count + 1} of {name} is never closed. Close or double it."
                    ) from None
                records, end = [], at + max(reader.line_num - 1, 1)  # the last line may begin a sound row
            if not records or _spliced(lines[at:end], len(records[0]), delimiter):
                records = [_loosely(line, delimiter) for line in lines[at:end]]
        yield from records
        at, count = end, count + len(records)


def _spliced(lines: list[str], width: int, delimiter: str) -> bool:
    """Whether two bare quotation marks have made one row of several.

    A cell's own lines hardly ever hold a tab each. They often hold a comma, but not straight after a question mark.
    """
    sign = delimiter if delimiter == "\t" else f"?{delimiter}"
    whole = all(line.count(delimiter) >= width - 1 for line in lines if line.strip())
    return len(lines) > 1 and whole and all(sign in line for line in lines[1:] if line.strip())


def _loosely(line: str, delimiter: str) -> list[str]:
    """The cells of one line. Quotation marks stay, unless they enclose a whole cell."""
    mark = re.escape(delimiter)
    cells = re.findall(rf'(?: *+"((?:[^"]|"")*+)" *|([^{mark}]*)){mark}', line + delimiter)
    return [quoted.replace('""', '"') or bare for quoted, bare in cells]


def _is_rule(line: Line) -> bool:
    """Whether it is the line under the header of a Markdown table."""
    return not "".join(map(str, line.cells)).strip(" :-")
