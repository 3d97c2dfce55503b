"""The catalogue of a folder's conversations. With it, no question or vote has to look at the other conversations."""

import bisect
import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime

from reflexion_ui.core.turns import Conversation, Turn
from reflexion_ui.store.folder import Folder
from reflexion_ui.store.record_file import stamp_of

Change = Callable[[Turn], Turn]


class Catalogue:
    """The conversations as they were last read, with their unsaved changes. The caller holds the folder's lock."""

    def __init__(self, files: Folder) -> None:
        self.by_id: dict[str, Conversation] = {}
        self.unsaved: dict[str, list[tuple[str, Change]]] = defaultdict(list)
        """By conversation, the changes that wait for its next write, each with the id of its turn."""
        self.bytes_on_disk = 0
        self._files, self._path = files, files.folder / "conversations"
        self._on_disk: dict[str, tuple[Conversation, int]] = {}
        """Each conversation without its unsaved changes, and its file's size."""
        self._oldest_first: list[tuple[datetime, str]] = []
        self._conversation_of: dict[str, str] = {}
        """The conversation's id, by the id of one of its turns or attempts."""
        self._watchers: list[set[str]] = []
        self._listed_at: object = "never"
        """The folder's stamp when all its files were last read. Each write renames a file, and so changes it."""

    def newest(self, most: int | None = None) -> list[Conversation]:
        latest = self._oldest_first[-most:] if most else self._oldest_first
        return [self.by_id[key] for _, key in reversed(latest)]

    def turns_around(self, record_id: str) -> tuple[Turn, ...]:
        """The turns of the conversation that holds this turn or attempt."""
        if record_id not in self._conversation_of:
            self.read_all()
        if record_id in self._conversation_of and (conversation := self.read(self._conversation_of[record_id])):
            return conversation.turns
        return ()

    def watch(self) -> set[str]:
        """A set with every conversation's id. From now on, the id of each one that changes is added to it."""
        changed = set(self.by_id)
        self._watchers.append(changed)
        return changed

    def change_later(self, conversation: Conversation, turn_id: str, change: Change) -> None:
        """Take the conversation as changed, and keep the change in case its file is read again before it is saved."""
        self.unsaved[conversation.id].append((turn_id, change))
        self._enter(conversation.id, conversation)

    @contextlib.contextmanager
    def changing(self, conversation_id: str) -> Iterator[None]:
        """Wrap a write or a deletion of this conversation's file, so that the other files need not be read again."""
        was_current = self._listed_at == stamp_of(self._path)
        yield
        self.unsaved.pop(conversation_id, None)
        self.read(conversation_id, anew=True)
        if was_current:
            self._listed_at = stamp_of(self._path)

    def catch_up(self) -> None:
        """Read all the files if another program has written one."""
        if self._listed_at != stamp_of(self._path):
            self.read_all()

    def read_all(self) -> None:
        stamp = stamp_of(self._path)
        for key in {*self._files.ids_in("conversations"), *self._on_disk}:
            self.read(key)
        self._listed_at = stamp

    def read(self, conversation_id: str, anew: bool = False) -> Conversation | None:
        """The conversation as its file has it now, with the unsaved changes."""
        stored, size = self._files.single_record(f"conversations/{conversation_id}", Conversation)
        known, known_size = self._on_disk.get(conversation_id, (None, 0))
        if stored is not known or anew:
            self.bytes_on_disk += size - known_size
            if stored:
                self._on_disk[conversation_id] = stored, size
                self._enter(conversation_id, self._with_unsaved(stored))
            else:
                self._on_disk.pop(conversation_id, None)
                self.unsaved.pop(conversation_id, None)
                self._enter(conversation_id, None)
        return self.by_id.get(conversation_id)

    def _with_unsaved(self, conversation: Conversation) -> Conversation:
        for turn_id, change in self.unsaved.get(conversation.id, ()):
            if turn := conversation.turn(turn_id):
                conversation = conversation.with_turn(change(turn))
        return conversation

    def _enter(self, conversation_id: str, new: Conversation | None) -> None:
        """Replace a conversation in the indexes, or with None remove it, and tell the watchers."""
        if old := self.by_id.pop(conversation_id, None):
            del self._oldest_first[bisect.bisect_left(self._oldest_first, (old.updated_at, conversation_id))]
        if new:
            self.by_id[conversation_id] = new
            bisect.insort(self._oldest_first, (new.updated_at, conversation_id))
            self._conversation_of |= {one.id: conversation_id for turn in new.turns for one in (turn, *turn.attempts)}
        for watcher in self._watchers:
            watcher.add(conversation_id)
