"""Reads correction cases: HalluEditBench's rows, or this project's."""

import json
import random
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from reflexion_ui import words
from reflexion_ui.errors import InputError
from reflexion_ui.files import read_text

Split = Literal["all", "tuning", "test"]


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
    rows = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            rows += [dict(json.loads(line))] if line.strip() else []
        except (ValueError, TypeError):
            raise InputError(f"Line {number} of {path} is not a JSON object. Give one case on each line.") from None
    return rows


def read_cases(path: Path, seed: int = 0) -> list[Case]:
    """Shuffled, without repeated questions and those that give their answer away."""
    try:
        cases = [_case(row) for row in read_rows(path)]
    except KeyError as missing:
        raise InputError(f"A row of {path} lacks {missing}. See docs/measurements.md for the fields.") from None
    usable = list({case.question: case for case in cases if not case.names_its_answer}.values())
    random.Random(seed).shuffle(usable)
    return usable


def _case(row: dict[str, Any]) -> Case:
    if "paraphrased_question" in row:
        fields = [row["question"], f"No, it's {row['object']}.", row["object"], row["paraphrased_question"]]
        return Case(*map(str, [*fields, row["locality_question"], row["subject"]]))
    return Case(*(str(row[name]) for name in ("question", "comment", "expect", "reworded", "near_miss", "question")))
