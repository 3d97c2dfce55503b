"""The Inbox tab."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import gradio as gr

from reflexion_ui.core.errors import ReflexionError
from reflexion_ui.core.inbox import Item
from reflexion_ui.server import Server
from reflexion_ui.system.triage import Done, Triage
from reflexion_ui.ui import html
from reflexion_ui.ui.wiring import QUIET, TabState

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
    def __init__(self, server: Server, app: gr.Blocks, tab: gr.Tab) -> None:
        self._server = server
        reading, region = gr.State(Reading()), html.region("inbox", "inbox")
        app.load(lambda: gr.Tab(visible=server.session().system.member.role != "visitor"), outputs=tab, **QUIET)
        for event in [tab.select(lambda: None, **QUIET), region.click(self._click, reading, **QUIET)]:
            event.then(self._draw, reading, region, **QUIET)

    def _click(self, reading: Reading, event: gr.EventData) -> None:
        click, session = event._data, self._server.session()
        with reading.reporting(session):
            session.admit(*map(str, click.values()))
            _act(session.system.triage, reading, click)
            reading.place, reading.actions = int(click.get("at", reading.place or 0)), reading.actions + 1
            session.acknowledge(click)

    def _draw(self, reading: Reading) -> Iterator[Any]:
        """Again and again while new questions find their groups."""
        reading.follower = me = object()
        most_new, unsorted = 0, 1
        while unsorted and reading.follower is me:
            session = self._server.session()
            items: list[Item] = []
            try:
                items, unsorted = session.system.triage.items(most_new), session.system.triage.pile.unsorted
            except ReflexionError as error:
                reading.error, unsorted = session.told(error), 0
            if reading.follower is me:
                yield html.render("inbox", items=items, unsorted=unsorted, reading=reading, receipts=session.receipts)
            most_new = SORTED_AT_ONCE
        yield gr.skip()


def _act(triage: Triage, reading: Reading, click: Mapping[str, str]) -> None:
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
