"""ReflexionSystem: the one surface that Python programs, the commands, the page and HTTP all call."""

import contextlib
import os
from collections.abc import Sequence
from datetime import date
from typing import Any, Literal, Self, TypedDict, Unpack

from reflexion_ui.agent import relevance
from reflexion_ui.core.attempts import Rating
from reflexion_ui.core.documents import Document
from reflexion_ui.core.inbox import Item
from reflexion_ui.core.lessons import Lesson, Reach
from reflexion_ui.core.settings import Options, Settings
from reflexion_ui.core.team import Member
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import StoreError
from reflexion_ui.memory.memory import Memory
from reflexion_ui.store.store import Store
from reflexion_ui.system import erasure, recall
from reflexion_ui.system.chats import Chats
from reflexion_ui.system.curation import Curation
from reflexion_ui.system.engine import Engine
from reflexion_ui.system.import_history import ImportHistory
from reflexion_ui.system.keys import Keys
from reflexion_ui.system.library import Library
from reflexion_ui.system.outbox import Outbox
from reflexion_ui.system.preferences import Preferences
from reflexion_ui.system.recheck import Checked, Replayed, check_all, replay
from reflexion_ui.system.run import Run
from reflexion_ui.system.sharing import Sharing
from reflexion_ui.system.summary import Summary, summarize
from reflexion_ui.system.triage import InboxEntries, Triage
from reflexion_ui.text.strings import clean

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
    """A model that learns from one person. Models load on first need. Any setting may be given by name.

    Its methods are released. What only the page and the commands need is in its parts.
    A server passes in its `engine`, and for a visitor the `parent` whose shared memory and options they get, and
    who they are as a `member`.
    """

    def __init__(
        self,
        model: str | None = None,
        base_url: str | None = None,
        data_dir: File | None = None,
        user: str | None = None,
        *,
        engine: Engine | None = None,
        parent: Self | None = None,
        member: Member | None = None,
        **settings: Any,
    ) -> None:
        self.settings = Settings.load(model=model, base_url=base_url, data_dir=data_dir, user=user, **settings)
        self._parent = parent
        self.store = Store(self.settings.data_dir, self.settings.user)
        self.engine = engine or Engine(self.settings)
        self._owns_engine = parent is None
        self.preferences: Preferences = Preferences(self.store, self.settings, parent.preferences if parent else None)
        owner = Member(name=self.settings.owner or self.settings.user, role="owner")
        self.member = member or (Member() if parent else owner)
        self.memory: Memory = self.engine.memory(self.store, parent.memory if parent else None, self.member)
        self.memory.mend()
        self.outbox = Outbox(self.store, self.member, to=parent.store.user if parent else None)
        self.chats = Chats(self.store, self.engine, self.memory, self.preferences, self.outbox, self.member)
        self.library = Library(self.store, self.memory)
        self.curation = Curation(self.memory, self.engine.runner(self.store.user))
        self.imports = ImportHistory(self.store, self.memory, self.chats)
        self.keys = Keys(self.store)
        shared = parent or self
        entries = parent.triage.entries if parent else InboxEntries(self.store, self.memory, self.outbox)
        self.sharing = Sharing(shared.store, shared.memory, self.member)
        self.triage: Triage = Triage(shared.store, shared.memory, shared.curation, entries, self.member)

    @classmethod
    def of(cls, settings: Settings, engine: Engine | None = None) -> Self:
        return cls(engine=engine, **settings.model_dump(exclude_unset=True))

    @property
    def options(self) -> Options:
        return self.preferences.options

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for run in self.chats.runs():
            with contextlib.suppress(StoreError):  # `catch_up` tries once more
                run.stop()
        self.chats.catch_up()
        self.library.close()
        self.memory.close()
        if self._owns_engine:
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
        turn = self.chats.new_turn(question, conversation_id, method, expected, tests, game)
        options = self.options if max_attempts is None else self.options.changed(max_attempts=max_attempts)
        if isinstance(documents, str | os.PathLike):
            documents = [documents]
        if documents:
            self.attach(*documents)
        return self.chats.ask(turn, options, opens_chat=conversation_id is None)

    def feedback(
        self,
        attempt_id: str,
        rating: Rating | Literal["none"] | None = None,
        comment: str | None = None,
        better_answer: str | None = None,
        not_for: str | None = None,
    ) -> Turn:
        """Rate or correct an attempt. A field left out stays as it was; "none" or an empty text clears it.

        `not_for` is the id of a lesson that the attempt used, and that is not for this question.
        """
        return self.feedback_stream(attempt_id, rating, comment, better_answer, not_for).finish()

    def feedback_stream(
        self,
        attempt_id: str,
        rating: Rating | Literal["none"] | None = None,
        comment: str | None = None,
        better_answer: str | None = None,
        not_for: str | None = None,
    ) -> Run:
        """Like `feedback`, event by event. The feedback is on disk before this returns."""
        return self.chats.give_feedback(attempt_id, rating, comment, better_answer, not_for)

    def withdraw(self, attempt_id: str) -> Turn:
        """Take back the feedback on an attempt, and what it taught."""
        return self.chats.withdraw(attempt_id)

    def turn(self, turn_id: str) -> Turn:
        return self.store.turn(turn_id)

    def teach(
        self,
        question: str,
        answer: str,
        reach: Reach | None = None,
        expires: date | str | None = None,
        verbatim: bool = False,
    ) -> Lesson:
        """Add a lesson, with no generation. `expires` is the last day on which it holds.

        With `verbatim`, the answer is the reply, word for word, wherever the match is sure.
        """
        return self.curation.add(question, answer, reach, expires, verbatim)

    def recall(self, question: str, check: bool = True) -> list[Lesson]:
        """The lessons that `ask` would use. Without `check`, the chat model is not asked, and the vote decides."""
        candidates = self.memory.candidates(clean(question)) if self.options.memory else []
        if not check:
            return list(relevance.unchecked(candidates))
        return recall.lessons(self.engine.runner(self.store.user), candidates)

    def lessons(self) -> list[Lesson]:
        """The active lessons, oldest first."""
        return self.memory.active()

    def proposals(self) -> list[Lesson]:
        """The rules and insights that the model offers. None is used until it is kept; `forget` says no to one."""
        return [lesson for lesson in self.curation.all().values() if lesson.is_offered]

    def keep(self, lesson_id: str, text: str | None = None) -> Lesson:
        """Keep a proposal, as it is or changed to `text`."""
        return self.curation.accept(lesson_id, text)

    def try_lesson(self, lesson_id: str) -> list[Replayed]:
        """Answer a few past questions again, without a lesson or a proposal and with it. Nothing is saved."""
        return list(filter(None, replay(self, self.curation.lesson(lesson_id))))

    def forget(self, lesson_id: str) -> None:
        """Delete a lesson. The Lessons tab can restore it."""
        self.curation.override_status({lesson_id: "deleted"})

    def erase(self, *lesson_ids: str) -> None:
        """Erase lessons for good: from the files, and from every chat that taught or recalled them."""
        lessons = [self.curation.lesson(key) for key in dict.fromkeys(lesson_ids)]
        taught_in = {source.conversation_id for lesson in lessons for source in lesson.sources}
        for conversation_id in taught_in:
            self.chats.stop(conversation_id)
        if self._parent and (copies := self.memory.shared_copies(lesson_ids)):  # an editor's
            shared = [self._parent.curation.lesson(key) for key in copies]
            self._parent.erase(*(one.id for one in shared if len(one.sources) == 1))
        erasure.erase(self.store, self.memory, [one.id for one in lessons], everywhere=not self._parent)

    def attach(self, *files: File, encoding: str | None = None) -> list[Document]:
        """Keep documents for every later question. One with the name of an older one replaces it."""
        return self.library.attach(files, encoding)

    def documents(self) -> list[Document]:
        return self.store.documents()

    def detach(self, document: str) -> None:
        """Remove a document, by its id or name."""
        self.library.detach(document)

    def summary(self) -> Summary:
        return summarize(self.store.turns(), self.lessons())

    def inbox(self) -> list[Item]:
        """What needs a person, with like questions grouped, the most frequent first."""
        return self.triage.items()

    def recheck(self, model: str | None = None) -> list[Checked]:
        """Ask every corrected question again, of this model or of another. Nothing is saved."""
        if model is None:
            return list(check_all(self))
        with self.of(self.settings.model_copy(update={"model": model, **dict(self.options)})) as other:
            return other.recheck()
