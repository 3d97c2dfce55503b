"""Lets requests run side by side only while their KV caches fit in memory together."""

import threading
from collections.abc import Generator
from typing import TypeVar

from reflexion_ui.models.protocol import Piece
from reflexion_ui.models.waiting import TICK

T = TypeVar("T")


class KVBudget:
    def __init__(self, tokens: float) -> None:
        self._tokens = tokens
        self._line: dict[object, int] = {}
        """The tokens of each request, running or waiting, in the order of arrival."""
        self._changed = threading.Condition()

    @property
    def spare(self) -> float:
        """The tokens that no request has claimed."""
        with self._changed:
            return self._tokens - sum(self._line.values())

    def within(self, tokens: int, work: Generator[Piece, None, T]) -> Generator[Piece, None, T]:
        """Does the work once it fits beside all earlier requests. The first in line always runs, fit or not."""
        ticket = object()

        def fits() -> bool:
            ahead = list(self._line.values())[: list(self._line).index(ticket)]
            return not ahead or sum(ahead) + tokens <= self._tokens

        with self._changed:
            self._line[ticket] = tokens
        try:
            while True:
                with self._changed:
                    if self._changed.wait_for(fits, TICK):
                        break
                yield Piece(status="Waiting for other answers to free some memory")
            return (yield from work)
        finally:
            with self._changed:
                del self._line[ticket]
                self._changed.notify_all()
