"""A fair, bounded queue for the model."""

import threading
from dataclasses import dataclass

from reflexion_ui.core.events import Events, Working
from reflexion_ui.errors import LimitError
from reflexion_ui.server import identity

LONGEST = 100
MOST_EACH = 4  # for a person. The owner and keys run programs, which may fill their share of the line.


@dataclass(eq=False)
class _Ticket:
    user: str
    round: int
    """A user has one ticket in each round, and rounds are served in order."""


class FairQueue:
    def __init__(self, places: int) -> None:
        self._places = places
        self._waiting: list[_Ticket] = []
        self._served: list[_Ticket] = []
        self._closed_round = 0
        """A round closes when its first answer ends, so that newcomers cannot hold up later rounds for ever."""
        self._changed = threading.Condition()

    @property
    def busy(self) -> bool:
        return bool(self._served or self._waiting)

    def through(self, user: str, events: Events) -> Events:
        """Yields the user's place in line until it is their turn, and then the events."""
        ticket = self._join(user)
        try:
            while place := self._place(ticket):
                yield Working(part="line", title=f"Number {place} in line")
                with self._changed:
                    self._changed.wait_for(lambda: ticket in self._served, timeout=0.25)
            yield from events
        finally:
            with self._changed:
                if ticket in self._served:
                    self._served.remove(ticket)
                    self._closed_round = max(self._closed_round, ticket.round)
                else:
                    self._waiting.remove(ticket)
                self._advance()

    def _join(self, user: str) -> _Ticket:
        with self._changed:
            own = [ticket.round for ticket in self._served + self._waiting if ticket.user == user]
            if len(own) >= MOST_EACH and (identity.is_stranger(user) or user.startswith(identity.LOGIN)):
                raise LimitError(f"You have {MOST_EACH} answers under way, which is the limit. Wait, or stop one.")
            if sum(_share(ticket.user) == _share(user) for ticket in self._waiting) >= LONGEST:
                raise LimitError(f"{LONGEST} questions are waiting for the model, so the line is full. Try again soon.")
            ticket = _Ticket(user, max([*own, self._closed_round]) + 1)
            self._waiting = sorted([*self._waiting, ticket], key=lambda one: one.round)
            self._advance()
            return ticket

    def _advance(self) -> None:
        while self._waiting and len(self._served) < self._places:
            self._served.append(self._waiting.pop(0))
        self._changed.notify_all()

    def _place(self, ticket: _Ticket) -> int:
        with self._changed:
            return 0 if ticket in self._served else self._waiting.index(ticket) + 1


def _share(user: str) -> str:
    """Whose `LONGEST` places in the line a user draws on. Strangers share theirs, so they crowd out nobody else."""
    return "" if identity.is_stranger(user) else user
