"""One person's documents, and the embedding of their passages."""

import contextlib
import os
import threading
from collections.abc import Sequence
from pathlib import Path

from reflexion_ui.core.documents import Document
from reflexion_ui.errors import InputError, ReflexionError
from reflexion_ui.files.documents import read_document
from reflexion_ui.memory import passages
from reflexion_ui.memory.memory import Memory
from reflexion_ui.store.store import Store


class Library:
    def __init__(self, store: Store, memory: Memory) -> None:
        self._store, self._memory = store, memory
        self._starting: threading.Thread | None = None

    def attach(self, files: Sequence[str | os.PathLike[str]], encoding: str | None) -> list[Document]:
        read = [read_document(Path(file), encoding) for file in files]
        if len({document.name for document in read}) < len({Path(file).resolve() for file in files}):
            raise InputError("Two of the documents have the same name, so one would replace the other. Rename it.")
        saved = []
        for document in read:
            with self._store.locked():
                older = [one for one in self._store.documents() if one.name == document.name]
                saved.append(document.but(id=older[0].id, published=older[0].published) if older else document)
                self._store.save_document(saved[-1])
        if saved:
            self._starting = threading.Thread(target=self._start_indexing, args=(saved,))
            self._starting.start()
        return saved

    def detach(self, document: str) -> None:
        if not (found := [one for one in self._store.documents() if document in (one.id, one.name)]):
            raise InputError(f"There is no document {document!r}.", hint="`reflexion-ui documents` lists them.")
        self._store.delete_document(found[0])

    def indexing(self) -> dict[str, float]:
        """For each document that is being embedded, the share that is done. Until then, its words find it."""
        index = self._memory.open_index
        if not ((self._starting and self._starting.is_alive()) or (index and index.filling)):
            return {}
        shares = {one.id: index.share_embedded(_texts([one])) if index else 0 for one in self._store.documents()}
        return {key: share for key, share in shares.items() if share < 1}

    def close(self) -> None:
        if self._starting:
            self._starting.join()

    def _start_indexing(self, documents: Sequence[Document]) -> None:
        with contextlib.suppress(ReflexionError):  # the next question reports an embedder that cannot be had
            self._memory.index().fill(_texts(documents))


def _texts(documents: Sequence[Document]) -> list[str]:
    return [passages.searched_text(passage) for document in documents for passage in document.passages]
