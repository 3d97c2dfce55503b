"""Teaches the rows of a table, or puts another app's feedback in the inbox."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from reflexion_ui.core.inbox import Entry
from reflexion_ui.core.lessons import Lesson, Status
from reflexion_ui.files.tables import Row
from reflexion_ui.memory import conflicts
from reflexion_ui.memory.editor import taught
from reflexion_ui.memory.status import other_answers
from reflexion_ui.system.import_history import Import
from reflexion_ui.system.reflexion_system import ReflexionSystem
from reflexion_ui.text.strings import question_key

Result = Literal["added", "merged", "skipped"]


@dataclass(frozen=True)
class Outcome:
    place: str
    result: Result
    question: str
    answer: str
    note: str = ""


@dataclass(frozen=True)
class Report:
    outcomes: list[Outcome]
    noted: Import | None
    """None if it added nothing."""


def teach_rows(system: ReflexionSystem, rows: Sequence[Row], name: str = "A table") -> list[Outcome]:
    return next(step for step in teaching(system, rows, name) if isinstance(step, Report)).outcomes


def add_feedback(system: ReflexionSystem, entries: Sequence[Entry], name: str) -> int:
    """Returns how many entries are new. The file marks every later question of a chat, so each is classified."""
    is_follow_up = system.memory.reader().is_follow_up
    new = system.triage.add([one.but(is_follow_up=one.is_follow_up and is_follow_up(one.question)) for one in entries])
    system.imports.note(name, entries=new)
    return len(new)


def teaching(system: ReflexionSystem, rows: Sequence[Row], name: str) -> Generator[float | Report, None, None]:
    """Yields the share that is done, and then the report. The rows are saved together at the end, or not at all."""
    system.memory.index()  # a missing embedder must fail before anything is changed
    system.memory.consolidate()
    before = system.memory.all()
    new, known = _unknown(rows, before)
    in_file = {_words(row.question, row.answer) for row in rows}
    # The file's author has set its rows apart, so they are never listed against each other.
    own_rows = {old.id for old in before.values() if any(_words(s.question, s.text) in in_file for s in old.sources)}
    winners = {}
    for key, winner in system.memory.outright_winners(list(new.values()), but_for=own_rows):
        winners[key] = winner
        yield len(winners) / len(new)
    with system.memory.revising() as editor:
        added = [editor.add(lesson) for lesson in new.values()]
        conflicts.record(
            system.memory.index(), editor, added, winners, but_for=own_rows | {lesson.id for lesson in added}
        )
    noted = system.imports.note(name, lessons=len(new), sources=[lesson.sources[0].id for lesson in new.values()])

    yield Report(_outcomes(rows, new, known, system.memory.all()), noted)


def _outcomes(
    rows: Sequence[Row], new: Mapping[int, Lesson], known: Mapping[int, Status], stored: Mapping[str, Lesson]
) -> list[Outcome]:
    holders = {source.id: lesson for lesson in stored.values() for source in lesson.sources}

    def result_of(number: int, row: Row) -> tuple[Result, str]:
        if row.problem:
            return "skipped", row.problem
        if number in known:
            return "skipped", "already known" if known[number] == "active" else f"already known, and {known[number]}"
        holder = holders[new[number].sources[0].id]
        if holder.id != new[number].id:
            return "merged", f"into the lesson on “{holder.question}”"
        if holder.status == "superseded":
            return "added", "a later row supersedes it"
        replaced = [f"it supersedes “{old.text}”" for old in other_answers(holder, stored)]
        doubted = [f"it may conflict with “{stored[key].question}”" for key in holder.conflicts if key in stored]
        return "added", "; ".join([*replaced[-1:], *doubted])

    outcomes = []
    for number, row in enumerate(rows):
        result, note = result_of(number, row)
        outcomes.append(Outcome(row.place, result, row.question, row.answer, note))
    return outcomes


def _unknown(rows: Sequence[Row], stored: Mapping[str, Lesson]) -> tuple[dict[int, Lesson], dict[int, Status]]:
    """By row: the lessons to teach, and the status of those that are known already."""
    usable = {number: _words(row.question, row.answer) for number, row in enumerate(rows) if not row.problem}
    last = {words: number for number, words in usable.items()}
    holders = {_words(source.question, source.text): old for old in stored.values() for source in old.sources}

    def outdates(number: int, old: Lesson) -> bool:
        """A later file wins over an earlier one. It never undoes what the person has since said, edited or deleted."""
        winners = [other for other in other_answers(old, stored) if other.status == "active"]
        latest = [max(winner.sources, key=lambda source: source.at) for winner in winners]
        return old.status == "superseded" and all(
            source.imported and last.get(_words(source.question, source.text), -1) < number for source in latest
        )

    new: dict[int, Lesson] = {}
    known: dict[int, Status] = {}
    first: dict[tuple[str, str], int] = {}
    for number, words in usable.items():
        if (old := holders.get(words)) and not outdates(number, old) and not _redates(rows[number], old):
            known[number] = old.status
            continue
        # A repeated row counts once, as of its last time.
        if (at := first.setdefault(words, number)) != number:
            known[number] = "active"
        lesson = taught(rows[at].question, rows[at].answer, expires=rows[number].expires)
        new[at] = lesson.but(sources=(lesson.sources[0].but(imported=True),))
    return new, known


def _redates(row: Row, old: Lesson) -> bool:
    """The row gives another last day to a lesson that the person has left as it was."""
    return row.expires not in (None, old.expires) and old.status == "active" and not (old.edited or old.expiry_edited)


def _words(question: str, answer: str) -> tuple[str, str]:
    return question_key(question), answer


def totals(outcomes: Sequence[Outcome]) -> str:
    results = [outcome.result for outcome in outcomes]
    return ", ".join(f"{results.count(name)} {name}" for name in get_args(Result))
