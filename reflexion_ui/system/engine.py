"""Loads the models once, on first need, and tells how far that has come."""

import contextlib
import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from reflexion_ui import models
from reflexion_ui.errors import ReflexionError
from reflexion_ui.evaluators import judge
from reflexion_ui.line import Line
from reflexion_ui.models import Models, Report
from reflexion_ui.request import Calibration
from reflexion_ui.settings import Settings
from reflexion_ui.store import Store

T = TypeVar("T")
Task = Callable[..., Generator[T, None, None]]
"""Work for the models, which it takes first. It, its arguments and what it yields can all be pickled."""


@dataclass(frozen=True)
class Progress:
    text: str
    share: float | None = None


class Lazy(Generic[T]):
    """Something slow to make. A failure is reported, and the next call tries again."""

    def __init__(self, make: Callable[[Report], T], listener: Callable[[Progress], None]) -> None:
        self.value: T | None = None
        self.progress: Progress | None = None
        self.error = ""
        self._make = make
        self._listener = listener
        self._lock = threading.Lock()

    def __call__(self) -> T:
        if (made := self.value) is not None:  # without the lock, which a forked worker may inherit held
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

    def _report(self, text: str, share: float | None) -> None:
        self.progress = Progress(text, share)
        self._listener(self.progress)


class Engine:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.listener: Callable[[Progress], None] = lambda _: None
        self.model = Lazy(partial(models.load_model, settings), self._tell)
        second = settings.for_judge()
        self.judge = Lazy(partial(models.load_model, second), self._tell) if second else self.model
        self.encoder = Lazy(partial(models.load_encoder, settings), self._tell)
        self._calibrations = [Lazy(partial(self._calibrate, by_rubric), self._tell) for by_rubric in (False, True)]
        self._needed = (self.model, self.judge, self._calibrations[False], self.encoder)
        self._parts = (*self._needed, self._calibrations[True])
        self._store = store
        self.warming = False
        self.do: Task[Any] = self.do_here
        """Runs a user's task. A server may have that done in another process."""
        self.line: Line | None = None
        """A server lets its users take turns."""
        self.in_workers = False

    @property
    def progress(self) -> Progress | None:
        return next((part.progress for part in self._parts if part.progress), None)

    @property
    def error(self) -> str:
        return next((part.error for part in (self.model, self.judge, self.encoder) if part.error), "")

    def models(self) -> Models:
        return Models(self.model(), self.judge())

    def do_here(self, user: str, task: Task[T], *arguments: Any) -> Generator[T, None, None]:
        yield from task(self.models().private_to(user), *arguments)

    def calibration(self, by_rubric: bool = False) -> Calibration | None:
        return next(iter(self._calibrations[by_rubric]()), None)

    def load_for_workers(self) -> None:
        """Load now, and run nothing: workers inherit the models, and the first of them calibrates."""
        self.in_workers = True
        self.models()
        self.encoder()

    def warm_up(self) -> None:
        """Load everything in the background. A failure shows in `error`."""
        if self.in_workers:
            return

        def load() -> None:
            try:
                with contextlib.suppress(ReflexionError):
                    for part in self._needed:
                        part()
            finally:
                self.warming = False

        self.warming = True
        threading.Thread(target=load, daemon=True).start()

    def release(self) -> None:
        for part in self._parts:
            part.value = None

    def _tell(self, progress: Progress) -> None:
        self.listener(progress)

    def _calibrate(self, by_rubric: bool, report: Report) -> list[Calibration]:
        """Empty for a model that gives no probabilities. That is not saved, since a server may be upgraded."""
        model = self.judge()
        key = f"{model.info.label} {judge.fingerprint(by_rubric)}"
        if saved := self._store.values("calibrations").get(key):
            return [Calibration.model_validate(saved)]
        for result in self.do("", judge.calibrate, by_rubric):
            if isinstance(result, Calibration):
                self._store.save_values("calibrations", {key: result.model_dump()})
                return [result]
            report("Calibrating the judge. This happens once for each model", result)
        return []
