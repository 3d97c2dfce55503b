"""The Chat tab and the list of chats. An action changes the store or the page; one stream then draws what changed."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import gradio as gr

from reflexion_ui.core.record import new_id
from reflexion_ui.server import Server
from reflexion_ui.server.sessions import Session
from reflexion_ui.ui import charts, data, html, tour
from reflexion_ui.ui.actions import Actions
from reflexion_ui.ui.choices import Choices
from reflexion_ui.ui.view import Page, View
from reflexion_ui.ui.wiring import LATEST, ONCE, QUIET, Costly, Frame, follow, keep_drafts, nothing, redraw_after

EXAMPLES = [
    "How do black holes form?",
    "Write a Python function that reverses a string.",
]
FRAME_SECONDS = 0.1
# Only what was sent leaves its box, since the person may have typed on.
DROP_SENT = """(sent, ...texts) => texts.map((text, at) => {
  const taken = JSON.parse(sent).texts[at];
  return taken && text.startsWith(taken) ? text.slice(taken.length) : { __type__: "update" };
})"""


class Sidebar:
    def __init__(self) -> None:
        self.new_chat = gr.Button("+ New chat", size="md", elem_id="new-chat")
        self.search = html.box("chat-search", "Search the chats", "Search the chats", max_lines=1)
        self.list = html.region("conversations", "open-turn")


class ChatTab:
    def __init__(self, server: Server, sidebar: Sidebar, status: gr.HTML, download: gr.HTML, inbox: gr.Tab) -> None:
        self._server, self._sidebar, self._status, self._download = server, sidebar, status, download
        self._inbox_tab, self._page = inbox, gr.State(Page())
        with gr.Column(elem_id="chat"):
            with gr.Row(elem_id="scores"):
                html.heading("Scores in this chat", charts.KEY)
                self._chart = gr.Plot(elem_id="chart", show_label=False)
            self._conversation = html.region("conversation", "conversation")
            self._notice = html.region("notice")
            with gr.Row(elem_id="composer", elem_classes="controls"):
                attach = html.upload_button("Attach", file_count="multiple")
                self._question = html.box("question", "Your message", "Ask, or say what was wrong…", autofocus=True)
                self._stop = html.button("Stop", "stop")
                self._send = html.button("Send", "primary")
            self._choices = Choices(server, self._page, attach)
        self._sent = gr.Textbox('{"texts": []}', visible="hidden")

    def connect(self, app: gr.Blocks, changes: list[Any]) -> None:
        """`changes` are the events of other tabs after which this one is drawn again."""
        page, sidebar, boxes = self._page, self._sidebar, [self._question, *self._choices.for_one_question]
        sending = [self._question.submit, self._send.click]
        asked = gr.on(sending, self._ask, [page, self._question, *self._choices.inputs], self._sent, **ONCE)
        self._sent.change(None, [self._sent, *boxes], boxes, js=DROP_SENT)
        keep_drafts(app, boxes)
        in_chat = self._conversation.click(self._click_in_chat, page, **QUIET)
        in_chat.then(self._return_question, [page, self._question], boxes, **QUIET)
        beside = [self._notice, sidebar.list, self._choices.documents]
        events = [
            app.load(self._load, page, **QUIET),
            asked,
            in_chat,
            gr.on([region.click for region in beside], self._click, page, self._download, **QUIET),
            self._conversation.select(nothing, **QUIET),
            sidebar.new_chat.click(self._new_chat, page, **QUIET),
            sidebar.search.change(nothing, **LATEST),
            self._stop.click(self._stop_answer, page, **QUIET),
            *self._choices.connect(app, self._conversation.select),
            *changes,
        ]
        drawn = [self._status, self._chart, self._conversation, *beside]
        streams = redraw_after(events, self._follow, [page, sidebar.search], drawn)
        for listen in [app.load, *(stream.then for stream in streams)]:  # within a stream, Gradio can miss this
            listen(self._show_inbox, outputs=self._inbox_tab, **QUIET)

    def _load(self, page: Page) -> None:
        page.notices = self._server.notices()

    def _new_chat(self, page: Page) -> None:
        with page.reporting(self._server.session()):
            page.open(None)

    def _stop_answer(self, page: Page) -> None:
        with page.reporting(session := self._server.session()):
            session.holding(page.conversation_id).system.chats.stop(page.conversation_id)

    def _click(self, page: Page, event: gr.EventData) -> Any:
        with page.reporting(session := self._server.session()):
            if event.fields["action"] == "download":
                return data.download(session, "markdown", event.fields["conversation"])
            Actions(session, page).click(event.fields)
        return gr.skip()

    def _click_in_chat(self, page: Page, event: gr.EventData) -> None:
        with page.reporting(session := self._server.session()):
            match event.fields["action"]:
                case "start_tour":
                    session.admit()
                    page.open(None)
                    Actions(session.start_tour(self._server.owner), page).ask(tour.QUESTION)
                case "end_tour":
                    session.end_tour()
                    page.open(None)
                case _:
                    Actions(session.holding(page.conversation_id), page).click(event.fields)

    def _ask(self, page: Page, typed: str, *choices: Any) -> Any:
        """Asks the question, and returns what it took from each box, for `DROP_SENT`."""
        with page.reporting(session := self._server.session()):
            chosen = self._choices.chosen(page, *choices)
            question = "Win the game." if "game" in chosen and not typed.strip() else typed
            if question.strip():
                guess = not _would_be_published(session, page)  # a wrong guess must publish no message
                Actions(session, page).ask(question, guess, **chosen)
                texts = [typed, chosen.get("expected", ""), chosen.get("tests", "")]
                return json.dumps({"id": new_id(), "texts": texts})
        return gr.skip()

    def _return_question(self, page: Page, typed: str) -> Any:
        unsent, page.unsent = page.unsent, None
        if not unsent:
            return gr.skip()
        return {self._question: f"{unsent.question}\n{typed}".strip(), **self._choices.filled(unsent.checks)}

    def _follow(self, page: Page, search: str) -> Iterator[Any]:
        page.locate()
        cards: dict[str, tuple[object, str]] = {}

        def look() -> tuple[Frame, bool]:
            own = self._server.session()
            session = own.holding(page.conversation_id)
            is_working = session.jobs.answering or (session.jobs.trying is not None and session.jobs.trying.running)
            is_under_way = is_working or self._server.loading or bool(own.system.library.indexing())
            receipts = list(session.receipts)  # before the turns are read, so that what they stand for is in them
            is_tour = session is not own
            view = View(session, page, publishes=not is_tour and self._server.publishes(own))
            points = charts.points_of(view.turns)
            threshold = session.system.options.threshold
            frame = self._surroundings(own, view) | {
                self._conversation: [
                    html.render("chat-start", view=view, examples=EXAMPLES, receipts=receipts, has_scores=bool(points)),
                    *self._cards(view, cards, is_tour),
                    html.render("tour", view=view, tour=tour) if is_tour and view.turns else "",
                ],
                self._chart: Costly((points, threshold), partial(charts.conversation_scores, points, threshold)),
                # A search reads every conversation, so it is drawn at the start and at the end.
                self._sidebar.list: Costly(is_under_way, partial(self._list, own, page, search)),
            }
            return frame, is_under_way

        yield from follow(page, look, FRAME_SECONDS)

    def _cards(self, view: View, drawn: dict[str, tuple[object, str]], is_tour: bool) -> Iterator[str]:
        """Yields a card for each turn. Those that have not changed since they were `drawn` are not drawn again."""
        lessons, is_loading = view.system.curation.all(), bool(self._server.status().progress)
        for turn in view.turns:
            is_live = turn.id in view.runs or view.jobs.trying is not None
            state = turn, lessons, view.is_latest(turn), is_live, view.system.outbox.sent(turn)
            if is_live or turn.id not in drawn or drawn[turn.id][0] != state:
                drawn[turn.id] = (
                    state,
                    html.render("card", view=view, turn=turn, is_loading=is_loading, is_tour=is_tour),
                )
            yield drawn[turn.id][1]

    def _list(self, session: Session, page: Page, search: str) -> str:
        found, login = session.system.chats.search(search, page.listed + 1), self._server.login()
        return html.render("conversations", page=page, found=found, search=search, login=login, session=session)

    def _show_inbox(self) -> Any:
        """Someone who is alone gets the tab once something is in it. It then stays until the page is reloaded."""
        session = self._server.session()
        if session.system.member.role == "visitor":
            return gr.Tab(visible=False)
        in_a_team = not session.is_owner or self._server.publishes(session)
        return gr.Tab(visible=True) if in_a_team or not session.system.triage.is_empty() else gr.skip()

    def _surroundings(self, session: Session, view: View) -> Frame:
        status, system, failures = self._server.status(), session.system, session.jobs.unseen_failures
        failure = failures.pop(view.page.conversation_id, "")
        if failure and not any(turn.error for turn in view.turns) and not view.runs:  # it could not be saved
            view.page.error = failure
        view.page.told_of_review = self._server.reviews(session)
        advice = [status.actor.advice] if status.actor and status.actor.advice else []
        return {
            self._status: html.render(
                "status",
                info=status.actor,
                judge=status.judge,
                loading=status.progress or self._server.loading,
                user=session.tag,
            ),
            self._notice: html.render(
                "notice",
                progress=status.progress,
                error=view.page.error,
                reviewed=view.page.told_of_review,
                role=view.role,
                has_published=view.publishes and system.sharing.has_lessons(),
                unloaded="" if any(turn.error for turn in view.turns) else status.error,
                failed=list(filter(None, map(system.chats.find, list(failures)))),
                advice=[] if view.turns else [*advice, *view.page.notices],
            ),
            self._choices.documents: html.render(
                "documents", documents=system.documents(), indexing=system.library.indexing()
            ),
        }


def _would_be_published(session: Session, page: Page) -> bool:
    """Whether a correction of the last answer would be published."""
    chat = session.system.chats.find(page.conversation_id)
    if session.is_owner and chat and chat.turns:
        return session.system.sharing.bears_on(chat.turns[-1])
    return session.system.member.role == "editor"
