"""The Inbox tab."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import gradio as gr

from reflexion_ui.core.inbox import Entry, Handled, Item
from reflexion_ui.core.record import now
from reflexion_ui.errors import InputError, ReflexionError
from reflexion_ui.server import Server
from reflexion_ui.system.triage import Done, Shown, Triage
from reflexion_ui.ui import html
from reflexion_ui.ui.wiring import QUIET, Click, Frame, TabState, follow, nothing, redraw_after

LISTED = 30
SORTED_AT_ONCE = 64  # new questions, between two drawings of the list


@dataclass
class Reading(TabState):
    opened: str | None = None
    opened_entries: frozenset[str] = frozenset()
    """The ids of the open group's entries, by which it is known again however it has changed."""
    shows_handled: bool = False
    listed: int = LISTED
    done: Done | None = None
    """The last thing done, while it can be undone."""
    place: int | None = None
    """Where in the list the last action was, so that the focus stays there."""
    actions: int = 0

    def open(self, item_id: str | None) -> None:
        self.opened, self.opened_entries = item_id, frozenset()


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
            handled: list[tuple[Entry, Handled]] = []
            try:
                triage = session.system.triage
                items, unsorted, handled = triage.items(next(batches)), triage.entries.unsorted, triage.handled()
            except ReflexionError as error:
                reading.error, unsorted = session.told(error), 0
            drawn = html.render(
                "inbox",
                items=_with_the_open_one(items, reading),
                waiting=[(entry, done) for entry, done in handled if entry.waits(done)],
                settled=[(entry, done) for entry, done in handled if not entry.waits(done)],
                unsorted=unsorted,
                reading=reading,
                receipts=session.receipts,
                is_editor=not session.is_owner,
            )
            return {self._region: drawn}, bool(unsorted)

        yield from follow(reading, look, pause=0)


def _with_the_open_one(items: list[Item], reading: Reading) -> list[Item]:
    """Keeps the open item under its id, where the browser holds what was typed, even if its questions have left."""
    if not reading.opened:
        return items
    for at, item in enumerate(items):
        entries = frozenset(entry.id for entry in item.entries)
        if item.id == reading.opened or entries & reading.opened_entries:
            reading.opened_entries |= entries
            return [*items[:at], item.but(id=reading.opened), *items[at + 1 :]]
    if reading.opened_entries:
        return [Item(id=reading.opened, kind="questions", question="", count=0, latest=now()), *items]
    return items


def _shown(click: Click) -> Shown:
    return Shown(datetime.fromisoformat(click["until"]), click.get("asked", ""), click.get("publishes") == "true")


def _act(triage: Triage, reading: Reading, click: Click) -> None:
    match click["action"]:
        case "open" | "cancel":
            reading.open(click.get("item"))
        case "list_more":
            reading.listed += LISTED
        case "list_handled":
            reading.shows_handled = not reading.shows_handled
        case "answer" if key := click.get("approve"):
            if click["text"].strip():
                raise InputError("You have typed an answer too. Click “Teach it”, or clear it to approve this one.")
            reading.done = triage.approve(key, click[f"offer-{key}"], click["question"], _shown(click))
            reading.open(None)
        case "answer":
            reading.done = triage.answer(click["entry"], click["text"], click["question"], _shown(click))
            reading.open(None)
        case "reject":
            reading.done, reading.opened_entries = triage.reject(click["entry"]), frozenset()
        case "dismiss":
            reading.done = triage.dismiss(click["entry"], _shown(click))
            reading.open(None if click["item"] == reading.opened else reading.opened)
        case "replied":
            triage.mark_replied(click["entry"], click["on"] == "true")
        case "reopen":
            triage.reopen(click["entry"])
        case "keep_only":
            triage.keep_only(click["item"], click["lesson"])
            reading.done = None
        case "undo" if reading.done:
            triage.undo(reading.done)
            reading.done = None
