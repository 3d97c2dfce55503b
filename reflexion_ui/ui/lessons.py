"""The Lessons tab."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import gradio as gr

from reflexion_ui.core.errors import ReflexionError
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.server import Server
from reflexion_ui.system import ReflexionSystem
from reflexion_ui.ui import html
from reflexion_ui.ui.importing import ImportCard
from reflexion_ui.ui.wiring import LATEST, QUIET, TabState

LISTED = 30
FILTERS = [
    "Active",
    "Provisional",
    "Pinned",
    "Flagged",
    "Superseded",
    "Expired",
    "Stale",
    "Disabled",
    "Archived",
    "Deleted",
    "All",
]


@dataclass
class Listing(TabState):
    editing: str | None = None
    """A lesson's id, or "new"."""
    listed: int = LISTED
    unfolded: str | None = None
    """The lesson whose wordings are all on show."""
    asked: str = ""
    """The question whose recall is on show."""


class LessonsTab:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._listing = gr.State(Listing())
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
                self._replays = html.region("replays")
                with gr.Column(elem_classes="card"):
                    html.heading("What would be recalled?")
                    self._probe = html.box("probe", "A question to try", "Type a question and press Enter")
                    self._matches = html.region("matches")
                self._recheck = html.region("recheck")
                self._tree = html.region("tree")
                self._import = ImportCard(server)

    def connect(self, tab: gr.Tab) -> None:
        state, listing = self._listing, [self._listing, self._search, self._filter]
        gr.on([self._search.change, self._filter.change], self._draw_list, listing, self.list, **LATEST)
        self._probe.submit(self._ask, [state, self._probe], self._matches, **QUIET)
        clicks = [self.list.click, self._replays.click, self._recheck.click, self._tree.click]
        for event in [
            self._add.click(lambda listing: setattr(listing, "editing", "new"), state, **QUIET),
            gr.on(clicks, self._click, state, **QUIET),
            *self._import.connect(tab),
            tab.select(lambda: None, **QUIET),
        ]:
            event.then(self._draw_list, listing, self.list, **QUIET)
            event.then(self._draw_matches, state, self._matches, **QUIET)
            event.then(self._follow_jobs, state, [self._replays, self._recheck, self._tree], **QUIET)

    def _click(self, listing: Listing, event: gr.EventData) -> None:
        click, session = event._data, self._server.session()
        with listing.reporting(session):
            session.admit(*map(str, click.values()), adds=0 if click["action"] == "save" else None)
            match click["action"]:
                case "recheck":
                    session.jobs.check()
                case "grow":
                    session.jobs.grow()
                case "stop_checking" if session.jobs.checking:
                    session.jobs.checking.stop()
                case "stop_growing" if session.jobs.growing:
                    session.jobs.growing.stop()
                case "try_lesson":
                    session.jobs.try_lesson(click.get("lesson"))
                case "list_more":
                    listing.listed += LISTED
                case "unfold":
                    listing.unfolded = click["lesson"]
                case "remove_wording":
                    session.system.curation.remove_wording(click["wording"])
                case "edit" | "cancel":
                    listing.editing = click.get("lesson")
                case "publish_found" | "publish_document" | "publish_documents":
                    self._publish(click)
                case _ if "lesson" in click:
                    self._change(click)
                    listing.editing = None if click["action"] == "save" else listing.editing
                    session.acknowledge(click)

    def _publish(self, click: Mapping[str, str]) -> None:
        system = self._server.session().system
        if "shown" in click:
            names = [one.id for one in _found(system, system.lessons(), click["search"], click["shown"])]
        else:
            names = [click["document"]] if "document" in click else [one.id for one in system.documents()]
        system.sharing.publish(names, click.get("published") != "false")

    def _change(self, click: Mapping[str, Any]) -> None:
        key, session = click["lesson"], self._server.session()
        curation = session.system.curation
        match click["action"]:
            case "save" if key == "new":
                curation.add(click["question"], click["text"], click["reach"], click.get("expires"))
            case "save":
                curation.rewrite(
                    key, click["question"], click["text"], click["reach"], click.get("expires"), click.get("statement")
                )
            case "reach":
                curation.set_reach(key, click["reach"])
            case "pin":
                curation.mark(key, pinned=click["pinned"] == "true")
            case "verbatim":
                curation.mark(key, verbatim=click["verbatim"] == "true")
            case "publish":
                session.system.sharing.publish([key], click["published"] == "true")
            case "roll_back":
                session.system.sharing.roll_back(key)
            case "disable":
                curation.mark(key, shelf="disabled")
            case "delete" | "forget":
                curation.mark(key, shelf="deleted")
            case "keep":
                curation.accept(key)
            case "accept_expiry":
                curation.accept_expiry(key)
            case "affirm":
                curation.affirm(key, over=click.get("over"))
            case "part":
                curation.keep_both(key, click.get("other"))
            case "split":
                curation.split(key, click["source"])

    def _draw_list(self, listing: Listing, search: str, shown: str) -> str:
        session = self._server.session()
        system, lessons = session.system, session.system.curation.all()
        found = _found(system, lessons.values(), search, shown)
        if (edited := lessons.get(listing.editing or "")) and edited.is_offered and edited not in found:
            found.insert(0, edited)
        return html.render(
            "lessons",
            listing=listing,
            search=search,
            shown=shown,
            lessons=lessons,
            found=found,
            usage=system.curation.usage(),
            wordings=system.curation.wordings(),
            amendments=[lesson for lesson in system.lessons() if lesson.amends],
            conflicts=system.curation.conflicts(),
            chats={conversation.id for conversation in system.chats.all()},
            receipts=session.receipts,
            publishes=self._server.publishes(session),
            displaces=system.sharing.displaces,
            documents=system.documents(),
            role=system.member.role,
            sees_names=not session.is_anonymous,
            shared=[] if session.is_owner else _found(system, system.sharing.lessons(), search, shown),
            shared_documents=[] if session.is_owner else system.sharing.documents(),
        )

    def _ask(self, listing: Listing, question: str) -> str:
        listing.asked = question.strip()
        return self._draw_matches(listing)

    def _draw_matches(self, listing: Listing) -> str:
        """Again after each change to the lessons."""
        if not listing.asked:
            return ""
        session = self._server.session()
        try:
            session.admit(listing.asked)
            explanation = session.system.curation.explain_recall(listing.asked)
        except ReflexionError as error:
            return html.render("notice", unloaded=session.told(error))
        return html.render("matches", **explanation._asdict(), memory=session.system.options.memory)

    def _follow_jobs(self, listing: Listing) -> Iterator[Any]:
        listing.follower = me = object()
        live = True
        while live and listing.follower is me:
            jobs = self._server.session().jobs
            live = jobs.running
            lessons = self._server.session().system.curation.all()
            insights = [one for one in lessons.values() if one.sums_up and not one.shelf]
            below = {key for insight in insights for key in insight.sums_up}
            roots = sorted(
                (one for one in insights if one.id not in below), key=lambda one: one.created_at, reverse=True
            )
            yield (
                html.render("replays", job=jobs.trying, lesson=lessons.get(jobs.tried or "")),
                html.render("recheck", job=jobs.checking, lessons=lessons),
                html.render("tree", job=jobs.growing, roots=roots, under=partial(_under, lessons)),
            )
            time.sleep(0.3 if live else 0)
        yield gr.skip()


def _found(system: ReflexionSystem, lessons: Iterable[Lesson], search: str, shown: str) -> list[Lesson]:
    usage = system.curation.usage()

    def wanted(lesson: Lesson) -> bool:
        status: str = "deleted" if lesson.status == "retired" else lesson.status
        status = "expired" if status == "active" and lesson.lapsed else status
        groups = {"all", status, lesson.pinned and "pinned", usage[lesson.id].flagged and "flagged"}
        text = f"{lesson.question} {lesson.text} {lesson.statement} {lesson.reflection}".casefold()
        return shown.lower() in groups and all(word in text for word in search.casefold().split())

    return sorted(filter(wanted, lessons), key=lambda one: (one.pinned, one.created_at), reverse=True)


def _under(lessons: Mapping[str, Lesson], insight: Lesson) -> list[Lesson]:
    return [lessons[key] for key in insight.sums_up if key in lessons]
