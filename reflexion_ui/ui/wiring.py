"""What every listener on the page has in common."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gradio as gr

from reflexion_ui.server.sessions import Session

Frame = dict[Any, Any]
"""New values, by component."""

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


def keep_drafts(app: gr.Blocks, boxes: list[gr.Textbox]) -> None:
    """Keep what is typed into these across a reload."""
    for box in boxes:
        box.change(None, box, js=f"(text) => drafts.set('{box.elem_id}', text)")
    restore = "(name) => drafts.get(name) ?? {__type__: 'update'}"
    names = [box.elem_id for box in boxes]
    app.load(None, outputs=boxes, js=f"async () => {{ await drafts.ready; return {names}.map({restore}); }}")
