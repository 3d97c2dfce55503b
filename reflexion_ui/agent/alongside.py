"""Runs one part of the loop beside another, so that the model writes both in one batch."""

import threading
from contextlib import closing
from queue import SimpleQueue

from reflexion_ui.core.events import Event, Events, Working


def alongside(main: Events, side: Events) -> Events:
    """The side work starts at the main work's first word, and so never delays that.

    Only one text streams at a time. The side work's comes whole if it ends first, and otherwise streams afterwards.
    """
    with closing(main), closing(_Background(side)) as background:
        for event in main:
            yield event
            if isinstance(event, Working) and event.text:
                background.start()
            if background.has_succeeded:
                yield from (one for one in background.events() if not isinstance(one, Working))
        background.start()
        yield from background.events()


class _Background:
    def __init__(self, work: Events) -> None:
        self.has_succeeded = False
        self._work = work
        self._arrived = SimpleQueue[Event | Exception | None]()
        self._arrivals = iter(self._arrived.get, None)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._is_closed = False

    def start(self) -> None:
        """Starts the work, if it is not yet under way."""
        if self._thread.ident is None:
            self._thread.start()

    def events(self) -> Events:
        """The events that have not been yielded yet, up to the end of the work."""
        for arrival in self._arrivals:
            if isinstance(arrival, Exception):
                raise arrival
            yield arrival

    def close(self) -> None:
        self._is_closed = True

    def _run(self) -> None:
        try:
            with closing(self._work):
                for event in self._work:
                    if self._is_closed:
                        return
                    self._arrived.put(event)
            self.has_succeeded = True
        except Exception as error:
            self._arrived.put(error)
        finally:
            self._arrived.put(None)
