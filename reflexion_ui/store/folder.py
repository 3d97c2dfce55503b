"""One person's folder: its lock, its files of records, and what is done about a damaged one."""

import contextlib
import hashlib
import logging
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from reflexion_ui.core.record import Entity
from reflexion_ui.errors import InputError, StoreError
from reflexion_ui.store import damage
from reflexion_ui.store.record_file import E, RecordFile, Upgrade, write_atomically

log = logging.getLogger(__name__)

ID = re.compile(r"[0-9a-f]{16}")
IRREPLACEABLE = ("lessons", "wordings", "settings", "keys")  # they have a spare copy


class Value(Entity, frozen=True):
    """Any JSON value, stored under its id."""

    value: Any


class Folder:
    """Named files of records. A save is on disk when it returns. What is held waits in memory for a later save."""

    def __init__(self, folder: Path, upgrades: Mapping[type, Upgrade] | None = None) -> None:
        self.folder = folder
        self._upgrades = upgrades or {}
        self._thread_lock = threading.RLock()
        self._file_lock = folder_lock(folder)
        self._lock_failure: OSError | None = None
        self._files: dict[str, RecordFile[Any]] = {}
        with self._explained():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this from a read to the write that depends on it. A folder that cannot be locked can still be read."""
        with self._thread_lock, self._explained(), contextlib.ExitStack() as stack:
            try:
                if not self._file_lock.is_locked:
                    stack.enter_context(self._file_lock)
                self._lock_failure = None
            except filelock.Timeout:
                raise
            except OSError as error:
                self._lock_failure = error
            yield

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Like `locked`, but it raises if the folder cannot be locked."""
        with self.locked():
            if self._lock_failure:
                raise self._lock_failure
            yield

    def records(self, name: str, kind: type[E]) -> Mapping[str, E]:
        """A file's records by id. The mapping is the same object until they change."""
        with self.locked():
            return self._records(name, kind)

    def save_records(self, name: str, kind: type[E], put: Iterable[E] = (), drop: Iterable[str] = ()) -> None:
        with self.writing():
            self._records(name, kind)
            self._files[name].write(put, drop)

    def hold_records(self, name: str, kind: type[E], put: Iterable[E] = (), drop: Iterable[str] = ()) -> None:
        """Change records in memory only, until `save_held`. Use it for what can be derived again from other files."""
        with self.locked():
            self._records(name, kind)
            self._files[name].hold(put, drop)

    def save_held(self, *names: str) -> None:
        """Write the held changes of these files, or of all. What cannot be written stays held."""
        with self.locked():
            for name in names or [name for name, file in self._files.items() if file.held]:
                try:
                    self._write_held(name)
                except StoreError as error:
                    log.warning("%s.json will be brought up to date later. %s", name, error)

    def values(self, name: str) -> dict[str, Any]:
        return {key: record.value for key, record in self.records(name, Value).items()}

    def save_values(self, name: str, values: Mapping[str, Any]) -> None:
        self.save_records(name, Value, _as_records(values))

    def hold_values(self, name: str, values: Mapping[str, Any]) -> None:
        self.hold_records(name, Value, _as_records(values))

    def ids_in(self, subfolder: str) -> list[str]:
        """The ids of the records in a subfolder that has one file for each."""
        return [path.stem for path in (self.folder / subfolder).glob("*.json") if ID.fullmatch(path.stem)]

    def single_record(self, name: str, kind: type[E]) -> tuple[E | None, int]:
        """The record of a file that holds only one, and the file's size. The caller holds the lock."""
        for record in self._records(name, kind).values():
            return record, self._files[name].size
        del self._files[name]  # or each unknown id that is asked for would take up memory
        return None, 0

    def cached(self, name: str) -> bytes | None:
        with contextlib.suppress(OSError):
            return (self.folder / "cache" / name).read_bytes()
        return None

    def cache(self, name: str, content: bytes) -> None:
        """Keep something that can be made again, so failing to is no error."""
        with contextlib.suppress(StoreError), self.writing():
            write_atomically(self.folder / "cache" / name, content)

    def erase(self, but_for: Iterable[str] = ()) -> None:
        """Delete every file, but for the files of records with these names."""
        kept = {".lock", *(f"{name}.json" for name in but_for)}
        with self.writing():
            files = [path for path in self.folder.rglob("*") if path.is_file() and path.name not in kept]
            for path in sorted(files, key=lambda path: path.suffix != ".spare"):  # or a spare would bring one back
                path.unlink()
            self._files = {}

    def damaged_files(self) -> list[Path]:
        return sorted(self.folder.rglob("*.damaged"))

    def _write_held(self, name: str) -> None:
        with self.locked():
            file = self._files.get(name)
            if file and file.held:
                self._records(name, file.kind)  # if another program has written the file, this drops what was held
            if file and file.held:
                self.save_records(name, file.kind)

    def _records(self, name: str, kind: type[E]) -> Mapping[str, E]:
        if name not in self._files:
            path = self.folder / f"{name}.json"
            self._files[name] = RecordFile(path, kind, name in IRREPLACEABLE, self._upgrades.get(kind))
        try:
            return self._files[name].read()
        except ValueError:
            return damage.recover(self._files[name])

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn a failure of the disk or the lock into a message that says what to do."""
        try:
            yield
        except filelock.Timeout as error:
            raise StoreError(f"Another program keeps {self.folder} locked. Close it and try again.") from error
        except OSError as error:
            raise StoreError(
                f"{self.folder} cannot be used: {error.strerror}. Free some space, fix its permissions, "
                "or choose another folder with --data-dir."
            ) from error


def _as_records(values: Mapping[str, Any]) -> list[Value]:
    return [Value(id=key, value=value) for key, value in values.items()]


def file_name(record_id: str) -> str:
    """The id, once it is known to be safe as a file's name."""
    if not ID.fullmatch(record_id):
        raise InputError(f"{record_id!r} is not an id that reflexion-ui gave. The data was changed by hand.")
    return record_id


def folder_lock(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder / ".lock", timeout=30)


def folder_name(user: str) -> str:
    """A name that is safe on every file system, and distinct even where case is ignored."""
    readable = re.sub(r"[^a-z0-9]+", "-", user.lower())[:32].strip("-")
    return f"{readable}-{hashlib.sha256(user.encode(errors='replace')).hexdigest()[:16]}"
