"""A file for each conversation. They are listed in memory, so that no question or vote has to look at the others."""

import bisect
import contextlib
import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.turns import Conversation, Turn
from reflexion_ui.errors import InputError
from reflexion_ui.store.folder import ID, Folder, file_name
from reflexion_ui.store.migrations import migrate
from reflexion_ui.store.record_file import stamp_of

Change = Callable[[Turn], Turn]


class Catalogue:
    """The conversations as they were last seen."""

    def __init__(self) -> None:
        self.by_id: dict[str, Conversation] = {}
        self.oldest_first: list[tuple[datetime, str]] = []
        self.holders: dict[str, str] = {}
        """By a turn's or an attempt's id, that of its conversation."""
        self.watchers: list[set[str]] = []
        """Each gets the id of every conversation that changes."""

    def note(self, conversation_id: str, new: Conversation | None) -> None:
        if old := self.by_id.pop(conversation_id, None):
            del self.oldest_first[bisect.bisect_left(self.oldest_first, (old.updated_at, conversation_id))]
        if new:
            self.by_id[conversation_id] = new
            bisect.insort(self.oldest_first, (new.updated_at, conversation_id))
            self.holders |= {one.id: conversation_id for turn in new.turns for one in (turn, *turn.attempts)}
        for watcher in self.watchers:
            watcher.add(conversation_id)


class Conversations(Folder):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._upgrades[Conversation] = lambda written_in, stored: migrate(written_in, [], stored)
        self._catalogue = Catalogue()
        self._listed_at: object = "never"
        self._on_disk: dict[str, tuple[Conversation, int]] = {}
        """Each with its size."""
        self._bytes = 0
        self._unsaved: dict[str, list[tuple[str, Change]]] = defaultdict(list)
        """By conversation: the changes to its turns that wait for its next write."""

    def conversations(self) -> list[Conversation]:
        """Newest first. It looks at every file."""
        with self.locked():
            self._list_files()
            return self.latest_conversations()

    def latest_conversations(self, most: int | None = None) -> list[Conversation]:
        """Newest first. It looks at the files only if another program has written one."""
        with self.locked():
            self._catch_up()
            latest = self._catalogue.oldest_first[-most:] if most else self._catalogue.oldest_first
            return [self._catalogue.by_id[key] for _, key in reversed(latest)]

    def watch_conversations(self) -> Callable[[], dict[str, Conversation | None]]:
        """Each call of the result gives those that have changed since the last, with None for a deleted one."""
        with self.locked():
            self._catalogue.watchers.append(changed := set(self._catalogue.by_id))

        def changes() -> dict[str, Conversation | None]:
            with self.locked():
                self._catch_up()
                found = {key: self._catalogue.by_id.get(key) for key in changed}
                changed.clear()
                return found

        return changes

    def find_conversation(self, conversation_id: str | None) -> Conversation | None:
        if not (conversation_id and ID.fullmatch(conversation_id)):
            return None
        with self.locked():
            return self._read(conversation_id)

    def conversation(self, conversation_id: str) -> Conversation:
        if conversation := self.find_conversation(conversation_id):
            return conversation
        raise InputError(f"There is no conversation {conversation_id!r}. It may have been deleted; start a new one.")

    def save_conversation(self, conversation: Conversation) -> None:
        """It comes from a read under the same lock, and so has the unsaved changes in it."""
        with self._changing(conversation.id):
            self.save_records(f"conversations/{file_name(conversation.id)}", Conversation, [conversation])

    def delete_conversation(self, conversation_id: str) -> None:
        with self._changing(self.conversation(conversation_id).id):
            self._files[f"conversations/{conversation_id}"].path.unlink()
            self.delete_prompts(conversation_id)

    def turns(self) -> list[Turn]:
        return [turn for conversation in self.conversations() for turn in conversation.turns]

    def turn(self, turn_id: str) -> Turn:
        if turn := next((one for one in self._turns_around(turn_id) if one.id == turn_id), None):
            return turn
        raise _unknown("turn", turn_id)

    def attempt(self, attempt_id: str) -> tuple[Turn, Attempt]:
        if turn := next((one for one in self._turns_around(attempt_id) if one.attempt(attempt_id)), None):
            return turn, turn[attempt_id]
        raise _unknown("attempt", attempt_id)

    def update_turn(self, turn: Turn, change: Change, later: bool = False) -> Turn:
        """Change the turn as it now stands, so that nobody else's write is lost.

        A change for `later` counts at once, and reaches the disk with the conversation's next write.
        """
        with self.locked():
            conversation = self.conversation(turn.conversation_id)
            current = conversation.turn(turn.id) or self.turn(turn.id)
            if (changed := change(current)) == current:
                return current
            if later:
                self._unsaved[conversation.id].append((turn.id, change))
                self._catalogue.note(conversation.id, conversation.with_turn(changed))
            else:
                self.save_conversation(conversation.with_turn(changed))
            return changed

    def save_changes(self, *conversation_ids: str) -> None:
        """Those that were left for later, in these conversations or in all."""
        with self.locked():
            for key in conversation_ids or list(self._unsaved):
                if key in self._unsaved and (conversation := self._read(key)):
                    self.save_conversation(conversation)

    def remove_turn(self, turn: Turn) -> None:
        with self.locked():
            conversation = self.conversation(turn.conversation_id)
            if rest := tuple(other for other in conversation.turns if other.id != turn.id):
                self.save_conversation(conversation.but(turns=rest))
            else:
                self.delete_conversation(conversation.id)

    def save_prompt(self, turn: Turn, attempt_id: str, messages: Sequence[tuple[str, str]]) -> None:
        """Apart from its conversation, which each prompt would otherwise repeat."""
        self.cache(_prompt_name(turn, attempt_id), json.dumps(messages).encode())

    def prompt(self, turn: Turn, attempt_id: str) -> list[tuple[str, str]]:
        with contextlib.suppress(ValueError):
            return [(role, text) for role, text in json.loads(self.cached(_prompt_name(turn, attempt_id)) or b"[]")]
        return []

    def delete_prompts(self, conversation_id: str) -> None:
        shutil.rmtree(self.folder / "cache" / "prompts" / file_name(conversation_id), ignore_errors=True)

    def size(self) -> int:
        """Of the whole folder in bytes, without the caches."""
        with self.locked():
            self._catch_up()
            others = [*self.folder.glob("*.json"), *self.folder.glob("documents/*.json")]
            return self._bytes + sum(path.stat().st_size for path in others)

    def _turns_around(self, record_id: str) -> Sequence[Turn]:
        """Those of the conversation that holds this turn or attempt."""
        with self.locked():
            if record_id not in self._catalogue.holders:
                self._list_files()
            conversation = self.find_conversation(self._catalogue.holders.get(record_id))
            return conversation.turns if conversation else ()

    @contextlib.contextmanager
    def _changing(self, conversation_id: str) -> Iterator[None]:
        with self.writing():
            was_listed = self._listed_at == self._stamp()
            yield
            self._unsaved.pop(conversation_id, None)
            self._read(conversation_id, anew=True)
            if was_listed:
                self._listed_at = self._stamp()

    def _stamp(self) -> object:
        """It changes with each write, since that renames a file."""
        return stamp_of(self.folder / "conversations")

    def _catch_up(self) -> None:
        if self._listed_at != self._stamp():
            self._list_files()

    def _list_files(self) -> None:
        stamp = self._stamp()
        for key in {*self._records_in("conversations"), *self._on_disk}:
            self._read(key)
        self._listed_at = stamp

    def _read(self, conversation_id: str, anew: bool = False) -> Conversation | None:
        name = f"conversations/{conversation_id}"
        conversation = next(iter(self._records(name, Conversation).values()), None)
        known, size = self._on_disk.get(conversation_id, (None, 0))
        if conversation is not known or anew:
            self._bytes += self._files[name].size - size
            if conversation:
                self._on_disk[conversation_id] = conversation, self._files[name].size
                for turn_id, change in self._unsaved.get(conversation_id, ()):
                    if turn := conversation.turn(turn_id):
                        conversation = conversation.with_turn(change(turn))
            else:
                self._on_disk.pop(conversation_id, None)
                self._unsaved.pop(conversation_id, None)
            self._catalogue.note(conversation_id, conversation)
        if not conversation:
            del self._files[name]
        return self._catalogue.by_id.get(conversation_id)


def _unknown(kind: str, record_id: str) -> InputError:
    return InputError(
        f"There is no {kind} {record_id!r}. It may have been deleted.", hint="Check the id, and the data folder."
    )


def _prompt_name(turn: Turn, attempt_id: str) -> str:
    return f"prompts/{file_name(turn.conversation_id)}/{file_name(attempt_id)}"
