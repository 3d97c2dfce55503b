"""Reads JSON and JSON Lines."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from reflexion_ui.errors import InputError
from reflexion_ui.files.grid import Cell, Grid, Line, Unreadable, check_size, to_grid

MOST_DEPTH = 100
VALUE = re.compile(r"[^\s,]")


def unfenced(text: str) -> str:
    """The text without the code fence that it has when it was copied from a chat."""
    return re.sub(r"\A\s*```\w*\n(.*)```\s*\Z", r"\1", text, flags=re.DOTALL)


def is_json(name: str, text: str) -> bool:
    return Path(name).suffix.lower() in (".json", ".jsonl", ".ndjson") or bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def read(name: str, text: str) -> list[Any]:
    """The items of a JSON list, or the values of JSON Lines. A number that Python would change stays as written."""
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
    if _is_too_deep(found):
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
        return to_grid(name, (Line(f"row {n}", list(map(_cell, record))) for n, record in enumerate(records, 1)))
    header = {}
    for record in records:
        if isinstance(record, dict):
            header.update(_keys(record))
    check_size(name, len(records), len(header))
    lines = [Line(f"row {number}", _cells(record, header)) for number, record in enumerate(records, 1)]
    return to_grid(name, [Line("header", list(header.values()), is_header=True), *lines])


def _is_too_deep(level: list[Any]) -> bool:
    for _ in range(MOST_DEPTH):
        inner = (one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list))
        level = [value for values in inner for value in values if isinstance(value, dict | list)]
    return bool(level)


def _keys(record: dict[str, Any]) -> dict[str, str]:
    """The record's keys by their column. Case and spaces make no new column, unless one record has both spellings."""
    keys = {key.strip().casefold(): key for key in record}
    return keys if len(keys) == len(record) else {key: key for key in record}


def _cells(record: Any, columns: Collection[str]) -> list[Cell]:
    if not isinstance(record, dict):
        return [Unreadable("it is not an object")] * len(columns)
    keys = _keys(record)
    return [_cell(record[keys[column]]) if column in keys else "" for column in columns]


def _cell(value: Any) -> Cell:
    match value:
        case None:
            return ""
        case str():
            return value
        case dict() | list():
            return Unreadable("a list or an object stands in place of a text")
    return json.dumps(value)
