"""One person's long-term memory: keeps the lessons in step with the turns, and recalls them."""

import contextlib
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime

from reflexion_ui.core.documents import Passage
from reflexion_ui.core.lessons import Candidate, Lesson
from reflexion_ui.core.request import OPEN_ENDED
from reflexion_ui.core.team import Member
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import StoreError
from reflexion_ui.memory import conflicts, learning, retrieval, voting
from reflexion_ui.memory.classifiers import Classifiers, plain
from reflexion_ui.memory.comments import Reader
from reflexion_ui.memory.contributions import publish_corrections
from reflexion_ui.memory.editor import LessonEditor
from reflexion_ui.memory.index import Index, forget_vectors
from reflexion_ui.memory.retrieval import Match
from reflexion_ui.memory.shared import SharedMemory
from reflexion_ui.memory.usage import Usage, UsageCounter
from reflexion_ui.memory.voting import Ballot, Box
from reflexion_ui.memory.wordings import Wordings
from reflexion_ui.models import Encoder
from reflexion_ui.store.store import Store

MACHINE_MADE_CAP = 500


class Memory:
    def __init__(
        self,
        store: Store,
        encoder: Callable[[], Encoder],
        busy: Callable[[], bool],
        owners: "Memory | None" = None,
        member: Member | None = None,
    ) -> None:
        """Embedding in the background waits while the chat model is `busy`. A visitor is given the `owners` memory."""
        self._store, self._encoder, self._busy = store, encoder, busy
        self._index: Index | None = None
        self._classifiers: Classifiers | None = None
        self._opening, self._consolidating = threading.RLock(), threading.RLock()
        self._shared = SharedMemory(owners, store, member) if owners else None
        self._owners_name = member.name if member and not owners else None
        self.wordings = Wordings(store)
        self.usage = UsageCounter(store)

    # The embedder

    def index(self) -> Index:
        with self._opening:
            self._index = self._index or Index(self._encoder(), self._store, self._busy)
            return self._index

    @property
    def open_index(self) -> Index | None:
        return self._index

    def classifiers(self) -> Classifiers:
        """All visitors share the owner's, whose examples are embedded once."""
        if self._shared:
            return self._shared.owners.classifiers()
        with self._opening:
            self._classifiers = self._classifiers or Classifiers(self.index())
            return self._classifiers

    def reader(self) -> Reader:
        return Reader(self.classifiers(), self.index, self.active)

    def read_ahead(self, message: str) -> None:
        """Embeds in one batch each form of a message that the classifiers and the searches will ask for."""
        owners = self._shared.owners if self._shared else self
        texts = [plain(message)]
        if self.all() or self.libraries() or owners.all():
            texts += retrieval.parts_of(message)
        owners.index().query_vectors(texts)

    def close(self) -> None:
        index, self._index, self._classifiers = self._index, None, None
        if index:
            index.close()

    # What it holds

    def all(self) -> Mapping[str, Lesson]:
        return self._store.lessons()

    def active(self) -> list[Lesson]:
        return [lesson for lesson in self.all().values() if lesson.in_use]

    def published(self) -> list[Lesson]:
        return [one for one in self.active() if one.published]

    def taught_by(self, turn: Turn) -> list[Lesson]:
        return [one for one in self.all().values() if any(source.turn_id == turn.id for source in one.sources)]

    def shared(self) -> dict[str, Lesson]:
        """What the owner has published for this visitor."""
        return self._shared.lessons() if self._shared else {}

    def shared_copies(self, lesson_ids: Iterable[str]) -> set[str]:
        """The ids that these lessons of an editor have in the shared memory."""
        return self._shared.copies(lesson_ids) if self._shared else set()

    def libraries(self) -> list[tuple[Callable[[], Index], list[Passage]]]:
        """The owner's published passages, and then the person's own, each with the index that embeds them."""
        found = [(self.index, [passage for one in self._store.documents() for passage in one.passages])]
        if self._shared:
            owners = self._shared.owners
            published = [passage for one in owners._store.documents() if one.published for passage in one.passages]
            found.insert(0, (owners.index, published))
        return [(index, passages) for index, passages in found if passages]

    def was_erased(self, record_id: str) -> bool:
        return self._store.was_erased(record_id) or bool(self._shared and self._shared.owners.was_erased(record_id))

    # Recall

    def candidates(self, question: str, but_for: Turn | None = None, trying: Lesson | None = None) -> list[Candidate]:
        return retrieval.shortlist(self.consider(question, but_for, trying))

    def consider(self, question: str, but_for: Turn | None = None, trying: Lesson | None = None) -> list[Match]:
        """Ranks the lessons for a question, but for those that this turn taught, since it has the words at first hand.

        A lesson that the person is `trying` takes part as if it were in use.
        """
        self.consolidate()
        taught = self._ids_taught_by(but_for)
        left_out = taught | self._contributed() | self._not_to_repeat(question)
        lessons = {one.id: one for one in self.active() if one.id not in left_out}
        if trying:
            lessons[trying.id] = trying
        if self._shared:
            return self._shared.consider(question, self, lessons, but_for=taught)
        return retrieval.consider(question, lessons, [Box(self.index, self.ballots(lessons.values()))], self.usage)

    def consider_published(self, question: str) -> list[Match]:
        """Ranks the lessons as for a new visitor, who has only the published ones and has cast no votes."""
        self.consolidate()
        lessons = {one.id: one for one in self.published()}
        return retrieval.consider(question, lessons, [Box(self.index, self.ballots(lessons.values()))], usage=dict)

    def facts(self, but_for: Turn) -> list[Lesson]:
        """All the facts that a turn may rest on, shared ones too. The answer to a hidden question is no use alone."""
        taught = self._ids_taught_by(but_for)
        refused = self.wordings.refused_for(but_for.full_question)
        in_use = [*self.active(), *self.shared().values()]
        amended = {key for lesson in in_use for key in lesson.amends}  # found alone, they would pass for the last word
        left_out = taught | refused | amended | self._contributed() | self.shared_copies(taught)
        return [one for one in in_use if one.is_fact and one.question and one.id not in left_out]

    def ballots(self, lessons: Iterable[Lesson]) -> list[Ballot]:
        stored, wordings = self.all(), self.wordings.by_lesson()
        return [ballot for lesson in lessons for ballot in voting.ballots_of(lesson, stored, wordings)]

    # Changes

    def learn(self, *turns: Turn) -> None:
        with self._deriving() as editor:
            learning.learn(editor, turns)
            self._archive_weakest(editor)
            self.wordings.learn(turns)

    def mend(self) -> None:
        """Learns from every turn again. A crash may have come between saving a turn and saving what it taught."""
        with self._deriving() as editor:
            turns = self._store.turns()
            learning.learn(editor, turns)
            self.wordings.learn(turns)
        self.save()

    def consolidate(self) -> None:
        """Reads each new comment, and compares each new lesson. This needs the embedder, so it follows the saving."""
        with self._consolidating:
            if read := [self.reader().read(one) for one in self.active() if one.unread]:
                with self._deriving() as editor:
                    for one in read:
                        if one.id in editor.lessons and editor[one.id].fingerprint == one.fingerprint:
                            editor.change(one.id, claim=one.claim, reach=one.reach, offered_expiry=one.offered_expiry)
            if new := [one for one in self.active() if not one.compared]:
                # An import has held this vote for its own rows.
                winners = dict(self.outright_winners([one for one in new if not one.imported]))
                with self._deriving() as editor:
                    conflicts.record(self.index(), editor, new, winners)

    def outright_winners(self, new: Sequence[Lesson], but_for: Container[str] = ()) -> Iterator[tuple[str, str | None]]:
        """Each new lesson's id, with that of a stored one that it may contradict. Nothing is saved."""
        if new:
            ballots = self.ballots(one for one in self.active() if one.is_fact and one.id not in but_for)
            yield from conflicts.outright_winners(self.index(), new, ballots)

    @contextlib.contextmanager
    def editing(self) -> Iterator[LessonEditor]:
        """All the changes made inside are saved as one, or none is."""
        with self._editing(self._store.save_lessons) as editor:
            yield editor
        if self._shared:
            self._shared.contribute()

    @contextlib.contextmanager
    def revising(self) -> Iterator[LessonEditor]:
        """Like `editing`, and what is new is then compared with the rest."""
        with self.editing() as editor:
            yield editor
        self.consolidate()
        self.save()

    def save(self) -> None:
        """Writes what has been worked out from the turns and the lessons. On a full disk, that waits for room."""
        self._store.save_held()
        if self._shared:
            with contextlib.suppress(StoreError):
                self._shared.contribute()
            self._shared.owners.save()

    def drop_for_good(self, lessons: Sequence[Lesson]) -> None:
        """Deletes lessons with their wordings and their embeddings."""
        texts = [ballot.text for ballot in self.ballots(lessons)]
        texts += [text for one in lessons for text in (one.text, one.says, f"{one.question} {one.prompt_text}")]
        if self._index:
            self._index.forget(texts)
        else:
            forget_vectors(self._store, texts)
        with self.editing() as editor:
            self.wordings.drop({lesson.id for lesson in lessons})
            for lesson in lessons:
                editor.drop(lesson.id)

    def _deriving(self) -> AbstractContextManager[LessonEditor]:
        """Like `editing`, for changes that could be worked out again. They count at once, and `save` writes them."""
        return self._editing(self._store.hold_lessons)

    @contextlib.contextmanager
    def _editing(self, keep: Callable[[list[Lesson], list[str]], None]) -> Iterator[LessonEditor]:
        with self._store.locked():
            editor = LessonEditor(self.all())
            yield editor
            editor.update_statuses()
            if self._owners_name:
                publish_corrections(editor, self._owners_name)
            changed, dropped = editor.changes()
            if changed or dropped:
                keep(changed, dropped)

    def _ids_taught_by(self, turn: Turn | None) -> set[str]:
        return {one.id for one in self.taught_by(turn)} if turn and turn.attempts else set()

    def _contributed(self) -> set[str]:
        return set(self._shared.given()) if self._shared else set()

    def _not_to_repeat(self, question: str) -> set[str]:
        """A haiku that the model once wrote is not the right answer to a request for one, however well it was liked."""
        written = [one for one in self.active() if one.reach == "question" and one.origin != "person"]
        if written and self.reader().kind_of_question(question) in OPEN_ENDED:
            return {one.id for one in written if not one.verbatim}
        return set()

    def _archive_weakest(self, editor: LessonEditor) -> None:
        made = [
            one
            for one in editor.lessons.values()
            if one.origin == "model" and one.sources and not (one.status_override or one.pinned)
        ]
        if len(made) <= MACHINE_MADE_CAP:
            return
        counts = self.usage()

        def strength(lesson: Lesson) -> tuple[bool, float, datetime]:
            confirmed = any(source.confirmed for source in lesson.sources)
            return confirmed, retrieval.importance(lesson, counts.get(lesson.id, Usage())), lesson.affirmed_at

        for lesson in sorted(made, key=strength)[:-MACHINE_MADE_CAP]:
            editor.change(lesson.id, status_override="archived")
