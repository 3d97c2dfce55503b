"""What every kind of table is read into, and how large it may be."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reflexion_ui.errors import InputError
from reflexion_ui.text.strings import clean

MOST_ROWS = 100_000
MOST_COLUMNS = 1_000
MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Unreadable:
    """A cell whose value cannot be had, or must not be taught."""

    why: str
    text: str = ""
    """What a document shows of it."""


Cell = str | Unreadable


class Line(NamedTuple):
    place: str
    """As a person would name it."""
    cells: Sequence[Cell]


Grid = list[Line]
"""The rows that hold something."""


def grid(name: str, lines: Iterable[Line]) -> Grid:
    kept: Grid = []
    for place, cells in lines:
        if any(cells) and any(cells := [_tidy(cell) for cell in cells]):
            kept.append(Line(place, cells))
            check_size(name, len(kept), sum(map(bool, cells)))
    return kept


def check_size(name: str, rows: int, columns: int) -> None:
    limits = {"rows": (rows, MOST_ROWS), "columns": (columns, MOST_COLUMNS), "cells": (rows * columns, MOST_CELLS)}
    for what, (count, most) in limits.items():
        if count > most:
            raise too_many(name, most, what)


def too_many(name: str, most: int, what: str) -> InputError:
    return InputError(f"{name} has more than {most:,} {what}, which is the limit. Keep the part that you need.")


def shown(cell: Cell) -> str:
    return cell if isinstance(cell, str) else cell.text


def _tidy(cell: Cell) -> Cell:
    return clean(cell.replace("\N{NO-BREAK SPACE}", " ").replace("\0", "")) if cell and isinstance(cell, str) else cell
