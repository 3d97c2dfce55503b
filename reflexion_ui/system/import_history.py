"""What each imported file added, so that it can be taken back."""

from typing import Any

from reflexion_ui.core.inbox import Entry
from reflexion_ui.core.record import Entity
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import InputError
from reflexion_ui.memory.memory import Memory
from reflexion_ui.store import outboxes
from reflexion_ui.store.store import Store
from reflexion_ui.system.chats import Chats

FILE = "imports"


class Import(Entity, frozen=True):
    name: str
    lessons: int = 0
    sources: tuple[str, ...] = ()
    """The ids of the occasions on which those lessons were taught. The fields below hold ids too."""
    wordings: tuple[str, ...] = ()
    turns: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()
    entries: tuple[str, ...] = ()


class ImportHistory:
    def __init__(self, store: Store, memory: Memory, chats: Chats) -> None:
        self._store, self._memory, self._chats = store, memory, chats

    def all(self) -> list[Import]:
        """The newest first."""
        return list(reversed(list(self._store.records(FILE, Import).values())))

    def note(self, name: str, **added: Any) -> Import | None:
        """Lists an import, unless it added nothing."""
        if not any(added.values()):
            return None
        noted = Import(name=name, **added)
        self._store.save_records(FILE, Import, [noted])
        return noted

    def undo(self, import_id: str) -> None:
        """Takes back what an import added, but for what the person has since edited, rated or attached anew."""
        if not (done := self._store.records(FILE, Import).get(import_id)):
            raise InputError("That import has been undone already.")
        restored = set(done.turns)
        turns = {one.id: one for one in self._store.turns() if one.id in restored}
        untouched = {key for key, turn in turns.items() if not _changed_since(turn, done)}
        touched = turns.keys() - untouched
        for key in untouched:
            self._chats.remove(turns[key])
        for document in self._store.documents():
            if document.id in done.documents and document.created_at < done.created_at:
                self._store.delete_document(document)
        if done.entries:
            self._store.save_records(outboxes.OWN, Entry, drop=done.entries)
        with self._memory.revising() as editor:
            sources = [source for lesson in editor.lessons.values() for source in lesson.sources]
            taken = {*done.sources, *(source.id for source in sources if source.turn_id in untouched)}
            editor.take_back(taken - {source.id for source in sources if source.turn_id in touched})
            if done.wordings:
                self._store.save_wordings([], done.wordings)
            self._memory.wordings.take_back(untouched)
            self._memory.wordings.learn([turns[key] for key in touched])
        self._store.save_records(FILE, Import, drop=[done.id])


def _changed_since(turn: Turn, done: Import) -> bool:
    times = [attempt.feedback.given_at if attempt.feedback else attempt.created_at for attempt in turn.attempts]
    return any(time > done.created_at for time in times)
