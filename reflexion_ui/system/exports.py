"""Every way for data to leave."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.inbox import Entry, Handled, Item
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.turns import Conversation, Turn
from reflexion_ui.errors import InputError
from reflexion_ui.files import reports, training
from reflexion_ui.store.record_file import write_atomically
from reflexion_ui.system import archive
from reflexion_ui.system.reflexion_system import ReflexionSystem


class Format(NamedTuple):
    title: str
    suffix: str
    write: Callable[[ReflexionSystem, Sequence[Conversation]], str]

    @property
    def encoding(self) -> str:
        return "utf-8-sig" if self.suffix == "csv" else "utf-8"  # Excel needs the mark


def _lines(rows: Iterable[training.Row]) -> str:
    return "".join(dict.fromkeys(json.dumps(row) + "\n" for row in rows))


FORMATS = {
    "archive": Format("Everything", "json", lambda system, _: archive.pack(system).model_dump_json() + "\n"),
    "csv": Format("Scores and votes", "csv", lambda _, chats: reports.scores(chats)),
    "markdown": Format("Conversations", "md", lambda _, chats: "\n".join(map(reports.markdown, chats))),
    "sft": Format("Approved answers, for SFT", "jsonl", lambda _, chats: _lines(training.sft(chats))),
    "dpo": Format("Approved against rejected, for DPO", "jsonl", lambda _, chats: _lines(training.dpo(chats))),
    "kto": Format("Approved and rejected, for KTO", "jsonl", lambda _, chats: _lines(training.kto(chats))),
}
NOTHING = (
    "There is nothing to export yet. SFT needs an approved answer, and DPO a rejected one to the same question too."
)


def export(system: ReflexionSystem, name: str, conversation_id: str | None = None) -> str:
    if name not in FORMATS:
        raise InputError(f"There is no format {name!r}. Choose one of: {', '.join(FORMATS)}.")
    if conversation_id and name == "archive":
        raise InputError("An archive holds everything. Leave out the conversation.")
    store = system.store
    return FORMATS[name].write(
        system, [store.conversation(conversation_id)] if conversation_id else store.conversations()[::-1]
    )


def save(path: Path, text: str, encoding: str) -> None:
    try:
        if path.exists() and not path.is_file():  # a pipe or a device
            path.write_bytes(text.encode(encoding))
        else:
            write_atomically(path, text.encode(encoding))
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another path.") from None


def turn_json(turn: Turn) -> dict[str, Any]:
    """As the command line and the HTTP endpoints give it."""
    return turn.model_dump(mode="json") | {
        "answer": turn.answer,
        "outcome": turn.outcome,
        "best": _attempt_json(turn.best) if turn.attempts else None,
        "attempts": [_attempt_json(attempt) for attempt in turn.attempts],
        "lessons": [lesson_json(lesson) for lesson in turn.lessons],
    }


def lesson_json(lesson: Lesson) -> dict[str, Any]:
    internal = {
        "reach_known",
        "status_override",
        "other_answers",
        "compatible",
        "corrects",
        "claim",
        "compared",
        "expiry_edited",
        "surely_matters",
    }
    return lesson.model_dump(mode="json", exclude={*internal, *(lesson.model_extra or ())}) | {"text": lesson.text}


def item_json(item: Item) -> dict[str, Any]:
    entries, lessons = list(map(_entry_json, item.entries)), list(map(lesson_json, item.lessons))
    return item.model_dump(mode="json", exclude={"entries", "lessons"}) | {"entries": entries, "lessons": lessons}


def handled_json(entry: Entry, handled: Handled) -> dict[str, Any]:
    return _entry_json(entry) | {
        "handled_by": handled.value,
        "lesson_id": handled.lesson_id,
        "waits": entry.waits(handled),
    }


def _entry_json(entry: Entry) -> dict[str, Any]:
    return entry.model_dump(mode="json", exclude={"to", "lessons"}) | {"key": entry.key}


def _attempt_json(attempt: Attempt) -> dict[str, Any]:
    shown = attempt.model_dump(mode="json", exclude={"own_reflection", "own_remedy", "reasoning"})
    remedy = attempt.remedy.model_dump() if attempt.remedy else None
    return shown | {
        "score": attempt.score.model_dump(),
        "state": attempt.state,
        "reflection": attempt.reflection,
        "remedy": remedy,
    }
