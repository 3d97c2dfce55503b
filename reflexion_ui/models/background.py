"""Threads that do not keep the process alive, but get a moment to leave torch, which aborts if it is cut off."""

import atexit
import threading
import time
from collections.abc import Callable
from weakref import WeakSet

GRACE_SECONDS = 15

_started: WeakSet[threading.Thread] = WeakSet()


def start(work: Callable[[], None]) -> threading.Thread:
    def run() -> None:
        try:
            work()
        except RuntimeError:
            if threading.main_thread().is_alive():  # after that, executors refuse all work
                raise

    thread = threading.Thread(target=run, daemon=True)
    _started.add(thread)
    thread.start()
    return thread


@atexit.register
def _wait_for_threads() -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    for thread in list(_started):
        thread.join(max(deadline - time.monotonic(), 0))
