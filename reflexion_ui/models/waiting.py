"""Lets a caller see, and give up, work that blocks without yielding, as `weigh` does on a server that hangs."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from queue import SimpleQueue
from typing import TypeVar

from reflexion_ui.models.protocol import Piece

T = TypeVar("T")
R = TypeVar("R")
TICK = 0.1  # seconds between two chances to stop


@dataclass
class _Watch:
    status: str = ""
    abandoned: bool = False


_watch: ContextVar[_Watch] = ContextVar("watch")


def watch(work: Generator[T, None, R], waiting: Callable[[str], T]) -> Generator[T, None, R]:
    """The same generator, run step by step in a thread. While a step lasts, it yields `waiting(status)`."""
    watching, steps = _Watch(), SimpleQueue[Future[T] | None]()

    def run() -> None:
        _watch.set(watching)
        with closing(work):
            while step := steps.get():
                try:
                    step.set_result(next(work))
                except BaseException as error:
                    step.set_exception(error)

    thread = threading.Thread(target=copy_context().run, args=(run,), daemon=True)
    thread.start()
    try:
        while True:
            step = Future[T]()
            steps.put(step)
            while not wait([step], TICK).done:
                yield waiting(watching.status)
            end = step.exception()
            if isinstance(end, StopIteration):
                return end.value
            yield step.result()
    finally:
        watching.abandoned = True
        steps.put(None)
        thread.join(TICK)


def note(status: str) -> None:
    """Tell whoever watches this thread. If they have given up, the work ends here."""
    watching = _watch.get(_Watch())
    watching.status = status
    if watching.abandoned:
        raise CancelledError


def wait_for(work: Generator[Piece, None, R], tell: Callable[[str], None] = note) -> R:
    """Runs the work to its end and returns its result, telling each status on the way."""
    with closing(work):
        while True:
            try:
                tell(next(work).status)
            except StopIteration as end:
                tell("")
                return end.value
