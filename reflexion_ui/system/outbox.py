"""Keeps a list of one person's turns that need a person, so that the inbox need read no conversation."""

from collections.abc import Iterable

from reflexion_ui.core.inbox import Entry, entry_for
from reflexion_ui.core.records import Turn
from reflexion_ui.core.team import Member
from reflexion_ui.store import Store, outboxes

OWN = "inbox"


class Outbox:
    """The owner's list is for the owner alone. A visitor's goes `to` the owner, and has only what they let be seen."""

    def __init__(self, store: Store, member: Member, to: str | None) -> None:
        self._store, self._member, self._to = store, member, to
        self._file = outboxes.NAME if to else OWN

    def note(self, *turns: Turn) -> None:
        with self._store.locked():
            known, due = self._store.records(self._file, Entry), {turn.id: self._entry(turn) for turn in turns}
            put = [new for key, new in due.items() if new and new != known.get(key)]
            drop = [key for key, new in due.items() if not new and key in known]
            if put or drop:
                self._store.save_records(self._file, Entry, put, drop)

    def drop(self, turns: Iterable[Turn]) -> None:
        self.note(*(turn.but(attempts=()) for turn in turns))

    def _entry(self, turn: Turn) -> Entry | None:
        if not self._to:
            return entry_for(turn, teaches=True)
        entry = (turn.under_review or turn.sent_in is not None) and entry_for(turn, self._member.role == "editor")
        return entry.but(by=self._member.name, to=self._to) if entry else None
