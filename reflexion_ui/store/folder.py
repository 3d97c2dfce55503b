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
    value: Any


class Folder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._threads = threading.RLock()
        self._processes = folder_lock(folder)
        self._lock_failure: OSError | None = None
        self._files: dict[str, RecordFile[Any]] = {}
        self._holding: set[str] = set()
        self._upgrades: dict[type, Upgrade] = {}
        with self._explained():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this from a read to the write that depends on it. A folder that cannot be locked can still be read."""
        with self._threads, self._explained(), contextlib.ExitStack() as stack:
            try:
                stack.enter_context(self._processes)
                self._lock_failure = None
            except filelock.Timeout:
                raise
            except OSError as error:
                self._lock_failure = error
            yield

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        with self.locked():
            if self._lock_failure:
                raise self._lock_failure
            yield

    def records(self, name: str, kind: type[E]) -> Mapping[str, E]:
        """It is the same object until they change."""
        with self.locked():
            return self._records(name, kind)

    def save_records(self, name: str, kind: type[E], put: Iterable[E] = (), drop: Iterable[str] = ()) -> None:
        with self.writing():
            self._records(name, kind)
            self._files[name].write(put, drop)

    def hold_records(self, name: str, kind: type[E], put: Iterable[E] = (), drop: Iterable[str] = ()) -> None:
        """For what can be worked out again from other files. It counts at once, and `save_held` writes it."""
        with self.locked():
            self._records(name, kind)
            self._files[name].hold(put, drop)
            self._holding.add(name)

    def save_held(self, *names: str) -> None:
        """Of these files, or of all. What finds no room stays held for the next time."""
        with self.locked():
            for name in [one for one in self._holding if one in names or not names]:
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

    def cached(self, name: str) -> bytes | None:
        with contextlib.suppress(OSError):
            return (self.folder / "cache" / name).read_bytes()
        return None

    def cache(self, name: str, content: bytes) -> None:
        """Keep something that can be made again, so failing to is no error."""
        with contextlib.suppress(StoreError), self.writing():
            write_atomically(self.folder / "cache" / name, content)

    def erase(self, but_for: Iterable[str] = ()) -> None:
        """Every file, but for the records of these names."""
        kept = {".lock", *(f"{name}.json" for name in but_for)}
        with self.writing():
            files = [path for path in self.folder.rglob("*") if path.is_file() and path.name not in kept]
            for path in sorted(files, key=lambda path: path.suffix != ".spare"):  # or a spare would bring one back
                path.unlink()
            self._files, self._holding = {}, set()

    def damaged_files(self) -> list[Path]:
        return sorted(self.folder.rglob("*.damaged"))

    def _write_held(self, name: str) -> None:
        with self.locked():
            if name in self._holding:
                self._records(name, self._files[name].kind)
                if self._files[name].held:
                    self.save_records(name, self._files[name].kind)
                self._holding.remove(name)

    def _records_in(self, subfolder: str) -> list[str]:
        """The ids that its files are named by."""
        return [path.stem for path in (self.folder / subfolder).glob("*.json") if ID.fullmatch(path.stem)]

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
    if not ID.fullmatch(record_id):
        raise InputError(f"{record_id!r} is not an id that reflexion-ui gave. The data was changed by hand.")
    return record_id


def folder_lock(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder / ".lock", timeout=30)


def folder_name(user: str) -> str:
    """Safe on every file system, and distinct even where case is ignored."""
    readable = re.sub(r"[^a-z0-9]+", "-", user.lower())[:32].strip("-")
    return f"{readable}-{hashlib.sha256(user.encode(errors='replace')).hexdigest()[:16]}"
