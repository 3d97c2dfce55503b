"""All of one person's data as one JSON file, and back."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from reflexion_ui.core.documents import Document
from reflexion_ui.core.inbox import Entry, Handled
from reflexion_ui.core.lessons import Lesson, Wording
from reflexion_ui.core.record import Entity, Record, now
from reflexion_ui.core.turns import Conversation
from reflexion_ui.errors import InputError
from reflexion_ui.memory.usage import EVIDENCE
from reflexion_ui.store import experiment_files, outboxes
from reflexion_ui.store.folder import ID
from reflexion_ui.store.migrations import FORMAT, migrate
from reflexion_ui.system import erasure
from reflexion_ui.system.reflexion_system import ReflexionSystem

KIND = "reflexion-ui archive"


class Archive(Record, frozen=True):
    kind: Literal["reflexion-ui archive"] = "reflexion-ui archive"
    format: int = FORMAT
    conversations: tuple[Conversation, ...]
    lessons: tuple[Lesson, ...]
    wordings: tuple[Wording, ...] = ()
    documents: tuple[Document, ...]
    settings: dict[str, Any]
    evidence: dict[str, list[tuple[str, str, int]]]
    imported: tuple[Entry, ...] = ()
    """Feedback from other apps. The rest of the inbox follows from the conversations."""
    handled: dict[str, str] = Field(default_factory=dict)
    experiments: dict[str, str] = Field(default_factory=dict)
    """The text of each one's files, by their paths in the data folder."""


def pack(system: ReflexionSystem) -> Archive:
    store = system.store
    with store.locked():
        return Archive(
            conversations=tuple(
                chat.but(turns=tuple(turn.without_reasoning() for turn in chat.turns))
                for chat in store.conversations()[::-1]
            ),
            lessons=tuple(store.lessons().values()),
            wordings=tuple(store.wordings().values()),
            documents=tuple(store.documents()),
            settings=store.values("settings"),
            evidence=store.values(EVIDENCE),
            imported=tuple(entry for entry in store.records(outboxes.OWN, Entry).values() if entry.imported),
            handled={one.id: one.value for one in store.records(outboxes.HANDLED, Handled).values()},
            experiments=experiment_files.read(system.settings.data_dir) if system.member.role == "owner" else {},
        )


def read(path: Path) -> Archive | None:
    """None if the file is something else. An archive has no limit on its size, since an export has none."""
    try:
        content = json.loads(path.read_bytes(), parse_constant=str)
    except (OSError, ValueError, RecursionError):  # the reader of tables says what is wrong with it
        return None
    if not isinstance(content, dict) or content.get("kind") != KIND:
        return None
    try:
        if content["format"] > FORMAT:
            raise InputError(f"{path.name} was written by a newer reflexion-ui. Upgrade to import it.")
        migrate(content["format"], content["lessons"], content["conversations"])
        archive = Archive.model_validate(content | {"format": FORMAT})
        _check(archive)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{path.name} is a damaged archive, at {where}. Export it again.") from None
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path.name} is a damaged or incomplete archive. Export it again.") from None
    return archive


def unpack(system: ReflexionSystem, archive: Archive, name: str = "An archive") -> dict[str, int]:
    """Add what is not yet here, and say how much that was. What is here stays as it is, and so does an erasure."""
    store = system.store
    added: dict[str, list[str]] = {"turns": [], "documents": []}
    with store.locked():
        system.preferences.restore(archive.settings)

        here = store.lessons()
        erased = {one.id: one for one in archive.lessons if store.was_erased(one.id)}
        taught = {source.id for lesson in here.values() for source in lesson.sources}
        missing = [one for one in archive.lessons if one.id not in here and one.id not in erased]
        new = [one for one in missing if taught.isdisjoint(source.id for source in one.sources)]
        # Beside other lessons, they have yet to be compared.
        store.save_lessons(one.but(compared=False) if here else one for one in new)
        wordings = [one for one in archive.wordings if one.id not in store.wordings() and one.lesson_id not in erased]
        if wordings:
            store.save_wordings(wordings)
        added["sources"] = [source.id for lesson in new for source in lesson.sources]
        added["wordings"] = [one.id for one in wordings]

        for conversation in archive.conversations:
            old = store.find_conversation(conversation.id) or conversation.but(turns=())
            if turns := [turn for turn in conversation.turns if not old.turn(turn.id)]:
                merged = sorted([*old.turns, *turns], key=lambda turn: turn.created_at)
                store.save_conversation(old.but(turns=tuple(merged)))
                added["turns"] += [turn.id for turn in turns]

        names = {document.name for document in store.documents()}
        for document in (one for one in archive.documents if one.name not in names):
            store.save_document(document)
            added["documents"].append(document.id)
        store.save_values(EVIDENCE, archive.evidence | store.values(EVIDENCE))
        if erased:
            erasure.scrub(store, list(erased.values()))
        system.memory.mend()
        if system.member.role == "owner":
            system.outbox.note(*store.turns())
            added["entries"] = system.triage.add([entry for entry in archive.imported if entry.imported])
            here_handled = store.records(outboxes.HANDLED, Handled)
            handled = [Handled(id=key, value=name) for key, name in archive.handled.items() if key not in here_handled]
            store.save_records(outboxes.HANDLED, Handled, handled)
            experiment_files.add(system.settings.data_dir, archive.experiments)
        system.imports.note(name, lessons=len(new), **added)
    return {"turns": len(added["turns"]), "lessons": len(new), "documents": len(added["documents"])}


def growth(system: ReflexionSystem, archive: Archive) -> int:
    """About how many bytes `unpack` would add."""

    def records(one: Archive) -> list[Entity]:
        return [
            *(turn for chat in one.conversations for turn in chat.turns),
            *one.lessons,
            *one.wordings,
            *one.documents,
        ]

    here = {record.id for record in records(pack(system))}
    return sum(len(record.model_dump_json()) for record in records(archive) if record.id not in here)


def report(added: dict[str, int]) -> str:
    return "Added from the archive: " + ", ".join(f"{n:,} {kind[:-1] if n == 1 else kind}" for kind, n in added.items())


def _check(archive: Archive) -> None:
    """Raises for whatever would fail later, when the records are saved or shown."""
    archive.model_dump_json()  # no file can hold half of an emoji
    if not all(map(experiment_files.PATH.fullmatch, archive.experiments)):
        raise ValueError
    turns = [(conversation, turn) for conversation in archive.conversations for turn in conversation.turns]
    attempts = [attempt for _, turn in turns for attempt in turn.attempts]
    entities = [
        *archive.conversations,
        *archive.lessons,
        *archive.wordings,
        *archive.documents,
        *archive.imported,
        *attempts,
        *(turn for _, turn in turns),
    ]
    times = [*(one.created_at for one in entities), *(one.affirmed_at for one in archive.lessons)]
    times += [at for attempt in attempts for at in attempt.not_for.values()]
    sorted([now(), *times, *(attempt.feedback.given_at for attempt in attempts if attempt.feedback)])
    thresholds = [attempt.threshold for attempt in attempts]
    if not all(ID.fullmatch(one.id) for one in entities) or min(thresholds, default=0) < 0:
        raise ValueError
    if any(turn.conversation_id != conversation.id for conversation, turn in turns):
        raise ValueError
    if any(turn.attempts and all(attempt.withdrawn for attempt in turn.attempts) for _, turn in turns):
        raise ValueError
