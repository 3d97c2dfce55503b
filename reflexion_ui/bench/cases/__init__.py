"""Reads correction cases: HalluEditBench's rows, or this project's."""

import random
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from reflexion_ui.bench import words
from reflexion_ui.errors import InputError
from reflexion_ui.files import json_records, read_text

Split = Literal["all", "tuning", "test"]
FIELDS = "See docs/measurements.md for the fields."


class _Lesson(BaseModel):
    question: str
    comment: str


class _Applying(BaseModel):
    lessons: list[_Lesson]
    question: str
    unrelated: list[str] = []


@dataclass(frozen=True)
class Case:
    question: str
    comment: str
    expect: str
    reworded: str
    near_miss: str
    subject: str

    @property
    def names_its_answer(self) -> bool:
        return any(mentions(asked, self.expect) for asked in (self.question, self.reworded, self.near_miss))

    def within(self, split: Split) -> bool:
        """By subject, so that nothing about a test case is seen in tuning."""
        return split in ("all", ("tuning", "test")[zlib.crc32(self.subject.encode()) % 2])


def mentions(text: str, value: str) -> bool:
    """Whole tokens only: 37 is not in 137 or 37.5."""
    said, wanted = ([token for token in words.tokens(t) if token[0].isalnum()] for t in (text, value))
    return bool(wanted) and any(said[at : at + len(wanted)] == wanted for at in range(len(said)))


def read_rows(path: Path) -> list[dict[str, Any]]:
    rows = json_records.read(path.name, json_records.unfenced(read_text(path)))
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise InputError(f"Row {number} of {path} is not a JSON object. Give one case on each line.")
    return rows


def read_applying(path: Path) -> list[dict[str, Any]]:
    """Cases whose question uses a lesson without repeating it. Empty, if the file holds the other kind."""
    rows = read_rows(path)
    if not rows or "lessons" not in rows[0]:
        return []
    try:
        TypeAdapter(list[_Applying]).validate_python(rows)
    except ValidationError as error:
        number, field, *_ = error.errors()[0]["loc"]
        raise InputError(f"Row {int(number) + 1} of {path} has a fault in {field!r}. {FIELDS}") from None
    return rows


def read_cases(path: Path, seed: int = 0) -> list[Case]:
    """Shuffled, without repeated questions and those that give their answer away."""
    try:
        cases = [_case(row) for row in read_rows(path)]
    except KeyError as missing:
        raise InputError(f"A row of {path} lacks {missing}. {FIELDS}") from None
    usable = list({case.question: case for case in cases if not case.names_its_answer}.values())
    random.Random(seed).shuffle(usable)
    return usable


def _case(row: dict[str, Any]) -> Case:
    row = {name: value for name, value in row.items() if isinstance(value, str | int) and str(value).strip()}
    if "paraphrased_question" in row:
        fields = [row["question"], f"No, it's {row['object']}.", row["object"], row["paraphrased_question"]]
        return Case(*map(str, [*fields, row["locality_question"], row["subject"]]))
    return Case(*(str(row[name]) for name in ("question", "comment", "expect", "reworded", "near_miss", "question")))
