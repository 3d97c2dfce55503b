"""What the Chat tab's buttons do. Runs go on in the background, so a reload or a switch of chats loses nothing."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from reflexion_ui.core.errors import InputError
from reflexion_ui.core.records import Attempt
from reflexion_ui.server.sessions import Session
from reflexion_ui.ui import tour
from reflexion_ui.ui.view import LISTED, Page, View

Click = Mapping[str, str]
Action = TypeVar("Action", bound=Callable[..., object])
CLICKS: dict[str, Callable[["Actions", Page, Click], object]] = {}


def on_click(action: Action) -> Action:
    """Let a template name this method in `data-action`."""
    CLICKS[action.__name__] = action
    return action


class Actions:
    def __init__(self, session: Session) -> None:
        self._session, self.system, self._chats = session, session.system, session.system.chats
        self._in_background = session.jobs.finish

    def click(self, page: Page, click: Click) -> None:
        page.renaming = page.deleting = page.editing = None
        self._session.admit(*map(str, click.values()))
        CLICKS[click["action"]](self, page, click)
        self._session.acknowledge(click)

    @on_click
    def send_correction(self, page: Page, click: Click, as_note: bool = False) -> None:
        self._session.admit(adds=0, counted=False)
        turn, attempt = self._chats.attempt(click["attempt"])
        comment, better = click["comment"], click["better"]
        rewritten = better.strip() not in ("", attempt.text.strip())
        if not comment.strip() and not rewritten:
            raise InputError(
                "The note is empty." if as_note else "Say what was wrong or missing, or write a better answer."
            )
        self._comment(attempt, comment, better if rewritten else None, bool(click["replaces"]), as_note)
        if page.conversation_id == turn.conversation_id:
            page.open(turn.conversation_id, turn.id)

    @on_click
    def save_note(self, page: Page, click: Click) -> None:
        self.send_correction(page, click, as_note=True)

    @on_click
    def example(self, page: Page, click: Click) -> None:
        self.ask(page, click["question"])

    @on_click
    def tour_correct(self, _: Page, click: Click) -> None:
        self._comment(self._chats.attempt(click["attempt"])[1], tour.CORRECTION)

    @on_click
    def tour_reword(self, page: Page, _: Click) -> None:
        page.open(None)
        self.ask(page, tour.REWORDED)

    def ask(self, page: Page, question: str, **choices: Any) -> None:
        self._session.admit(question, *map(str, choices.values()), adds=0)
        chat = self._chats.find(page.conversation_id)
        turn = self._chats.new_turn(question, chat.id if chat else None, **choices)
        turn = turn.but(under_review=page.told_of_review)
        run = self._chats.ask(turn, self.system.options, opens_chat=not chat, stays=True)
        page.open(turn.conversation_id)
        self._in_background(run)

    @on_click
    def edit_question(self, page: Page, click: Click) -> None:
        """One that got no answer goes back to the box."""
        turn = self.system.turn(click["turn"])
        if not turn.attempts and not self._chats.runs(turn.conversation_id):
            self._chats.remove(turn)
            page.unsent = turn

    @on_click
    def vote(self, page: Page, click: Click) -> None:
        _, attempt = self._chats.attempt(click["attempt"])
        up = click["rating"] == "up"
        # Words given with the opposite verdict do not carry over to this one. They are set aside.
        words = "" if (attempt.rejected if up else attempt.approved) else None
        run = self.system.feedback_stream(attempt.id, "up" if up else "down", words, words)
        page.open(run.turn.conversation_id, run.turn.id)
        self._in_background(run)

    @on_click
    def unvote(self, page: Page, click: Click) -> None:
        """A correction outlives the thumbs-down that came with it. A note goes with its thumbs-up."""
        _, attempt = self._chats.attempt(click["attempt"])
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
        self._session.admit(adds=0, counted=False)
        run = self._chats.retry(click["turn"], click.get("attempt"))
        page.open(run.turn.conversation_id, run.turn.id)
        self._in_background(run)

    @on_click
    def save_as_correction(self, page: Page, click: Click) -> None:
        view = View(self.system, page)
        if not view.turns or view.turns[-1].id != click["turn"] or not view.offers_correction(view.turns[-1]):
            return
        *_, corrected, message = view.turns
        self._chats.stop(page.conversation_id)
        self._comment(corrected.best, message.question)
        self._chats.remove(message)
        page.open(page.conversation_id)

    @on_click
    def correct(self, page: Page, click: Click) -> None:
        turn, _ = self._chats.attempt(click["attempt"])
        page.open(turn.conversation_id, turn.id)

    @on_click
    def restore(self, _: Page, click: Click) -> None:
        self._chats.restore_feedback(click["attempt"], click["given"])

    @on_click
    def compare(self, page: Page, click: Click) -> None:
        page.comparing = click.get("lesson")
        if page.comparing and page.comparing not in self.system.turn(click["turn"]).answers_without:
            self._in_background(self._chats.compare(click["turn"], page.comparing))

    @on_click
    def reach(self, _: Page, click: Click) -> None:
        self.system.curation.set_reach(click["lesson"], click["reach"])

    @on_click
    def keep(self, _: Page, click: Click) -> None:
        self.system.keep(click["lesson"], click.get("text"))

    @on_click
    def edit(self, page: Page, click: Click) -> None:
        page.editing = click["lesson"]

    @on_click
    def try_lesson(self, _: Page, click: Click) -> None:
        self._session.jobs.try_lesson(click.get("lesson"))

    @on_click
    def accept_expiry(self, _: Page, click: Click) -> None:
        self.system.curation.accept_expiry(click["lesson"])

    @on_click
    def publish(self, _: Page, click: Click) -> None:
        self.system.sharing.publish([click["lesson"]])

    @on_click
    def send_in(self, _: Page, click: Click) -> None:
        self._chats.send_in(click["turn"], click.get("note", ""))

    @on_click
    def keep_private(self, _: Page, click: Click) -> None:
        self._chats.send_in(click["turn"], None)

    @on_click
    def replace(self, _: Page, click: Click) -> None:
        self.system.curation.affirm(click["by"], over=click["lesson"])

    @on_click
    def keep_both(self, _: Page, click: Click) -> None:
        self.system.curation.keep_both(click["by"], click["lesson"])

    @on_click
    def not_for(self, page: Page, click: Click) -> None:
        self._session.admit(adds=0, counted=False)
        run = self.system.feedback_stream(click["attempt"], not_for=click["lesson"])
        page.open(run.turn.conversation_id, run.turn.id)
        self._in_background(run)

    @on_click
    def forget(self, _: Page, click: Click) -> None:
        self.system.forget(click["lesson"])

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
        page.renaming = click["id"]

    @on_click
    def rename(self, _: Page, click: Click) -> None:
        self._chats.rename(click["conversation"], click["title"])

    @on_click
    def start_delete(self, page: Page, click: Click) -> None:
        page.deleting = click["id"]

    @on_click
    def delete(self, page: Page, click: Click) -> None:
        self._chats.delete(click["conversation"])
        if page.conversation_id == click["conversation"]:
            page.open(None)

    @on_click
    def cancel(self, *_: object) -> None:
        """Any click ends a renaming, an edit of a rule or a question about deleting, and clears an error."""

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
        if not f"\n{earlier}".endswith(f"\n{comment.strip()}"):  # said again, it moves to the end, where it holds
            comment = "\n".join([*(line for line in earlier.splitlines() if line != comment.strip()), comment])
        else:
            comment = earlier
        unvote = attempt.approved and not as_note
        self._in_background(self.system.feedback_stream(attempt.id, "none" if unvote else None, comment, better_answer))
