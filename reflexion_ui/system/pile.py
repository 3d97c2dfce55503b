"""The entries of the owner and of all visitors: which are open, in what groups, and what was done about the rest."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from reflexion_ui.core.inbox import Entry, Handled
from reflexion_ui.memory import Memory
from reflexion_ui.memory.grouping import Grouping
from reflexion_ui.store import Store
from reflexion_ui.store.outboxes import HANDLED, OWN, Outboxes
from reflexion_ui.system.outbox import Outbox


class Pile:
    def __init__(self, store: Store, memory: Memory, own: Outbox) -> None:
        self._store, self._memory, self._own = store, memory, own
        self._outboxes = Outboxes(store.folder.parent)
        self._grouping: Grouping | None = None
        self._is_mended = False
        self._read: Sequence[Mapping[str, object]] = []
        self._groups: list[list[Entry]] = []
        self._lock = threading.Lock()
        self.unsorted = 0
        """How many questions have yet to find their group."""

    def entries(self) -> list[tuple[Entry, Handled | None]]:
        with self._lock:
            return self._entries(self._files())

    def is_needed(self, entry: Entry) -> bool:
        """If so, it outlasts the rest of its visitor's data."""
        return entry.is_needed(self._store.records(HANDLED, Handled).get(entry.key))

    def groups(self, most_new: int | None = None) -> list[list[Entry]]:
        """Of the open entries. They are sorted anew only when a file has changed."""
        with self._lock:
            self._grouping = self._grouping or Grouping(self._store, self._memory.index)
            read = self._files()
            if self.unsorted or list(map(id, read)) != list(map(id, self._read)):
                waiting = [entry for entry, handled in self._entries(read) if not handled]
                waiting.sort(key=lambda entry: entry.created_at, reverse=True)
                named = self._grouping.groups([one.question for one in reversed(waiting) if one.question], most_new)
                groups: dict[str, list[Entry]] = defaultdict(list)
                for entry in waiting:
                    groups[named.get(entry.question) or entry.question.casefold() or entry.key].append(entry)
                self._read, self._groups = read, list(groups.values())
                self.unsorted = sum(group is None for group in named.values())
            return self._groups

    def _files(self) -> Sequence[Mapping[str, Any]]:
        """What was handled, the owner's entries, and each visitor's."""
        if not self._is_mended:
            with self._store.locked():  # turns from an earlier version, or from just before a crash
                self._own.note(*(turn for chat in self._store.latest_conversations() for turn in chat.turns))
            self._is_mended = True
        return [self._store.records(HANDLED, Handled), self._store.records(OWN, Entry), *self._outboxes.read()]

    def _entries(self, files: Sequence[Mapping[str, Any]]) -> list[tuple[Entry, Handled | None]]:
        handled, own, *sent = files
        entries = [*own.values(), *(e for one in sent for e in one.values() if e.to == self._store.user)]
        return [(entry, handled.get(entry.key)) for entry in entries]
