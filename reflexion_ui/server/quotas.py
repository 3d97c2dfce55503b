"""Someone other than the owner: private data, the owner's models and published lessons, and limits."""

import time
from collections import deque
from typing import Any

from reflexion_ui.errors import LimitError
from reflexion_ui.settings import Options
from reflexion_ui.workspace import Workspace

MESSAGE = 20_000  # characters
UPLOAD = 5 * 2**20
STORAGE = 20 * 2**20
REQUESTS_A_MINUTE = 120
CAPPED = ("max_attempts", "max_tokens", "max_steps", "token_budget")  # at the owner's


class Visitor(Workspace):
    def __init__(self, owner: Workspace, name: str) -> None:
        self._owner = owner
        self._requests: deque[float] = deque(maxlen=REQUESTS_A_MINUTE)
        self.settings = owner.settings.model_copy(update={"user": name})
        self._open(owner.engine, owner.memory)

    @property
    def options(self) -> Options:
        """The owner's, but for what the visitor has changed."""
        usual = self._owner.options
        return usual.changed(
            **self._chosen | {n: min(self._chosen[n], getattr(usual, n)) for n in CAPPED if n in self._chosen}
        )

    def configure(self, **changes: Any) -> None:
        wanted = self.options.changed(**changes)
        for name in changes.keys() & CAPPED:
            if getattr(wanted, name) > (most := getattr(self._owner.options, name)):
                raise LimitError(f"The limit for {name.replace('_', ' ')} on this server is {most:,}. Choose no more.")
        self.admit(*(value for value in changes.values() if isinstance(value, str)), counted=False)
        super().configure(**changes)

    def admit(self, *texts: str, adds: int | None = None, counted: bool = True) -> None:
        if (longest := max(map(len, texts), default=0)) > MESSAGE:
            raise LimitError(f"That has {longest:,} characters, and the limit is {MESSAGE:,}. Shorten it.")
        if adds and adds > UPLOAD:
            raise LimitError(f"That has {adds / 2**20:.1f} MB, and the limit is {UPLOAD / 2**20:g} MB. Split it up.")
        if adds is not None and self.store.size() + adds > STORAGE:
            raise LimitError(
                f"Your data has reached the limit of {STORAGE / 2**20:g} MB. Delete some chats or documents."
            )
        if counted:
            now = time.monotonic()
            if len(self._requests) == self._requests.maxlen and (wait := self._requests[0] + 60 - now) > 0:
                raise LimitError(f"The limit is {REQUESTS_A_MINUTE} requests a minute. Wait {wait + 1:.0f} seconds.")
            self._requests.append(now)

    def close(self) -> None:
        """The models are the owner's, and stay."""
        self._end_work()

    def erase(self) -> None:
        self.close()
        self.store.erase()
