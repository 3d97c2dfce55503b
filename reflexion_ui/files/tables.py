"""Reads question-and-answer tables as people save them: CSV, TSV, xlsx, JSON and JSONL."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from reflexion_ui.errors import InputError, UnknownColumns
from reflexion_ui.files import columns, delimited, json_records, open_webui
from reflexion_ui.files.columns import Layout, Names
from reflexion_ui.files.grid import Grid, Unreadable, shown
from reflexion_ui.files.reading import OLD_OFFICE, ZIP, decode, read_bytes
from reflexion_ui.text.dates import day


@dataclass(frozen=True)
class Row:
    place: str
    question: str = ""
    answer: str = ""
    problem: str = ""
    """Why the row cannot be used."""
    expires: date | None = None


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    encoding: str = ""
    """The encoding that the text was read in. A workbook has none."""
    notes: tuple[str, ...] = ()
    """What the person is told was guessed or left out."""
    feedback: open_webui.Export | None = None
    """Another app's feedback, if the file holds that in place of rows."""


def read_table(
    path: Path, question: str | None = None, answer: str | None = None, encoding: str | None = None
) -> Table:
    """`question` and `answer` name the columns, where the usual headers don't."""
    return parse_table(path.name, read_bytes(path), question, answer, encoding)


def parse_table(
    name: str, content: bytes, question: str | None = None, answer: str | None = None, encoding: str | None = None
) -> Table:
    names = {"question": question, "answer": answer}
    if content.startswith(OLD_OFFICE):
        raise InputError(f"{name} is an old or password-protected Excel file. Save it as plain xlsx or CSV.")
    if content.startswith(ZIP):
        from reflexion_ui.files import workbook

        sheets, hidden = workbook.read(name, content)
        table = _table(name, sheets, names)
        return Table(table.rows, notes=table.notes + hidden)
    decoded = decode(name, content, encoding, "Save it as CSV (UTF-8), xlsx or JSON.")
    if feedback := open_webui.read(name, decoded.text):
        return Table([], decoded.encoding, feedback=feedback)
    table = _table(name, {"": _grid(name, json_records.unfenced(decoded.text), names)}, names)
    return Table(table.rows, decoded.encoding, table.notes)


def _grid(name: str, text: str, names: Names) -> Grid:
    def headed(grid: Grid) -> bool:
        return columns.header_row(grid, names) is not None

    if not json_records.is_json(name, text):
        return delimited.read(name, text, headed)
    records = json_records.read(name, text)
    grid = json_records.as_grid(name, records)
    if headed(grid) or len(records) != 1:
        return grid
    if isinstance(records[0], dict) and all(map(columns.QUESTION_MARK.search, records[0])):  # {"When?": "At nine."}
        return json_records.as_grid(name, [list(pair) for pair in records[0].items()])
    return json_records.as_grid(name, json_records.unwrapped(records))


def _table(name: str, sheets: dict[str, Grid], names: Names) -> Table:
    """The rows of the sheets with a known header or, if there are none, of the sheets with two columns."""
    sheets = {title: grid for title, grid in sheets.items() if grid}
    if not sheets:
        raise InputError(f"{name} is empty. It needs a question column and an answer column.")
    headed = [title for title, grid in sheets.items() if columns.header_row(grid, names) is not None]
    layouts, errors = {}, []
    for title in headed or sheets:
        try:
            layouts[title] = columns.layout(f"{name} ({title})" if len(sheets) > 1 else name, sheets[title], names)
        except UnknownColumns:
            raise
        except InputError as error:  # a sheet of notes
            errors.append(error)
    if not layouts:
        raise errors[0]
    rows = [row for title, layout in layouts.items() for row in _rows(sheets[title], layout)]
    if not rows:
        raise InputError(f"{name} has a header but no rows. Add a question and its answer.")
    notes = [layout.note for layout in layouts.values() if layout.note]
    notes += [f"The sheet {one!r} was left out: it has no such columns." for one in sheets if one not in layouts]
    return Table(rows, notes=tuple(notes))


def _rows(grid: Grid, layout: Layout) -> Iterator[Row]:
    first = grid[layout.first].cells
    header = [columns.key(first[number]) for number in layout.columns] if layout.headed else None
    last_days = [n for n, cell in enumerate(first) if layout.headed and columns.key(cell) == columns.EXPIRES]
    for place, cells, _ in grid[layout.first :]:
        pair = [cells[number] if number < len(cells) else "" for number in layout.columns]
        if list(map(columns.key, pair)) == header:  # also further down, in files that were joined
            continue
        problems = [cell.why for cell in pair if isinstance(cell, Unreadable)]
        if any(cells[len(first) :]):
            problems.append("it has more cells than the header; put text that holds the separator in quotes")
        problems += [f"the {role} is empty" for role, cell in zip(columns.HEADERS, pair, strict=True) if not cell]
        try:
            expires = day(next((shown(cells[number]) for number in last_days if number < len(cells)), None))
        except InputError:
            problems.append("it expires on no clear date; write that like 2027-03-31")
        if problems:
            yield Row(place, problem=problems[0])
        else:
            yield Row(place, shown(pair[0]), shown(pair[1]), expires=expires)
