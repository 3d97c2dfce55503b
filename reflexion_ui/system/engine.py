"""Loads the models once, on first need, and tells how far that has come."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from reflexion_ui import models
from reflexion_ui.agent import warm_up
from reflexion_ui.core.events import Events
from reflexion_ui.core.settings import Settings
from reflexion_ui.core.team import Member
from reflexion_ui.errors import ReflexionError
from reflexion_ui.memory.memory import Memory
from reflexion_ui.models import ModelInfo, Models, Report, background
from reflexion_ui.models.protocol import Caching
from reflexion_ui.store.store import Store

T = TypeVar("T")
Task = Callable[..., Generator[T, None, None]]
"""Work for the models, which it takes first. It, its arguments and what it yields can all be pickled."""
SETTLING_SECONDS = 2  # a step's pace says nothing of the time left before this


@dataclass(frozen=True)
class Progress:
    text: str
    share: float | None = None
    seconds_left: float | None = None
    step: str = ""
    """The text without its figures, which is the same in every report of one step."""

    @property
    def time_left(self) -> str:
        if self.seconds_left is None:
            return ""
        if self.seconds_left > 90:
            return f"about {round(self.seconds_left / 60)} minutes left"
        fives = max(math.ceil(self.seconds_left / 5), 1)
        return f"about {fives * 5} seconds left"


Listener = Callable[[Progress], None]


class Lazy(Generic[T]):
    """Something slow to make. A failure is reported, and the next call tries again."""

    def __init__(self, make: Callable[[Report], T], listener: Listener) -> None:
        self.value: T | None = None
        self.progress: Progress | None = None
        self.error = ""
        self._make = make
        self._listener = listener
        self._lock = threading.Lock()
        self._first_told = 0.0, 0.0
        """When the present step first told its share, and what that was."""

    def __call__(self) -> T:
        made = self.value
        if made is not None:  # without the lock, which a forked worker may inherit held
            return made
        with self._lock:
            if self.value is None:
                self.error = ""
                try:
                    self.value = self._make(self._report)
                except ReflexionError as error:
                    self.error = str(error)
                    raise
                finally:
                    self.progress = None
            return self.value

    def _report(self, step: str, share: float | None, detail: str = "") -> None:
        now = time.monotonic()
        seconds_left = None if share is None else self._seconds_left(share, now)
        text = f"{step}: {detail}" if detail else step
        progress = Progress(text, share, seconds_left, step)
        self.progress = progress
        self._listener(progress)

    def _seconds_left(self, share: float, now: float) -> float | None:
        """The time left at the step's pace so far. A share that falls, or follows none, starts a new step."""
        before = self.progress.share if self.progress else None
        if before is None or share < before:
            self._first_told = now, share
        since, first_share = self._first_told
        spent, done = now - since, share - first_share
        if done <= 0 or spent < SETTLING_SECONDS:
            return None
        return spent / done * (1 - share)


@dataclass(frozen=True)
class Status:
    actor: ModelInfo | None
    judge: ModelInfo | None
    """None if the actor also judges."""
    progress: Progress | None
    error: str


class Queue(Protocol):
    """Lets users take turns."""

    @property
    def busy(self) -> bool: ...

    def through(self, user: str, events: Events) -> Events: ...


class Engine:
    """A server passes in its `queue`, and perhaps `workers`, which wraps `do` so that it runs in another process."""

    def __init__(
        self,
        settings: Settings,
        listener: Listener | None = None,
        queue: Queue | None = None,
        workers: Callable[[Task[Any]], Task[Any]] | None = None,
    ) -> None:
        tell = listener or (lambda _: None)
        self.model = Lazy(partial(models.load_model, settings), tell)
        self.judge = self.model
        if judges_settings := settings.for_judge():
            self.judge = Lazy(partial(models.load_model, judges_settings), tell)
        self.encoder = Lazy(partial(models.load_encoder, settings), tell)
        self._parts: tuple[Lazy[Any], ...] = (self.model, self.judge, self.encoder)
        self._queue = queue
        self.in_workers = workers is not None
        self.do: Task[Any] = workers(self._do_here) if workers else self._do_here
        """`do(user, task, *arguments)` runs the task on that user's view of the models."""

    @property
    def busy(self) -> bool:
        return bool(self._queue and self._queue.busy)

    def status(self) -> Status:
        actor, judge = (part.value.info if part.value else None for part in (self.model, self.judge))
        progress = next((part.progress for part in self._parts if part.progress), None)
        error = next((part.error for part in self._parts if part.error), "")
        return Status(actor, judge if judge != actor else None, progress, error)

    def models(self) -> Models:
        return Models(self.model(), self.judge())

    def memory(self, store: Store, owners: Memory | None = None, member: Member | None = None) -> Memory:
        return Memory(store, self.encoder, lambda: self.busy, owners, member)

    def runner(self, user: str) -> Task[Any]:
        """Runs one user's tasks."""
        return partial(self.do, user)

    def queued(self, user: str, events: Events) -> Events:
        return self._queue.through(user, events) if self._queue else events

    def load(self) -> None:
        """Loads the models and the embedder side by side."""

        def load_encoder() -> None:
            with contextlib.suppress(ReflexionError):  # `status` shows the error
                self.encoder()

        beside = background.start(load_encoder)  # llama.cpp loads in a process of its own
        self.models()
        beside.join()

    def warm_up(self, user: str) -> None:
        """Reads the judge's examples ahead. A server is left alone, since its work may be paid for."""
        judge = self.judge()
        if isinstance(judge, Caching):
            warm_up.run(judge.private_to(user), lambda: self.busy)

    def release(self) -> None:
        for part in self._parts:
            part.value = None

    def _do_here(self, user: str, task: Task[T], *arguments: Any) -> Generator[T, None, None]:
        yield from task(self.models().private_to(user), *arguments)
