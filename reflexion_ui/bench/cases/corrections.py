"""The cases of `bench corrections`: HalluEditBench's rows, or this project's."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from reflexion_ui.bench.cases.rows import SEE_FIELDS, read_rows
from reflexion_ui.bench.grading import mentions
from reflexion_ui.errors import InputError


@dataclass(frozen=True)
class Case:
    question: str
    comment: str
    expect: str
    reworded: str
    near_miss: str
    subject: str
    """Cases are halved by it, so that nothing about a test case is seen in tuning."""

    @property
    def names_its_answer(self) -> bool:
        return any(mentions(asked, self.expect) for asked in (self.question, self.reworded, self.near_miss))


class Comment(BaseModel):
    question: str
    comment: str
    reach: str | None = None


class ApplyingCase(BaseModel):
    """A question that uses lessons without repeating their questions."""

    lessons: list[Comment]
    question: str
    unrelated: list[str] = []


def read_cases(path: Path) -> list[Case]:
    """The cases in a fixed random order, without repeated questions and those that give their answer away."""
    try:
        cases = [_case(row) for row in read_rows(path)]
    except KeyError as missing:
        raise InputError(f"A row of {path} lacks {missing}. {SEE_FIELDS}") from None
    usable = list({case.question: case for case in cases if not case.names_its_answer}.values())
    random.Random(0).shuffle(usable)
    return usable


def read_applying(path: Path) -> list[ApplyingCase]:
    """The cases that apply a lesson. There are none if the file holds corrections."""
    rows = read_rows(path)
    if not rows or "lessons" not in rows[0]:
        return []
    try:
        return TypeAdapter(list[ApplyingCase]).validate_python(rows)
    except ValidationError as error:
        number, field, *_ = error.errors()[0]["loc"]
        raise InputError(f"Row {int(number) + 1} of {path} has a fault in {field!r}. {SEE_FIELDS}") from None


def _case(row: dict[str, Any]) -> Case:
    fields = {name: str(value) for name, value in row.items() if isinstance(value, str | int) and str(value).strip()}
    if "paraphrased_question" in fields:  # HalluEditBench
        return Case(
            question=fields["question"],
            comment=f"No, it's {fields['object']}.",
            expect=fields["object"],
            reworded=fields["paraphrased_question"],
            near_miss=fields["locality_question"],
            subject=fields["subject"],
        )
    own = {name: fields[name] for name in ("question", "comment", "expect", "reworded", "near_miss")}
    return Case(**own, subject=fields["question"])
