"""What one visitor may send and keep."""

import time
from collections import deque
from collections.abc import Callable

from reflexion_ui.errors import LimitError

MESSAGE = 20_000  # characters
UPLOAD = 5 * 2**20
STORAGE = 20 * 2**20
RESTORED = 2 * STORAGE  # retries and lessons may take a full visitor past the limit, and all of it must come back
REQUESTS_A_MINUTE = 120


class Quota:
    def __init__(self, stored_bytes: Callable[[], int]) -> None:
        self._stored_bytes = stored_bytes
        self._requests: deque[float] = deque(maxlen=REQUESTS_A_MINUTE)

    def admit(self, *texts: str, adds: int | None = None, counted: bool = True) -> None:
        """Raise if a request with these texts, which `adds` that many bytes, is past a limit."""
        if (longest := max(map(len, texts), default=0)) > MESSAGE:
            raise LimitError(f"That has {longest:,} characters, and the limit is {MESSAGE:,}. Shorten it.")
        if adds and adds > UPLOAD:
            raise LimitError(f"That has {adds / 2**20:.1f} MB, and the limit is {UPLOAD / 2**20:g} MB. Split it up.")
        if adds is not None and self._stored_bytes() + adds > STORAGE:
            raise LimitError(
                f"Your data has reached the limit of {STORAGE / 2**20:g} MB. Delete some chats or documents."
            )
        if counted:
            now = time.monotonic()
            if len(self._requests) == self._requests.maxlen and (wait := self._requests[0] + 60 - now) > 0:
                raise LimitError(f"The limit is {REQUESTS_A_MINUTE} requests a minute. Wait {wait + 1:.0f} seconds.")
            self._requests.append(now)

    def admit_archive(self, adds: int) -> None:
        if adds and self._stored_bytes() + adds > RESTORED:
            raise LimitError(f"With that archive, your data would pass {RESTORED / 2**20:g} MB. Delete some first.")
