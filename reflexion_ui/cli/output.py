"""How the command line shows turns, lessons, the inbox and progress."""

import json
import re
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from reflexion_ui.core.documents import Document
from reflexion_ui.core.events import Answered, Recalled, Reflected, Scored, Stepped, Working
from reflexion_ui.core.inbox import Entry, Handled, Item
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.scores import Score
from reflexion_ui.core.settings import Settings
from reflexion_ui.core.team import Key
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import InputError
from reflexion_ui.files.tables import Table
from reflexion_ui.system.engine import Engine, Progress
from reflexion_ui.system.exports import handled_json, item_json, lesson_json, save, turn_json
from reflexion_ui.system.importing import Outcome, totals
from reflexion_ui.system.recheck import Checked
from reflexion_ui.system.reflexion_system import ReflexionSystem
from reflexion_ui.system.run import Run
from reflexion_ui.system.triage import Done
from reflexion_ui.text.strings import title_from

FIRST_ROWS = 3


class Steps:
    """Prints each step of loading once, and each further tenth of a long one."""

    def __init__(self) -> None:
        self._shown: set[tuple[str, int]] = set()

    def __call__(self, progress: Progress) -> None:
        step = progress.step, int((progress.share or 0) * 10)
        if step not in self._shown and sys.stderr.isatty():
            left = f", {progress.time_left}" if progress.time_left else ""
            aside(progress.text + ("…" if progress.share is None else f" ({progress.share:.0%}{left})"))
        self._shown.add(step)


def system(settings: Settings) -> ReflexionSystem:
    """Opens a system that prints the progress of its loading."""
    return ReflexionSystem.of(settings, Engine(settings, Steps()))


def follow(run: Run) -> Turn:
    """Show the work as it happens, to someone who is watching."""
    shown_lessons: set[str] = set()
    held: list[str] = []
    for event in run:
        if not sys.stderr.isatty():
            continue
        if isinstance(event, Recalled):
            for lesson in event.lessons:
                if lesson.id not in shown_lessons:
                    shown_lessons.add(lesson.id)
                    aside(f"Lesson {lesson.id}: {lesson.question} {lesson.text}")
        elif isinstance(event, Working) and event.part != "step":
            aside(event.text, end="")
        elif isinstance(event, Stepped):
            aside(": ".join(filter(None, [event.step.title, event.step.text])))
        elif isinstance(event, Reflected) and run.working:  # it was written beside the answer that is streaming
            held.append(event.text)
        elif isinstance(event, Answered | Reflected):
            aside("")
        elif isinstance(event, Scored):
            aside(f"[{_score(event.score)}]\n")
    for reflection in held:
        aside(reflection)
    return run.turn


def follow_indexing(system: ReflexionSystem) -> None:
    """Waits until the documents are indexed, since the background work would end with the command."""
    steps = Steps()
    while shares := system.library.indexing():
        steps(Progress("Indexing the documents", min(shares.values())))
        time.sleep(0.1)


def show_turn(turn: Turn, as_json: bool) -> None:
    if as_json:
        print(json.dumps(turn_json(turn)))
        return
    print(_printable(turn.answer))
    if turn.best.finish != "complete":
        aside(f"The answer was {turn.best.finish}.")
    if turn.best.ignores_correction:
        aside("The answer still seems to ignore your feedback. You can give your own with --better-answer.")
    if turn.best.doubtful:
        aside("This answer is doubtful.")
    if sources := turn.sources(turn.best):
        aside(f"Sources: {'; '.join(sources)}")
    cost = turn.cost
    aside(f"{cost.read:,} tokens read and {cost.written:,} written, in {cost.seconds:.1f} s.")
    aside(f"{_score(turn.best.score)}\nAttempt {turn.best.id}, conversation {turn.conversation_id}")


def show_lessons(lessons: Sequence[Lesson], as_json: bool) -> None:
    if as_json:
        print(json.dumps([lesson_json(lesson) for lesson in lessons]))
    elif not lessons:
        aside("No lessons yet. Correct an answer, or import a file.")
    else:
        for lesson in lessons:
            show_line(lesson.id, lesson.question, "→", lesson.text)


def show_documents(documents: Sequence[Document], as_json: bool) -> None:
    if as_json:
        shown = {"id", "name", "published"}
        print(json.dumps([one.model_dump(include=shown) | {"passages": len(one.passages)} for one in documents]))
    elif not documents:
        aside("No documents yet. Add one with --attach.")
    else:
        for document in documents:
            print(document.id, _printable(document.name), f"({len(document.passages):,} passages)")


def show_checked(checked: Checked) -> None:
    show_line("ok  " if checked.holds else "FAIL", checked.lesson.question, "→", checked.lesson.text)
    if not checked.holds:
        show_line("    ", "Now:", checked.answer, "" if checked.recalled else "(the lesson was not recalled)")


def show_inbox(items: Sequence[Item], waiting: int, as_json: bool) -> None:
    if waiting:
        aside(f"Handled, and still waiting for a reply: {waiting:,}. --handled lists them.")
    if as_json:
        print(json.dumps([item_json(item) for item in items]))
    elif not items and not waiting:
        aside("Nothing needs you.")
    else:
        for item in items:
            _show_item(item)


def show_handled(handled: Sequence[tuple[Entry, Handled]], as_json: bool) -> None:
    if as_json:
        print(json.dumps([handled_json(entry, done) for entry, done in handled]))
        return
    for entry, done in handled:
        state = "taught" if done.lesson_id else "closed"
        show_line(entry.key, "(waits for a reply)" if entry.waits(done) else f"({state})", entry.question, entry.note)


def show_done(done: Done, as_json: bool) -> None:
    if as_json:
        lesson = lesson_json(done.lesson) if done.lesson else None
        print(json.dumps({"lesson": lesson, "recalled": dict(done.recalled)}))
        return
    for question, recalled in done.recalled:
        show_line("recalls it" if recalled else "misses it ", question)


def show_keys(keys: Sequence[Key], as_json: bool) -> None:
    if as_json:
        print(json.dumps([key.model_dump(mode="json", exclude={"sha256"}) for key in keys]))
    elif not keys:
        aside("No keys yet. Make one with --create NAME.")
    else:
        for key in keys:
            show_line(key.id, key.name, f"({key.role}, {key.created_at:%Y-%m-%d})")


def show_line(mark: str, *texts: str) -> None:
    print(mark, _printable(" ".join(" ".join(texts).split())), flush=True)


def aside(text: str, end: str = "\n") -> None:
    """Prints what is no part of the result, to standard error."""
    print(_printable(text), end=end, file=sys.stderr, flush=True)


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        aside(note)


def show_table(table: Table, as_json: bool) -> None:
    """Shows the encoding and the first rows, so that a wrong encoding or column is noticed."""
    usable = [row for row in table.rows if not row.problem]
    read_as = f"Read as {table.encoding or 'a workbook'}."
    lines = [f"{read_as} It begins:" if usable else read_as]
    lines += [f"  {title_from(row.question)} → {title_from(row.answer)}" for row in usable[:FIRST_ROWS]]
    print(_printable("\n".join([*lines, *table.notes])), file=sys.stderr if as_json else sys.stdout, flush=True)


def show_outcomes(outcomes: Sequence[Outcome], as_json: bool) -> None:
    if as_json:
        print(json.dumps([asdict(outcome) for outcome in outcomes]))
        return
    for outcome in outcomes:
        print(_printable(f"{outcome.place}: {outcome.result}" + (f" ({outcome.note})" if outcome.note else "")))
    print(totals(outcomes))


def opened(path: Path) -> TextIO:
    try:
        return path.open("w", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another path.") from None


def write(text: str, path: Path | None, encoding: str) -> None:
    if path is None:
        sys.stdout.buffer.write((_printable(text) if sys.stdout.isatty() else text).encode())
        return
    save(path, text, encoding)


def _show_item(item: Item) -> None:
    counts = Counter(entry.reason for entry in item.entries)
    reasons = ", ".join(f"{count} {reason}" for reason, count in counts.most_common())
    show_line(item.id, item.question, f"({reasons or 'possible conflict'})")
    for lesson in item.lessons:
        show_line("   ", lesson.id, lesson.question, "→", lesson.text)
    for entry in item.entries:
        if entry.proposal or entry.note:
            show_line("   ", entry.key, f"{entry.by or 'imported'}:", entry.question, "→", entry.proposal, entry.note)


def _score(score: Score) -> str:
    value = "Not checked" if score.value is None else f"{score.value:g}/10"
    return f"{value} ({score.source}). {score.reason}"


def _printable(text: str) -> str:
    """Replaces control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)
