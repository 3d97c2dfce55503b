"""The one thread that computes on the CPU.

OpenMP gives a pool to each thread that calls torch. Once there are two, their workers sleep between operations
instead of spinning, and waking them slows every pass.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")


def run(work: Callable[[], T]) -> T:
    return _executor(os.getpid()).submit(work).result()


@cache
def _executor(_process: int) -> ThreadPoolExecutor:
    """A forked worker needs its own."""
    return ThreadPoolExecutor(1, "torch")
