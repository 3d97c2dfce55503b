"""Finds a table's header, and its columns of questions and answers."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from reflexion_ui.errors import InputError, UnknownColumns, one_line
from reflexion_ui.files.grid import HEADER_WITHIN, Cell, Grid, first_full_row, shown

HEADERS = {
    "question": set("question questions q prompt input query instruction frage pregunta".split()),
    "answer": set("answer answers a response completion output reply antwort réponse respuesta".split()),
}
EXPIRES = "expires"
LONGEST_HEADER = 200
QUESTION_MARK = re.compile("[?\N{FULLWIDTH QUESTION MARK}\N{ARABIC QUESTION MARK}]")

Names = Mapping[str, str | None]
"""For the question and the answer, the column that the person has named."""


class Layout(NamedTuple):
    first: int
    """The table's first row."""
    columns: Sequence[int]
    """The question's column and the answer's."""
    note: str = ""
    headed: bool = True


def header_row(grid: Grid, names: Names) -> int | None:
    """The first row that heads both columns."""
    rows = enumerate(grid[:HEADER_WITHIN])
    return next((number for number, line in rows if all(_matches(line.cells, names).values())), None)


def layout(name: str, grid: Grid, names: Names) -> Layout:
    """Where the table begins, and which columns hold the questions and the answers."""
    at = header_row(grid, names)
    if at is None:
        return _in_order(name, grid, names)
    header = grid[at].cells
    found, labels = _matches(header, names), _labels(header)
    for role, columns in found.items():
        if len(columns) > 1:
            raise UnknownColumns(
                f"In {name}, {_listed([labels[n] for n in columns])} could each be the {role}. Choose one.", labels
            )
    if found["question"] == found["answer"]:
        raise UnknownColumns(f"In {name}, the question and the answer have the same column. Choose two.", labels)
    return Layout(at, found["question"] + found["answer"])


def key(cell: Cell) -> str:
    """A header without its case and the signs around it."""
    text = " ".join(shown(cell)[:LONGEST_HEADER].casefold().split())
    found = re.search(r"[^\W_](.*[^\W_])?", text)
    return found[0] if found else text


def _in_order(name: str, grid: Grid, names: Names) -> Layout:
    """Take a table of two columns as question and answer, or the other way round if one's header says so."""
    at = first_full_row(grid)
    if at is None or not _is_mostly_columns(grid[at:]):
        raise InputError(f"{name} has no question and answer columns. Give it one of each.")
    first = grid[at].cells
    used = sorted({n for line in grid[at:] for n, cell in enumerate(line.cells[: len(first)]) if cell})
    found, labels = _matches(first, names), _labels(first)
    missing = [given for role, given in names.items() if given and len(found[role]) != 1]
    if missing or len(used) != 2 or EXPIRES in map(key, first):
        lacks = f"column {one_line(missing[0])!r}" if missing else "question and answer columns"
        offered = [labels[n] for n in used]
        raise UnknownColumns(f"{name} has no {lacks}; it has {_listed(offered)}. Choose two of them.", offered)

    swapped = found["question"] == used[1:] or found["answer"] == used[:1]
    columns = used[::-1] if swapped else used
    question, answer = columns
    taken = f"{name} has two columns, taken in {'reverse order' if swapped else 'order'}"
    if not grid[at].is_header and not any(found.values()) and QUESTION_MARK.search(shown(first[question])):
        note = f"{taken}: question, then answer. Its first row is a question, not a header."
        return Layout(at, columns, note, headed=False)
    roles = f"{labels[question]!r} as the question and {labels[answer]!r} as the answer"
    return Layout(at, columns, f"{taken}: {roles}. That row is their header, and is not taught.")


def _is_mostly_columns(grid: Grid) -> bool:
    """Whether most lines have several cells. In prose, only a few have a comma."""
    return sum(len(line.cells) > 1 for line in grid) > len(grid) / 2


def _matches(cells: Sequence[Cell], names: Names) -> dict[str, list[int]]:
    """For the question and for the answer, the columns that this row would head."""
    keys = [key(cell) for cell in cells]

    def named(name: str) -> list[int]:
        wanted = key(name)
        exact = [n for n, label in enumerate(_labels(cells)) if label == name]
        return exact or [n for n, one in enumerate(keys) if one == wanted]

    given = {role: named(name) for role, name in names.items() if name}
    taken = {n for columns in given.values() for n in columns}
    usual = {role: [n for n, one in enumerate(keys) if one in HEADERS[role] and n not in taken] for role in HEADERS}
    return usual | given


def _labels(header: Sequence[Cell]) -> list[str]:
    """A name of its own for each column, even if its header is empty or repeated."""
    texts = [" ".join(shown(cell)[:LONGEST_HEADER].split()) for cell in header]
    counts = Counter(texts)
    labels = []
    for number, text in enumerate(texts, 1):
        if not text:
            labels.append(f"column {number}")
        elif counts[text] > 1:
            labels.append(f"{text} (column {number})")
        else:
            labels.append(text)
    return labels


def _listed(labels: Sequence[str]) -> str:
    return one_line(", ".join(map(repr, labels)))
