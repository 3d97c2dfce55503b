"""The Lessons tab."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import gradio as gr

from reflexion_ui.errors import ReflexionError
from reflexion_ui.exchange import archive
from reflexion_ui.exchange.lessons import teach_rows, totals
from reflexion_ui.files.tables import Row, read_table
from reflexion_ui.memory import recall
from reflexion_ui.memory.book import taught
from reflexion_ui.memory.evidence import Evidence
from reflexion_ui.records import Lesson
from reflexion_ui.text import clean, required
from reflexion_ui.ui import html
from reflexion_ui.ui.desks import Desks
from reflexion_ui.ui.wiring import LATEST, QUIET, uploaded

LISTED = 30
LESSON_BYTES = 2000  # with its embedding
FILTERS = [
    "Active",
    "Provisional",
    "Pinned",
    "Flagged",
    "Superseded",
    "Stale",
    "Disabled",
    "Archived",
    "Deleted",
    "All",
]


@dataclass
class Shelf:
    """What one browser tab has open in the list."""

    editing: str | None = None
    """A lesson's id, or "new"."""
    listed: int = LISTED
    error: str = ""
    follower: object = None


class LessonsTab:
    def __init__(self, desk: Desks) -> None:
        self._desk = desk
        self._shelf = gr.State(Shelf())
        with gr.Row(elem_id="memory"):
            with gr.Column(scale=6):
                with gr.Row(elem_classes="controls"):
                    self._search = html.box("search", "Search the lessons", "Search the lessons")
                    self._filter = gr.Dropdown(
                        FILTERS, label="Show", show_label=False, container=False, filterable=False, elem_id="filter"
                    )
                    self._add = html.button("Add a lesson")
                self.list = html.region("lessons")
            with gr.Column(scale=4, elem_id="memory-tools"):
                with gr.Column(elem_classes="card"):
                    html.heading("What would be recalled?")
                    self._probe = html.box("probe", "A question to try", "Type a question and press Enter")
                    self._matches = html.region("matches")
                self._recheck = html.region("recheck")
                self._tree = html.region("tree")
                with gr.Column(elem_classes="card"):
                    html.heading(
                        "Teach from a file",
                        "CSV, TSV, xlsx, JSON or JSONL, with columns for question and answer. Or an archive.",
                    )
                    self._upload = gr.UploadButton("Choose a file", size="md")
                    self._imported = html.region("imported")

    def connect(self, tab: gr.Tab) -> None:
        shelf, listing = self._shelf, [self._shelf, self._search, self._filter]
        gr.on(
            [self._search.change, self._filter.change],
            self._draw_list,
            listing,
            self.list,
            **LATEST,
        )
        self._probe.submit(self._draw_matches, self._probe, self._matches, **QUIET)
        for event in [
            tab.select(lambda: None, **QUIET),
            self._add.click(lambda shelf: setattr(shelf, "editing", "new"), shelf, **QUIET),
            gr.on([self.list.click, self._recheck.click, self._tree.click], self._click, shelf, **QUIET),
            self._upload.upload(self._import, self._upload, self._imported, **QUIET),
        ]:
            event.then(self._draw_list, listing, self.list, **QUIET)
            event.then(self._follow_jobs, shelf, [self._recheck, self._tree], **QUIET)

    def _click(self, shelf: Shelf, event: gr.EventData) -> None:
        click, shelf.error = event._data, ""
        try:
            self._desk().system.admit(*map(str, click.values()), adds=0 if click["action"] == "save" else None)
            match click["action"]:
                case "recheck":
                    self._desk().jobs.check()
                case "grow":
                    self._desk().jobs.grow()
                case "stop":
                    self._desk().jobs.stop()
                case "list_more":
                    shelf.listed += LISTED
                case "edit" | "cancel" | "open":
                    shelf.editing = click.get("lesson")
                case _:
                    self._change(click)
                    shelf.editing = None
                    self._desk().jobs.grow_when_idle()
        except ReflexionError as error:
            shelf.error = str(error)

    def _change(self, click: Mapping[str, Any]) -> None:
        key = click["lesson"]
        with self._desk().system.memory.editing() as book:
            match click["action"]:
                case "save":
                    reach = click["reach"]
                    question = (
                        required(click["question"], "question") if reach == "question" else clean(click["question"])
                    )
                    text = required(click["text"], "lesson")
                    if key == "new":
                        book.add(taught(question, text, reach=reach, reach_known=True))
                    else:
                        book.rewrite(key, question, text, reach)
                case "reach":
                    book.rewrite(key, book[key].question, book[key].text, click["reach"])
                case "pin":
                    book.change(key, pinned=click["pinned"] == "true")
                case "publish" if self._desk().is_owner:
                    book.change(key, published=click["published"] == "true")
                case "disable":
                    book.change(key, shelf="disabled")
                case "delete":
                    book.change(key, shelf="deleted")
                case "affirm":
                    book.affirm(key)
                case "part":
                    book.part(key)
                case "split":
                    book.split(key, click["source"])
        self._desk().system.memory.consolidate()

    def _draw_list(self, shelf: Shelf, search: str, shown: str) -> str:
        lessons, known = self._desk().system.memory.all(), self._desk().system.memory.evidence()

        def evidence(lesson: Lesson) -> Evidence:
            return known.get(lesson.id, Evidence())

        def wanted(lesson: Lesson) -> bool:
            status = "deleted" if lesson.status == "retired" else lesson.status
            groups = {"all", status, lesson.pinned and "pinned", evidence(lesson).flagged and "flagged"}
            text = f"{lesson.question} {lesson.text} {lesson.reflection}".casefold()
            return shown.lower() in groups and all(word in text for word in search.casefold().split())

        found = sorted(filter(wanted, lessons.values()), key=lambda one: (one.pinned, one.created_at), reverse=True)
        sharing = {
            "publishes": self._desk().is_owner and (self._desk.public or bool(self._desk().system.settings.auth)),
            "shared": list(filter(wanted, self._desk().system.memory.shared().values())),
        }
        chats = {conversation.id for conversation in self._desk().system.store.conversations()}
        return html.render(
            "lessons", found=found, lessons=lessons, evidence=evidence, shelf=shelf, chats=chats, **sharing
        )

    def _draw_matches(self, question: str) -> str:
        if not question.strip():
            return ""
        try:
            self._desk().system.admit(question)
            matches = self._desk().system.memory.consider(clean(question))
        except ReflexionError as error:
            return _failed(error)
        return html.render(
            "matches", matches=matches, chosen=recall.chosen(matches), memory=self._desk().system.options.memory
        )

    def _import(self, file: str) -> Iterator[str]:
        yield '<p class="busy">Reading and comparing the rows</p>'
        try:
            with uploaded(self._desk().system, [file]) as (path,):
                if packed := archive.read(path):
                    added = archive.report(archive.unpack(self._desk().system, packed))
                    shown = html.render("imported", outcomes=[], totals=added)
                else:
                    outcomes = teach_rows(self._desk().system, self._admitted(read_table(path)))
                    shown = html.render("imported", outcomes=outcomes, totals=totals(outcomes))
        except ReflexionError as error:
            shown = _failed(error)
        self._desk().jobs.grow_when_idle()
        yield shown

    def _admitted(self, rows: list[Row]) -> list[Row]:
        """A lesson takes far more room than its row."""
        size = sum(LESSON_BYTES + 2 * len(row.question + row.answer) for row in rows)
        self._desk().system.admit(*(row.question + row.answer for row in rows), adds=size, counted=False)
        return rows

    def _follow_jobs(self, shelf: Shelf) -> Iterator[Any]:
        shelf.follower = me = object()
        live = True
        while live and shelf.follower is me:
            live = self._desk().jobs.running
            lessons = self._desk().system.memory.all()
            insights = [one for one in lessons.values() if one.sums_up and not one.shelf]
            below = {key for insight in insights for key in insight.sums_up}
            roots = sorted(
                (one for one in insights if one.id not in below), key=lambda one: one.created_at, reverse=True
            )
            yield (
                html.render("recheck", job=self._desk().jobs.checking),
                html.render("tree", job=self._desk().jobs.growing, roots=roots, under=partial(_under, lessons)),
            )
            time.sleep(0.3 if live else 0)
        yield gr.skip()


def _under(lessons: Mapping[str, Lesson], insight: Lesson) -> list[Lesson]:
    return [lessons[key] for key in insight.sums_up if key in lessons]


def _failed(error: ReflexionError) -> str:
    return html.render("notice", progress=None, advice=[], error=error)
