"""A loop under way: it records each event before passing it on, and any thread may stop it."""

import contextlib
import threading
from collections.abc import Callable, Generator, Iterator

from reflexion_ui.core.events import Answered, AttemptEvent, Event, Finished, Started, Working, apply
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import ReflexionError
from reflexion_ui.store.conversations import Change

Save = Callable[[Turn, Change, Event], Turn]
"""Makes the event's change to the turn as it is stored, which others may have changed meanwhile."""


class Run(Iterator[Event]):
    """Iterate it to do the work. The last event is `Finished`, also after `stop`."""

    def __init__(
        self,
        turn: Turn,
        events: Generator[Event, None, None],
        save: Save = lambda turn, change, _: change(turn),
        on_end: Callable[[Turn], None] | None = None,
        on_failure: Callable[[Turn, BaseException], None] | None = None,
    ) -> None:
        self.turn = turn
        """The turn as it was last recorded."""
        self.working: Working | None = None
        """The part under way, with all its text so far."""
        self.stopped = False
        self.is_over = False
        """It has stopped, and all that it did is saved."""
        self._events = events
        self._save = save
        self._on_end, self._on_failure = on_end, on_failure
        self._finished = False
        self.unfinished: str | None = None
        """The attempt that has no answer yet."""
        self._lock = threading.RLock()

    def __next__(self) -> Event:
        if self._finished:
            raise StopIteration
        try:
            event = None if self.stopped else next(self._events, None)
            if event and self._keep(event):
                return event
        except BaseException as error:
            if not (self.stopped and isinstance(error, ReflexionError)):  # once stopped, nobody needs its result
                with contextlib.suppress(ReflexionError):  # the first error is the one to report
                    self.close()
                with contextlib.suppress(ReflexionError):
                    if self._on_failure:
                        self._on_failure(self.turn, error)
                raise
        self.close()
        return Finished(turn=self.turn)

    def finish(self) -> Turn:
        """Run to the end."""
        for _ in self:
            pass
        return self.turn

    def stop(self) -> None:
        """Keep what was written, and save nothing more. It does not wait for the model."""
        with self._lock:
            self.stopped = True
            text = self.working.text.strip() if self.working and self.working.part == "answer" else ""
            unfinished, self.unfinished, self.working = self.unfinished, None, None
            try:
                if unfinished:
                    self._apply(Answered(attempt_id=unfinished, text=text, finish="interrupted"))
                if self._on_end and not self.is_over:
                    self._on_end(self.turn)
            finally:
                self.is_over = True

    def close(self) -> None:
        """Stop, and let go of the model's work. For the thread that iterates."""
        self._finished = True
        self._events.close()
        self.stop()

    def _apply(self, event: Event) -> None:
        self.turn = self._save(self.turn, lambda turn: apply(turn, event), event)

    def _keep(self, event: Event) -> bool:
        """Records the event, unless the run has been stopped."""
        with self._lock:
            if self.stopped:
                return False
            if isinstance(event, Working):
                self._add_text(event)
                return True
            self._apply(event)
            if isinstance(event, Started):
                self.unfinished = event.attempt.id
            elif self._is_beside_the_work(event):
                return True
            elif isinstance(event, Answered):
                self.unfinished = None
            self.working = Working(attempt_id=self.unfinished, part="answer") if self.unfinished else None
            return True

    def _add_text(self, event: Working) -> None:
        so_far = self.working
        if so_far and (so_far.attempt_id, so_far.part, so_far.title) == (event.attempt_id, event.part, event.title):
            event = event.but(text=so_far.text + event.text)
        self.working = event

    def _is_beside_the_work(self, event: Event) -> bool:
        """It is about another attempt than the one under way, as a reflection beside a retry is."""
        under_way = self.working.attempt_id if self.working else None
        return isinstance(event, AttemptEvent) and under_way not in (None, event.attempt_id)
