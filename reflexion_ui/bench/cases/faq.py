"""The cases of `bench recall` and `bench learning`: a FAQ, and people's questions on it."""

from pathlib import Path

from pydantic import ValidationError

from reflexion_ui.bench.cases.rows import Split
from reflexion_ui.core.record import Record
from reflexion_ui.errors import InputError
from reflexion_ui.files import read_text

QUERIES_OF: dict[Split, slice] = {"all": slice(None), "tuning": slice(0, None, 2), "test": slice(1, None, 2)}


class Entry(Record, frozen=True):
    id: str
    question: str
    answer: str


class Query(Record, frozen=True):
    text: str
    lesson: str | None
    """The id of the entry that answers it, if one does."""


class Faq(Record, frozen=True):
    lessons: list[Entry]
    queries: list[Query]


def read_faq(path: Path, split: Split) -> Faq:
    try:
        faq = Faq.model_validate_json(read_text(path))
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its start"
        raise InputError(f"{path.name} is not a FAQ with queries, at {where}. See docs/measurements.md.") from None
    if unknown := {query.lesson for query in faq.queries} - {None, *(entry.id for entry in faq.lessons)}:
        raise InputError(f"A query of {path.name} names the lesson {unknown.pop()!r}, which it lacks. Add it.")
    return faq.but(queries=faq.queries[QUERIES_OF[split]])
