"""How the command line shows turns, lessons and progress."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from reflexion_ui.engine import Progress
from reflexion_ui.errors import InputError
from reflexion_ui.events import Answered, Recalled, Reflected, Scored, Stepped, Working
from reflexion_ui.exchange.formats import lesson_json, turn_json
from reflexion_ui.records import Document, Lesson, Score, Turn
from reflexion_ui.run import Run
from reflexion_ui.settings import Settings
from reflexion_ui.store.files import write_atomically
from reflexion_ui.workspace import Workspace


class Steps:
    """Prints each step of loading once, and each further tenth of a long one."""

    def __init__(self) -> None:
        self._last: object = None

    def __call__(self, progress: Progress) -> None:
        step = progress.text.partition(":")[0], int((progress.share or 0) * 10)
        if step != self._last and sys.stderr.isatty():
            _aside(progress.text + ("…" if progress.share is None else f" ({progress.share:.0%})"))
        self._last = step


def system(settings: Settings) -> Workspace:
    """One that tells how far its loading has come."""
    made = Workspace.of(settings)
    made.engine.listener = Steps()
    return made


def follow(run: Run) -> Turn:
    """Show the work as it happens, to someone who is watching."""
    for event in run:
        if not sys.stderr.isatty():
            continue
        if isinstance(event, Recalled):
            for lesson in event.lessons:
                _aside(f"Lesson: {lesson.question} {lesson.text}")
        elif isinstance(event, Working) and event.part != "step":
            _aside(event.text, end="")
        elif isinstance(event, Stepped):
            _aside(": ".join(filter(None, [event.step.title, event.step.text])))
        elif isinstance(event, Answered | Reflected):
            _aside("")
        elif isinstance(event, Scored):
            _aside(f"[{_score(event.score)}]\n")
    return run.turn


def show_turn(turn: Turn, as_json: bool) -> None:
    if as_json:
        print(json.dumps(turn_json(turn)))
        return
    print(_printable(turn.answer))
    if turn.best.finish != "complete":
        _aside(f"The answer was {turn.best.finish}.")
    if turn.best.ignores_correction:
        _aside("The answer still seems to ignore your feedback. You can give your own with --better-answer.")
    if turn.best.citations:
        _aside(f"Sources: {'; '.join(turn.best.citations)}")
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
            print(lesson.id, _printable(" ".join(f"{lesson.question} → {lesson.text}".split())))


def show_documents(documents: Sequence[Document], as_json: bool) -> None:
    if as_json:
        print(json.dumps([{"id": one.id, "name": one.name, "passages": len(one.passages)} for one in documents]))
    elif not documents:
        _aside("No documents yet. Add one with --attach.")
    else:
        for document in documents:
            print(document.id, _printable(document.name), f"({len(document.passages):,} passages)")


def opened(path: Path) -> TextIO:
    try:
        return path.open("w", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another path.") from None


def write(text: str, path: Path | None, encoding: str) -> None:
    if path is None:
        sys.stdout.buffer.write((_printable(text) if sys.stdout.isatty() else text).encode())
        return
    try:
        if path.exists() and not path.is_file():  # a pipe or a device
            path.write_bytes(text.encode(encoding))
        else:
            write_atomically(path, text.encode(encoding))
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another path.") from None


def _score(score: Score) -> str:
    return f"{'Unscored' if score.value is None else f'{score.value:g}/10'} ({score.source}). {score.reason}"


def _printable(text: str) -> str:
    """A terminal would obey control characters."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def _aside(text: str, end: str = "\n") -> None:
    print(_printable(text), end=end, file=sys.stderr, flush=True)
