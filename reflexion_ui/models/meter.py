"""Counts what a run spends, holds it to its budget, seeds its sampling, and tells what it waits for."""

import random
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from reflexion_ui.core.attempts import Cost
from reflexion_ui.models.protocol import Model, Piece, Prompt
from reflexion_ui.models.waiting import note


class Meter:
    def __init__(self, budget: int, seed: int | None = None) -> None:
        self.seeds = None if seed is None else random.Random(seed)
        self.left = budget
        """Tokens that may still be written."""
        self._read = self._written = 0
        self._since = time.perf_counter()

    def add(self, read: int = 0, written: int = 0) -> None:
        self._read += read
        self._written += written
        self.left -= written

    def take(self) -> Cost:
        """What was spent since the last call."""
        now = time.perf_counter()
        cost = Cost(read=self._read, written=self._written, seconds=now - self._since)
        self._read, self._written, self._since = 0, 0, now
        return cost


class Metered:
    """A model whose every call is charged to a meter."""

    def __init__(self, model: Model, meter: Meter) -> None:
        self.info = model.info
        self._model = model
        self._meter = meter

    def count(self, prompt: Prompt) -> int:
        return self._model.count(prompt)

    def stream(
        self, prompt: Prompt, *, max_tokens: int, temperature: float, replies: int = 1, seed: int | None = None
    ) -> Generator[Piece, None, None]:
        allowed = min(max_tokens, self._meter.left // replies)
        if allowed <= 0:
            yield from (Piece(cut_off=True, reply=reply) for reply in range(replies))
            return
        self._meter.add(read=self.count(prompt))
        if seed is None and self._meter.seeds:
            seed = self._meter.seeds.getrandbits(30)
        stream = self._model.stream(prompt, max_tokens=allowed, temperature=temperature, replies=replies, seed=seed)
        with closing(stream) as pieces:
            is_reasoning = False
            for piece in pieces:
                if piece.text:
                    is_reasoning = False
                elif piece.reasoning:
                    is_reasoning = True
                self._meter.add(written=piece.tokens)
                status = piece.status or ("Reasoning" if is_reasoning else "")
                note(status)
                yield replace(piece, status=status)

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]] | None:
        weights = self._model.weigh(prompts, choices)
        if weights:
            self._meter.add(read=sum(map(self.count, prompts)))
        return weights
