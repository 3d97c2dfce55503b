"""What every record is made of."""

import os
import secrets
import threading
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from pydantic import BaseModel, Field

_clock = threading.Lock()
_last = datetime.min.replace(tzinfo=UTC)


def now() -> datetime:
    """The time, always later than at the call before, since order matters and some clocks tick coarsely."""
    global _last
    with _clock:
        _last = max(datetime.now(UTC), _last + timedelta(microseconds=1))
        return _last


if hasattr(os, "register_at_fork"):  # a forked worker must not inherit it locked
    os.register_at_fork(before=_clock.acquire, after_in_parent=_clock.release, after_in_child=_clock.release)


def new_id() -> str:
    return secrets.token_hex(8)


class Record(BaseModel, frozen=True):
    def but(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return self.model_copy(update=changes)


class Entity(Record, frozen=True):
    id: str = Field(default_factory=new_id)
    created_at: datetime = Field(default_factory=now)
