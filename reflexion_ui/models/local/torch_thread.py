"""The one thread that computes on each device.

OpenMP gives a pool to each thread that calls torch. Once there are two, their workers sleep between operations
instead of spinning, and waking them slows every pass. On a card, each thread would hold a workspace of its own.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")


def run(work: Callable[[], T], device: str = "cpu") -> T:
    return _executor(os.getpid(), device).submit(work).result()


@cache
def _executor(_process: int, device: str) -> ThreadPoolExecutor:
    """There is one for each process too, since a forked worker inherits no thread."""
    return ThreadPoolExecutor(1, f"torch on {device}")
