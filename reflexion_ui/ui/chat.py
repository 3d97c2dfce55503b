"""The Chat tab. An action changes the store or the page; one stream then draws whatever changed."""

import time
from collections.abc import Iterator
from typing import Any

import gradio as gr

from reflexion_ui.ui import charts, data, html, tour
from reflexion_ui.ui.choices import Choices
from reflexion_ui.ui.correction import CorrectionBox
from reflexion_ui.ui.desks import Desks
from reflexion_ui.ui.view import Page, View
from reflexion_ui.ui.wiring import ONCE, QUIET, Frame

EXAMPLES = [
    "How do black holes form?",
    "Write a Python function that reverses a string.",
]
FRAME_SECONDS, WAITING_SECONDS = 0.08, 0.25


class ChatTab:
    def __init__(self, desk: Desks, page: gr.State, conversations: gr.HTML, status: gr.HTML) -> None:
        self._desk = desk
        self._page, self._conversations, self._status = page, conversations, status

        with gr.Row(elem_id="chat"):
            with gr.Column(scale=4, elem_id="talk"):
                self._transcript = html.region("transcript")
                self._notice = html.region("notice")
                with gr.Row(elem_classes="controls"):
                    self._question = html.box("question", "Your question", "Ask anything…", autofocus=True)
                    self._stop = html.button("Stop", "stop")
                    self._send = html.button("Send", "primary")
                self._choices = Choices(desk, page)
            with gr.Column(scale=6, elem_id="work"):
                self._board = html.region("board")
                self._correction = CorrectionBox(desk, page)
                self._chart = gr.Plot(elem_id="chart", show_label=False)
        self._download = html.region("download")

    def connect(self, app: gr.Blocks, new_chat: gr.Button) -> None:
        page = self._page
        regions = [self._transcript, self._board, self._conversations, self._choices.documents]
        asked, emptied = (
            [page, self._question, *self._choices.inputs],
            [self._question, *self._choices.for_one_question],
        )
        for event in [
            self._correction.restore_after(app.load(self._load, page, **QUIET)),
            gr.on([region.click for region in regions], self._click, page, self._download, **QUIET),
            self._transcript.select(lambda: None, **QUIET),
            new_chat.click(self._new_chat, page, **QUIET),
            gr.on([self._question.submit, self._send.click], self._ask, asked, emptied, **ONCE),
            *self._choices.connect(app),
            self._stop.click(lambda page: self._desk().system.stop(page.conversation_id), page, **QUIET),
            *self._correction.connect(),
        ]:
            self.redraw_after(event)

    def open_turn(self, page: Page, event: gr.EventData) -> Any:
        """For links from other tabs."""
        if event._data["action"] != "open":
            return gr.skip()
        self._desk().actions.click(page, event._data)
        return gr.Tabs(selected="chat")

    def redraw_after(self, event: Any) -> None:
        outputs = [self._conversations, *self._frame_outputs()]
        returned = [self._question, *self._choices.for_one_question]
        self._correction.follow_target_after(event)
        drawn = event.then(self._follow, self._page, outputs, **QUIET)
        drawn.then(self._return_question, [self._page, self._question], returned, **QUIET)

    def _load(self, page: Page, request: gr.Request) -> None:
        page.open(*map(dict(request.query_params).get, ("chat", "turn", "attempt")))
        page.notices = self._desk.notices()

    def _new_chat(self, page: Page) -> None:
        with page.reporting():
            page.open(None)

    def _click(self, page: Page, event: gr.EventData) -> Any:
        with page.reporting():
            if event._data["action"] == "download":
                file = data.download(self._desk().system, "markdown", event._data["conversation"])
                return html.render("download", file=file)
            self._desk().actions.click(page, event._data)
        return gr.skip()

    def _ask(self, page: Page, question: str, *choices: Any) -> Any:
        with page.reporting():
            chosen = self._choices.chosen(*choices)
            if question := question if question.strip() else "Win the game." * ("game" in chosen):
                self._desk().actions.ask(page, question, **chosen)
                return dict.fromkeys([self._question, *self._choices.for_one_question], "")
        return gr.skip()

    def _return_question(self, page: Page, typed: str) -> Any:
        unsent, page.unsent = page.unsent, None
        if not unsent:
            return gr.skip()
        return {self._question: f"{unsent.question}\n{typed}".strip(), **self._choices.filled(unsent.checks)}

    def _follow(self, page: Page) -> Iterator[Any]:
        """Draw until nothing is under way, or until a later action's stream takes over."""
        page.follower = me = object()
        sent: Frame = {}
        live = True
        while live:
            live = self._desk().actions.busy or self._desk().system.engine.warming
            self._desk().actions.collect_failure(page)
            view = View(self._desk().system, page)
            frame = self._frame(view)
            if not sent or not live:
                listed = self._desk().system.store.conversations()
                frame[self._conversations] = html.render("conversations", conversations=listed, page=page)
            changed = {part: value for part, value in frame.items() if part not in sent or sent[part] != value}
            sent |= frame
            if self._chart in changed:
                changed[self._chart] = charts.conversation_scores(view.turns, self._desk().system.options.threshold)
            if page.follower is not me:
                break
            # Yielding even when nothing changed lets Gradio end the stream of a closed tab.
            yield {part: dict(v) if isinstance(v, dict) else v for part, v in changed.items()} or gr.skip()
            time.sleep(0 if not live else FRAME_SECONDS if view.writing else WAITING_SECONDS)
        yield gr.skip()  # Gradio sends a stream's last value again, by when it may be stale

    def _frame_outputs(self) -> list[Any]:
        return [
            self._status,
            self._transcript,
            self._notice,
            self._board,
            self._correction.heading,
            self._chart,
            self._correction.note,
            self._choices.documents,
        ]

    def _frame(self, view: View) -> Frame:
        engine, target = self._desk().system.engine, view.target
        info, judge = (part.value.info if part.value else None for part in (engine.model, engine.judge))
        number = f"attempt {view.number(view.turn, target.id)}" if view.turn and target else "an answer"
        return {
            self._status: html.render(
                "status", info=info, judge=judge if judge != info else None, loading=engine.progress or engine.warming
            ),
            self._transcript: html.render("transcript", view=view, examples=EXAMPLES, tour=tour),
            self._notice: html.render(
                "notice",
                progress=engine.progress,
                error=view.page.error or engine.error,
                advice=[] if view.turns else filter(None, [info and info.advice, *view.page.notices]),
            ),
            self._board: html.render("board", view=view),
            self._correction.heading: f"<h2>Correct {number}</h2>",
            # What the chart depends on. It is built only when this changes.
            self._chart: (
                [(a.scores, a.feedback) for t in view.turns for a in t.attempts],
                self._desk().system.options.threshold,
            ),
            self._choices.documents: html.render("documents", documents=self._desk().system.documents()),
            self._correction.note: gr.update(visible=bool(target and target.approved)),
        }
