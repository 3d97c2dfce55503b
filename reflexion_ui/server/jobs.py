"""One person's work in the background: answers, imports, previews, the re-check and insights. It outlasts a reload."""

import contextlib
import contextvars
import threading
import time
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Generic, TypeVar

from gradio.context import LocalContext

from reflexion_ui.core.lessons import Lesson
from reflexion_ui.errors import InputError, ReflexionError
from reflexion_ui.files.tables import Row
from reflexion_ui.server import identity, messages
from reflexion_ui.system import importing, recheck
from reflexion_ui.system.import_history import Import
from reflexion_ui.system.reflexion_system import ReflexionSystem
from reflexion_ui.system.run import Run

T = TypeVar("T")

SMALLEST_GROUP, MOST_INSIGHTS = 2, 20
JOBS_AT_ONCE = 4  # for each person, and for all strangers together

_places_for_strangers = threading.Semaphore(JOBS_AT_ONCE)


def thread_for_caller(work: Callable[[], None]) -> threading.Thread:
    """A thread that knows the handler's request, from which ZeroGPU reads whose quota to charge."""
    context = contextvars.Context()
    context.run(LocalContext.request.set, LocalContext.request.get(None))
    return threading.Thread(target=context.run, args=(work,), daemon=True)


def _never() -> bool:
    return False


class Job(Generic[T]):
    """Gathers what the work yields, where a float is the share that is done.

    Between two results it waits for as long as it `should_wait`, and it stops once it is `deserted`.
    """

    def __init__(
        self,
        work: Generator[T | float | None, None, None],
        told: Callable[[Exception], str],
        places: threading.Semaphore,
        should_wait: Callable[[], bool] = _never,
        deserted: Callable[[], bool] = _never,
        total: int = 0,
    ) -> None:
        self.results: list[T] = []
        self.total = total
        self.error = ""
        self.running = True
        self.stopped = False
        self.share = 0.0
        self._told, self._places = told, places
        self._should_wait, self._deserted = should_wait, deserted
        thread_for_caller(partial(self._do, work)).start()

    def stop(self) -> None:
        if self.running:
            self.stopped = True

    def _do(self, work: Generator[T | float | None, None, None]) -> None:
        if not self._places.acquire(blocking=False):
            self.error, self.running = "The server is busy with others' lessons. Try again soon.", False
            return
        try:
            with contextlib.closing(work):
                for result in work:
                    if isinstance(result, float):
                        self.share = result
                    elif result is not None:
                        self.results.append(result)
                    while self._should_wait() and not self.stopped and not self._deserted():
                        time.sleep(0.1)
                    if self._deserted():
                        self.stopped = True
                    if self.stopped:
                        break
        except Exception as error:
            self.error = self._told(error)
        finally:
            self._places.release()
            self.running = False


class Jobs:
    def __init__(self, system: ReflexionSystem, deserted: Callable[[], bool], is_owner: bool) -> None:
        self._system, self._deserted = system, deserted
        self._unwatched = _never if is_owner else deserted  # the owner's long work goes on unwatched
        self._workers: set[threading.Thread] = set()
        self._told = partial(messages.told, is_owner=is_owner)
        is_stranger = identity.is_stranger(system.settings.user)
        self._places = _places_for_strangers if is_stranger else threading.Semaphore(JOBS_AT_ONCE)
        self.unseen_failures: dict[str | None, str] = {}
        """The last error of each conversation, until the page has shown it."""
        self.teaching: Job[importing.Report] | None = None
        self.checking: Job[recheck.Checked] | None = None
        self.growing: Job[Lesson] | None = None
        self.trying: Job[recheck.Replayed] | None = None
        self.tried: str | None = None
        """The id of the lesson that is being tried."""

    @property
    def running(self) -> bool:
        return any(job and job.running for job in (self.checking, self.growing, self.trying, self.teaching))

    @property
    def answering(self) -> bool:
        return bool(self._workers)

    def finish(self, run: Run, guessed: bool = False) -> None:
        """Drives a run to its end. A failure is kept with its turn, since the person may be elsewhere by then.

        A message that is `guessed` to be a correction is then taken as one.
        """

        def work() -> None:
            current = run
            try:
                self._do(current)
                if guessed and current.turn.objects and self._system.chats.corrected_by(current.turn):
                    current = self._system.chats.take_as_correction(current.turn)
                    self._do(current)
            except Exception as error:
                message = self._told(error)
                with contextlib.suppress(ReflexionError):  # the disk may be what failed
                    self._system.chats.note_error(current.turn, message)
                self.unseen_failures[run.turn.conversation_id] = message
            finally:
                self._workers.discard(worker)

        worker = thread_for_caller(work)
        self._workers.add(worker)
        worker.start()

    def teach(self, rows: Sequence[Row], name: str) -> None:
        self.forget_import()
        self.teaching = Job(importing.teaching(self._system, rows, name), self._told, self._places)

    def forget_import(self) -> Import | None:
        """Drops the report of the last import, and returns what that import added."""
        if self.teaching and self.teaching.running:
            raise InputError("A file is still being read in. Wait for it, or stop it.")
        job, self.teaching = self.teaching, None
        return job.results[0].noted if job and job.results else None

    def check(self) -> None:
        if not (self.checking and self.checking.running):
            lessons = recheck.corrected_lessons(self._system)
            work = (step for lesson in lessons for step in recheck.check(self._system, lesson))
            self.checking = Job(work, self._told, self._places, self._model_is_needed, self._unwatched, len(lessons))

    def grow(self) -> None:
        def work() -> Generator[Lesson | None, None, None]:
            yield None  # so that the job first waits for the model
            yield from self._system.curation.find_insights(SMALLEST_GROUP, MOST_INSIGHTS)

        if not (self.growing and self.growing.running):
            self.growing = Job(work(), self._told, self._places, self._model_is_needed, self._unwatched)

    def try_lesson(self, lesson_id: str | None) -> None:
        """Ends the trial that is under way, and starts one of this lesson, if one is named."""
        if self.trying:
            self.trying.stop()
        self.trying = self.tried = None
        if lesson_id:
            work = recheck.replay(self._system, self._system.curation.lesson(lesson_id))
            self.trying = Job(work, self._told, self._places, self._is_answering, self._deserted)
            self.tried = lesson_id

    def stop(self) -> None:
        for job in (self.checking, self.growing, self.trying, self.teaching):
            if job:
                job.stop()

    def _do(self, run: Run) -> None:
        for _ in run:
            if self._deserted():
                run.stop()

    def _is_answering(self) -> bool:
        return bool(self._system.chats.runs())

    def _model_is_needed(self) -> bool:
        return self._is_answering() or self._system.engine.busy
