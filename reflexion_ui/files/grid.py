"""What every kind of table is read into, and how large it may be."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import NamedTuple

from reflexion_ui.files.reading import too_many
from reflexion_ui.text.strings import clean

MOST_ROWS = 100_000
MOST_COLUMNS = 1_000
MOST_CELLS = 1_000_000
HEADER_WITHIN = 30  # rows


@dataclass(frozen=True)
class Unreadable:
    """A cell whose value cannot be had, or must not be taught."""

    why: str
    text: str = ""
    """What a document shows of it."""


Cell = str | Unreadable


class Line(NamedTuple):
    place: str
    """Where the row is, as a person would say it: row 3."""
    cells: Sequence[Cell]
    is_header: bool = False
    """True where the format itself says so, as for the keys of JSON objects."""


Grid = list[Line]
"""The rows that hold something."""


def to_grid(name: str, lines: Iterable[Line]) -> Grid:
    """The lines with tidy cells, and without the empty lines."""
    kept: Grid = []
    for line in lines:
        if not any(line.cells):  # spreadsheets pad with many of these, and tidying is slow
            continue
        tidy = [_tidy(cell) for cell in line.cells]
        if any(tidy):
            kept.append(Line(line.place, tidy, line.is_header))
            check_size(name, len(kept), sum(map(bool, tidy)))
    return kept


def check_size(name: str, rows: int, columns: int) -> None:
    limits = {"rows": (rows, MOST_ROWS), "columns": (columns, MOST_COLUMNS), "cells": (rows * columns, MOST_CELLS)}
    for what, (count, most) in limits.items():
        if count > most:
            raise too_many(name, most, what)


def first_full_row(grid: Grid) -> int | None:
    """The row where the table begins, below any titles. None if the grid holds no table."""
    filled = [sum(map(bool, line.cells)) for line in grid]
    widths = [count for count in filled if count > 1]
    if not widths:
        return None
    usual = mode(widths)
    return next((number for number, count in enumerate(filled[:HEADER_WITHIN]) if count > usual / 2), None)


def shown(cell: Cell) -> str:
    return cell if isinstance(cell, str) else cell.text


def _tidy(cell: Cell) -> Cell:
    if cell and isinstance(cell, str):
        return clean(cell.replace("\N{NO-BREAK SPACE}", " ").replace("\0", ""))
    return cell
