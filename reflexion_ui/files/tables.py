"""Reads question-and-answer tables as people save them: CSV, TSV, xlsx, JSON and JSONL."""

import csv
import datetime
import io
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reflexion_ui.errors import InputError, one_line
from reflexion_ui.files import read_bytes, read_text
from reflexion_ui.text import clean

HEADERS = {
    "question": set("question questions q prompt input query instruction frage pregunta".split()),
    "answer": set("answer answers a response completion output reply antwort réponse respuesta".split()),
}
DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # rows

Grid = list[tuple[str, Sequence[Any]]]
"""Rows of cells, each with its place in the file as a person would name it."""


@dataclass(frozen=True)
class Row:
    place: str
    question: str = ""
    answer: str = ""
    problem: str = ""
    """Why the row cannot be used."""


@dataclass(frozen=True)
class Unreadable:
    """A cell whose value cannot be had."""

    why: str


def read_table(path: Path, question: str | None = None, answer: str | None = None) -> list[Row]:
    """`question` and `answer` name the columns, where the usual headers don't."""
    named = {"question": question, "answer": answer}
    wanted = {role: {_header(name)} if name else HEADERS[role] for role, name in named.items()}
    content = read_bytes(path)
    if content.startswith(b"PK\x03\x04"):
        grids = list(_sheets(path, content))
    else:
        text = unfenced(read_text(path))
        grids = [_records(path, text) if is_json(path, text) else _delimited(path, text, wanted)]

    tables = [(grid, start) for grid in grids if (start := _header_row(grid, wanted)) is not None]
    if not tables:
        first = max((cells for grid in grids for _, cells in grid[:5]), key=lambda c: sum(map(bool, c)), default=[])
        if not any(first):
            raise InputError(f"{path.name} is empty. It needs a question column and an answer column.")
        raise InputError(
            f"{path.name} has no question and answer columns; it has {_listed(first)}. "
            "Head them Question and Answer, or name them with --question-column and --answer-column."
        )
    if rows := [row for grid, start in tables for row in _rows(path, grid, start, wanted)]:
        return rows
    raise InputError(f"{path.name} has a header but no rows. Add a question and its answer.")


def _delimited(path: Path, text: str, wanted: dict[str, set[str]]) -> Grid:
    """The right separator is the one that yields a header."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))

    def split(delimiter: str, strict: bool = False) -> Grid:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
        grid: Grid = []
        try:
            grid.extend((f"row {number}", cells) for number, cells in enumerate(reader, 1))
        except csv.Error:
            if delimiter == "\t":  # tab-separated files often hold bare quotation marks
                return [(f"row {number}", line.split("\t")) for number, line in enumerate(text.split("\n"), 1)]
            if any("\n" in cell for cell in split(delimiter)[len(grid)][1]):
                raise InputError(
                    f"A quotation mark in row {len(grid) + 1} of {path.name} is never closed. Close or double it."
                ) from None
            return split(delimiter)
        return grid

    for delimiter in DELIMITERS:
        if _header_row(split(delimiter), wanted) is not None:
            return split(delimiter, strict=True)
    return split(max(DELIMITERS, key=text[:2000].count))


def _sheets(path: Path, content: bytes) -> Iterator[Grid]:
    import openpyxl

    try:
        values, formulas = (openpyxl.load_workbook(io.BytesIO(content), data_only=only) for only in (True, False))
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise InputError(f"{path.name} is not a readable xlsx file ({one_line(error)}). Save it again.") from None
    sheets = [sheet for sheet in values.worksheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        merged = {at: sheet.cell(span.min_row, at[1]) for span in sheet.merged_cells.ranges for at in span.cells}
        prefix = f"{sheet.title}, " if len(sheets) > 1 else ""
        yield [
            (
                f"{prefix}row {number}",
                [
                    _shown(merged.get((number, n), cell), formulas[sheet.title].cell(number, n))
                    for n, cell in enumerate(row, 1)
                ],
            )
            for number, row in enumerate(sheet.iter_rows(min_row=1, min_col=1), 1)
        ]


def _shown(cell: Any, formula: Any) -> Any:
    """A cell as the spreadsheet shows it, as far as that changes its meaning."""
    value, style = cell.value, cell.number_format
    if cell.data_type == "e" or (value is None and formula.data_type == "f"):
        return Unreadable("a formula has no value")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.time):
        return value.isoformat().removesuffix(":00")
    if isinstance(value, int | float) and not isinstance(value, bool):
        if "%" in style:
            return f"{value * 100:.12g}%"
        if currency := re.search(r"[€£¥₹]|(?<!\[)\$", style):
            return f"{currency.group()}{value:.2f}"
        return f"{value:.15g}".zfill(len(style) if set(style) == {"0"} else 0)
    return value


def unfenced(text: str) -> str:
    """For a table that was copied from a chat."""
    return re.sub(r"\A\s*```\w*\n(.*)```\s*\Z", r"\1", text, flags=re.DOTALL)


def is_json(path: Path, text: str) -> bool:
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson") or bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def json_records(path: Path, text: str) -> list[Any]:
    """From a JSON list, or one value after another."""
    decoder, found, at = json.JSONDecoder(parse_float=str, strict=False), [], 0
    while start := re.compile(r"\S").search(text, at):
        try:
            value, at = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path.name} is not valid JSON at line {error.lineno}: {error.msg}. Mend that line."
            ) from None
        found.append(value)
    if len(found) == 1 and isinstance(found[0], dict):  # perhaps a wrapper, as in {"faq": [...]}
        lists = [
            inner for inner in found[0].values() if isinstance(inner, list) and inner and isinstance(inner[0], dict)
        ]
        found = lists if len(lists) == 1 else found
    return found[0] if len(found) == 1 and isinstance(found[0], list) else found


def _records(path: Path, text: str) -> Grid:
    records = json_records(path, text)
    if records and all(isinstance(record, list) for record in records):
        return [(f"row {number}", record) for number, record in enumerate(records, 1)]

    objects = [{_header(k): v for k, v in r.items()} if isinstance(r, dict) else None for r in records]
    keys = list(dict.fromkeys(key for record in objects for key in record or ()))
    rows = [[Unreadable("it is not an object") if r is None else r.get(key) for key in keys] for r in objects]
    return [("header", keys), *((f"row {number}", row) for number, row in enumerate(rows, 1))]


def _header_row(grid: Grid, wanted: dict[str, set[str]]) -> int | None:
    for number, (_, cells) in enumerate(grid[:HEADER_WITHIN]):
        if all(names & set(map(_header, cells)) for names in wanted.values()):
            return number
    return None


def _rows(path: Path, grid: Grid, start: int, wanted: dict[str, set[str]]) -> Iterator[Row]:
    header = grid[start][1]
    columns = []
    for role, names in wanted.items():
        found = [number for number, cell in enumerate(header) if _header(cell) in names]
        if len(found) > 1:
            raise InputError(
                f"In {path.name}, {_listed([header[number] for number in found])} could each be the {role}. "
                f"Keep one, or name it with --{role}-column."
            )
        columns += found
    for place, cells in grid[start + 1 :]:
        if not any(map(_text, cells)) or list(map(_header, cells)) == list(map(_header, header)):
            continue
        pair = [cells[number] if number < len(cells) else None for number in columns]
        problems = [cell.why for cell in pair if isinstance(cell, Unreadable)]
        if any(map(_text, cells[len(header) :])):
            problems.append("it has more cells than the header; put text that holds the separator in quotes")
        for role, cell in zip(wanted, pair, strict=True):
            if isinstance(cell, dict | list):
                problems.append(f"the {role} is not one text")
            elif not _text(cell):
                problems.append(f"the {role} is empty")
        yield Row(place, problem=problems[0]) if problems else Row(place, _text(pair[0]), _text(pair[1]))


def _text(cell: Any) -> str:
    return "" if cell is None else clean(str(cell).replace("\N{NO-BREAK SPACE}", " ").replace("\0", ""))


def _header(cell: Any) -> str:
    return re.sub(r"^[\W_]+|[\W_]+$", "", _text(cell).casefold())


def _listed(cells: Sequence[Any]) -> str:
    return one_line(", ".join(repr(_text(cell)) for cell in cells if _text(cell)))
