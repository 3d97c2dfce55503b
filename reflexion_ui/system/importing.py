"""Teaches the rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reflexion_ui.files.tables import Row
from reflexion_ui.memory.book import taught, wording
from reflexion_ui.workspace import Workspace


@dataclass(frozen=True)
class Outcome:
    place: str
    result: Literal["added", "merged", "skipped"]
    question: str
    answer: str
    note: str = ""


def teach_rows(system: Workspace, rows: Sequence[Row]) -> list[Outcome]:
    """The rows are saved together or not at all, and a second time adds nothing."""
    system.memory.index()  # a missing embedder must fail before anything is changed
    new = {number: taught(row.question, row.answer) for number, row in enumerate(rows) if not row.problem}
    known: dict[int, str] = {}
    with system.memory.editing() as book:
        # Lessons that have since been superseded, edited or deleted count too: a file must not undo that.
        said = {wording(s.question, s.text): old.status for old in book.lessons.values() for s in old.sources}
        for number, lesson in new.items():
            if (words := wording(lesson.question, lesson.text)) in said:
                known[number] = said[words]
            else:
                said[words] = "active"
                book.add(lesson)
    system.memory.consolidate()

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
        return "added", f"it supersedes “{replaced[-1]}”" if replaced else ""

    found = [(row, *outcome(number, row)) for number, row in enumerate(rows)]
    return [Outcome(row.place, result, row.question, row.answer, note) for row, result, note in found]


def totals(outcomes: Sequence[Outcome]) -> str:
    results = [outcome.result for outcome in outcomes]
    return ", ".join(f"{results.count(name)} {name}" for name in ("added", "merged", "skipped"))
