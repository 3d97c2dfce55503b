"""What the Chat tab's buttons do. Runs go on in the background, so a reload or a switch of chats loses nothing."""

from collections.abc import Callable
from typing import Any, TypeVar

from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import InputError
from reflexion_ui.server.sessions import Session
from reflexion_ui.system import feedback
from reflexion_ui.ui import tour
from reflexion_ui.ui.view import LISTED, Page
from reflexion_ui.ui.wiring import Click

Action = TypeVar("Action", bound=Callable[..., object])
CLICKS: dict[str, Callable[["Actions", Click], object]] = {}


def on_click(action: Action) -> Action:
    """Let a template name this method in `data-action`."""
    CLICKS[action.__name__] = action
    return action


class Actions:
    def __init__(self, session: Session, page: Page) -> None:
        self._session, self._page = session, page
        self._system, self._chats = session.system, session.system.chats
        self._in_background = session.jobs.finish

    def click(self, click: Click) -> None:
        self._session.admit(*map(str, click.values()))
        self._page.touched.add(click.get("attempt", ""))
        CLICKS[click["action"]](self, click)
        self._session.acknowledge(click)

    def ask(self, question: str, guess: bool = False, **choices: Any) -> None:
        """With `guess`, a message that reads like a correction of the last answer is taken as one."""
        self._session.admit(question, *map(str, choices.values()), adds=0)
        chat = self._chats.find(self._page.conversation_id)
        turn = self._chats.new_turn(question, chat.id if chat else None, **choices)
        self._start(turn, opens_chat=chat is None, guess=guess)

    @on_click
    def example(self, click: Click) -> None:
        self.ask(click["question"])

    @on_click
    def tour_reword(self, _: Click) -> None:
        self._page.open(None)
        self.ask(tour.REWORDED)

    @on_click
    def take_as_correction(self, click: Click) -> None:
        self._in_background(self._chats.take_as_correction(self._system.turn(click["turn"])))

    @on_click
    def take_as_question(self, click: Click) -> None:
        self._admit_work()
        self._start(self._chats.take_as_question(click["turn"]))

    @on_click
    def edit_question(self, click: Click) -> None:
        """Puts a question that got no answer back in the box."""
        turn = self._system.turn(click["turn"])
        if not turn.attempts and turn.sent_in is None and not self._chats.runs(turn.conversation_id):
            self._chats.remove(turn)
            self._page.unsent = turn

    @on_click
    def correct(self, click: Click, as_note: bool = False) -> None:
        """The words are added to any before them, unless the form was filled in with those."""
        self._admit_work()
        _, attempt = self._chats.attempt(click["attempt"])
        if not click["comment"].strip():
            raise InputError("The note is empty." if as_note else "Say what was wrong or missing.")
        given = feedback.add_words(attempt, click["comment"], as_note)
        if attempt.feedback and click.get("replaces", "").split() == attempt.feedback.comment.split():
            given["comment"] = click["comment"]
        self._in_background(self._system.feedback_stream(attempt.id, **given))

    @on_click
    def note(self, click: Click) -> None:
        """A note comes with a thumbs-up, also if another tab has taken that back meanwhile."""
        self.vote({**click, "rating": "up"})
        self.correct(click, as_note=True)

    @on_click
    def rewrite(self, click: Click) -> None:
        self._admit_work()
        _, attempt = self._chats.attempt(click["attempt"])
        if click["text"].strip() in ("", attempt.text.strip()):
            raise InputError("The answer is empty or unchanged. Edit it, or give a thumbs-up.")
        # A note was for the approved answer, and is no part of the objection to it. It is set aside.
        rating, comment = ("none", "") if attempt.approved else (None, None)
        self._in_background(self._chats.give_feedback(attempt.id, rating, comment, click["text"]))

    @on_click
    def vote(self, click: Click) -> None:
        _, attempt = self._chats.attempt(click["attempt"])
        up = click["rating"] == "up"
        # Words given with the opposite verdict do not carry over to this one. They are set aside.
        is_reversed = attempt.rejected if up else attempt.approved
        words = "" if is_reversed else None
        self._in_background(self._system.feedback_stream(attempt.id, "up" if up else "down", words, words))

    @on_click
    def unvote(self, click: Click) -> None:
        """A correction outlives the thumbs-down that came with it. A note goes with its thumbs-up."""
        _, attempt = self._chats.attempt(click["attempt"])
        if attempt.feedback and attempt.rejected and attempt.feedback.words:
            self._in_background(self._system.feedback_stream(attempt.id, "none"))
        else:
            self.withdraw(click)

    @on_click
    def withdraw(self, click: Click) -> None:
        self._system.withdraw(click["attempt"])

    @on_click
    def restore(self, click: Click) -> None:
        self._chats.restore_feedback(click["attempt"], click["given"])

    @on_click
    def retry(self, click: Click) -> None:
        self._admit_work()
        self._in_background(self._chats.retry(click["turn"], click.get("attempt")))

    @on_click
    def not_for(self, click: Click) -> None:
        self._admit_work()
        self._in_background(self._system.feedback_stream(click["attempt"], not_for=click["lesson"]))

    @on_click
    def compare(self, click: Click) -> None:
        turn, lesson_id = self._system.turn(click["turn"]), click.get("lesson")
        self._page.comparing = (turn.id, lesson_id) if lesson_id else None
        if lesson_id and lesson_id not in turn.answers_without:
            self._in_background(self._chats.compare(turn.id, lesson_id))

    @on_click
    def reach(self, click: Click) -> None:
        self._system.curation.set_reach(click["lesson"], click["reach"])

    @on_click
    def keep(self, click: Click) -> None:
        self._system.keep(click["lesson"], click.get("text"))

    @on_click
    def try_lesson(self, click: Click) -> None:
        self._session.jobs.try_lesson(click.get("lesson"))

    @on_click
    def accept_expiry(self, click: Click) -> None:
        self._system.curation.accept_expiry(click["lesson"])

    @on_click
    def publish(self, click: Click) -> None:
        self._system.sharing.publish([click["lesson"]])

    @on_click
    def unpublish(self, click: Click) -> None:
        self._system.sharing.publish([click["lesson"]], published=False)

    @on_click
    def replace(self, click: Click) -> None:
        self._system.curation.affirm(click["by"], over=click["lesson"])

    @on_click
    def keep_both(self, click: Click) -> None:
        self._system.curation.keep_both(click["by"], click["lesson"])

    @on_click
    def forget(self, click: Click) -> None:
        self._system.forget(click["lesson"])

    @on_click
    def send_in(self, click: Click) -> None:
        self._system.outbox.send(click["turn"], click.get("note", ""), click.get("question"), click.get("previewed"))

    @on_click
    def keep_private(self, click: Click) -> None:
        self._system.outbox.take_back(click["turn"])

    @on_click
    def unfold(self, click: Click) -> None:
        self._page.unfolded ^= {click["id"]}

    @on_click
    def fold(self, click: Click) -> None:
        turn = self._system.turn(click["turn"])
        self._page.unfolded.discard(turn.id)
        self._page.touched -= {attempt.id for attempt in turn.attempts}

    @on_click
    def detach(self, click: Click) -> None:
        self._system.detach(click["document"])

    @on_click
    def open(self, click: Click) -> None:
        self._page.open(click.get("conversation"), click.get("turn"))

    @on_click
    def list_more(self, _: Click) -> None:
        self._page.listed += LISTED

    @on_click
    def rename(self, click: Click) -> None:
        self._chats.rename(click["conversation"], click["title"])

    @on_click
    def delete(self, click: Click) -> None:
        self._chats.delete(click["conversation"])
        if self._page.conversation_id == click["conversation"]:
            self._page.open(None)

    @on_click
    def clear_error(self, _: Click) -> None:
        """Does nothing, since every click clears the error."""

    def _admit_work(self) -> None:
        """Raises if a visitor has no room left for another answer."""
        self._session.admit(adds=0, counted=False)

    def _start(self, turn: Turn, opens_chat: bool = False, guess: bool = False) -> None:
        turn = turn.but(under_review=self._page.told_of_review)
        run = self._chats.ask(turn, self._system.options, opens_chat, stays=True, guess=guess)
        self._page.open(turn.conversation_id)
        self._page.unfolded, self._page.touched = set(), set()
        self._in_background(run, guess)
