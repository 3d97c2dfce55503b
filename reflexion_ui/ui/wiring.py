"""What every listener on the page has in common."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any

import gradio as gr

from reflexion_ui.errors import ReflexionError
from reflexion_ui.server.sessions import Session

Click = Mapping[str, str]
"""The `data-` attributes of a button or a form, with that form's fields."""
Frame = dict[Any, Any]
"""New values, by component."""

IDLE_SECONDS = 0.2

QUIET: dict[str, Any] = {
    "show_progress": "hidden",
    "api_visibility": "private",
    "trigger_mode": "multiple",
    "concurrency_limit": None,
}
ONCE: dict[str, Any] = QUIET | {"trigger_mode": "once"}
"""For what must not be sent twice by a double click."""
LATEST: dict[str, Any] = QUIET | {"trigger_mode": "always_last"}
"""For what follows typing or dragging."""


@dataclass
class TabState:
    """What one browser tab has open in one part of the page."""

    error: str = ""
    follower: object = None
    """The stream that draws it. An older one sees that it has been replaced, and ends."""

    @contextlib.contextmanager
    def reporting(self, session: Session) -> Iterator[None]:
        """Show an error on the page, in place of the one before."""
        self.error = ""
        try:
            yield
        except Exception as error:
            self.error = session.told(error)


@contextlib.contextmanager
def warning_of_errors(session: Session) -> Iterator[None]:
    """Shows an error as a toast, for a part of the page that has no place of its own for one."""
    try:
        yield
    except ReflexionError as error:
        gr.Warning(escape(session.told(error)))


@dataclass(frozen=True)
class Costly:
    """A value in a frame that is made only when what it depends on has changed."""

    depends_on: object
    make: Callable[[], object] = field(compare=False)


def follow(state: TabState, look: Callable[[], tuple[Frame, bool]], pause: float = 0.3) -> Iterator[Any]:
    """Draw what `look` sees, again and again for as long as it says that work is under way."""
    state.follower = me = object()
    sent: Frame = {}
    while state.follower is me:
        frame, is_under_way = look()
        changed = {
            part: value.make() if isinstance(value, Costly) else value
            for part, value in frame.items()
            if part not in sent or sent[part] != value
        }
        sent |= frame
        if state.follower is me:
            yield changed or gr.skip()  # even with no change, so that Gradio can end the stream of a closed tab
        if not is_under_way:
            break
        time.sleep(pause if changed else max(pause, IDLE_SECONDS))
    yield gr.skip()  # Gradio sends a stream's last value again, by when it may be stale


def redraw_after(events: list[Any], draw: Callable[..., Iterator[Any]], inputs: Any, outputs: Any) -> list[Any]:
    """Returns the streams in which `draw` follows the work. If one breaks, the page says so."""
    streams = [event.then(draw, inputs, outputs, **QUIET) for event in events]
    for stream in streams:
        stream.failure(None, js="() => connectionLost()")
    return streams


def nothing() -> None:
    """The handler of an event that only calls for a redraw."""


def keep_drafts(app: gr.Blocks, boxes: list[gr.Textbox]) -> None:
    """Keep what is typed into these across a reload."""
    for box in boxes:
        box.elem_classes = [*(box.elem_classes or []), "keeps-draft"]  # for keystrokes; see drafts.js
        box.change(None, box, js=f"(text) => drafts.set('{box.elem_id}', text)")  # for what the app fills or clears
    restore = "(name) => drafts.fromLastVisit(name) ?? {__type__: 'update'}"
    names = [box.elem_id for box in boxes]
    app.load(None, outputs=boxes, js=f"async () => {{ await drafts.ready; return {names}.map({restore}); }}")
