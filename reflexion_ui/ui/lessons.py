"""The Lessons tab."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import gradio as gr

from reflexion_ui.core.lessons import Lesson
from reflexion_ui.errors import ReflexionError
from reflexion_ui.server import Server
from reflexion_ui.server.sessions import Session
from reflexion_ui.ui import html, lesson_list
from reflexion_ui.ui.importing import Importer
from reflexion_ui.ui.lesson_list import Listing
from reflexion_ui.ui.wiring import LATEST, QUIET, Costly, Frame, follow, nothing, redraw_after

GROUPS = [
    *((html.STATUSES[name], name) for name in ("active", "provisional")),
    ("Pinned", "pinned"),
    ("Often voted down", "flagged"),
    ("Published", "published"),
    ("Not published", "private"),
    *((html.STATUSES[name], name) for name in ("superseded", "expired", "stale", "disabled", "archived", "deleted")),
    ("All", "all"),
]


class LessonsTab:
    def __init__(self, server: Server, tab: gr.Tab) -> None:
        self._server = server
        listing, explained = gr.State(Listing()), gr.State({})
        with gr.Column(elem_id="memory"):
            with gr.Row(elem_classes="controls"):
                search = html.box("search", "Search the lessons", "Search the lessons", max_lines=1)
                group = html.choice("Show", GROUPS)
                reaches = [("For anything", ""), *((name, reach) for reach, name in html.REACHES.items())]
                reach = html.choice("Applies to", reaches)
                add = html.button("Add a lesson")
                uploads = [html.upload_button(text) for text in ("Teach from a file", "Restore an archive")]
            self._importer = Importer(server, uploads)
            with gr.Row():
                with gr.Column(scale=7):
                    self._list = html.region("lessons")
                with gr.Column(scale=3):
                    with gr.Column(elem_classes="card"):
                        html.heading("What would a question get?")
                        probe = html.box("probe", "A question to try", "Type a question and press Enter")
                        matches = html.region("matches")
                    self._tools = html.region("lesson-tools")

        self.imported = self._importer.connect(self._tools)
        """The events after which a file may have brought chats or ratings."""
        changes = [
            gr.on([self._list.click, self._tools.click], self._click, listing, **QUIET),
            *self.imported,
            tab.select(nothing, **QUIET),
        ]
        looks = [
            add.click(lambda listing: setattr(listing, "opened", "new"), listing, **QUIET),
            gr.on([search.change, group.input, reach.input], nothing, **LATEST),
        ]
        inputs = [listing, self._importer.upload, search, group, reach]
        redraw_after([*changes, *looks], self._follow, inputs, [self._list, self._tools, self._importer.report])
        asked = probe.submit(_note_question, [explained, probe], **QUIET)
        for event in [asked, *changes]:
            event.then(self._explain, explained, matches, **QUIET)

    def _click(self, listing: Listing, event: gr.EventData) -> None:
        with listing.reporting(session := self._server.session()):
            lesson_list.act(session, listing, event.fields)

    def _follow(self, listing: Listing, upload: Any, *filters: str) -> Iterator[Any]:
        def look() -> tuple[Frame, bool]:
            session = self._server.session()
            is_under_way, lessons = session.jobs.running, session.system.curation.all()
            return {
                self._list: Costly(lessons, partial(self._draw_list, session, listing, *filters)),
                self._tools: self._draw_tools(session, lessons),
                self._importer.report: self._importer.draw(session, upload),
            }, is_under_way

        yield from follow(listing, look)

    def _draw_list(self, session: Session, listing: Listing, *filters: str) -> str:
        system, receipts = session.system, list(session.receipts)
        lessons, usage = system.curation.all(), system.curation.usage()
        found = lesson_list.find(lessons.values(), usage, *filters)
        listing.found, listing.conflicts = [lesson.id for lesson in found], system.curation.conflicts()
        return html.render(
            "lessons",
            listing=listing,
            lessons=lessons,
            found=found,
            selected=[lesson for lesson in found if lesson.id in listing.selected],
            shared=[] if session.is_owner else lesson_list.find(system.sharing.lessons(), usage, *filters),
            usage=usage,
            system=system,
            receipts=receipts,
            publishes=self._server.publishes(session),
            sees_names=not session.is_anonymous,
        )

    def _draw_tools(self, session: Session, lessons: Mapping[str, Lesson]) -> str:
        insights = [one for one in lessons.values() if one.sums_up and not one.status_override]
        below = {key for insight in insights for key in insight.sums_up}
        return html.render(
            "lesson-tools",
            jobs=session.jobs,
            lessons=lessons,
            roots=[insight for insight in reversed(insights) if insight.id not in below],
            imports=session.system.imports.all(),
            documents=session.system.documents() if self._server.publishes(session) else [],
            shared_documents=[] if session.is_owner else session.system.sharing.documents(),
        )

    def _explain(self, explained: dict[str, Any]) -> Any:
        """Shows what a question would recall. That asks the model, so it is repeated only after a change."""
        session, question = self._server.session(), explained.get("question")
        curation, has_memory = session.system.curation, session.system.options.memory
        if not question:
            return ""
        basis = question, curation.all(), curation.wordings(), has_memory
        if basis == explained.get("basis"):
            return gr.skip()
        try:
            session.admit(question)
            explanation = curation.explain_recall(question)
        except ReflexionError as error:
            return html.render("notice", unloaded=session.told(error))
        explained["basis"] = basis
        return html.render("matches", **explanation._asdict(), memory=has_memory)


def _note_question(explained: dict[str, Any], question: str) -> None:
    explained["question"] = question.strip()
