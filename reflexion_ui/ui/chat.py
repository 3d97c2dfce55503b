"""The Chat tab. An action changes the store or the page; one stream then draws whatever changed."""

import json
import time
from collections.abc import Iterator
from typing import Any

import gradio as gr

from reflexion_ui.server import Server
from reflexion_ui.server.sessions import Session
from reflexion_ui.ui import charts, correction, data, html, tour
from reflexion_ui.ui.actions import Actions
from reflexion_ui.ui.choices import Choices
from reflexion_ui.ui.view import Page, View
from reflexion_ui.ui.wiring import ONCE, QUIET, Frame, keep_drafts

EXAMPLES = [
    "How do black holes form?",
    "Write a Python function that reverses a string.",
]
FRAME_SECONDS, WAITING_SECONDS = 0.08, 0.25
# Only what was sent leaves its box, since the person may have typed on.
DROP_SENT = """(sent, ...texts) => texts.map((text, at) => {
  const taken = JSON.parse(sent)[at];
  return taken && text.startsWith(taken) ? text.slice(taken.length) : { __type__: "update" };
})"""


class ChatTab:
    def __init__(self, server: Server, page: gr.State, conversations: gr.HTML, status: gr.HTML) -> None:
        self._server = server
        self._page, self._conversations, self._status = page, conversations, status

        with gr.Row(elem_id="chat"):
            with gr.Column(scale=4, elem_id="talk"):
                self._transcript = html.region("transcript")
                self._notice = html.region("notice")
                with gr.Row(elem_classes="controls"):
                    self._question = html.box("question", "Your question", "Ask anything…", autofocus=True)
                    self._stop = html.button("Stop", "stop")
                    self._send = html.button("Send", "primary")
                self._choices = Choices(server, page)
            with gr.Column(scale=6, elem_id="work"):
                self._board = html.region("board")
                self._correction = correction.box()
                self._chart = gr.Plot(elem_id="chart", show_label=False)
        self._download = html.region("download")
        self._sent = gr.Textbox("[]", visible=False)

    def connect(self, app: gr.Blocks, new_chat: gr.Button) -> None:
        page, boxes = self._page, [self._question, *self._choices.for_one_question]
        regions = [self._transcript, self._notice, self._board, self._correction, self._conversations]
        regions.append(self._choices.documents)
        sending = [self._question.submit, self._send.click]
        asked = gr.on(sending, self._ask, [page, self._question, *self._choices.inputs], self._sent, **ONCE)
        asked.success(None, [self._sent, *boxes], boxes, js=DROP_SENT)
        keep_drafts(app, boxes)
        clicked = gr.on([region.click for region in regions], self._click, page, self._download, **QUIET)
        clicked.then(self._return_question, [page, self._question], boxes, **QUIET)
        for event in [
            app.load(self._load, page, **QUIET),
            clicked,
            self._transcript.select(lambda: None, **QUIET),
            new_chat.click(self._new_chat, page, **QUIET),
            asked,
            *self._choices.connect(app),
            self._stop.click(self._stop_answer, page, **QUIET),
        ]:
            self.redraw_after(event)

    def open_turn(self, page: Page, event: gr.EventData) -> Any:
        """For links from other tabs."""
        if event._data["action"] != "open":
            return gr.skip()
        self._click(page, event)
        return gr.Tabs(selected="chat")

    def redraw_after(self, event: Any) -> None:
        drawn = [self._status, self._transcript, self._notice, self._board, self._correction, self._chart]
        event.then(self._follow, self._page, [self._conversations, *drawn, self._choices.documents], **QUIET)

    def _load(self, page: Page) -> None:
        page.notices = self._server.notices()

    def _new_chat(self, page: Page) -> None:
        with page.reporting(self._server.session()):
            page.open(None)

    def _stop_answer(self, page: Page) -> None:
        with page.reporting(session := self._server.session()):
            session.system.chats.stop(page.conversation_id)

    def _click(self, page: Page, event: gr.EventData) -> Any:
        with page.reporting(session := self._server.session()):
            if event._data["action"] == "download":
                return html.render("download", file=data.download(session, "markdown", event._data["conversation"]))
            Actions(session).click(page, event._data)
        return gr.skip()

    def _ask(self, page: Page, typed: str, *choices: Any) -> str:
        """Returns what it took from each box."""
        with page.reporting(session := self._server.session()):
            chosen = self._choices.chosen(*choices)
            if question := typed if typed.strip() else "Win the game." * ("game" in chosen):
                Actions(session).ask(page, question, **chosen)
                return json.dumps([typed, chosen.get("expected", ""), chosen.get("tests", "")])
        return "[]"

    def _return_question(self, page: Page, typed: str) -> Any:
        unsent, page.unsent = page.unsent, None
        if not unsent:
            return gr.skip()
        return {self._question: f"{unsent.question}\n{typed}".strip(), **self._choices.filled(unsent.checks)}

    def _follow(self, page: Page) -> Iterator[Any]:
        """Draw until nothing is under way, or until a later action's stream takes over."""
        page.locate()
        page.follower = me = object()
        sent: Frame = {}
        live = True
        while live:
            session = self._server.session()
            working = session.jobs.answering or (session.jobs.trying and session.jobs.trying.running)
            live = bool(working or self._server.loading or session.system.library.indexing())
            receipts = list(session.receipts)  # before the turn is read, so that what they stand for is in it
            view = View(session.system, page, self._server.publishes(session))
            frame = self._frame(session, view) | {self._correction: correction.value(view, receipts)}
            if not sent or not live:
                listed = {"conversations": session.system.chats.all(), "login": self._server.login()}
                frame[self._conversations] = html.render("conversations", page=page, receipts=receipts, **listed)
            changed = {part: value for part, value in frame.items() if part not in sent or sent[part] != value}
            sent |= frame
            if self._chart in changed:
                changed[self._chart] = charts.conversation_scores(view.turns, session.system.options.threshold)
            if page.follower is not me:
                break
            # Yielding even when nothing changed lets Gradio end the stream of a closed tab.
            yield changed or gr.skip()
            time.sleep(0 if not live else FRAME_SECONDS if view.writing else WAITING_SECONDS)
        yield gr.skip()  # Gradio sends a stream's last value again, by when it may be stale

    def _frame(self, session: Session, view: View) -> Frame:
        status, system, failures = self._server.status(), session.system, session.jobs.unseen_failures
        failure = failures.pop(view.page.conversation_id, "")
        if failure and not any(turn.error for turn in view.turns) and not view.runs:  # it could not be saved
            view.page.error = failure
        view.page.told_of_review = self._server.reviews(session)
        return {
            self._status: html.render(
                "status",
                info=status.actor,
                judge=status.judge,
                loading=status.progress or self._server.loading,
                user=session.tag,
            ),
            self._transcript: html.render(
                "transcript", view=view, examples=EXAMPLES, tour=tour, ready=not status.progress
            ),
            self._notice: html.render(
                "notice",
                progress=status.progress,
                error=view.page.error,
                reviewed=view.page.told_of_review,
                role=view.role,
                unloaded="" if any(turn.error for turn in view.turns) else status.error,
                failed=list(filter(None, map(system.chats.find, list(failures)))),
                advice=[] if view.turns else filter(None, [status.actor and status.actor.advice, *view.page.notices]),
            ),
            self._board: html.render("board", view=view, trying=session.jobs.trying, tried=session.jobs.tried),
            # What the chart depends on. It is built only when this changes.
            self._chart: ([(a.scores, a.feedback) for t in view.turns for a in t.attempts], system.options.threshold),
            self._choices.documents: html.render(
                "documents", documents=system.documents(), indexing=system.library.indexing(), page=view.page
            ),
        }
