"""The Inbox tab."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import gradio as gr

from reflexion_ui.core.errors import ReflexionError
from reflexion_ui.core.inbox import Item
from reflexion_ui.server import Server
from reflexion_ui.system.triage import Done, Triage
from reflexion_ui.ui import html
from reflexion_ui.ui.wiring import QUIET, Click, Frame, TabState, follow, nothing, redraw_after

LISTED = 30
SORTED_AT_ONCE = 64  # new questions, between two drawings of the list


@dataclass
class Reading(TabState):
    opened: str | None = None
    listed: int = LISTED
    done: Done | None = None
    """The last thing done, while it can be undone."""
    place: int | None = None
    """Where in the list the last action was, so that the focus stays there."""
    actions: int = 0


class InboxTab:
    def __init__(self, server: Server, tab: gr.Tab) -> None:
        self._server = server
        reading, self._region = gr.State(Reading()), html.region("inbox", "inbox")
        looks = tab.select(nothing, **QUIET)
        redraw_after([looks, self._region.click(self._click, reading, **QUIET)], self._follow, reading, self._region)

    def _click(self, reading: Reading, event: gr.EventData) -> None:
        click, session = event.fields, self._server.session()
        with reading.reporting(session):
            session.admit(*map(str, click.values()))
            _act(session.system.triage, reading, click)
            reading.place, reading.actions = int(click.get("at", reading.place or 0)), reading.actions + 1
            session.acknowledge(click)

    def _follow(self, reading: Reading) -> Iterator[Any]:
        """The list is drawn at once, and then again and again while new questions find their groups."""
        batches = itertools.chain([0], itertools.repeat(SORTED_AT_ONCE))

        def look() -> tuple[Frame, bool]:
            session = self._server.session()
            items: list[Item] = []
            try:
                items, unsorted = session.system.triage.items(next(batches)), session.system.triage.pile.unsorted
            except ReflexionError as error:
                reading.error, unsorted = session.told(error), 0
            drawn = html.render("inbox", items=items, unsorted=unsorted, reading=reading, receipts=session.receipts)
            return {self._region: drawn}, bool(unsorted)

        yield from follow(reading, look, pause=0)


def _act(triage: Triage, reading: Reading, click: Click) -> None:
    until = datetime.fromisoformat(click["until"]) if "until" in click else None  # what came later was not on show
    match click["action"]:
        case "open" | "cancel":
            reading.opened = click.get("item")
        case "list_more":
            reading.listed += LISTED
        case "answer":
            reading.done, reading.opened = triage.answer(click["item"], click["text"], click["question"], until), None
        case "approve":
            reading.done, reading.opened = triage.approve(click["entry"]), None
        case "reject":
            reading.done = triage.reject(click["entry"])
        case "dismiss":
            reading.done = triage.dismiss(click["item"], until)
        case "keep_only":
            triage.keep_only(click["item"], click["lesson"])
            reading.done = None
        case "undo" if reading.done:
            triage.undo(reading.done)
            reading.done = None
