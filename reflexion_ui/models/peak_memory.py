"""Notes the most memory that this process and its children held."""

import contextlib
import sys
import threading
from typing import Self

import psutil


class PeakMemory:
    def __init__(self) -> None:
        self.host = self.card = 0
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample, daemon=True)

    def __enter__(self) -> Self:
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            self.card = torch.cuda.max_memory_reserved()

    def _sample(self) -> None:
        own = psutil.Process()
        while not self._done.is_set():
            with contextlib.suppress(psutil.Error):
                self.host = max(self.host, sum(one.memory_info().rss for one in (own, *own.children())))
            self._done.wait(0.25)
