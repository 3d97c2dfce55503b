"""What the Chat tab's buttons do. Runs go on in the background, so a reload or a switch of chats loses nothing."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from reflexion_ui.errors import InputError, ReflexionError, one_line
from reflexion_ui.records import Attempt, Turn
from reflexion_ui.run import Run
from reflexion_ui.ui import tour
from reflexion_ui.ui.view import LISTED, Page, View
from reflexion_ui.ui.wiring import thread_for_caller
from reflexion_ui.workspace import Workspace

log = logging.getLogger(__name__)

Click = Mapping[str, str]
CLICKS: dict[str, Callable[["Actions", Page, Click], object]] = {}


def on_click(action: Callable[["Actions", Page, Click], object]) -> Callable[["Actions", Page, Click], object]:
    """Let a template name this method in `data-action`."""
    CLICKS[action.__name__] = action
    return action


@dataclass(frozen=True)
class Failure:
    message: str
    unsent: Turn | None


class Actions:
    def __init__(self, system: Workspace, after_run: Callable[[], None], deserted: Callable[[], bool]) -> None:
        self._deserted = deserted
        self.system = system
        self._after_run = after_run
        self._workers: set[threading.Thread] = set()
        self._failures: dict[str | None, Failure] = {}

    def click(self, page: Page, click: Click) -> None:
        page.renaming = page.deleting = None
        self.system.admit(*map(str, click.values()))
        CLICKS[click["action"]](self, page, click)

    @property
    def busy(self) -> bool:
        return bool(self._workers)

    def collect_failure(self, page: Page) -> None:
        if failure := self._failures.pop(page.conversation_id, None):
            page.error, page.unsent = failure.message, failure.unsent

    def send_correction(self, page: Page, comment: str, better_answer: str, as_note: bool = False) -> None:
        self.system.admit(comment, better_answer, adds=0)
        view = View(self.system, page)
        if not view.turn or not (attempt := view.target):
            raise InputError("There is no answer to correct yet. Ask something first.")
        rewritten = page.rewriting == attempt.id and better_answer.strip() not in ("", attempt.text.strip())
        if not comment.strip() and not rewritten:
            raise InputError("Say what was wrong or missing, or write a better answer.")
        replace = bool(page.editing and page.editing[0] == attempt.id)
        self._comment(attempt, comment, better_answer if rewritten else None, replace, as_note)
        page.editing = None
        page.open(page.conversation_id, view.turn.id)

    @on_click
    def example(self, page: Page, click: Click) -> None:
        self.ask(page, click["question"])

    @on_click
    def tour_correct(self, _: Page, click: Click) -> None:
        self._comment(self.system.store.attempt(click["attempt"])[1], tour.CORRECTION)

    @on_click
    def tour_reword(self, page: Page, _: Click) -> None:
        page.open(None)
        self.ask(page, tour.REWORDED)

    def ask(self, page: Page, question: str, **choices: Any) -> None:
        self.system.admit(question, *map(str, choices.values()), adds=0)
        conversation = self.system.store.find_conversation(page.conversation_id)
        run = self.system.ask_stream(question, conversation_id=conversation.id if conversation else None, **choices)
        page.open(run.turn.conversation_id)
        self._in_background(run)

    @on_click
    def vote(self, page: Page, click: Click) -> None:
        _, attempt = self.system.store.attempt(click["attempt"])
        up = click["rating"] == "up"
        # Words given with the opposite verdict do not carry over to this one.
        words = "" if (attempt.rejected if up else attempt.approved) else None
        run = self.system.feedback_stream(attempt.id, "up" if up else "down", words, words)
        page.open(run.turn.conversation_id, run.turn.id, attempt.id)
        self._in_background(run)

    @on_click
    def unvote(self, page: Page, click: Click) -> None:
        """A correction outlives the thumbs-down that came with it. A note goes with its thumbs-up."""
        _, attempt = self.system.store.attempt(click["attempt"])
        if attempt.feedback and attempt.rejected and (attempt.feedback.comment or attempt.feedback.better_answer):
            self._in_background(self.system.feedback_stream(attempt.id, "none"))
        else:
            self.withdraw(page, click)

    @on_click
    def withdraw(self, page: Page, click: Click) -> None:
        turn = self.system.withdraw(click["attempt"])
        page.open(turn.conversation_id, turn.id)

    @on_click
    def retry(self, page: Page, click: Click) -> None:
        self.system.admit(adds=0, counted=False)
        run = self.system.retry_stream(click["turn"], click.get("attempt"))
        page.open(run.turn.conversation_id, run.turn.id)
        self._in_background(run)

    @on_click
    def save_as_correction(self, page: Page, click: Click) -> None:
        view = View(self.system, page)
        if not view.turns or view.turns[-1].id != click["turn"] or not view.offers_correction(view.turns[-1]):
            return
        *_, corrected, message = view.turns
        self.system.stop(page.conversation_id)
        self._comment(corrected.best, message.question)
        self.system.store.remove_turn(message)
        page.open(page.conversation_id)

    @on_click
    def correct(self, page: Page, click: Click) -> None:
        turn, attempt = self.system.store.attempt(click["attempt"])
        page.open(turn.conversation_id, turn.id, attempt.id)
        page.wants_to_edit = True

    @on_click
    def compare(self, page: Page, click: Click) -> None:
        page.comparing = click.get("lesson")
        if page.comparing and page.comparing not in self.system.turn(click["turn"]).answers_without:
            self._in_background(self.system.compare_stream(click["turn"], page.comparing))

    @on_click
    def reach(self, _: Page, click: Click) -> None:
        with self.system.memory.editing() as book:
            lesson = book[click["lesson"]]
            book.rewrite(lesson.id, lesson.question, lesson.text, click["reach"])

    @on_click
    def replace(self, _: Page, click: Click) -> None:
        with self.system.memory.editing() as book:
            book.oppose(click["lesson"], click["by"])
            book.affirm(click["by"])

    @on_click
    def select(self, page: Page, click: Click) -> None:
        page.open(page.conversation_id, click["turn"])

    @on_click
    def toggle_changes(self, page: Page, _: Click) -> None:
        page.show_changes = not page.show_changes

    @on_click
    def unfold(self, page: Page, click: Click) -> None:
        page.unfolded ^= {click["attempt"]}

    @on_click
    def detach(self, _: Page, click: Click) -> None:
        self.system.detach(click["document"])

    @on_click
    def open(self, page: Page, click: Click) -> None:
        page.open(click.get("conversation"), click.get("turn"))

    @on_click
    def list_more(self, page: Page, _: Click) -> None:
        page.listed += LISTED

    @on_click
    def start_rename(self, page: Page, click: Click) -> None:
        page.renaming = click["conversation"]

    @on_click
    def rename(self, _: Page, click: Click) -> None:
        self.system.rename(click["conversation"], click["title"])

    @on_click
    def start_delete(self, page: Page, click: Click) -> None:
        page.deleting = click["conversation"]

    @on_click
    def delete(self, page: Page, click: Click) -> None:
        self.system.delete(click["conversation"])
        if page.conversation_id == click["conversation"]:
            page.open(None)

    @on_click
    def cancel(self, *_: object) -> None:
        """Any click ends a renaming or a question about deleting."""

    def _comment(
        self,
        attempt: Attempt,
        comment: str,
        better_answer: str | None = None,
        replace: bool = False,
        as_note: bool = False,
    ) -> None:
        same_verdict = attempt.feedback and attempt.approved == as_note
        earlier = attempt.feedback.comment if attempt.feedback and same_verdict and not replace else ""
        comment = earlier if comment.strip() in earlier.splitlines() else f"{earlier}\n{comment}".strip()
        unvote = attempt.approved and not as_note
        self._in_background(self.system.feedback_stream(attempt.id, "none" if unvote else None, comment, better_answer))

    def _in_background(self, run: Run) -> None:
        conversation_id = run.turn.conversation_id

        def work() -> None:
            try:
                for _ in run:
                    if self._deserted():
                        run.stop()
            except Exception as error:
                message = str(error)
                if not isinstance(error, ReflexionError):
                    log.exception("A run failed")
                    message = f"Something went wrong: {one_line(error)}. The server's log has more."
                conversation = self.system.store.find_conversation(conversation_id)
                kept = conversation and conversation.turn(run.turn.id)
                if kept and any(attempt.feedback for attempt in kept.attempts):
                    message += " Your feedback is saved."
                self._failures[conversation_id] = Failure(message, None if kept or run.turn.attempts else run.turn)
            finally:
                self._workers.discard(worker)
                self._after_run()

        worker = thread_for_caller(work)
        self._workers.add(worker)
        worker.start()
