"""The folded panel under the question: the method, what to check against, and the documents."""

from functools import partial
from typing import Any

import gradio as gr

from reflexion_ui.core.turns import Checks
from reflexion_ui.errors import InputError, ReflexionError
from reflexion_ui.server import Server
from reflexion_ui.system.chats import HAS_GAMES, METHODS, WRITTEN_BY_MODEL
from reflexion_ui.ui import html
from reflexion_ui.ui.view import Page
from reflexion_ui.ui.wiring import LATEST, QUIET, Frame

TITLE = "Method, checks and documents"
# The chosen one is stored as it stands here, so to reword one takes a migration.
JUDGE, RUBRIC, EXPECTED = "The judge", "My rubric", "An expected answer"
TESTS, OWN_TESTS, GAME = "My unit tests", "Tests by the model", "A text game"
CHECKS = [JUDGE, RUBRIC, EXPECTED, TESTS, OWN_TESTS]
if HAS_GAMES:
    CHECKS.append(GAME)
GROUNDED = "Answer only from my lessons and documents"
KEPT = ("method", "check", "rubric", "game")


class Choices:
    def __init__(self, server: Server, page: gr.State, attach: gr.UploadButton) -> None:
        self._server, self._page, self._attach = server, page, attach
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
            self._grounded = gr.Checkbox(label=GROUNDED, container=False)
            self.documents = html.region("documents")
        for box in self._boxes.values():
            box.visible = False
        self.for_one_question = [self._boxes[EXPECTED], self._boxes[TESTS]]
        self._kept = dict(zip(KEPT, [self._method, self._check, self._boxes[RUBRIC], self._boxes[GAME]], strict=True))
        self.inputs = [*self._kept.values(), *self.for_one_question]

    def connect(self, app: gr.Blocks, on_return: Any) -> list[Any]:
        """`on_return` listens for the person's return to this tab. Returns the events that call for a redraw."""
        page, rubric, kept = self._page, self._boxes[RUBRIC], list(self._kept.values())
        loaded = app.load(self._restore, page, [*kept, self._grounded], **QUIET)
        returned = on_return(self._catch_up, [page, self._check], [self._check, rubric, self._grounded], **QUIET)
        grounded = self._grounded.input(self._save_grounded, [page, self._grounded], **LATEST)
        rubric.input(lambda text: self._server.session().keep_drafts(rubric=text), rubric, **LATEST)
        leaving = [self._method.input, self._check.input, rubric.blur, self._boxes[GAME].blur]
        saved = [
            listen(partial(self._save_one, name), [page, box], **LATEST)
            for listen, (name, box) in zip(leaving, self._kept.items(), strict=True)
        ]
        attached = self._attach.upload(self._upload, [page, self._attach], **QUIET)
        shown = [self._panel, self._about, *self._boxes.values()]
        for listen in [*(event.then for event in (loaded, returned, grounded, *saved)), self.documents.change]:
            listen(self._show, [self._method, self._check], shown, **LATEST)
        return [attached, *saved]

    def chosen(
        self, page: Page, method: str, check: str, rubric: str, game: int | None, expected: str, tests: str
    ) -> dict[str, Any]:
        """The keywords for `ask`. An empty box checks nothing."""
        shown = dict(zip(KEPT, (method, check, rubric, game), strict=True))
        # Leaving a box may not have reached the server yet.
        self._save(page, {name: value for name, value in shown.items() if name in page.chosen})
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

    def _stored(self) -> dict[str, Any]:
        system = self._server.session().system
        kept, rubric = system.preferences.drafts(), system.options.rubric
        check = kept["check"] if kept.get("check") in CHECKS else JUDGE
        return {
            "method": kept["method"] if kept.get("method") in METHODS else "reflexion",
            "check": RUBRIC if rubric and check == JUDGE else check,
            "rubric": kept.get("rubric") or rubric,
            "game": kept.get("game") or 1,
        }

    def _in_force(self) -> dict[str, Any]:
        """The stored choices, with the rubric in force for its draft, so that the next question saves the draft."""
        stored, rubric = self._stored(), self._server.session().system.options.rubric
        return stored | {"rubric": rubric} if stored["check"] == RUBRIC else stored

    def _restore(self, page: Page) -> list[Any]:
        page.chosen = self._in_force()
        return [*self._stored().values(), self._server.session().system.options.grounded]

    def _catch_up(self, page: Page, check: str) -> Frame:
        """Shows what another tab has changed, as far as it holds for this tab's questions too."""
        in_force = self._in_force()
        shared = ["check", "rubric"] if {check, in_force["check"]} <= {JUDGE, RUBRIC} else ["rubric"]
        newer = {name: in_force[name] for name in shared if in_force[name] != page.chosen.get(name)}
        page.chosen |= newer
        frame: Frame = {self._kept[name]: value for name, value in newer.items()}
        return frame | {self._grounded: self._server.session().system.options.grounded}

    def _save(self, page: Page, shown: dict[str, Any]) -> None:
        """A rubric also holds beside another check. Choosing the judge lifts it, and its text is kept."""
        changed = {name: value for name, value in shown.items() if value != page.chosen.get(name)}
        if not changed:
            return
        session = self._server.session()
        rubric, in_force = changed.get("rubric", self._stored()["rubric"]), session.system.options.rubric
        check = (page.chosen | changed).get("check", RUBRIC)
        wanted = in_force
        if check in (JUDGE, RUBRIC) and ("check" in changed or "rubric" in changed):
            wanted = rubric if check == RUBRIC else ""
        session.keep_drafts(**changed | {"rubric": rubric})
        if wanted != in_force:
            session.configure(rubric=wanted)
        if wanted == rubric:
            session.keep_drafts(rubric=None)
        page.chosen |= changed

    def _save_one(self, name: str, page: Page, value: Any) -> None:
        with page.reporting(self._server.session()):
            self._save(page, {name: value})

    def _save_grounded(self, page: Page, grounded: bool) -> None:
        with page.reporting(session := self._server.session()):
            session.configure(grounded=grounded)

    def _show(self, method: str, check: str) -> Frame:
        """The title names whatever is not as usual, since the panel may be folded."""
        system = self._server.session().system
        title = [TITLE]
        if method != "reflexion":
            title.append(method)
        if check not in (JUDGE, RUBRIC):
            title.append(check.lower())
        if check == RUBRIC or system.options.rubric.strip():
            title.append(RUBRIC.lower())
        if count := len(system.documents()):
            title.append("1 document" if count == 1 else f"{count} documents")
        if system.options.grounded:
            title.append("only my material")
        return {
            self._panel: gr.update(label=" · ".join(title)),
            self._about: f"<p class='muted'>{METHODS[method]}</p>",
            **{box: gr.update(visible=name == check) for name, box in self._boxes.items()},
        }

    def _upload(self, page: Page, files: list[str] | None) -> None:
        session = self._server.session()
        with page.reporting(session), session.uploaded(files or []) as paths:
            problems, names = [], set()
            for path in paths:  # one by one, so that a bad file keeps no good one out
                try:
                    if path.name in names:
                        raise InputError(f"A second {path.name} would replace the first. Rename it.")
                    names.add(path.name)
                    session.admit_files(path)
                    session.system.attach(path)
                except ReflexionError as error:
                    problems.append(session.told(error))
            if problems:
                attached = f" Attached: {len(paths) - len(problems)} of {len(paths)} files." if len(paths) > 1 else ""
                raise InputError(" ".join(problems) + attached)
