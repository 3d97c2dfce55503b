"""The correction box: a comment, a better answer, or both."""

from typing import Any

import gradio as gr

from reflexion_ui.ui import html
from reflexion_ui.ui.desks import Desks
from reflexion_ui.ui.view import Page, View
from reflexion_ui.ui.wiring import ONCE, QUIET, Frame


class CorrectionBox:
    def __init__(self, desk: Desks, page: gr.State) -> None:
        self._desk = desk
        with gr.Column(elem_id="correction"):
            self.heading = html.region("correction-heading")
            self._better = html.box("better", "A better answer", "The answer as it should be", visible=False)
            with gr.Row(elem_classes="controls"):
                self._comment = html.box("comment", "Your correction", "What was wrong or missing?")
                self.note = html.button("Save as note", visible=False)
                self._write = html.button("Write the answer")
                self._submit = html.button("Reflect and retry", "primary")
        self._inputs = [page, self._comment, self._better]
        self._outputs = [self._comment, self._better, self._write, self._submit]

    def connect(self) -> list[Any]:
        """Returns the events after which the page has to be drawn again."""
        sending = [self._comment.submit, self._better.submit, self._submit.click]
        return [
            self._write.click(self._toggle_editor, self._inputs, self._outputs, **QUIET),
            gr.on(sending, self._send, self._inputs, self._outputs, **ONCE),
            self.note.click(self._send_note, self._inputs, self._outputs, **ONCE),
        ]

    def restore_after(self, loaded: Any) -> Any:
        """Open the editor again on a better answer that was being written before a reload."""
        draft = "(page, comment) => [page, comment, sessionStorage.getItem(`draft-better${location.search}`) ?? '']"
        return loaded.then(self._restore, self._inputs, self._outputs, js=draft, **QUIET)

    def follow_target_after(self, event: Any) -> None:
        event.then(self._follow_target, self._inputs, self._outputs, **QUIET)

    def _follow_target(self, page: Page, comment: str, better: str) -> Any:
        """Text that was filled in from one attempt must never be sent for another."""
        target = View(self._desk().system, page).target
        target_id = target.id if target else None
        frame: Frame = {}
        if page.rewriting not in (None, target_id):
            frame = self._close_editor(page, draft=better)
        if page.editing and page.editing[0] != target_id:
            if comment == page.editing[1]:
                frame[self._comment] = comment = ""
            page.editing = None
        if page.wants_to_edit and target and target.feedback and not comment.strip():
            page.editing = target.id, target.feedback.comment
            frame[self._comment] = target.feedback.comment
        page.wants_to_edit = False
        return frame or gr.skip()

    def _restore(self, page: Page, _: str, draft: str) -> Any:
        if not (draft and page.attempt_id):
            return gr.skip()
        page.drafts[page.attempt_id] = draft
        return self._toggle_editor(page)

    def _toggle_editor(self, page: Page, *_: str) -> Frame:
        attempt = View(self._desk().system, page).target
        if page.rewriting or not attempt:
            return self._close_editor(page)
        page.attempt_id = page.rewriting = attempt.id
        text = page.drafts.pop(attempt.id, "") or (attempt.feedback and attempt.feedback.better_answer) or attempt.text
        return {self._better: gr.update(value=text, visible=True), self._write: "Cancel", self._submit: "Save"}

    def _close_editor(self, page: Page, draft: str = "") -> Frame:
        if page.rewriting and draft:
            page.drafts[page.rewriting] = draft
        page.rewriting = None
        closed = gr.update(value="", visible=False)
        return {self._better: closed, self._write: "Write the answer", self._submit: "Reflect and retry"}

    def _send(self, page: Page, comment: str, better: str, as_note: bool = False) -> Any:
        with page.reporting():
            self._desk().actions.send_correction(page, comment, better, as_note)
            return self._close_editor(page) | {self._comment: ""}
        return gr.skip()

    def _send_note(self, page: Page, comment: str, _: str) -> Any:
        return self._send(page, comment, "", as_note=True)
