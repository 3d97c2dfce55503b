"""Teaches the rows of a table."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from reflexion_ui import memory
from reflexion_ui.core.lessons import Lesson, Status
from reflexion_ui.files.tables import Row
from reflexion_ui.memory.editor import taught, wording
from reflexion_ui.system import ReflexionSystem


@dataclass(frozen=True)
class Outcome:
    place: str
    result: Literal["added", "merged", "skipped"]
    question: str
    answer: str
    note: str = ""


@dataclass(frozen=True)
class Report:
    outcomes: list[Outcome]
    sources: frozenset[str]
    """Taking these back undoes the import."""


def teach_rows(system: ReflexionSystem, rows: Sequence[Row]) -> list[Outcome]:
    return next(step for step in teaching(system, rows) if isinstance(step, Report)).outcomes


def teaching(system: ReflexionSystem, rows: Sequence[Row]) -> Generator[float | Report, None, None]:
    """Yields the share that is done, and then the report. The rows are saved together at the end, or not at all."""
    system.memory.index()  # a missing embedder must fail before anything is changed
    system.memory.consolidate()
    before = system.memory.all()
    new, known = _unknown(rows, before)
    findings = []
    for finding in system.memory.compare(list(new.values())):
        findings.append(finding)
        yield len(findings) / len(new)
    with system.memory.revising() as editor:
        for key in editor.lessons.keys() - before.keys():  # taught meanwhile, and so not yet compared with the rows
            editor.change(key, rivals=editor[key].rivals or None)
        for lesson in new.values():
            editor.add(lesson)
        memory.record(editor, findings)

    lessons = system.memory.all()
    holders = {source.id: lesson for lesson in lessons.values() for source in lesson.sources}

    def outcome(number: int, row: Row) -> tuple[Literal["added", "merged", "skipped"], str]:
        if row.problem:
            return "skipped", row.problem
        if number in known:
            return "skipped", "already known" + ("" if known[number] == "active" else f", and {known[number]}")
        holder = holders[new[number].sources[0].id]
        if holder.id != new[number].id:
            return "merged", f"into the lesson on “{holder.question}”"
        if holder.status == "superseded":
            return "added", "a later row supersedes it"
        replaced = [lessons[key].text for key in holder.rivals or () if key in lessons]
        doubted = [lessons[key].question for key in holder.conflicts if key in lessons]
        notes = [f"it supersedes “{text}”" for text in replaced[-1:]] + [
            f"it may conflict with “{one}”" for one in doubted
        ]
        return "added", "; ".join(notes)

    found = [(row, *outcome(number, row)) for number, row in enumerate(rows)]
    outcomes = [Outcome(row.place, result, row.question, row.answer, note) for row, result, note in found]
    yield Report(outcomes, frozenset(lesson.sources[0].id for lesson in new.values()))


def _unknown(rows: Sequence[Row], stored: Mapping[str, Lesson]) -> tuple[dict[int, Lesson], dict[int, Status]]:
    """By row: the lessons to teach, and the status of those that are known already."""
    usable = {number: wording(row.question, row.answer) for number, row in enumerate(rows) if not row.problem}
    last = {words: number for number, words in usable.items()}
    holders = {wording(source.question, source.text): old for old in stored.values() for source in old.sources}

    def outdates(number: int, old: Lesson) -> bool:
        """A later file wins over an earlier one. It never undoes what the person has since said, edited or deleted."""
        winners = [stored[key] for key in old.rivals or () if key in stored and stored[key].status == "active"]
        latest = [max(winner.sources, key=lambda source: source.at) for winner in winners]
        return old.status == "superseded" and all(
            source.imported and last.get(wording(source.question, source.text), -1) < number for source in latest
        )

    new: dict[int, Lesson] = {}
    known: dict[int, Status] = {}
    first: dict[tuple[str, str], int] = {}
    for number, words in usable.items():
        if (old := holders.get(words)) and not outdates(number, old) and rows[number].expires in (None, old.expires):
            known[number] = old.status
            continue
        # A repeated row counts once, as of its last time.
        if (at := first.setdefault(words, number)) != number:
            known[number] = "active"
        lesson = taught(rows[at].question, rows[at].answer, expires=rows[number].expires)
        new[at] = lesson.but(sources=(lesson.sources[0].but(imported=True),))
    return new, known


def totals(outcomes: Sequence[Outcome]) -> str:
    results = [outcome.result for outcome in outcomes]
    return ", ".join(f"{results.count(name)} {name}" for name in ("added", "merged", "skipped"))
