"""The folded panel under the question: the method, what to check against, and the documents."""

from typing import Any

import gradio as gr

from reflexion_ui.core.errors import InputError
from reflexion_ui.core.records import Checks
from reflexion_ui.server import Server
from reflexion_ui.system.chats import HAS_GAMES, METHODS, WRITTEN_BY_MODEL
from reflexion_ui.ui import html
from reflexion_ui.ui.view import Page
from reflexion_ui.ui.wiring import LATEST, QUIET, Frame

TITLE = "Method, checks and documents"
JUDGE, RUBRIC, EXPECTED = "The judge", "My rubric", "An expected answer"
TESTS, OWN_TESTS, GAME = "My unit tests", "Tests by the model", "A text game"
GROUNDED = "Answer only from my material"
CHECKS = [JUDGE, RUBRIC, EXPECTED, TESTS, OWN_TESTS, *[GAME] * HAS_GAMES]


class Choices:
    def __init__(self, server: Server, page: gr.State) -> None:
        self._server, self._page = server, page
        with gr.Accordion(TITLE, open=False, elem_id="choices") as self._panel:
            with gr.Row():
                self._method = gr.Dropdown(list(METHODS), label="Method", filterable=False, min_width=120)
                self._check = gr.Dropdown(CHECKS, label="Check against…", filterable=False, min_width=120)
            self._about = html.region("about-method")
            self._boxes = {
                RUBRIC: html.box(
                    "rubric", RUBRIC, "One rule on each line. It holds until you choose the judge.", lines=3
                ),
                EXPECTED: html.box("expected", EXPECTED, "The right answer. The model never sees it."),
                TESTS: html.box("tests", TESTS, "assert double(2) == 4", lines=3),
                GAME: gr.Number(1, label="Game number", precision=0),
            }
            self._attach = gr.UploadButton("Attach text, PDF, Word, HTML or a table", file_count="multiple", size="sm")
            self._grounded = gr.Checkbox(label=GROUNDED, container=False)
            self.documents = html.region("documents")
        for box in self._boxes.values():
            box.visible = False
        self.for_one_question = [self._boxes[EXPECTED], self._boxes[TESTS]]
        self._kept = [self._method, self._check, self._boxes[RUBRIC], self._boxes[GAME]]
        self.inputs = [*self._kept, *self.for_one_question]

    def connect(self, app: gr.Blocks) -> list[Any]:
        """Returns the events after which the page has to be drawn again."""
        rubric, kept = self._boxes[RUBRIC], [self._page, *self._kept]
        loaded = app.load(self._restore, outputs=[*self._kept, self._grounded], **QUIET)
        grounded = self._grounded.input(self._save_grounded, [self._page, self._grounded], **LATEST)
        rubric.input(lambda text: self._server.session().keep_drafts(rubric=text), rubric, **LATEST)
        leaving = [self._method.input, self._check.input, rubric.blur, self._boxes[GAME].blur]
        saved = gr.on(leaving, self._save_reporting, kept, **LATEST)
        attached = self._attach.upload(self._upload, [self._page, self._attach], **QUIET)
        shown = [self._panel, self._about, *self._boxes.values()]
        for listen in [loaded.then, saved.then, grounded.then, self.documents.change]:
            listen(self._show, [self._method, self._check], shown, **LATEST)
        return [attached, saved]

    def chosen(
        self, method: str, check: str, rubric: str, game: int | None, expected: str, tests: str
    ) -> dict[str, Any]:
        """The keywords for `ask`. An empty box checks nothing."""
        self._save(method, check, rubric, game)  # leaving the box may not have reached the server yet
        if check == GAME and game is None:
            raise InputError("The game has no number. Give one, such as 1.")
        by_check: dict[str, dict[str, Any]] = {
            EXPECTED: {"expected": expected},
            TESTS: {"tests": tests},
            OWN_TESTS: {"tests": WRITTEN_BY_MODEL},
            GAME: {"game": game},
        }
        return {"method": method, **by_check.get(check, {})}

    def filled(self, checks: Checks) -> Frame:
        given = zip(self.for_one_question, (checks.expected, checks.tests), strict=True)
        return {box: text for box, text in given if text}

    def _restore(self) -> list[Any]:
        system = self._server.session().system
        kept, rubric = system.preferences.drafts(), system.options.rubric
        method = kept["method"] if kept.get("method") in METHODS else "reflexion"
        check = kept["check"] if kept.get("check") in CHECKS else JUDGE
        check = RUBRIC if rubric and check == JUDGE else check
        return [method, check, kept.get("rubric") or rubric, kept.get("game") or 1, system.options.grounded]

    def _save(self, method: str, check: str, rubric: str, game: int | None) -> None:
        """A rubric also holds beside another check. Choosing the judge lifts it, and its text is kept."""
        session = self._server.session()
        wanted = {JUDGE: "", RUBRIC: rubric}.get(check, session.system.options.rubric)
        session.keep_drafts(method=method, check=check, game=game, rubric=rubric)
        if wanted != session.system.options.rubric:
            session.configure(rubric=wanted)
        if wanted == rubric:
            session.keep_drafts(rubric=None)

    def _save_reporting(self, page: Page, *kept: Any) -> None:
        with page.reporting(self._server.session()):
            self._save(*kept)

    def _save_grounded(self, page: Page, grounded: bool) -> None:
        with page.reporting(session := self._server.session()):
            session.configure(grounded=grounded)

    def _show(self, method: str, check: str) -> Frame:
        """The title names whatever is not as usual, since the panel may be folded."""
        system = self._server.session().system
        count = len(system.documents())
        unusual = [
            method * (method != "reflexion"),
            check.lower() * (check not in (JUDGE, RUBRIC)),
            RUBRIC.lower() * (check == RUBRIC or bool(system.options.rubric.strip())),
            f"{count} document{'s' * (count > 1)}" * bool(count),
            "only my material" * system.options.grounded,
        ]
        return {
            self._panel: gr.update(label=" · ".join(filter(None, [TITLE, *unusual]))),
            self._about: f"<p class='muted'>{METHODS[method]}</p>",
            **{box: gr.update(visible=name == check) for name, box in self._boxes.items()},
        }

    def _upload(self, page: Page, files: list[str] | None) -> None:
        session = self._server.session()
        with page.reporting(session), session.uploaded(files or []) as paths:
            session.admit_files(*paths)
            session.system.attach(*paths)
