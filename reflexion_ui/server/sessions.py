"""Each person's share of the server: their system, their limits and their work in the background."""

import contextlib
import hashlib
import shutil
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from reflexion_ui.core.errors import LimitError, ReflexionError
from reflexion_ui.core.team import Member
from reflexion_ui.server import identity, messages
from reflexion_ui.server.jobs import Jobs
from reflexion_ui.server.quotas import Quota
from reflexion_ui.store import visits
from reflexion_ui.system import ReflexionSystem, archive

GRACE_SECONDS = 15  # a reload takes less, so a page that is silent for longer has been closed
IDLE_SECONDS = 15 * 60
EXPIRY_DAYS = 7
MOST_OPEN = 1000
SWEEP_SECONDS = 300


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
        """It has data of its own, in a temporary folder, so that its made-up lesson reaches nobody."""

    def admit(self, *texts: str, adds: int | None = None, counted: bool = True) -> None:
        if self._quota:
            self._quota.admit(*texts, adds=adds, counted=counted)

    def acknowledge(self, click: Mapping[str, Any]) -> None:
        if ticket := click.get("ticket"):
            self.receipts.append(str(ticket)[:32])

    def told(self, error: Exception) -> str:
        return messages.told(error, self.is_owner)

    def restore(self, path: Path) -> dict[str, int] | None:
        """What an archive added. None if the file is something else."""
        if not (packed := archive.read(path)):
            return None
        if self._quota:
            self._quota.admit_archive(archive.growth(self.system, packed))
        return archive.unpack(self.system, packed, path.name)

    def configure(self, **changes: Any) -> None:
        self.admit(*(value for value in changes.values() if isinstance(value, str)), counted=False)
        self.system.preferences.change(**changes)

    def keep_drafts(self, **drafts: Any) -> None:
        """A text past the limit is not kept. Saving it says why."""
        with contextlib.suppress(LimitError):
            self.admit(*map(str, drafts.values()), counted=False)
            self.system.preferences.keep_drafts(**drafts)

    @contextlib.contextmanager
    def uploaded(self, files: Sequence[str]) -> Iterator[list[Path]]:
        """They are deleted after use, since anyone may fetch what Gradio keeps."""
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
    """Someone other than the owner: private data, the owner's models and shared memory, and limits."""
    system = ReflexionSystem(
        data_dir=owner.settings.data_dir, user=name, engine=owner.engine, parent=owner, member=member
    )
    return Session(system, Quota(system.store.size))


class Sessions:
    def __init__(self, owner: ReflexionSystem) -> None:
        self._owner = Session(owner)
        self._open: dict[str, Session] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._keep_sweeping, daemon=True).start()

    def of(self, name: str | None, member: Member | None = None) -> Session:
        """None is the owner."""
        with self._lock:
            if name and name not in self._open:
                if len(self._open) >= MOST_OPEN:
                    raise LimitError(f"This server has {MOST_OPEN:,} visitors, which is its limit. Try again soon.")
                self._open[name] = _note_visit(visitor(self._owner.system, name, member))
            session = self._open[name] if name else self._owner
            session.seen = time.monotonic()
            return session

    def erase(self, session: Session) -> None:
        """Delete all of a visitor's data."""
        if not session.is_owner:
            with self._lock:
                self._open.pop(session.system.settings.user, None)
                session.close()
                session.system.store.erase()

    def sweep(self) -> None:
        """Let go of idle visitors, and delete the data of anonymous ones who have stayed away."""
        with self._lock:
            for name, session in list(self._open.items()):
                if time.monotonic() - session.seen > IDLE_SECONDS and not session.system.chats.runs():
                    with contextlib.suppress(ReflexionError):
                        _note_visit(self._open.pop(name)).close()
        for folder in visits.noted(self._owner.system.settings.data_dir):
            with self._lock:
                visits.expire(folder, EXPIRY_DAYS * 86400, present=self._open)

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            for session in [*self._open.values(), self._owner]:
                session.close()

    def _keep_sweeping(self) -> None:
        while not self._closed.wait(SWEEP_SECONDS):
            self.sweep()


def _note_visit(session: Session) -> Session:
    if session.is_anonymous:
        visits.note(session.system.store)
    return session
