"""One person's data: a file for each conversation, and one each for lessons, wordings, settings and the like."""

import contextlib
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.documents import Document
from reflexion_ui.core.lessons import Lesson, Wording
from reflexion_ui.core.turns import Conversation, Turn
from reflexion_ui.errors import InputError
from reflexion_ui.store.conversations import Catalogue, Change
from reflexion_ui.store.folder import ID, Folder, Value, file_name, folder_name
from reflexion_ui.store.migrations import Json, migrate

ERASED = "erased"


class Store(Folder):
    def __init__(self, data_dir: Path, user: str, folder: Path | None = None) -> None:
        super().__init__(
            folder or data_dir / "users" / folder_name(user),
            upgrades={Lesson: self._upgrade_lessons, Conversation: _upgrade_conversations},
        )
        self.user = user
        self._catalogue = Catalogue(self)

    def neighbours(self) -> Iterator["Store"]:
        """The stores of everyone else in this data folder. Their `user` is empty, since no name is stored."""
        for folder in self.folder.parent.iterdir():
            if folder.is_dir() and folder != self.folder:
                yield Store(folder.parent.parent, "", folder)

    def size(self) -> int:
        """The folder's size in bytes, without the caches."""
        with self.locked():
            self._catalogue.catch_up()
            others = [*self.folder.glob("*.json"), *self.folder.glob("documents/*.json")]
            return self._catalogue.bytes_on_disk + sum(path.stat().st_size for path in others)

    # Conversations

    def conversations(self) -> list[Conversation]:
        """Every conversation, newest first. It looks at every file."""
        with self.locked():
            self._catalogue.read_all()
            return self._catalogue.newest()

    def latest_conversations(self, most: int | None = None) -> list[Conversation]:
        """The conversations, newest first. It looks at the files only if another program has written one."""
        with self.locked():
            self._catalogue.catch_up()
            return self._catalogue.newest(most)

    def watch_conversations(self) -> Callable[[], dict[str, Conversation | None]]:
        """A function that gives the conversations changed since its last call, with None for a deleted one."""
        with self.locked():
            changed = self._catalogue.watch()

        def changes() -> dict[str, Conversation | None]:
            with self.locked():
                self._catalogue.catch_up()
                found = {key: self._catalogue.by_id.get(key) for key in changed}
                changed.clear()
                return found

        return changes

    def find_conversation(self, conversation_id: str | None) -> Conversation | None:
        if not (conversation_id and ID.fullmatch(conversation_id)):
            return None
        with self.locked():
            return self._catalogue.read(conversation_id)

    def conversation(self, conversation_id: str) -> Conversation:
        if conversation := self.find_conversation(conversation_id):
            return conversation
        raise InputError(f"There is no conversation {conversation_id!r}. It may have been deleted; start a new one.")

    def save_conversation(self, conversation: Conversation) -> None:
        """Read the conversation under the same lock, so that it has the unsaved changes in it."""
        with self.writing(), self._catalogue.changing(conversation.id):
            self.save_records(f"conversations/{file_name(conversation.id)}", Conversation, [conversation])

    def delete_conversation(self, conversation_id: str) -> None:
        conversation = self.conversation(conversation_id)
        with self.writing(), self._catalogue.changing(conversation.id):
            (self.folder / "conversations" / f"{file_name(conversation_id)}.json").unlink()
            self.delete_prompts(conversation_id)

    def turns(self) -> list[Turn]:
        return [turn for conversation in self.conversations() for turn in conversation.turns]

    def turn(self, turn_id: str) -> Turn:
        with self.locked():
            for turn in self._catalogue.turns_around(turn_id):
                if turn.id == turn_id:
                    return turn
        raise _unknown("turn", turn_id)

    def attempt(self, attempt_id: str) -> tuple[Turn, Attempt]:
        with self.locked():
            for turn in self._catalogue.turns_around(attempt_id):
                if attempt := turn.attempt(attempt_id):
                    return turn, attempt
        raise _unknown("attempt", attempt_id)

    def update_turn(self, turn: Turn, change: Change, later: bool = False) -> Turn:
        """Change the turn as it now stands, so that nobody else's write is lost.

        A change for `later` counts at once, and reaches the disk with the conversation's next write.
        """
        with self.locked():
            conversation = self.conversation(turn.conversation_id)
            current = conversation.turn(turn.id) or self.turn(turn.id)
            changed = change(current)
            if changed == current:
                return current
            if later:
                self._catalogue.change_later(conversation.with_turn(changed), turn.id, change)
            else:
                self.save_conversation(conversation.with_turn(changed))
            return changed

    def save_changes(self, *conversation_ids: str) -> None:
        """Write the changes that were left for later, in these conversations or in all."""
        with self.locked():
            for key in conversation_ids or list(self._catalogue.unsaved):
                if key in self._catalogue.unsaved and (conversation := self._catalogue.read(key)):
                    self.save_conversation(conversation)

    def remove_turn(self, turn: Turn) -> None:
        with self.locked():
            conversation = self.conversation(turn.conversation_id)
            if rest := tuple(other for other in conversation.turns if other.id != turn.id):
                self.save_conversation(conversation.but(turns=rest))
            else:
                self.delete_conversation(conversation.id)

    # Prompts are cached apart from their conversation, which each of them would otherwise repeat.

    def save_prompt(self, turn: Turn, attempt_id: str, messages: Sequence[tuple[str, str]]) -> None:
        self.cache(_prompt_name(turn, attempt_id), json.dumps(messages).encode())

    def prompt(self, turn: Turn, attempt_id: str) -> list[tuple[str, str]]:
        with contextlib.suppress(ValueError):
            return [(role, text) for role, text in json.loads(self.cached(_prompt_name(turn, attempt_id)) or b"[]")]
        return []

    def delete_prompts(self, conversation_id: str) -> None:
        shutil.rmtree(self.folder / "cache" / "prompts" / file_name(conversation_id), ignore_errors=True)

    # Lessons and wordings

    def lessons(self) -> Mapping[str, Lesson]:
        return self.records("lessons", Lesson)

    def save_lessons(self, put: Iterable[Lesson], drop: Iterable[str] = ()) -> None:
        self.save_records("lessons", Lesson, put, drop)

    def hold_lessons(self, put: Iterable[Lesson], drop: Iterable[str] = ()) -> None:
        self.hold_records("lessons", Lesson, put, drop)

    def save_taught(self) -> None:
        """Write the held lessons and wordings. Unlike `save_held`, it raises if that fails."""
        self._write_held("lessons")
        self._write_held("wordings")

    def note_erased(self, lessons: Iterable[Lesson]) -> None:
        """Record the ids of erased lessons and their sources. This also makes the backup drop its older snapshots."""
        ids = [key for lesson in lessons for key in (lesson.id, *(source.id for source in lesson.sources))]
        self.save_values(ERASED, dict.fromkeys(ids, True))

    def was_erased(self, record_id: str) -> bool:
        return record_id in self.records(ERASED, Value)

    def wordings(self) -> Mapping[str, Wording]:
        return self.records("wordings", Wording)

    def save_wordings(self, put: Iterable[Wording], drop: Iterable[str] = ()) -> None:
        self.save_records("wordings", Wording, put, drop)

    def hold_wordings(self, put: Iterable[Wording], drop: Iterable[str] = ()) -> None:
        self.hold_records("wordings", Wording, put, drop)

    # Documents

    def documents(self) -> list[Document]:
        """Every document, oldest first."""
        with self.locked():
            files = [self.records(f"documents/{key}", Document) for key in self.ids_in("documents")]
        return sorted((one for file in files for one in file.values()), key=lambda document: document.created_at)

    def save_document(self, document: Document) -> None:
        self.save_records(f"documents/{file_name(document.id)}", Document, [document])

    def delete_document(self, document: Document) -> None:
        with self.writing():
            (self.folder / "documents" / f"{file_name(document.id)}.json").unlink(missing_ok=True)

    def _upgrade_lessons(self, written_in: int, lessons: list[Json]) -> None:
        migrate(written_in, lessons, [conversation.model_dump(mode="json") for conversation in self.conversations()])


def _upgrade_conversations(written_in: int, conversations: list[Json]) -> None:
    migrate(written_in, [], conversations)


def _unknown(kind: str, record_id: str) -> InputError:
    return InputError(
        f"There is no {kind} {record_id!r}. It may have been deleted.", hint="Check the id, and the data folder."
    )


def _prompt_name(turn: Turn, attempt_id: str) -> str:
    return f"prompts/{file_name(turn.conversation_id)}/{file_name(attempt_id)}"
