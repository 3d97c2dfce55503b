"""Long work on the lessons, done in the background: the re-check, and growing the tree."""

import contextlib
import threading
import time
from collections.abc import Callable, Generator
from functools import partial
from typing import Generic, TypeVar

from reflexion_ui import recheck
from reflexion_ui.errors import ReflexionError
from reflexion_ui.memory import tree
from reflexion_ui.records import Lesson
from reflexion_ui.ui.wiring import thread_for_caller
from reflexion_ui.visitor import Visitor
from reflexion_ui.workspace import Workspace

T = TypeVar("T")

IDLE_SECONDS = 45  # of quiet, before insights are written unasked

_places = threading.Semaphore(4)


class Job(Generic[T]):
    """Gathers what the work yields. It waits whenever an answer is being written, so it never delays one."""

    def __init__(
        self,
        work: Generator[T | None, None, None],
        answering: Callable[[], object],
        total: int = 0,
        deserted: Callable[[], bool] = bool,
    ) -> None:
        self.results: list[T] = []
        self.total = total
        self.error = ""
        self.running = True
        self.stopped = False
        self._deserted = deserted
        thread_for_caller(partial(self._do, work, answering)).start()

    def _do(self, work: Generator[T | None, None, None], answering: Callable[[], object]) -> None:
        if not _places.acquire(blocking=False):
            self.error, self.running = "The server is busy with others' lessons. Try again soon.", False
            return
        try:
            with contextlib.closing(work):
                for result in work:
                    if result is not None:
                        self.results.append(result)
                    while answering() and not self.stopped and not self._deserted():
                        time.sleep(0.1)
                    self.stopped |= self._deserted()
                    if self.stopped:
                        break
        except ReflexionError as error:
            self.error = str(error)
        finally:
            _places.release()
            self.running = False


class Jobs:
    def __init__(self, system: Workspace, deserted: Callable[[], bool]) -> None:
        self._deserted = deserted if isinstance(system, Visitor) else bool  # the owner's go on unwatched
        self._system = system
        self._timer: threading.Timer | None = None
        self.checking: Job[recheck.Checked] | None = None
        self.growing: Job[Lesson] | None = None

    @property
    def running(self) -> bool:
        return any(job and job.running for job in (self.checking, self.growing))

    def check(self) -> None:
        if not (self.checking and self.checking.running):
            lessons = recheck.corrections(self._system)
            work = (step for lesson in lessons for step in recheck.check(self._system, lesson))
            self.checking = Job(work, self._answering, len(lessons), self._deserted)

    def grow(self, smallest: int = tree.ON_REQUEST, most: int = 20) -> None:
        def work() -> Generator[Lesson | None, None, None]:
            yield None
            yield from tree.grow(self._system.memory, self._system.do, smallest, most)

        if not (self.growing and self.growing.running):
            self.growing = Job(work(), self._answering, deserted=self._deserted)

    def grow_when_idle(self) -> None:
        """Each call puts it off again. Time that is shared or metered is not spent unasked."""
        if isinstance(self._system, Visitor) or self._system.engine.in_workers:
            return

        def start() -> None:
            if self._system.engine.model.value and len(self._system.lessons()) >= tree.UNASKED:
                self.grow(tree.UNASKED, most=2)  # a large import must not keep the processor busy for hours

        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(IDLE_SECONDS, start)
        self._timer.daemon = True
        self._timer.start()

    def stop(self) -> None:
        for job in (self.checking, self.growing):
            if job and job.running:
                job.stopped = True

    def _answering(self) -> bool:
        line = self._system.engine.line
        return bool(self._system.runs() or (line and line.busy))
