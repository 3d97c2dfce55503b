"""Decides which of llama.cpp's slots serves a prompt. A slot keeps its last prompt, so this is the prefix cache.

Left to itself, the server gives the judge the actor's slot, since their prompts begin alike, and shares among users.
"""

import contextlib
import threading
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from reflexion_ui.models.protocol import Prompt


class _Holder(NamedTuple):
    user: str | None = None
    instructions: str = ""


class Slots:
    def __init__(self, count: int) -> None:
        self._holders = dict.fromkeys(range(count), _Holder())
        """The least recently used first."""
        self._busy = Counter[int]()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def take(self, user: str, prompt: Prompt, replies: int = 1) -> Iterator[dict[str, int]]:
        """The fields that send a request to its slot."""
        holder = _Holder(user, prompt[0]["content"] if prompt[0]["role"] == "system" else "")
        with self._lock:
            slot = min(self._holders, key=lambda slot: (self._busy[slot], self._holders[slot] != holder))
            own = self._holders.pop(slot).user == user
            self._holders[slot] = holder
            self._busy[slot] += 1
        try:
            yield {"id_slot": slot, "cache_prompt": own}
        finally:
            with self._lock:
                self._busy[slot] -= 1
                if replies > 1:  # the server has copied the prompt to slots of its own choice
                    self._holders = {n: old if old.user == user else _Holder() for n, old in self._holders.items()}
