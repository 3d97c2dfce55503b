"""Each person's share of the server: their system, their limits and their work in the background."""

import contextlib
import hashlib
import shutil
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from reflexion_ui.core.inbox import Entry
from reflexion_ui.core.team import Member
from reflexion_ui.errors import LimitError, ReflexionError
from reflexion_ui.server import identity, messages, quotas
from reflexion_ui.server.jobs import Jobs
from reflexion_ui.server.quotas import Quota
from reflexion_ui.store import visits
from reflexion_ui.store.folder import folder_name
from reflexion_ui.store.store import Store
from reflexion_ui.system import archive
from reflexion_ui.system.reflexion_system import ReflexionSystem

GRACE_SECONDS = 15  # a reload takes less, so a page that is silent for longer has been closed
IDLE_SECONDS = 15 * 60
EXPIRY_DAYS = 7
MOST_OPEN = 1000
SWEEP_SECONDS = 60
FULL, TIDIED = 0.9, 0.8  # of the storage; apart, so that not every question has to tidy up

Lock = AbstractContextManager[bool]


class Session:
    def __init__(self, system: ReflexionSystem, quota: Quota | None = None) -> None:
        self.system, self._quota = system, quota
        self.is_owner = quota is None
        self.is_anonymous = system.settings.user.startswith(identity.ANONYMOUS)
        self.seen = time.monotonic()
        self.tag = hashlib.sha256(system.settings.user.encode(errors="replace")).hexdigest()[:16]
        """Tells the browser whose drafts it holds."""
        self.receipts: deque[str] = deque(maxlen=20)
        """The tickets of the forms that were saved last. The browser keeps a draft until it sees its ticket."""
        self.jobs = Jobs(system, self._deserted, self.is_owner)
        self.tour: Session | None = None
        """The tour has data of its own, in a temporary folder, so that its made-up lesson reaches nobody."""

    def admit(self, *texts: str, adds: int | None = None, counted: bool = True) -> None:
        if self._quota:
            self._quota.admit(*texts, adds=adds, counted=counted)

    def acknowledge(self, click: Mapping[str, Any]) -> None:
        if ticket := click.get("ticket"):
            self.receipts.append(str(ticket)[:32])

    def told(self, error: Exception) -> str:
        return messages.told(error, self.is_owner)

    def restore(self, path: Path) -> dict[str, int] | None:
        """Restores an archive, and returns what it added. None if the file is no archive."""
        if not (packed := archive.read(path)):
            return None
        if self._quota:
            self._quota.admit_archive(archive.growth(self.system, packed))
        return archive.unpack(self.system, packed, path.name)

    def configure(self, **changes: Any) -> None:
        self.admit(*(value for value in changes.values() if isinstance(value, str)), counted=False)
        self.system.preferences.change(**changes)

    def keep_drafts(self, **drafts: Any) -> None:
        """A draft past the limit is dropped in silence. The person hears of the limit when they save it."""
        with contextlib.suppress(LimitError):
            self.admit(*map(str, drafts.values()), counted=False)
            self.system.preferences.keep_drafts(**drafts)

    @contextlib.contextmanager
    def uploaded(self, files: Sequence[str]) -> Iterator[list[Path]]:
        """Yields the paths of uploads, and then deletes them, since anyone may fetch what Gradio keeps."""
        paths = list(map(Path, files))
        try:
            self.admit()
            yield paths
        finally:
            for path in paths:
                with contextlib.suppress(OSError):
                    path.unlink()

    def admit_files(self, *paths: Path) -> None:
        self.admit(adds=sum(path.stat().st_size for path in paths if path.exists()), counted=False)

    def holding(self, conversation_id: str | None) -> "Session":
        """The tour's session if that conversation is the tour's, and else this one."""
        if self.tour and self.tour.system.chats.find(conversation_id):
            self.tour.seen = self.seen
            return self.tour
        return self

    def start_tour(self, owner: ReflexionSystem) -> "Session":
        self.end_tour()
        folder, user = tempfile.mkdtemp(prefix="reflexion-tour-"), self.system.settings.user
        system = ReflexionSystem(data_dir=folder, user=user, engine=owner.engine, parent=owner)
        system.preferences.change(memory=True, grounded=False, rubric="")
        self.tour = Session(system, self._quota)
        return self.tour

    def end_tour(self) -> None:
        tour, self.tour = self.tour, None
        if tour:
            tour.close()
            shutil.rmtree(tour.system.settings.data_dir, ignore_errors=True)

    def close(self) -> None:
        self.end_tour()
        self.jobs.stop()
        self.system.close()

    def _deserted(self) -> bool:
        return time.monotonic() - self.seen > GRACE_SECONDS


def visitor(owner: ReflexionSystem, name: str, member: Member | None = None) -> Session:
    """A session with private data and limits, on the owner's models and shared memory."""
    system = ReflexionSystem(
        data_dir=owner.settings.data_dir, user=name, engine=owner.engine, parent=owner, member=member
    )
    return Session(system, Quota(system.store.size))


class Sessions:
    def __init__(self, owner: ReflexionSystem) -> None:
        self._owner = Session(owner)
        self._open: dict[str, Session] = {}
        self._lock = threading.Lock()
        self._locks: WeakValueDictionary[str, Lock] = WeakValueDictionary()
        self._closed = threading.Event()
        threading.Thread(target=self._keep_sweeping, daemon=True).start()

    @property
    def has_visitors(self) -> bool:
        return bool(self._open)

    def of(self, name: str | None, member: Member | None = None) -> Session:
        """A visitor's session, which is opened if need be, or for None the owner's."""
        with self._lock_of(name or self._owner.system.settings.user):
            if name and name not in self._open:
                self._admit(name)
                self._open[name] = _note_visit(visitor(self._owner.system, name, member))
            session = self._open[name] if name else self._owner
            session.seen = time.monotonic()
            return session

    def erase(self, session: Session) -> bool:
        """Delete all of a visitor's data. Returns whether there was any."""
        if session.is_owner:
            return False
        with self._closing(session) as store:
            had_any = any(path.stem != visits.FILE for path in store.folder.rglob("*.json"))
            store.erase()
        return had_any

    def leave(self, session: Session) -> None:
        """Deletes the data of a visitor who can never come back, but for what the team still needs."""
        with self._closing(session) as store:
            visits.clear(store.folder, self._is_needed)

    def make_room(self, session: Session) -> None:
        """Deletes old chats when the storage is nearly full, since a program cannot tidy up for itself."""
        if not session.is_owner and session.system.store.size() > FULL * quotas.STORAGE:
            session.system.outbox.keep_only(self._is_needed)
            session.system.chats.make_room(int(TIDIED * quotas.STORAGE))

    def sweep(self) -> None:
        """Save what a full disk kept back, let go of idle visitors, and delete the data of those who stay away."""
        self._owner.system.chats.catch_up()
        for name, session in list(self._open.items()):
            session.system.chats.catch_up()
            with self._lock_of(name), contextlib.suppress(ReflexionError):
                if time.monotonic() - session.seen > IDLE_SECONDS and not session.system.chats.runs():
                    self._open.pop(name, None)
                    _note_visit(session).close()
        for folder in visits.noted(self._owner.system.settings.data_dir):
            with self._lock_of_folder(folder.name):
                visits.expire(folder, EXPIRY_DAYS * 86400, list(self._open), self._is_needed)

    def close(self) -> None:
        self._closed.set()
        for session in [*self._open.values(), self._owner]:
            session.close()

    def _admit(self, name: str) -> None:
        """Refuses a stranger when the server is full. Logins and keys always have a place."""
        if identity.is_stranger(name) and sum(map(identity.is_stranger, list(self._open))) >= MOST_OPEN:
            raise LimitError(f"This server has {MOST_OPEN:,} visitors, which is its limit. Try again soon.")

    @contextlib.contextmanager
    def _closing(self, session: Session) -> Iterator[Store]:
        name = session.system.settings.user
        with self._lock_of(name):
            self._open.pop(name, None)
            session.close()
            yield session.system.store

    def _is_needed(self, entry: Entry) -> bool:
        owner = self._owner.system
        return entry.to != owner.settings.user or owner.triage.entries.is_needed(entry)

    def _lock_of(self, name: str) -> Lock:
        return self._lock_of_folder(folder_name(name))

    def _lock_of_folder(self, folder: str) -> Lock:
        """Each person has a lock, since opening reads all of their data, and nobody else should wait for that."""
        with self._lock:
            return self._locks.setdefault(folder, threading.Lock())

    def _keep_sweeping(self) -> None:
        while not self._closed.wait(SWEEP_SECONDS):
            self.sweep()


def _note_visit(session: Session) -> Session:
    if session.is_anonymous:
        visits.note(session.system.store)
    return session
