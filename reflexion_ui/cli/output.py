"""How the command line shows turns, lessons and progress."""

import json
import re
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from reflexion_ui.core.documents import Document
from reflexion_ui.core.events import Answered, Recalled, Reflected, Scored, Stepped, Working
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.scores import Score
from reflexion_ui.core.settings import Settings
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import InputError
from reflexion_ui.files.tables import Table
from reflexion_ui.system.engine import Engine, Progress
from reflexion_ui.system.exports import lesson_json, save, turn_json
from reflexion_ui.system.importing import Outcome, totals
from reflexion_ui.system.recheck import Checked
from reflexion_ui.system.reflexion_system import ReflexionSystem
from reflexion_ui.system.run import Run
from reflexion_ui.text.strings import title_from

FIRST_ROWS = 3


class Steps:
    """Prints each step of loading once, and each further tenth of a long one."""

    def __init__(self) -> None:
        self._shown: set[tuple[str, int]] = set()

    def __call__(self, progress: Progress) -> None:
        step = progress.step, int((progress.share or 0) * 10)
        if step not in self._shown and sys.stderr.isatty():
            left = progress.time_left and f", {progress.time_left}"
            _aside(progress.text + ("…" if progress.share is None else f" ({progress.share:.0%}{left})"))
        self._shown.add(step)


def system(settings: Settings) -> ReflexionSystem:
    """One that tells how far its loading has come."""
    return ReflexionSystem.of(settings, Engine(settings, Steps()))


def follow(run: Run) -> Turn:
    """Show the work as it happens, to someone who is watching."""
    told: set[str] = set()
    held: list[str] = []
    for event in run:
        if not sys.stderr.isatty():
            continue
        if isinstance(event, Recalled):
            new, told = [one for one in event.lessons if one.id not in told], told | {one.id for one in event.lessons}
            for lesson in new:
                _aside(f"Lesson {lesson.id}: {lesson.question} {lesson.text}")
        elif isinstance(event, Working) and event.part != "step":
            _aside(event.text, end="")
        elif isinstance(event, Stepped):
            _aside(": ".join(filter(None, [event.step.title, event.step.text])))
        elif isinstance(event, Reflected) and run.working:  # it was written beside the answer that is streaming
            held.append(event.text)
        elif isinstance(event, Answered | Reflected):
            _aside("")
        elif isinstance(event, Scored):
            _aside(f"[{_score(event.score)}]\n")
    for reflection in held:
        _aside(reflection)
    return run.turn


def follow_indexing(system: ReflexionSystem) -> None:
    """A command ends, so it cannot leave this to the background."""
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
        _aside(f"The answer was {turn.best.finish}.")
    if turn.best.ignores_correction:
        _aside("The answer still seems to ignore your feedback. You can give your own with --better-answer.")
    if turn.best.doubtful:
        _aside("This answer is doubtful.")
    if sources := turn.sources(turn.best):
        _aside(f"Sources: {'; '.join(sources)}")
    cost = turn.cost
    _aside(f"{cost.read:,} tokens read and {cost.written:,} written, in {cost.seconds:.1f} s.")
    _aside(f"{_score(turn.best.score)}\nAttempt {turn.best.id}, conversation {turn.conversation_id}")


def show_lessons(lessons: Sequence[Lesson], as_json: bool) -> None:
    if as_json:
        print(json.dumps([lesson_json(lesson) for lesson in lessons]))
    elif not lessons:
        _aside("No lessons yet. Correct an answer, or import a file.")
    else:
        for lesson in lessons:
            show_line(lesson.id, lesson.question, "→", lesson.text)


def show_documents(documents: Sequence[Document], as_json: bool) -> None:
    if as_json:
        shown = {"id", "name", "published"}
        print(json.dumps([one.model_dump(include=shown) | {"passages": len(one.passages)} for one in documents]))
    elif not documents:
        _aside("No documents yet. Add one with --attach.")
    else:
        for document in documents:
            print(document.id, _printable(document.name), f"({len(document.passages):,} passages)")


def show_checked(checked: Checked) -> None:
    show_line("ok  " if checked.holds else "FAIL", checked.lesson.question, "→", checked.lesson.text)
    if not checked.holds:
        show_line("    ", "Now:", checked.answer, "(the lesson was not recalled)" * (not checked.recalled))


def show_line(mark: str, *texts: str) -> None:
    print(mark, _printable(" ".join(" ".join(texts).split())), flush=True)


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        _aside(note)


def show_table(table: Table, as_json: bool) -> None:
    """How it was read, so that a wrong encoding or column is seen."""
    usable = [row for row in table.rows if not row.problem]
    lines = [f"Read as {table.encoding or 'a workbook'}." + " It begins:" * bool(usable)]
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


def _score(score: Score) -> str:
    return f"{'Not checked' if score.value is None else f'{score.value:g}/10'} ({score.source}). {score.reason}"


def _printable(text: str) -> str:
    """A terminal would obey control characters."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def _aside(text: str, end: str = "\n") -> None:
    print(_printable(text), end=end, file=sys.stderr, flush=True)
