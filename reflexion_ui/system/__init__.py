"""ReflexionSystem: recalls, runs the loop, and saves what it yields."""

import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from reflexion_ui import briefing, evaluators, feedback, loop, methods
from reflexion_ui.engine import Engine
from reflexion_ui.errors import InputError
from reflexion_ui.events import Event, Events, Reflected, Scored
from reflexion_ui.files.documents import read_document
from reflexion_ui.memory import Memory
from reflexion_ui.memory.book import taught
from reflexion_ui.records import Conversation, Document, Lesson, Rating, Turn
from reflexion_ui.run import Run
from reflexion_ui.settings import Options, Settings
from reflexion_ui.store import Store
from reflexion_ui.summary import Summary, summarize
from reflexion_ui.text import clean, required, title_from

File = str | os.PathLike[str]


class Choices(TypedDict, total=False):
    conversation_id: str | None
    method: str | None
    max_attempts: int | None
    expected: str | float | None
    tests: str | Sequence[str] | None
    documents: Sequence[File] | None
    game: int | None


class ReflexionSystem:
    """A model that learns from one person. Models load on first need. Any setting may be given by name."""

    def __init__(
        self,
        model: str | None = None,
        base_url: str | None = None,
        data_dir: File | None = None,
        user: str | None = None,
        **settings: Any,
    ) -> None:
        self.settings = Settings.load(model=model, base_url=base_url, data_dir=data_dir, user=user, **settings)
        self._open()

    def _open(self, engine: Engine | None = None, owners: Memory | None = None) -> None:
        self.store = Store(self.settings.data_dir, self.settings.user)
        self._chosen = self.store.values("settings") | ({} if owners else self.settings.explicit_options())
        self.engine = engine or Engine(self.settings, self.store)
        self.memory = Memory(self.store, self.engine.encoder, owners)
        self.memory.mend()
        self._runs: dict[str, Run] = {}
        self._lock = threading.RLock()

    @property
    def options(self) -> Options:
        return Options().changed(**self._chosen)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._end_work()
        self.engine.release()

    def ask(self, question: str, **choices: Unpack[Choices]) -> Turn:
        """Answer, in a new conversation unless one is named."""
        return self.ask_stream(question, **choices).finish()

    def ask_stream(
        self,
        question: str,
        *,
        conversation_id: str | None = None,
        method: str | None = None,
        max_attempts: int | None = None,
        expected: str | float | None = None,
        tests: str | Sequence[str] | None = None,
        documents: Sequence[File] | None = None,
        game: int | None = None,
    ) -> Run:
        """Like `ask`, event by event. It interrupts whatever is under way in the conversation."""
        question = required(question, "question")
        method = method or ("react" if game else "reflexion")
        methods.named(method)
        checks = evaluators.checks(expected, tests, game)
        options = self.options if max_attempts is None else self.options.changed(max_attempts=max_attempts)
        self.attach(*[documents] if isinstance(documents, str | os.PathLike) else documents or [])
        with self._lock:
            self._stop_conversation(conversation_id)
            with self.store.locked():
                if conversation_id is None:
                    conversation = Conversation(title=title_from(question))
                else:
                    conversation = self.store.conversation(conversation_id)
                turn = Turn(conversation_id=conversation.id, question=question, method=method, checks=checks)
                self.store.save_conversation(conversation.with_turn(turn))
            return self._start(turn, self._loop(turn, options), on_failure=self._return_unanswered)

    def feedback(
        self,
        attempt_id: str,
        rating: Rating | Literal["none"] | None = None,
        comment: str | None = None,
        better_answer: str | None = None,
    ) -> Turn:
        """Rate or correct an attempt. A field left out stays as it was; "none" or an empty text clears it."""
        return self.feedback_stream(attempt_id, rating, comment, better_answer).finish()

    def feedback_stream(
        self,
        attempt_id: str,
        rating: Rating | Literal["none"] | None = None,
        comment: str | None = None,
        better_answer: str | None = None,
    ) -> Run:
        """Like `feedback`, event by event. The feedback is on disk before this returns."""
        fields = feedback.fields(rating, comment, better_answer)
        with self._lock:
            turn, attempt = self.store.attempt(attempt_id)
            if feedback.give(turn, attempt_id, **fields) != turn:
                turn = self._change(turn, lambda turn: feedback.give(turn, attempt_id, **fields))
            elif turn.id in {run.turn.id for run in self._live()} or not feedback.unanswered(turn, attempt):
                return Run(turn, _nothing(), self._save)  # a double click counts once
            return self._start(turn, self._follow_up(turn, attempt_id))

    def withdraw(self, attempt_id: str) -> Turn:
        """Take back the feedback on an attempt, and what it taught."""
        with self._lock:
            turn, attempt = self.store.attempt(attempt_id)
            return self._change(turn, lambda turn: feedback.withdraw(turn, attempt_id)) if attempt.feedback else turn

    def turn(self, turn_id: str) -> Turn:
        return self.store.turn(turn_id)

    def teach(self, question: str, answer: str) -> Lesson:
        """Add a lesson, with no generation."""
        new = taught(required(question, "question"), required(answer, "answer"))
        with self.memory.editing() as book:
            book.add(new)
        self.memory.consolidate()
        return next(lesson for lesson in reversed(list(self.memory.all().values())) if new.sources[0] in lesson.sources)

    def recall(self, question: str) -> list[Lesson]:
        """The lessons that `ask` would use."""
        return self.memory.recall(clean(question)) if self.options.memory else []

    def lessons(self) -> list[Lesson]:
        """The active lessons, oldest first."""
        return self.memory.active()

    def forget(self, lesson_id: str) -> None:
        """Delete a lesson. The Lessons tab can restore it."""
        with self.memory.editing() as book:
            book.change(lesson_id, shelf="deleted")

    def attach(self, *files: File) -> list[Document]:
        """Keep documents for every later question. One with the name of an older one replaces it."""
        read = [read_document(Path(file)) for file in files]
        if len({document.name for document in read}) < len({Path(file).resolve() for file in files}):
            raise InputError("Two of the documents have the same name, so one would replace the other. Rename it.")
        for document in read:
            with self.store.locked():
                older = [one for one in self.documents() if one.name == document.name]
                self.store.save_document(document.but(id=older[0].id) if older else document)
        return [one for one in self.documents() if one.name in {document.name for document in read}] if read else []

    def documents(self) -> list[Document]:
        return self.store.documents()

    def detach(self, document: str) -> None:
        """Remove a document, by its id or name."""
        if not (found := [one for one in self.documents() if document in (one.id, one.name)]):
            raise InputError(f"There is no document {document!r}. `reflexion-ui documents` lists them.")
        self.store.delete_document(found[0])

    def summary(self) -> Summary:
        return summarize(self.store.turns(), self.lessons())

    def _live(self) -> list[Run]:
        return [run for run in list(self._runs.values()) if not run.stopped]

    def _stop_conversation(self, conversation_id: str | None) -> None:
        for run in self._live():
            if run.turn.conversation_id == conversation_id:
                run.stop()

    def _in_line(self, events: Events) -> Events:
        return self.engine.line.through(self.store.user, events) if self.engine.line else events

    def _end_work(self) -> None:
        for run in self._live():
            run.stop()
        self.memory.close()

    def _stop_turn(self, turn: Turn) -> None:
        if run := self._runs.get(turn.id):
            run.stop()

    def _start(self, turn: Turn, events: Events, on_failure: Callable[[Turn], None] | None = None) -> Run:
        started = Run(turn, events, self._save, on_failure)
        self._runs = {run.turn.id: run for run in [*self._live(), started]}
        return started

    def _change(self, turn: Turn, change: Callable[[Turn], Turn]) -> Turn:
        self._stop_turn(turn)
        with self.store.locked():
            turn = self.store.update_turn(turn, change)
            self.memory.learn(turn)
        return turn

    def _save(self, turn: Turn, event: Event) -> Turn:
        with self.store.locked():
            turn = self.store.update_turn(turn, event.apply)
            if isinstance(event, Reflected) or (isinstance(event, Scored) and event.score.source == "check"):
                self.memory.learn(turn)
        return turn

    def _return_unanswered(self, turn: Turn) -> None:
        """A question that failed before its first word goes back to whoever asked it."""
        if not turn.attempts:
            self.store.remove_turn(turn)

    def _follow_up(self, turn: Turn, attempt_id: str) -> Events:
        self.memory.consolidate()
        attempt = turn.attempt(attempt_id)
        if attempt and attempt.feedback and feedback.unanswered(turn, attempt):
            yield from self._loop(turn, self.options, reflect_on=attempt_id, retry=not attempt.feedback.better_answer)

    def _loop(self, turn: Turn, options: Options, **start: Any) -> Events:
        def events() -> Events:
            request = yield from briefing.gather(self.engine, self.store, self.memory, turn, options)
            yield from self.engine.do(self.store.user, loop.run, request.but(**start))

        return self._in_line(events())


def _nothing() -> Events:
    yield from ()
