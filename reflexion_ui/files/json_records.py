"""Reads JSON and JSON Lines."""

import json
import re
from pathlib import Path
from typing import Any

from reflexion_ui.errors import InputError
from reflexion_ui.files.grid import Cell, Grid, Line, Unreadable, check_size, grid

MOST_DEPTH = 100
VALUE = re.compile(r"[^\s,]")


def unfenced(text: str) -> str:
    """For a table that was copied from a chat."""
    return re.sub(r"\A\s*```\w*\n(.*)```\s*\Z", r"\1", text, flags=re.DOTALL)


def is_json(name: str, text: str) -> bool:
    return Path(name).suffix.lower() in (".json", ".jsonl", ".ndjson") or bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def read(name: str, text: str) -> list[Any]:
    """From a JSON list, or one value after another. A number that Python would change stays as it is written."""
    decoder = json.JSONDecoder(
        parse_float=str,
        parse_int=lambda digits: int(digits) if len(digits) < 20 else digits,
        parse_constant=lambda _: None,  # pandas writes an empty cell as NaN
        strict=False,
    )
    too_deep = InputError(f"{name} is nested more than {MOST_DEPTH} deep, which is the limit. Give a list of rows.")
    found, at = [], 0
    while start := VALUE.search(text, at):
        try:
            value, at = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise InputError(f"{name} is not valid JSON at line {error.lineno}: {error.msg}. Mend that line.") from None
        except RecursionError:
            raise too_deep from None
        found.append(value)
        check_size(name, len(found), 1)
    level = found
    for _ in range(MOST_DEPTH):
        inner = (one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list))
        level = [value for values in inner for value in values if isinstance(value, dict | list)]
    if level:
        raise too_deep
    return found[0] if len(found) == 1 and isinstance(found[0], list) else found


def unwrapped(records: list[Any]) -> list[Any]:
    """The rows of a wrapper, as in {"faq": [...]}."""
    if len(records) != 1 or not isinstance(records[0], dict):
        return records
    lists = [inner for inner in records[0].values() if isinstance(inner, list) and inner and isinstance(inner[0], dict)]
    return lists[0] if len(lists) == 1 else records


def as_grid(name: str, records: list[Any]) -> Grid:
    """Lists are rows. Objects are rows under a header of their keys."""
    check_size(name, len(records), 1)
    if all(isinstance(record, list) for record in records):
        return grid(name, (Line(f"row {n}", list(map(_cell, record))) for n, record in enumerate(records, 1)))
    objects = [_keyed(record) if isinstance(record, dict) else None for record in records]
    header = {key: pair[0] for record in objects for key, pair in (record or {}).items()}
    check_size(name, len(records), len(header))
    rows: list[list[Cell]] = [
        [Unreadable("it is not an object") if one is None else _cell(one.get(key, ("", None))[1]) for key in header]
        for one in objects
    ]
    lines = (Line(f"row {number}", row) for number, row in enumerate(rows, 1))
    return grid(name, [Line("header", list(header.values())), *lines])


def _keyed(record: dict[str, Any]) -> dict[str, tuple[str, Any]]:
    """A key that is spelled another way in another row is the same column, unless one row has both spellings."""
    keyed = {key.strip().casefold(): (key, value) for key, value in record.items()}
    return keyed if len(keyed) == len(record) else {key: (key, value) for key, value in record.items()}


def _cell(value: Any) -> Cell:
    if isinstance(value, dict | list):
        return Unreadable("a list or an object stands in place of a text")
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
