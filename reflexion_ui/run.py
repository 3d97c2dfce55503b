"""A loop under way: it saves each event before passing it on, and any thread may stop it."""

import contextlib
import threading
from collections.abc import Callable, Generator, Iterator

from reflexion_ui.errors import ReflexionError
from reflexion_ui.events import Answered, Event, Finished, Started, Working
from reflexion_ui.records import Turn

Save = Callable[[Turn, Event], Turn]


class Run(Iterator[Event]):
    """Iterate it to do the work. The last event is `Finished`, also after `stop`."""

    def __init__(
        self,
        turn: Turn,
        events: Generator[Event, None, None],
        save: Save,
        on_failure: Callable[[Turn], None] | None = None,
    ) -> None:
        self.turn = turn
        """As last saved."""
        self.working: Working | None = None
        """The part under way, with all its text so far."""
        self.stopped = False
        self._events = events
        self._save = save
        self._on_failure = on_failure
        self._finished = False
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
                    if self._on_failure:
                        self._on_failure(self.turn)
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
            working, self.working = self.working, None
            if working and working.part == "answer" and working.attempt_id:
                partial = Answered(attempt_id=working.attempt_id, text=working.text.strip(), finish="interrupted")
                self.turn = self._save(self.turn, partial)

    def close(self) -> None:
        """Stop, and let go of the model's work. For the thread that iterates."""
        self._finished = True
        self._events.close()
        self.stop()

    def _keep(self, event: Event) -> bool:
        with self._lock:
            if self.stopped:
                return False
            if isinstance(event, Working):
                self.working = event.but(text=(self.working.text if self.working else "") + event.text)
            else:
                self.turn = self._save(self.turn, event)
                self.working = (
                    Working(attempt_id=event.attempt.id, part="answer") if isinstance(event, Started) else None
                )
            return True
