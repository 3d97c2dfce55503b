"""One TinyDB file of records: held in memory, written atomically, read again when it changes."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

import pydantic_core
from tinydb import Storage, TinyDB

from reflexion_ui.core.errors import StoreError
from reflexion_ui.core.record import Entity, new_id
from reflexion_ui.store.migrations import FORMAT, Json

RESTORED = ".restored.damaged"

E = TypeVar("E", bound=Entity)
Tables = dict[str, dict[str, Any]]
Upgrade = Callable[[int, list[Json]], None]
"""Changes the records that were written in an older format. The file follows when it is next written."""


class AtomicStorage(Storage):
    """Changes gather in memory until `commit`, so that several of them reach the disk as one."""

    def __init__(self, path: Path, tables: Tables) -> None:
        self._path = path
        self._tables = tables

    def read(self) -> Tables:
        return self._tables

    def write(self, data: Tables) -> None:
        self._tables = data

    def commit(self) -> bytes:
        write_atomically(self._path, content := pydantic_core.to_json(self._tables))
        return content


class RecordFile(Generic[E]):
    """The caller holds the folder's lock."""

    def __init__(self, path: Path, kind: type[E], spare: bool = False, upgrade: Upgrade | None = None) -> None:
        self.path = path
        self._spare = path.with_suffix(".spare") if spare else None
        self._kind, self._upgrade = kind, upgrade
        self._stamp: object = "unread"

    def read(self) -> Mapping[str, E]:
        """The records by id. It is the same object until they change. Raises ValueError for a damaged file."""
        stamp = _stamp(self.path)
        if stamp != self._stamp:
            content = self.path.read_bytes() if stamp else b""
            tables = json.loads(content) if stamp else {"meta": {"1": {"format": FORMAT}}}
            try:
                self._check_format(version := tables["meta"]["1"]["format"])
                if version < FORMAT and self._upgrade:
                    self._upgrade(version, stored := list(tables.get("records", {}).values()))
                    tables["records"] = {str(number): record for number, record in enumerate(stored, 1)}
                self._db = TinyDB(self.path, tables, storage=AtomicStorage)
                documents = self._db.table("records").all()
                self._records = {document["id"]: self._kind.model_validate(document) for document in documents}
            except (LookupError, TypeError, AttributeError) as error:
                raise ValueError("not a file of records") from error
            self._doc_ids = {document["id"]: document.doc_id for document in documents}
            self._stamp = stamp
            self._keep_spare(content)
        return self._records

    def set_aside(self) -> Path:
        """Rename a damaged file, and put its spare copy in its place if there is one."""
        spare = self._spare if self._spare and self._spare.exists() else None
        aside = self.path.rename(self.path.with_suffix(f".{new_id()}{RESTORED if spare else '.damaged'}"))
        if spare:
            spare.rename(self.path)
        return aside

    def write(self, put: Iterable[E] = (), drop: Iterable[str] = ()) -> None:
        records = dict(self.read())
        changed = {record.id: record for record in put}
        documents = {key: record.model_dump(mode="json") for key, record in changed.items()}
        table = self._db.table("records")
        self._stamp = "unread"  # if anything below fails, the disk is the truth

        self._db.table("meta").update({"format": FORMAT})
        if known := [self._doc_ids[key] for key in documents if key in records]:
            table.update(lambda document: document.update(documents[document["id"]]), doc_ids=known)
        if new := [key for key in documents if key not in records]:
            self._doc_ids.update(zip(new, table.insert_multiple(documents[key] for key in new), strict=True))
        records.update(changed)
        if dropped := [self._doc_ids.pop(key) for key in drop if records.pop(key, None)]:
            table.remove(doc_ids=dropped)

        assert isinstance(self._db.storage, AtomicStorage)
        self._keep_spare(self._db.storage.commit())
        self._records, self._stamp = records, _stamp(self.path)

    def _keep_spare(self, content: bytes) -> None:
        with contextlib.suppress(OSError):  # the file itself is safe, and the next write tries again
            if self._spare and not content:
                self._spare.unlink(missing_ok=True)
            elif self._spare and not (self._spare.exists() and self._spare.read_bytes() == content):
                write_atomically(self._spare, content)

    def _check_format(self, version: int) -> None:
        if version > FORMAT:
            raise StoreError(f"{self.path} was written by a newer reflexion-ui (format {version}). Upgrade to open it.")


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.tmp")
    try:
        with scratch.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)
    if os.name == "posix":  # the new name is durable only once its folder is synced
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _replace(source: Path, target: Path) -> None:
    for _ in range(10 if os.name == "nt" else 0):  # virus scanners hold fresh files open for a moment
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(0.05)
    return os.replace(source, target)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        stat = path.stat()
    except FileNotFoundError:
        return None
    return stat.st_mtime_ns, stat.st_size, stat.st_ino
