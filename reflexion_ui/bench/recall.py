"""Does memory hold on people's words? It teaches a FAQ and asks its queries."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from reflexion_ui.bench.cases import Split
from reflexion_ui.bench.replay import keep_replies
from reflexion_ui.bench.statistics import share
from reflexion_ui.core.record import Record
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import InputError
from reflexion_ui.files import read_text
from reflexion_ui.memory.editor import taught
from reflexion_ui.system.reflexion_system import ReflexionSystem
from reflexion_ui.text.strings import same_question


class Entry(Record, frozen=True):
    id: str
    question: str
    answer: str


class Query(Record, frozen=True):
    text: str
    lesson: str | None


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
    return faq.but(queries=faq.queries[rows_of(split)])


def rows_of(split: Split) -> slice:
    return {"all": slice(None), "tuning": slice(0, None, 2), "test": slice(1, None, 2)}[split]


def measure(settings: Settings, faq: Faq, check: bool = False) -> Iterator[str]:
    """The lines of the report. The chat model takes part only with `check`."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ReflexionSystem.of(settings.model_copy(update={"data_dir": Path(folder)})) as system,
    ):
        if check:
            yield f"Checked by {keep_replies(system).info.label}."
        for entry in faq.lessons:  # one by one, since rows of one file are never listed against each other
            system.teach(entry.question, entry.answer)
        yield f"Of {len(faq.lessons)} rows, {len(faq.lessons) - len(system.lessons())} were put out of use."
        yield f"Pairs of rows listed as possible conflicts: {len(system.curation.conflicts())}."
        yield from _recall(system, faq, check)
        yield from _contradictions(system, faq)


def _recall(system: ReflexionSystem, faq: Faq, check: bool) -> Iterator[str]:
    entries = {entry.id: entry.question for entry in faq.lessons}
    found = [[lesson.question for lesson in system.recall(query.text, check)] for query in faq.queries]
    answerable = np.array([query.lesson is not None for query in faq.queries])
    right = np.array([entries.get(q.lesson or "") in recalled for q, recalled in zip(faq.queries, found, strict=True)])
    strays = np.array(list(map(bool, found)))[~answerable]

    # What other products do: the three nearest questions above a cut-off, which is set to give as many strays.
    index = system.memory.index()
    cosines = index.vectors([query.text for query in faq.queries]) @ index.vectors(list(entries.values())).T
    cut_off = np.append(np.sort(cosines.max(axis=1)[~answerable])[::-1], -1)[strays.sum()]
    nearest = [[list(entries)[at] for at in np.argsort(-row)[:3] if row[at] > cut_off] for row in cosines]
    plain = np.array([query.lesson in near for query, near in zip(faq.queries, nearest, strict=True)])
    if answerable.any():
        yield f"The right lesson was recalled in {share(right[answerable].tolist())}."
        yield f"Plain cosine, at the same rate of strays: {share(plain[answerable].tolist())}."
    if len(strays):
        yield f"Something was recalled for a question with no lesson in {share(strays.tolist())}."


def _contradictions(system: ReflexionSystem, faq: Faq) -> Iterator[str]:
    """Each query, as a lesson whose answer has another figure than its entry's."""
    entries = {entry.id: entry for entry in faq.lessons if re.search(r"\d", entry.answer)}
    caught = []
    for query in faq.queries:
        if entry := entries.get(query.lesson or ""):
            new = taught(query.text, re.sub(r"\d+", lambda figure: str(int(figure[0]) + 1), entry.answer, count=1))
            ((_, winner),) = system.memory.outright_winners([new])
            listed = winner is not None and system.memory.all()[winner].question == entry.question
            caught.append(listed or same_question(query.text, entry.question))
    if caught:
        yield f"A reworded contradiction was superseded or listed in {share(caught)}."
