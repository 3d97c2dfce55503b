"""The folded panel under the question: the method, what to check against, and the documents."""

from typing import Any

import gradio as gr

from reflexion_ui import evaluators
from reflexion_ui.errors import InputError
from reflexion_ui.methods import METHODS
from reflexion_ui.records import Checks
from reflexion_ui.tools import games
from reflexion_ui.ui import html
from reflexion_ui.ui.desks import Desks
from reflexion_ui.ui.view import Page
from reflexion_ui.ui.wiring import LATEST, QUIET, Frame, uploaded

TITLE = "Method, checks and documents"
JUDGE, RUBRIC, EXPECTED = "The judge", "My rubric", "An expected answer"
TESTS, OWN_TESTS, GAME = "My unit tests", "Tests by the model", "A text game"


class Choices:
    def __init__(self, desk: Desks, page: gr.State) -> None:
        self._desk, self._page = desk, page
        checks = [JUDGE, RUBRIC, EXPECTED, TESTS, OWN_TESTS, *[GAME] * games.available()]
        with gr.Accordion(TITLE, open=False, elem_id="choices") as self._panel:
            with gr.Row():
                self._method = gr.Dropdown(list(METHODS), label="Method", filterable=False, min_width=120)
                self._check = gr.Dropdown(checks, label="Check against…", filterable=False, min_width=120)
            self._about = html.region("about-method")
            self._boxes = {
                RUBRIC: html.box(
                    "rubric", RUBRIC, "One rule on each line. It holds until you empty this box.", lines=3
                ),
                EXPECTED: html.box("expected", EXPECTED, "The right answer. The model never sees it."),
                TESTS: html.box("tests", TESTS, "assert double(2) == 4", lines=3),
                GAME: gr.Number(1, label="Game number", precision=0),
            }
            self._attach = gr.UploadButton("Attach text, Markdown or PDF", file_count="multiple", size="sm")
            self.documents = html.region("documents")
        for box in self._boxes.values():
            box.visible = False
        self.for_one_question = [self._boxes[EXPECTED], self._boxes[TESTS]]
        self.inputs = [self._method, self._check, *self.for_one_question, self._boxes[GAME]]

    def connect(self, app: gr.Blocks) -> list[Any]:
        """Returns the events after which the page has to be drawn again."""
        rubric = self._boxes[RUBRIC]
        app.load(lambda: self._desk().system.options.rubric, outputs=rubric, **QUIET)
        saved = rubric.change(self._save_rubric, [self._page, rubric], **LATEST)
        attached = self._attach.upload(self._upload, [self._page, self._attach], **QUIET)
        shown = [self._panel, self._about, *self._boxes.values()]
        changes = [app.load, self._method.change, self._check.change, self.documents.change, saved.then]
        for listen in changes:
            listen(self._show, [self._method, self._check], shown, **LATEST)
        return [attached]

    def chosen(self, method: str, check: str, expected: str, tests: str, game: int | None) -> dict[str, Any]:
        """The keywords for `ask`. An empty box checks nothing."""
        if check == GAME and game is None:
            raise InputError("The game has no number. Give one, such as 1.")
        by_check: dict[str, dict[str, Any]] = {
            EXPECTED: {"expected": expected},
            TESTS: {"tests": tests},
            OWN_TESTS: {"tests": evaluators.WRITTEN_BY_MODEL},
            GAME: {"game": game},
        }
        return {"method": method, **by_check.get(check, {})}

    def filled(self, checks: Checks) -> Frame:
        given = zip(self.for_one_question, (checks.expected, checks.tests), strict=True)
        return {box: text for box, text in given if text}

    def _show(self, method: str, check: str) -> Frame:
        """The title names whatever is not as usual, since the panel may be folded."""
        count = len(self._desk().system.documents())
        unusual = [
            method * (method != "reflexion"),
            check.lower() * (check not in (JUDGE, RUBRIC)),
            RUBRIC.lower() * bool(self._desk().system.options.rubric.strip()),
            f"{count} document{'s' * (count > 1)}" * bool(count),
        ]
        return {
            self._panel: gr.update(label=" · ".join(filter(None, [TITLE, *unusual]))),
            self._about: f"<p class='muted'>{METHODS[method].summary}</p>",
            **{box: gr.update(visible=name == check) for name, box in self._boxes.items()},
        }

    def _save_rubric(self, page: Page, rubric: str) -> None:
        with page.reporting():
            if rubric != self._desk().system.options.rubric:  # showing it also counts as a change
                self._desk().system.configure(rubric=rubric)

    def _upload(self, page: Page, files: list[str] | None) -> None:
        with page.reporting(), uploaded(self._desk().system, files or []) as paths:
            self._desk().system.attach(*paths)
