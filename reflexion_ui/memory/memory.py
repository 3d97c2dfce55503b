"""Long-term memory: keeps the lessons in step with the turns, and recalls them."""

import contextlib
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from reflexion_ui.core.documents import Passage
from reflexion_ui.core.lessons import Candidate, Lesson
from reflexion_ui.core.request import OPEN_ENDED
from reflexion_ui.core.team import Member
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import StoreError
from reflexion_ui.memory import conflicts, retrieval, voting
from reflexion_ui.memory.classifiers import Classifiers, plain
from reflexion_ui.memory.comments import Reader
from reflexion_ui.memory.contributions import Contributions
from reflexion_ui.memory.editor import LessonEditor
from reflexion_ui.memory.index import Index, forget_vectors
from reflexion_ui.memory.retrieval import Match
from reflexion_ui.memory.usage import Usage, UsageCounter
from reflexion_ui.memory.voting import Ballot
from reflexion_ui.memory.wordings import Wordings
from reflexion_ui.models import Encoder
from reflexion_ui.store.store import Store
from reflexion_ui.text.strings import question_key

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
        """Embedding in the background waits while the chat model is `busy`."""
        self._store, self._encoder, self._busy, self._owners = store, encoder, busy, owners
        self._index: Index | None = None
        self._classifiers: Classifiers | None = None
        self._opening, self._consolidating = threading.RLock(), threading.RLock()
        self._publisher = member.name if member and not owners else None
        self.wordings = Wordings(store)
        self.usage = UsageCounter(store)
        self._contributions = (
            Contributions(store, member, owners.editing, owners.was_erased) if owners and member else None
        )

    def index(self) -> Index:
        with self._opening:
            self._index = self._index or Index(self._encoder(), self._store, self._busy)
            return self._index

    @property
    def open_index(self) -> Index | None:
        return self._index

    def classifiers(self) -> Classifiers:
        """All visitors share the owner's, whose examples are embedded once."""
        if self._owners:
            return self._owners.classifiers()
        with self._opening:
            self._classifiers = self._classifiers or Classifiers(self.index())
            return self._classifiers

    def reader(self) -> Reader:
        return Reader(self.classifiers(), self.index, self.active)

    def read_ahead(self, message: str) -> None:
        """Embeds in one batch each form of it that the classifiers and the searches will ask for."""
        is_searched = self.all() or self.libraries() or (self._owners and self._owners.all())
        index = (self._owners or self).index()
        index.query_vectors([plain(message), *(retrieval.parts_of(message) if is_searched else ())])

    def close(self) -> None:
        index, self._index, self._classifiers = self._index, None, None
        if index:
            index.close()

    @contextlib.contextmanager
    def editing(self) -> Iterator[LessonEditor]:
        """All the changes made inside are saved as one, or none is."""
        with self._editing(self._store.save_lessons) as editor:
            yield editor
        self._contribute()

    @contextlib.contextmanager
    def revising(self) -> Iterator[LessonEditor]:
        """Like `editing`, and what is new is then compared with the rest."""
        with self.editing() as editor:
            yield editor
        self.consolidate()
        self.save()

    def save(self) -> None:
        """Write what has been worked out from the turns and the lessons. On a full disk, that waits for room."""
        self._store.save_held()
        with contextlib.suppress(StoreError):
            self._contribute()
        if self._owners:
            self._owners.save()

    def drop_for_good(self, lessons: Sequence[Lesson]) -> None:
        """With their wordings and their embeddings."""
        texts = [ballot.text for ballot in self._ballots(lessons)]
        texts += [text for one in lessons for text in (one.text, one.says, f"{one.question} {one.prompt_text}")]
        (self._index.forget if self._index else partial(forget_vectors, self._store))(texts)
        with self.editing() as editor:
            self.wordings.drop({lesson.id for lesson in lessons})
            for lesson in lessons:
                editor.drop(lesson.id)

    def was_erased(self, record_id: str) -> bool:
        return self._store.was_erased(record_id) or bool(self._owners and self._owners.was_erased(record_id))

    def all(self) -> Mapping[str, Lesson]:
        return self._store.lessons()

    def active(self) -> list[Lesson]:
        return [lesson for lesson in self._store.lessons().values() if lesson.in_use]

    def mend(self) -> None:
        """A crash or a full disk may have come between saving a turn and saving what it taught."""
        with self._deriving() as editor:
            editor.learn(turns := self._store.turns())
            self.wordings.learn(turns)
        self.save()

    def learn(self, *turns: Turn) -> None:
        with self._deriving() as editor:
            editor.learn(turns)
            self._archive_weakest(editor)
            self.wordings.learn(turns)

    def candidates(self, question: str, but_for: Turn | None = None, trying: Lesson | None = None) -> list[Candidate]:
        return retrieval.shortlist(self.consider(question, but_for, trying))

    def consider(self, question: str, but_for: Turn | None = None, trying: Lesson | None = None) -> list[Match]:
        """`but_for` leaves out what that turn taught, since it has those words at first hand.

        A lesson that the person is `trying` takes part as if it were in use.
        """
        self.consolidate()
        taught = {one.id for one in self.taught_by(but_for)} if but_for and but_for.attempts else set()
        left_out = taught | self._given().keys() | self._not_to_repeat(question)
        own = {one.id: one for one in self.active() if one.id not in left_out}
        if trying:
            own[trying.id] = trying
        ballots = self._ballots(own.values())
        if not self._owners:
            return retrieval.consider(question, own, [(self.index, ballots)], self.usage)

        self._owners.consolidate()
        shared = self._shared_beside(self.shared_copies(taught))
        wordings = self.wordings.by_lesson()
        ballots += [one for key in wordings.keys() & shared.keys() for one in voting.given(shared[key], wordings[key])]
        published = self._owners._ballots(one for one in self._owners.published() if one.id in shared)
        ballot_sets = [
            (self.index, ballots),
            (self._owners.index, [ballot._replace(lesson=shared[ballot.lesson.id]) for ballot in published]),
        ]
        matches = retrieval.consider(question, own | shared, ballot_sets, self.usage)
        return [replace(match, candidate=_as_shown(match.candidate, shared)) for match in matches]

    def consider_published(self, question: str) -> list[Match]:
        """As for a new visitor."""
        self.consolidate()
        lessons = {one.id: one for one in self.published()}
        return retrieval.consider(question, lessons, [(self.index, self._ballots(lessons.values()))], dict)

    def facts(self, but_for: Turn) -> list[Lesson]:
        """All that this turn may rest on, published ones too. The answer to a hidden question is no use alone."""
        own = {one.id for one in self.taught_by(but_for)} if but_for.attempts else set()
        refused = self.wordings.refused_for(but_for.full_question)
        in_use = [*self.active(), *self.shared().values()]
        amended = {key for lesson in in_use for key in lesson.amends}  # found alone, they would pass for the last word
        left_out = {*own, *refused, *amended, *self._given(), *self.shared_copies(own)}
        return [one for one in in_use if one.is_fact and one.question and one.id not in left_out]

    def published(self) -> list[Lesson]:
        return [one for one in self.active() if one.published]

    def shared(self) -> dict[str, Lesson]:
        """What the owner has published for this visitor."""
        return {one.id: one.shown_to_others() for one in self._owners.published()} if self._owners else {}

    def shared_copies(self, lesson_ids: Iterable[str]) -> set[str]:
        """The ids that these lessons of an editor have in the shared memory."""
        given = self._given()
        if not (self._owners and (sources := {given[key] for key in lesson_ids if key in given})):
            return set()
        return {one.id for one in self._owners.all().values() if any(source.id in sources for source in one.sources)}

    def libraries(self) -> list[tuple[Callable[[], Index], list[Passage]]]:
        """The owner's published passages, and then the person's own, each with the index that has embedded them."""
        memories = [(self._owners, True), (self, False)] if self._owners else [(self, False)]
        return [
            (memory.index, found)
            for memory, shared in memories
            if (found := [p for one in memory._store.documents() if one.published or not shared for p in one.passages])
        ]

    def taught_by(self, turn: Turn) -> list[Lesson]:
        return [one for one in self.all().values() if any(source.turn_id == turn.id for source in one.sources)]

    def consolidate(self) -> None:
        """Read each new comment, and compare each new lesson. This needs the encoder, so it follows the saving."""
        with self._consolidating:
            if unread := [self.reader().read(one) for one in self.active() if one.unread]:
                with self._deriving() as editor:
                    for one in unread:
                        if one.id in editor.lessons and editor[one.id].fingerprint == one.fingerprint:
                            editor.change(one.id, claim=one.claim, reach=one.reach, offered_expiry=one.offered_expiry)
            if new := [one for one in self.active() if not one.compared]:
                winners = dict(self.outright_winners([one for one in new if not one.imported]))  # rows had their turn
                with self._deriving() as editor:
                    conflicts.record(self.index(), editor, new, winners)

    def outright_winners(self, new: Sequence[Lesson], but_for: Container[str] = ()) -> Iterator[tuple[str, str | None]]:
        """Each new lesson's id, with that of a stored one that it may contradict. Nothing is saved."""
        if not new:
            return
        ballots = self._ballots(one for one in self.active() if one.is_fact and one.id not in but_for)
        for lesson, winner in conflicts.outright_winners(self.index(), new, ballots):
            yield lesson.id, winner.id if winner else None

    def _deriving(self) -> AbstractContextManager[LessonEditor]:
        """For changes that could be worked out again. They count at once, and `save` writes them all as one."""
        return self._editing(self._store.hold_lessons)

    @contextlib.contextmanager
    def _editing(self, keep: Callable[[list[Lesson], list[str]], None]) -> Iterator[LessonEditor]:
        with self._store.locked():
            editor = LessonEditor(self._store.lessons(), self._publisher)
            yield editor
            put, drop = editor.settle()
            if put or drop:
                keep(put, drop)

    def _contribute(self) -> None:
        if self._contributions:
            with self._store.locked():
                self._contributions.update()

    def _ballots(self, lessons: Iterable[Lesson]) -> list[Ballot]:
        stored, wordings = self.all(), self.wordings.by_lesson()
        return [ballot for lesson in lessons for ballot in voting.ballots_of(lesson, stored, wordings)]

    def _not_to_repeat(self, question: str) -> set[str]:
        """A haiku that the model once wrote is not the right answer to a request for one, however well it was liked."""
        written = [one for one in self.active() if one.reach == "question" and one.origin != "person"]
        if written and self.reader().kind_of_question(question) in OPEN_ENDED:
            return {one.id for one in written if not one.verbatim}
        return set()

    def _shared_beside(self, left_out: Container[str]) -> dict[str, Lesson]:
        """The owner's published lessons with their questions, but for those that this visitor's own have replaced."""
        assert self._owners
        given = self._given()
        own = [one for one in self.active() if one.origin == "person" and one.id not in given]
        replaced = {key for one in own for key in one.other_answers}
        answered = {question_key(one.question) for one in own if one.is_fact and not (one.amends or one.last_day)}
        return {
            one.id: one.shown_to_others().but(question=one.question)
            for one in self._owners.published()
            if one.id not in left_out and one.id not in replaced
            if not (one.is_fact and question_key(one.question) in answered)
        }

    def _given(self) -> Mapping[str, str]:
        """An editor recalls the shared copies of these, so that what others do to them holds for the editor too."""
        return self._contributions.given() if self._contributions else {}

    def _archive_weakest(self, editor: LessonEditor) -> None:
        made = [
            one
            for one in editor.lessons.values()
            if one.origin == "model" and one.sources and not (one.status_override or one.pinned)
        ]
        if len(made) > MACHINE_MADE_CAP:
            known = self.usage()

            def strength(lesson: Lesson) -> tuple[bool, float, object]:
                confirmed = any(source.confirmed for source in lesson.sources)
                return confirmed, retrieval.importance(lesson, known.get(lesson.id, Usage())), lesson.affirmed_at

            for lesson in sorted(made, key=strength)[:-MACHINE_MADE_CAP]:
                editor.change(lesson.id, status_override="archived")


def _as_shown(candidate: Candidate, shared: Container[str]) -> Candidate:
    """Where a fact's question is hidden, the visitor's own stands in, since an answer such as "No" needs one."""
    lesson, *linked = (
        one.shown_to_others() if one.id in shared else one for one in (candidate.lesson, *candidate.linked)
    )
    if lesson.question != candidate.lesson.question:
        candidate = candidate.but(hidden_question=candidate.lesson.question)
        lesson = lesson.but(question=candidate.asked) if lesson.is_fact else lesson
    return candidate.but(lesson=lesson, linked=tuple(linked))
