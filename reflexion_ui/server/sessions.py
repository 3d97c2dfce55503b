"""Each person's share of the server. A handler reaches data only through the desk of whoever called it."""

import contextlib
import shutil
import threading
import time
from html import escape

import gradio as gr
from gradio.context import LocalContext

from reflexion_ui.errors import LimitError, ReflexionError
from reflexion_ui.store import Value, folder_name
from reflexion_ui.store.files import RecordFile
from reflexion_ui.store.mirror import Mirror
from reflexion_ui.ui import identity
from reflexion_ui.ui.actions import Actions
from reflexion_ui.ui.jobs import Jobs
from reflexion_ui.visitor import Visitor
from reflexion_ui.workspace import Workspace

GRACE_SECONDS = 15  # a reload takes less, so a page that is silent for longer has been closed
IDLE_SECONDS = 15 * 60
EXPIRY_DAYS = 7
MOST_OPEN = 1000
SWEEP_SECONDS = 300
VISIT = "visit"


class Desk:
    def __init__(self, system: Workspace) -> None:
        self.system = system
        self.seen = time.monotonic()
        self.jobs = Jobs(system, self.deserted)
        self.actions = Actions(system, self.jobs.grow_when_idle, self.deserted)

    @property
    def is_owner(self) -> bool:
        return not isinstance(self.system, Visitor)

    def deserted(self) -> bool:
        return time.monotonic() - self.seen > GRACE_SECONDS


class Desks:
    def __init__(self, owner: Workspace, public: bool, mirror: Mirror | None = None) -> None:
        self.owner, self.public, self._mirror = owner, public, mirror
        self._owners = Desk(owner)
        self._open: dict[str, Desk] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._keep_sweeping, daemon=True).start()

    def __call__(self) -> Desk:
        try:
            name = identity.visitor(LocalContext.request.get(), self.owner.settings, self.public)
            desk = self._owners if name is None else self._of(name)
        except ReflexionError as error:
            raise gr.Error(escape(str(error), quote=False), print_exception=False) from None
        desk.seen = time.monotonic()
        return desk

    def notices(self) -> list[str]:
        """What the caller should know about their data."""
        system = self().system
        found = [
            f"{path.name} was damaged, and is set aside. The rest is intact." for path in system.store.damaged_files()
        ]
        if self._mirror and self._mirror.failing:
            found.append("The backup cannot be written at present, so a restart may lose your newest data.")
        elif identity.on_space() and not self._mirror:
            found.append("This Space has no storage, so a restart erases your data. You can download it in Settings.")
        return found

    def erase(self) -> None:
        """Delete all of the calling visitor's data."""
        desk = self()
        if isinstance(desk.system, Visitor):
            with self._lock:
                self._open.pop(desk.system.store.user, None)
                desk.jobs.stop()
                desk.system.erase()

    def sweep(self) -> None:
        """Let go of idle visitors, and delete the data of anonymous ones who have stayed away."""
        with self._lock:
            for name, desk in list(self._open.items()):
                if time.monotonic() - desk.seen > IDLE_SECONDS and not desk.system.runs():
                    with contextlib.suppress(ReflexionError):
                        _note_visit(self._open.pop(name).system).close()
        for mark in (self.owner.settings.data_dir / "users").glob(f"*/{VISIT}.json"):
            # The time is read from the file, since a restored file's own is new.
            with contextlib.suppress(OSError, ValueError, ReflexionError), self._lock:
                if not any(folder_name(name) == mark.parent.name for name in self._open):
                    visit = next(iter(RecordFile(mark, Value).read().values()), None)
                    if visit and time.time() - visit.value > EXPIRY_DAYS * 86400:
                        shutil.rmtree(mark.parent)

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            for desk in self._open.values():
                desk.system.close()

    def _of(self, name: str) -> Desk:
        with self._lock:
            if name not in self._open:
                if len(self._open) >= MOST_OPEN:
                    raise LimitError(f"This server has {MOST_OPEN:,} visitors, which is its limit. Try again soon.")
                self._open[name] = Desk(_note_visit(Visitor(self.owner, name)))
            return self._open[name]

    def _keep_sweeping(self) -> None:
        while not self._closed.wait(SWEEP_SECONDS):
            self.sweep()


def _note_visit(system: Workspace) -> Workspace:
    if system.store.user.startswith(identity.ANONYMOUS):
        system.store.save_values(VISIT, {"at": time.time()})
    return system
