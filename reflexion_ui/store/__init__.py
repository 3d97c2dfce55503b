"""One person's data: a file for each conversation, and one each for lessons, wordings, settings and the like."""

import contextlib
import hashlib
import json
import logging
import os
import re
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock

from reflexion_ui.core.documents import Document
from reflexion_ui.core.errors import InputError, StoreError
from reflexion_ui.core.lessons import Lesson, Wording
from reflexion_ui.core.record import Entity
from reflexion_ui.core.records import Attempt, Conversation, Turn
from reflexion_ui.store.migrations import Json, migrate
from reflexion_ui.store.record_file import RESTORED, E, RecordFile, Upgrade, write_atomically

log = logging.getLogger(__name__)

ID = re.compile(r"[0-9a-f]{16}")
IRREPLACEABLE = ("lessons", "wordings", "settings", "keys")  # they have a spare copy


class Value(Entity, frozen=True):
    value: Any


class Store:
    def __init__(self, data_dir: Path, user: str) -> None:
        self.user = user
        self.folder = data_dir / "users" / folder_name(user)
        self._threads = threading.RLock()
        self._processes = folder_lock(self.folder)
        self._files: dict[str, RecordFile[Any]] = {}
        with self._explained():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this from a read to the write that depends on it."""
        with self._threads, self._explained(), self._processes:
            yield

    def conversations(self) -> list[Conversation]:
        """Newest first."""
        return sorted(self._all("conversations", Conversation), key=lambda one: one.updated_at, reverse=True)

    def find_conversation(self, conversation_id: str | None) -> Conversation | None:
        if not ID.fullmatch(conversation_id or ""):
            return None
        return next(iter(self.records(f"conversations/{conversation_id}", Conversation).values()), None)

    def conversation(self, conversation_id: str) -> Conversation:
        if conversation := self.find_conversation(conversation_id):
            return conversation
        raise InputError(f"There is no conversation {conversation_id!r}. It may have been deleted; start a new one.")

    def save_conversation(self, conversation: Conversation) -> None:
        self.save_records(f"conversations/{_file_name(conversation.id)}", Conversation, [conversation])

    def delete_conversation(self, conversation_id: str) -> None:
        with self.locked():
            self._files.pop(f"conversations/{self.conversation(conversation_id).id}").path.unlink()
            shutil.rmtree(self.folder / "cache" / "prompts" / conversation_id, ignore_errors=True)

    def save_prompt(self, turn: Turn, attempt_id: str, messages: Sequence[tuple[str, str]]) -> None:
        """Apart from its conversation, which each prompt would otherwise repeat."""
        self.cache(_prompt_name(turn, attempt_id), json.dumps(messages).encode())

    def prompt(self, turn: Turn, attempt_id: str) -> list[tuple[str, str]]:
        with contextlib.suppress(ValueError):
            return [(role, text) for role, text in json.loads(self.cached(_prompt_name(turn, attempt_id)) or b"[]")]
        return []

    def turns(self) -> list[Turn]:
        return [turn for conversation in self.conversations() for turn in conversation.turns]

    def turn(self, turn_id: str) -> Turn:
        if turn := self._find(lambda turn: turn.id == turn_id):
            return turn
        raise InputError(
            f"There is no turn {turn_id!r}. It may have been deleted.", hint="Check the id, and the data folder."
        )

    def attempt(self, attempt_id: str) -> tuple[Turn, Attempt]:
        if turn := self._find(lambda turn: turn.attempt(attempt_id)):
            return turn, turn[attempt_id]
        raise InputError(
            f"There is no attempt {attempt_id!r}. It may have been deleted.", hint="Check the id, and the data folder."
        )

    def update_turn(self, turn: Turn, change: Callable[[Turn], Turn]) -> Turn:
        """Change the turn as it now stands on disk, so that nobody else's write is lost."""
        with self.locked():
            conversation = self.conversation(turn.conversation_id)
            current = conversation.turn(turn.id) or self.turn(turn.id)
            if (changed := change(current)) != current:
                self.save_conversation(conversation.with_turn(changed))
            return changed

    def remove_turn(self, turn: Turn) -> None:
        with self.locked():
            conversation = self.conversation(turn.conversation_id)
            if rest := tuple(other for other in conversation.turns if other.id != turn.id):
                self.save_conversation(conversation.but(turns=rest))
            else:
                self.delete_conversation(conversation.id)

    def lessons(self) -> Mapping[str, Lesson]:
        return self.records("lessons", Lesson)

    def save_lessons(self, put: Iterable[Lesson], drop: Iterable[str] = ()) -> None:
        self.save_records("lessons", Lesson, put, drop)

    def wordings(self) -> Mapping[str, Wording]:
        return self.records("wordings", Wording)

    def save_wordings(self, put: Iterable[Wording], drop: Iterable[str] = ()) -> None:
        self.save_records("wordings", Wording, put, drop)

    def documents(self) -> list[Document]:
        """Oldest first."""
        return sorted(self._all("documents", Document), key=lambda document: document.created_at)

    def save_document(self, document: Document) -> None:
        self.save_records(f"documents/{_file_name(document.id)}", Document, [document])

    def delete_document(self, document: Document) -> None:
        with self.locked():
            (self.folder / "documents" / f"{_file_name(document.id)}.json").unlink(missing_ok=True)

    def records(self, name: str, kind: type[E]) -> Mapping[str, E]:
        """It is the same object until the file changes."""
        with self.locked():
            return self._records(name, kind)

    def save_records(self, name: str, kind: type[E], put: Iterable[E] = (), drop: Iterable[str] = ()) -> None:
        with self.locked():
            self._records(name, kind)
            self._files[name].write(put, drop)

    def values(self, name: str) -> dict[str, Any]:
        return {key: record.value for key, record in self.records(name, Value).items()}

    def save_values(self, name: str, values: Mapping[str, Any]) -> None:
        self.save_records(name, Value, [Value(id=key, value=value) for key, value in values.items()])

    def cached(self, name: str) -> bytes | None:
        with contextlib.suppress(OSError):
            return (self.folder / "cache" / name).read_bytes()
        return None

    def cache(self, name: str, content: bytes) -> None:
        """Keep something that can be made again, so failing to is no error."""
        with contextlib.suppress(StoreError), self.locked():
            write_atomically(self.folder / "cache" / name, content)

    def size(self) -> int:
        """In bytes, without the caches."""
        with self.locked():
            return sum(path.stat().st_size for path in self.folder.rglob("*.json"))

    def erase(self) -> None:
        with self.locked():
            for path in self.folder.rglob("*"):
                if path.is_file() and path.name != ".lock":
                    path.unlink()

    def damaged_files(self) -> list[Path]:
        return sorted(self.folder.rglob("*.damaged"))

    def _find(self, wanted: Callable[[Turn], object]) -> Turn | None:
        conversations = self._all("conversations", Conversation)
        return next((turn for conversation in conversations for turn in conversation.turns if wanted(turn)), None)

    def _all(self, folder: str, kind: type[E]) -> list[E]:
        with self.locked():
            names = os.listdir(self.folder / folder) if (self.folder / folder).exists() else []
            stems = [name.removesuffix(".json") for name in names if name.endswith(".json")]
            files = [self._records(f"{folder}/{stem}", kind) for stem in stems if ID.fullmatch(stem)]
        return [record for records in files for record in records.values()]

    def _records(self, name: str, kind: type[E]) -> Mapping[str, E]:
        if name not in self._files:
            upgrades: dict[type, Upgrade] = {Lesson: self._upgrade_lessons, Conversation: _upgrade_conversations}
            self._files[name] = RecordFile(
                self.folder / f"{name}.json", kind, name in IRREPLACEABLE, upgrades.get(kind)
            )
        file = self._files[name]
        while True:
            try:
                return file.read()
            except (ValueError, RecursionError):
                log.warning(damage_notice(file.set_aside()))

    def _upgrade_lessons(self, written_in: int, lessons: list[Json]) -> None:
        migrate(written_in, lessons, [conversation.model_dump(mode="json") for conversation in self.conversations()])

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except filelock.Timeout as error:
            raise StoreError(f"Another program keeps {self.folder} locked. Close it and try again.") from error
        except OSError as error:
            raise StoreError(
                f"{self.folder} cannot be used: {error.strerror}. Free some space, fix its permissions, "
                "or choose another folder with --data-dir."
            ) from error


def _upgrade_conversations(written_in: int, conversations: list[Json]) -> None:
    migrate(written_in, [], conversations)


def damage_notice(aside: Path) -> str:
    rest = "Its last good version was put back." if aside.name.endswith(RESTORED) else "The rest is intact."
    return f"{aside.name.partition('.')[0]}.json was damaged, and is set aside as {aside.name}. {rest}"


def _prompt_name(turn: Turn, attempt_id: str) -> str:
    return f"prompts/{_file_name(turn.conversation_id)}/{_file_name(attempt_id)}"


def _file_name(record_id: str) -> str:
    if not ID.fullmatch(record_id):
        raise InputError(f"{record_id!r} is not an id that reflexion-ui gave. The data was changed by hand.")
    return record_id


def folder_lock(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder / ".lock", timeout=30)


def folder_name(user: str) -> str:
    """Safe on every file system, and distinct even where case is ignored."""
    readable = re.sub(r"[^a-z0-9]+", "-", user.lower())[:32].strip("-")
    return f"{readable}-{hashlib.sha256(user.encode(errors='replace')).hexdigest()[:16]}"
