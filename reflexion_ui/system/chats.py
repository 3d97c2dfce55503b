"""One person's conversations, and the runs under way in them."""

import contextlib
import threading
from collections.abc import Callable, Sequence

from reflexion_ui.agent import dry_run, loop, methods
from reflexion_ui.agent.tools import games
from reflexion_ui.core.attempts import Attempt, Feedback
from reflexion_ui.core.events import AnsweredWithout, Events, Understood, Working, apply
from reflexion_ui.core.record import new_id
from reflexion_ui.core.request import Request
from reflexion_ui.core.settings import Options
from reflexion_ui.core.team import Member
from reflexion_ui.core.turns import Checks, Conversation, Turn
from reflexion_ui.errors import InputError, StoreError, TooLong
from reflexion_ui.memory.memory import Memory
from reflexion_ui.store.conversations import Change
from reflexion_ui.store.store import Store
from reflexion_ui.system import feedback, recall
from reflexion_ui.system.engine import Engine
from reflexion_ui.system.outbox import Outbox
from reflexion_ui.system.preferences import Preferences
from reflexion_ui.system.recorder import Recorder
from reflexion_ui.system.run import Run
from reflexion_ui.text.strings import clean, has_words, required, title_from

# What a question may be asked with.
METHODS = {name: method.summary for name, method in methods.METHODS.items()}
WRITTEN_BY_MODEL = methods.WRITTEN_BY_MODEL
HAS_GAMES = games.available()


class Chats:
    def __init__(
        self, store: Store, engine: Engine, memory: Memory, preferences: Preferences, outbox: Outbox, member: Member
    ) -> None:
        self._store, self._engine, self._memory = store, engine, memory
        self._preferences, self._outbox = preferences, outbox
        self._recorder = Recorder(store, memory, preferences, outbox, member)
        self._do = engine.runner(store.user)
        self._runs: dict[str, Run] = {}
        self._lock = threading.RLock()

    def all(self, most: int | None = None) -> list[Conversation]:
        """Newest first."""
        return self._store.latest_conversations(most)

    def find(self, conversation_id: str | None) -> Conversation | None:
        return self._store.find_conversation(conversation_id)

    def attempt(self, attempt_id: str) -> tuple[Turn, Attempt]:
        return self._store.attempt(attempt_id)

    def search(self, text: str, most: int | None = None) -> list[tuple[Conversation, Turn | None]]:
        """The conversations that hold every word, each with the first turn that does, if one does."""
        if not text.strip():
            return [(chat, None) for chat in self.all(most)]
        found = [chat for chat in self.all() if has_words(" ".join([chat.title, *map(_words_in, chat.turns)]), text)]
        found = found[:most]
        return [(chat, next((turn for turn in chat.turns if has_words(_words_in(turn), text)), None)) for chat in found]

    def prompt(self, turn: Turn, attempt: Attempt) -> list[tuple[str, str]]:
        """The role and the text of each message that the attempt was written from. Only the owner's are kept."""
        return self._store.prompt(turn, attempt.id)

    def rename(self, conversation_id: str, title: str) -> None:
        title = title_from(required(title, "title"))
        with self._store.locked():
            self._store.save_conversation(self._store.conversation(conversation_id).but(title=title))

    def delete(self, conversation_id: str) -> None:
        """Deletes a conversation. Its lessons stay, and so do the votes on them."""
        with self._lock:
            self.stop(conversation_id)
            chat = self._store.conversation(conversation_id)
            self._outbox.drop(chat.turns)
            self._recorder.delete([chat])

    def make_room(self, most_bytes: int) -> None:
        """Delete the oldest chats that have no feedback and were not sent in. What the inbox has of them stays."""
        with self._lock:
            excess = self._store.size() - most_bytes
            if excess <= 0:
                return
            spare = []
            for chat in reversed(self.all()):
                if excess > 0 and not _is_worth_keeping(chat) and not self.runs(chat.id):
                    spare.append(chat)
                    excess -= len(chat.model_dump_json())
            self._recorder.delete(spare)

    def catch_up(self) -> None:
        """Write what a full disk has kept back, if there is room by now."""
        with contextlib.suppress(StoreError):
            self._store.save_changes()
            self._memory.save()

    def remove(self, turn: Turn) -> None:
        self._outbox.drop([turn])
        self._store.remove_turn(turn)

    def runs(self, conversation_id: str | None = None) -> list[Run]:
        live = [run for run in list(self._runs.values()) if not run.is_over]
        return [run for run in live if conversation_id in (None, run.turn.conversation_id)]

    def stop(self, conversation_id: str | None) -> None:
        for run in self.runs():
            if run.turn.conversation_id == conversation_id:
                run.stop()

    @staticmethod
    def new_turn(
        question: str,
        conversation_id: str | None = None,
        method: str | None = None,
        expected: str | float | None = None,
        tests: str | Sequence[str] | None = None,
        game: int | None = None,
    ) -> Turn:
        """A turn that is not yet saved. Input that could never be used is refused here."""
        question = required(question, "question")
        method = method or ("react" if game else "reflexion")
        methods.named(method)  # which refuses an unknown one
        checks = methods.checks(expected, tests, game)
        chat = new_id() if conversation_id is None else str(conversation_id)
        return Turn(conversation_id=chat, question=question, method=method, checks=checks)

    def ask(
        self,
        turn: Turn,
        options: Options,
        opens_chat: bool,
        stays: bool = False,
        guess: bool = False,
        streams: bool = False,
    ) -> Run:
        """Saves a new turn, and returns the run that answers it.

        Unless it `stays`, a question that fails before its first word leaves nothing behind.
        With `guess`, one that reads like a correction gets no answer, and its turn `objects`.
        With `streams`, a `Final` event comes before an answer that will stand.
        """
        with self._lock:
            self.stop(turn.conversation_id)
            self._add(turn, opens_chat)
            events = self._loop(turn, options, guess=guess and self.corrected_by(turn) is not None, streams=streams)
            return self._start(turn, events, on_failure=None if stays else self._remove_unanswered)

    def ask_plainly(self, turn: Turn, options: Options) -> Run:
        """The model's own answer, as for a chat's title. It waits in line, but nothing is recalled or saved."""
        options = options.changed(system_prompt="", rubric="")  # these are for answers to people
        events = self._do(dry_run.plain_attempt, Request(turn=turn, options=options, history=turn.history))
        return self._track(Run(turn, self._engine.queued(self._store.user, events)))

    def keep_unanswered(self, question: str) -> Turn:
        """Saves a question in a chat of its own, without asking a model, so that it can be sent in."""
        turn = self.new_turn(question)
        self._add(turn, opens_chat=True)
        return turn

    def corrected_by(self, message: Turn) -> Turn | None:
        """The turn that this message would correct, if it were a correction."""
        chat = self.find(message.conversation_id)
        if not chat or len(chat.turns) < 2 or chat.turns[-1].id != message.id:
            return None
        before = chat.turns[-2]
        is_a_question = chat.turns[-1].has_feedback or message.checks != Checks() or message.sent_in is not None
        if is_a_question or not before.answer or before.outcome == "asked":
            return None
        return before

    def take_as_correction(self, message: Turn) -> Run:
        """The latest message of a chat becomes a comment on the answer before it."""
        with self._lock:
            if not (before := self.corrected_by(message)):
                raise InputError("The chat has gone on since. Click Correct under the answer instead.")
            self.stop(message.conversation_id)
            turn = self._change(before, lambda turn: feedback.take(turn, message), goes_on=True)
            self.remove(message)  # only now, so that a crash loses no word
            return self._follow_up(turn, before.best, refuses=False)

    def take_as_question(self, turn_id: str) -> Turn:
        """Undoes `take_as_correction`. Returns the message as a new turn, which has yet to be asked."""
        with self._lock:
            turn = self._store.turn(turn_id)
            self._change(turn, feedback.give_back)
        assert turn.taken
        return self.new_turn(turn.taken.message, turn.conversation_id, turn.taken.method)

    def give_feedback(
        self,
        attempt_id: str,
        rating: str | None = None,
        comment: str | None = None,
        better_answer: str | None = None,
        not_for: str | None = None,
    ) -> Run:
        """Saves the feedback, and returns the run that follows it. `not_for` names a lesson that is refused."""
        fields = feedback.fields(rating, comment, better_answer)
        if not (fields or not_for):
            raise InputError("The feedback is empty. Give a rating, a comment or a better answer.")

        def give(turn: Turn) -> Turn:
            turn = feedback.give(turn, attempt_id, **fields)
            return feedback.refuse(turn, attempt_id, clean(not_for)) if not_for else turn

        with self._lock:
            turn, attempt = self.attempt(attempt_id)
            if rating == "up" and any(run.unfinished == attempt_id for run in self.runs()):
                raise InputError("That answer is still being written. Approve it once it is whole.")
            refuses = bool(not_for) and not_for not in attempt.not_for
            if give(turn) != turn:
                turn = self._change(turn, give, goes_on=True)
            elif turn.id in {run.turn.id for run in self.runs()} or not feedback.unanswered(turn, attempt):
                return Run(turn, _nothing())  # a double click counts once
            return self._follow_up(turn, attempt, refuses)

    def withdraw(self, attempt_id: str) -> Turn:
        with self._lock:
            turn, attempt = self.attempt(attempt_id)
            given = attempt.feedback or attempt.not_for
            return self._change(turn, lambda turn: feedback.withdraw(turn, attempt_id)) if given else turn

    def restore_feedback(self, attempt_id: str, given_at: str) -> Turn:
        with self._lock:
            return self._change(self.attempt(attempt_id)[0], lambda turn: feedback.restore(turn, attempt_id, given_at))

    def note_error(self, turn: Turn, error: str) -> Turn:
        return self._store.update_turn(turn, lambda turn: turn.but(error=error))

    def retry(self, turn_id: str, attempt_id: str | None = None) -> Run:
        """One more attempt, after reflecting on the given one."""
        turn, options = self._store.turn(turn_id), self._preferences.options
        options = options.changed(max_attempts=1) if turn.attempts else options
        return self._start(turn, self._loop(turn, options, reflect_on=attempt_id))

    def compare(self, turn_id: str, lesson_id: str) -> Run:
        """Answer the question again without one of its lessons, beside the attempts."""
        turn = self._store.turn(turn_id)

        def events() -> Events:
            history = (*recall.history(self._store.conversation(turn.conversation_id).before(turn)), *turn.history)
            others = [lesson for lesson in turn.lessons if lesson.id != lesson_id]
            seen = next((attempt.saw.passages for attempt in turn.attempts if attempt.saw), ())
            given = {"lessons": others, "history": history, "passages": seen}
            text = ""
            for piece in self._do(dry_run.answering, Request.of(turn.question, self._preferences.options, **given)):
                text += piece
                yield Working(part="comparison", text=piece)
            yield AnsweredWithout(lesson_id=lesson_id, text=text.strip())

        return self._start(turn, self._engine.queued(self._store.user, events()))

    def _add(self, turn: Turn, opens_chat: bool) -> None:
        with self._store.locked():
            if opens_chat:
                title = title_from(turn.question)
                conversation = Conversation(id=turn.conversation_id, created_at=turn.created_at, title=title)
            else:
                conversation = self._store.conversation(turn.conversation_id)
            self._store.save_conversation(conversation.with_turn(turn))

    def _start(
        self, turn: Turn, events: Events, on_failure: Callable[[Turn, BaseException], None] | None = None
    ) -> Run:
        with self._lock:
            self._stop_turn(turn)
            turn = self.note_error(turn, "") if turn.error else turn
            return self._track(Run(turn, events, self._recorder.event, self._recorder.end, on_failure))

    def _track(self, started: Run) -> Run:
        with self._lock:
            self._runs = {run.turn.id: run for run in [*self.runs(), started]}
            return started

    def _stop_turn(self, turn: Turn) -> None:
        if run := self._runs.get(turn.id):
            run.stop()

    def _change(self, turn: Turn, change: Change, goes_on: bool = False) -> Turn:
        """Saves a change of feedback. If a run `goes_on` from here, the lessons are written at its end."""
        self._stop_turn(turn)
        changed = self._recorder.feedback(turn, change)
        if not goes_on:
            self._memory.save()
        return changed

    def _remove_unanswered(self, turn: Turn, _: BaseException) -> None:
        if not turn.attempts:
            self.remove(turn)

    def _follow_up(self, turn: Turn, before: Attempt, refuses: bool) -> Run:
        """Starts the run that follows feedback. `before` is the attempt as it was without that."""

        def on_failure(failed: Turn, error: BaseException) -> None:
            if isinstance(error, TooLong) and _comment(failed[before.id].feedback) != _comment(before.feedback):
                self._recorder.turn_down(failed, before)
                error.add_note("Your words are set aside, and teach nothing.")
            else:
                error.add_note("Your feedback is saved.")

        return self._start(turn, self._after_feedback(turn, before.id, refuses), on_failure)

    def _after_feedback(self, turn: Turn, attempt_id: str, refuses: bool) -> Events:
        """Reads the comment, and runs the loop if the feedback calls for a reflection or a retry."""
        attempt, options = turn[attempt_id], self._preferences.options
        if understood := self._read_comment(turn, attempt):
            yield understood
            attempt = apply(turn, understood)[attempt_id]
        self._memory.consolidate()
        if attempt.feedback and attempt.feedback.words:  # only now is it known whether they are on manner
            self._recorder.votes.refit()
        if attempt.feedback and feedback.unanswered(turn, attempt):
            yield from self._loop(turn, options, reflect_on=attempt_id, retry=not attempt.feedback.better_answer)
            self._memory.consolidate()  # an amendment may put other lessons in doubt
        elif refuses and not turn.best.approved:
            yield from self._loop(turn, options)

    def _read_comment(self, turn: Turn, attempt: Attempt) -> Understood | None:
        said = attempt.feedback
        if not (said and said.comment and attempt.rejected) or said.better_answer:
            return None
        reader = self._memory.reader()
        points = reader.points(said.comment, turn.full_question)
        forgets = not points and reader.asks_to_forget(said.comment)
        return Understood(attempt_id=attempt.id, feedback_given_at=said.given_at, points=points, forgets=forgets)

    def _loop(
        self,
        turn: Turn,
        options: Options,
        reflect_on: str | None = None,
        retry: bool = True,
        guess: bool = False,
        streams: bool = False,
    ) -> Events:
        def events() -> Events:
            request = yield from recall.for_turn(self._engine, self._store, self._memory, turn, options, reflect_on)
            if guess:
                request = request.but(correction_score=self._memory.reader().correction_score(turn.question))
            if options.grounded:
                request = request.but(translations=self._preferences.translations())
            yield from self._do(loop.run, request.but(retry=retry, streams=streams))

        return self._engine.queued(self._store.user, events())


def _is_worth_keeping(chat: Conversation) -> bool:
    return any(turn.has_feedback or turn.sent_in is not None for turn in chat.turns)


def _comment(given: Feedback | None) -> str:
    return given.comment if given else ""


def _words_in(turn: Turn) -> str:
    comments = [attempt.feedback.comment for attempt in turn.attempts if attempt.feedback]
    return " ".join([turn.question, *(attempt.text for attempt in turn.attempts), *comments])


def _nothing() -> Events:
    yield from ()
