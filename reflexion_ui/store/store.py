"""One person's data: a file for each conversation, and one each for lessons, wordings, settings and the like."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from reflexion_ui.core.documents import Document
from reflexion_ui.core.lessons import Lesson, Wording
from reflexion_ui.store.conversations import Conversations
from reflexion_ui.store.folder import Value, file_name, folder_name
from reflexion_ui.store.migrations import Json, migrate

ERASED = "erased"


class Store(Conversations):
    def __init__(self, data_dir: Path, user: str, folder: Path | None = None) -> None:
        super().__init__(folder or data_dir / "users" / folder_name(user))
        self.user = user
        self._upgrades[Lesson] = self._upgrade_lessons

    def neighbours(self) -> Iterator["Store"]:
        """Everyone else's in this data folder. Their names cannot be known."""
        for folder in self.folder.parent.iterdir():
            if folder.is_dir() and folder != self.folder:
                yield Store(folder.parent.parent, "", folder)

    def lessons(self) -> Mapping[str, Lesson]:
        return self.records("lessons", Lesson)

    def save_lessons(self, put: Iterable[Lesson], drop: Iterable[str] = ()) -> None:
        self.save_records("lessons", Lesson, put, drop)

    def hold_lessons(self, put: Iterable[Lesson], drop: Iterable[str] = ()) -> None:
        self.hold_records("lessons", Lesson, put, drop)

    def save_taught(self) -> None:
        """Unlike `save_held`, it raises if the lessons and wordings cannot be written."""
        self._write_held("lessons")
        self._write_held("wordings")

    def note_erased(self, lessons: Iterable[Lesson]) -> None:
        """Only their ids, and those of their sources. Each call also makes the backup drop its older snapshots."""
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

    def documents(self) -> list[Document]:
        """Oldest first."""
        with self.locked():
            files = [self._records(f"documents/{key}", Document) for key in self._records_in("documents")]
        return sorted((one for file in files for one in file.values()), key=lambda document: document.created_at)

    def save_document(self, document: Document) -> None:
        self.save_records(f"documents/{file_name(document.id)}", Document, [document])

    def delete_document(self, document: Document) -> None:
        with self.writing():
            (self.folder / "documents" / f"{file_name(document.id)}.json").unlink(missing_ok=True)

    def _upgrade_lessons(self, written_in: int, lessons: list[Json]) -> None:
        migrate(written_in, lessons, [conversation.model_dump(mode="json") for conversation in self.conversations()])
