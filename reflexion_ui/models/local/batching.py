"""Continuous batching: the tokens of all threads are packed into one forward pass, so the weights are read once."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from reflexion_ui.models.local import torch_thread
from reflexion_ui.models.local.passes import Chunk, Passes, Prediction

T = TypeVar("T")

GATHER_SECONDS = 0.02  # the longest wait for those who took part in the pass before
MOST_TOKENS = 768  # in a pass, whose memory grows with them


@dataclass(eq=False)
class _Job:
    chunks: Sequence[Chunk]
    predictions: list[list[Prediction]] = field(default_factory=list)
    done: bool = False


class Batcher:
    def __init__(self, network: Any) -> None:
        self.passes = Passes(network)
        self._changed = threading.Condition()
        self._waiting: list[_Job] = []
        self._running = False
        self._expected = 0

    def compute(self, work: Callable[[], T]) -> T:
        """Runs work on the network's tensors in its device's thread."""
        return torch_thread.run(work, self.passes.device.type)

    def forward(self, chunks: Sequence[Chunk]) -> list[list[Prediction]]:
        """Each chunk's predictions. Nothing is held between two calls, so an abandoned stream blocks no one."""
        job = _Job(chunks)
        with self._changed:
            self._waiting.append(job)
            self._changed.notify_all()
        while self._must_lead(job):
            self._lead(job)
        if job.predictions:
            return job.predictions
        return self.compute(lambda: self.passes.run(chunks))  # the shared pass failed

    def _must_lead(self, job: _Job) -> bool:
        """Waits until another thread has done the job, or until it is this thread's turn to run a pass."""
        with self._changed:
            self._changed.wait_for(lambda: job.done or not self._running)
            if job.done:
                return False
            self._running = True
            return True

    def _lead(self, own: _Job) -> None:
        """Runs one pass for as many waiting jobs as fit."""
        jobs: list[_Job] = []
        try:
            with self._changed:
                self._changed.wait_for(lambda: len(self._waiting) >= self._expected, GATHER_SECONDS)
                jobs = _that_fit(self._waiting)
                self._waiting = [job for job in self._waiting if job not in jobs]
            found = iter(self.compute(lambda: self.passes.run([chunk for job in jobs for chunk in job.chunks])))
            for job in jobs:
                job.predictions = [next(found) for _ in job.chunks]
        except Exception:
            if jobs == [own]:
                raise  # otherwise each tries alone, and only the one at fault fails
        finally:
            with self._changed:
                for job in jobs:
                    job.done = True
                self._running, self._expected = False, len(jobs) + len(self._waiting)
                self._changed.notify_all()


def _that_fit(waiting: Sequence[_Job]) -> list[_Job]:
    """The jobs for one pass. The first always goes, so none waits for ever; a short one may overtake a long one."""
    jobs: list[_Job] = []
    room = MOST_TOKENS
    for job in waiting:
        size = sum(len(chunk.tokens) for chunk in job.chunks)
        if size <= room or not jobs:
            jobs.append(job)
            room -= size
    return jobs
