"""Reads a file with one case in each row, and halves it for tuning and testing."""

import zlib
from pathlib import Path
from typing import Any, Literal

from reflexion_ui.errors import InputError
from reflexion_ui.files import json_records, read_text

Split = Literal["all", "tuning", "test"]
SEE_FIELDS = "See docs/measurements.md for the fields."


def read_rows(path: Path) -> list[dict[str, Any]]:
    rows = json_records.read(path.name, json_records.unfenced(read_text(path)))
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise InputError(f"Row {number} of {path} is not a JSON object. Give one case on each line.")
    return rows


def is_in_split(key: str, split: Split) -> bool:
    """Rows with the same key fall in the same half."""
    half = "test" if zlib.crc32(key.encode()) % 2 else "tuning"
    return split in ("all", half)
