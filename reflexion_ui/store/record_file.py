"""One TinyDB file of records: held in memory, written atomically, read again when it changes."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import pydantic_core
from tinydb import Storage, TinyDB

from reflexion_ui.core.record import Entity
from reflexion_ui.errors import StoreError
from reflexion_ui.store.migrations import FORMAT, Json

E = TypeVar("E", bound=Entity)
Tables = dict[str, dict[str, Any]]
Upgrade = Callable[[int, list[Json]], None]
"""Changes the records that were written in an older format. The file follows when it is next written."""


class Stamp(NamedTuple):
    """What tells one version of a file from the next."""

    time: int
    size: int
    inode: int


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
        content = pydantic_core.to_json(self._tables)
        write_atomically(self._path, content)
        return content


class RecordFile(Generic[E]):
    """A file of records of one kind, and perhaps its spare copy. The caller holds the folder's lock."""

    def __init__(self, path: Path, kind: type[E], spare: bool = False, upgrade: Upgrade | None = None) -> None:
        self.path, self.kind = path, kind
        self.spare = path.with_suffix(".spare") if spare else None
        self.held: dict[str, E | None] = {}
        """The changes that are only in memory, with None for a dropped record. Another program's write ends them."""
        self._upgrade = upgrade
        self._stamp: Stamp | None = None
        self._is_read = False

    @property
    def size(self) -> int:
        return self._stamp.size if self._stamp else 0

    def read(self) -> Mapping[str, E]:
        """The records by id. It is the same object until they change. Raises ValueError for a damaged or lost file."""
        stamp = stamp_of(self.path)
        if stamp != self._stamp:
            self.held, self._is_read = {}, False
        if not self._is_read:
            if not stamp and self.spare and self.spare.exists():
                raise ValueError("only its spare is there")
            content = self.path.read_bytes() if stamp else None
            self._records = _changed(self._load(content), self.held)
            self._stamp, self._is_read = stamp, True
            if content:
                self._keep_spare(content)
        return self._records

    def read_spare(self) -> Mapping[str, E] | None:
        """The spare's records, which stand in until the file itself changes. None if the spare is damaged."""
        assert self.spare
        try:
            self._records = self._load(self.spare.read_bytes())
        except ValueError:
            return None
        self._stamp, self._is_read = stamp_of(self.path), True
        return self._records

    def hold(self, put: Iterable[E] = (), drop: Iterable[str] = ()) -> None:
        changes = _changes(put, drop)
        self._records = _changed(self.read(), changes)
        self.held |= changes

    def write(self, put: Iterable[E] = (), drop: Iterable[str] = ()) -> None:
        """Write these changes together with the held ones."""
        before, new = self.read(), _changes(put, drop)
        changes = self.held | new
        documents = {key: record.model_dump(mode="json") for key, record in changes.items() if record}
        table = self._db.table("records")
        self._is_read = False  # if anything below fails, the disk is the truth

        self._db.table("meta").update({"format": FORMAT})
        if known := [self._doc_ids[key] for key in documents if key in self._doc_ids]:
            table.update(lambda document: document.update(documents[document["id"]]), doc_ids=known)
        if added := [key for key in documents if key not in self._doc_ids]:
            self._doc_ids.update(zip(added, table.insert_multiple(documents[key] for key in added), strict=True))
        if dropped := [key for key in changes if key not in documents and key in self._doc_ids]:
            table.remove(doc_ids=[self._doc_ids.pop(key) for key in dropped])

        assert isinstance(self._db.storage, AtomicStorage)
        content = self._db.storage.commit()
        if self.spare and dropped:  # what was erased must not outlast a failure to renew the spare
            self.spare.unlink(missing_ok=True)
        self._keep_spare(content)
        self._records, self.held = _changed(before, new), {}
        self._stamp, self._is_read = stamp_of(self.path), True

    def _load(self, content: bytes | None) -> dict[str, E]:
        try:
            tables = {"meta": {"1": {"format": FORMAT}}} if content is None else json.loads(content)
            version = tables["meta"]["1"]["format"]
            if version > FORMAT:
                raise StoreError(
                    f"{self.path} was written by a newer reflexion-ui (format {version}). Upgrade to open it."
                )
            if version < FORMAT and self._upgrade:
                stored = list(tables.get("records", {}).values())
                self._upgrade(version, stored)
                tables["records"] = {str(number): record for number, record in enumerate(stored, 1)}
            self._db = TinyDB(self.path, tables, storage=AtomicStorage)
            documents = self._db.table("records").all()
            self._doc_ids = {document["id"]: document.doc_id for document in documents}
            return {document["id"]: self.kind.model_validate(document) for document in documents}
        except (LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError("not a file of records") from error

    def _keep_spare(self, content: bytes) -> None:
        with contextlib.suppress(OSError):  # the file itself is safe, and the next write tries again
            if self.spare and not (self.spare.exists() and self.spare.read_bytes() == content):
                write_atomically(self.spare, content)


def _changes(put: Iterable[E], drop: Iterable[str]) -> dict[str, E | None]:
    return {**{record.id: record for record in put}, **dict.fromkeys(drop)}


def _changed(records: Mapping[str, E], changes: Mapping[str, E | None]) -> Mapping[str, E]:
    if not changes:
        return records
    changed = dict(records)
    for key, record in changes.items():
        if record:
            changed[key] = record
        else:
            changed.pop(key, None)
    return changed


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
    if os.name == "nt":  # virus scanners hold fresh files open for a moment
        for _ in range(10):
            try:
                return os.replace(source, target)
            except PermissionError:
                time.sleep(0.05)
    return os.replace(source, target)


def stamp_of(path: Path) -> Stamp | None:
    try:
        stat = path.stat()
    except FileNotFoundError:
        return None
    return Stamp(stat.st_mtime_ns, stat.st_size, stat.st_ino)
