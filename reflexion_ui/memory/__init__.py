"""Long-term memory: keeps the lessons in step with the turns, and recalls them."""

import contextlib
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from reflexion_ui.core.documents import Passage
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.records import Turn
from reflexion_ui.core.team import Member
from reflexion_ui.memory import conflicts, retrieval
from reflexion_ui.memory.comments import Reader
from reflexion_ui.memory.conflicts import Finding
from reflexion_ui.memory.contributions import Contributions
from reflexion_ui.memory.editor import LessonEditor
from reflexion_ui.memory.index import Index
from reflexion_ui.memory.learning import lessons_in
from reflexion_ui.memory.retrieval import Match
from reflexion_ui.memory.usage import Usage, UsageCounter
from reflexion_ui.models import Encoder
from reflexion_ui.models.sameness import Sameness
from reflexion_ui.store import Store

MACHINE_MADE_CAP = 500


class Memory:
    def __init__(
        self,
        store: Store,
        encoder: Callable[[], Encoder],
        sameness: Callable[[], Sameness],
        busy: Callable[[], bool],
        owners: "Memory | None" = None,
        member: Member | None = None,
    ) -> None:
        """Embedding in the background waits while the chat model is `busy`."""
        self._store, self._encoder, self._busy, self._owners = store, encoder, busy, owners
        self._index: Index | None = None
        self._reader: Reader | None = None
        self._opening, self._consolidating = threading.RLock(), threading.RLock()
        self.sameness = sameness
        self.usage = UsageCounter(store)
        self._contributions = Contributions(store, member, owners.editing) if owners and member else None

    def index(self) -> Index:
        with self._opening:
            self._index = self._index or Index(self._encoder(), self._store, self._busy)
            return self._index

    @property
    def open_index(self) -> Index | None:
        return self._index

    def reader(self) -> Reader:
        """All visitors share the owner's, whose examples are embedded once."""
        if self._owners:
            return self._owners.reader()
        with self._opening:
            self._reader = self._reader or Reader(self.index())
            return self._reader

    def close(self) -> None:
        index, self._index, self._reader = self._index, None, None
        if index:
            index.close()

    @contextlib.contextmanager
    def editing(self) -> Iterator[LessonEditor]:
        """All the changes made inside are saved as one, or none is."""
        with self._store.locked():
            editor = LessonEditor(self._store.lessons())
            yield editor
            put, drop = editor.settle()
            if put or drop:
                self._store.save_lessons(put, drop)
            if self._contributions:
                self._contributions.update()

    @contextlib.contextmanager
    def revising(self) -> Iterator[LessonEditor]:
        """Like `editing`, and what is new is then compared with the rest."""
        with self.editing() as editor:
            yield editor
        self.consolidate()

    def all(self) -> Mapping[str, Lesson]:
        return self._store.lessons()

    def active(self) -> list[Lesson]:
        return [lesson for lesson in self._store.lessons().values() if _in_use(lesson)]

    def mend(self) -> None:
        """A crash may have come between saving a turn and saving what it taught."""
        with self.editing() as editor:
            editor.learn(self._store.turns())

    def learn(self, turn: Turn) -> None:
        with self.editing() as editor:
            editor.learn([turn])
            self._archive_weakest(editor)

    def recall(self, question: str) -> list[Lesson]:
        return [match.lesson for match in retrieval.chosen(self.consider(question))]

    def consider(self, question: str, but_for: Turn | None = None) -> list[Match]:
        """`but_for` leaves out what that turn taught, since it has those words at first hand."""
        self.consolidate()
        stored = self.all()
        own = {one.id for one in self.taught_by(but_for)} if but_for and but_for.attempts else set()
        left_out = own | self._given().keys()
        lessons = [one for one in stored.values() if _in_use(one) and one.id not in left_out]
        matches = retrieval.consider(self.index, question, lessons, stored, self.usage)
        if not self._owners:
            return matches
        # A visitor's own word on a question stands above the owner's.
        mine = [match.lesson for match in matches if match.relevant and match.lesson.origin == "person"]
        shared = [
            match
            for match in self._owners.consider_published(question, but_for=self.shared_copies(own))
            if not any(
                one.reach == match.lesson.reach
                and conflicts.relation(self.index(), self.sameness(), one, match.lesson) in ("repeats", "replaces")
                for one in mine
            )
        ]
        return retrieval.ranked([*matches, *shared])

    def facts(self, but_for: Turn) -> list[Lesson]:
        """All that are in use, the owner's published ones too."""
        own = {one.id for one in self.taught_by(but_for)} if but_for.attempts else set()
        left_out = {*own, *self._given(), *self.shared_copies(own)}
        return [one for one in (*self.active(), *self.shared().values()) if one.is_fact and one.id not in left_out]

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
        return {one.id for one in self._owners.published() if any(source.id in sources for source in one.sources)}

    def consider_published(self, question: str, but_for: Container[str] = ()) -> list[Match]:
        self.consolidate()
        stored = self.all()
        lessons = [one for one in stored.values() if one.published and _in_use(one) and one.id not in but_for]
        matches = retrieval.consider(self.index, question, lessons, stored, dict)
        return [replace(match, lesson=match.lesson.shown_to_others()) for match in matches]

    def libraries(self) -> list[tuple[Callable[[], Index], list[Passage]]]:
        """The owner's published passages, and then the person's own, each with the index that has embedded them."""
        shelves = [(self._owners, True), (self, False)] if self._owners else [(self, False)]
        return [
            (memory.index, found)
            for memory, shared in shelves
            if (found := [p for one in memory._store.documents() if one.published or not shared for p in one.passages])
        ]

    def taught_by(self, turn: Turn) -> list[Lesson]:
        return [one for one in self.all().values() if any(source.turn_id == turn.id for source in one.sources)]

    def corrections(self, turn: Turn) -> list[Lesson]:
        """This turn's corrections that still stand, in the person's own words, the newest first."""
        rejected = {attempt.id for attempt in turn.attempts if attempt.rejected}
        stored = {source.id: one for one in self.taught_by(turn) for source in one.sources} if rejected else {}
        standing = [
            kept.but(sources=given.sources, wrong_answer=given.wrong_answer)
            if kept.edited or kept.text == given.text
            else given.but(id=kept.id, reach=kept.reach, statement=kept.statement or kept.says)
            for given in lessons_in(turn, stored)
            if given.origin == "person" and given.sources[0].attempt_id in rejected
            if (kept := stored.get(given.sources[0].id, given)).status == "active"
        ]
        return sorted(standing, key=lambda lesson: (lesson.affirmed_at, lesson.is_fact), reverse=True)

    def consolidate(self) -> None:
        """Read each new comment, and compare each new lesson. This needs the encoder, so it follows the saving."""
        with self._consolidating:
            if unread := [self.reader().read(one) for one in self.active() if one.unread]:
                with self.editing() as editor:
                    for one in unread:
                        if one.id in editor.lessons and editor[one.id].fingerprint == one.fingerprint:
                            editor.change(
                                one.id, claim=one.claim, effect=one.effect, reach=one.reach, expires=one.expires
                            )
            if findings := list(self.compare([one for one in self.active() if one.rivals is None])):
                with self.editing() as editor:
                    record(editor, findings)

    def compare(self, new: Sequence[Lesson]) -> Iterator[Finding]:
        """Nothing is saved, so it can be stopped."""
        if new:
            stored = [old for old in self.all().values() if old.rivals is not None and not old.lapsed]
            stored = [old for old in stored if old.status in ("active", "superseded")]
            yield from conflicts.compare(self.index(), self.sameness(), new, stored)

    def _given(self) -> Mapping[str, str]:
        """An editor recalls the shared copies of these, so that what others do to them holds for the editor too."""
        return self._contributions.given() if self._contributions else {}

    def _archive_weakest(self, editor: LessonEditor) -> None:
        made = [
            one
            for one in editor.lessons.values()
            if one.origin == "model" and one.sources and not (one.shelf or one.pinned)
        ]
        if len(made) > MACHINE_MADE_CAP:
            known = self.usage()

            def strength(lesson: Lesson) -> tuple[bool, float, object]:
                confirmed = any(source.confirmed for source in lesson.sources)
                return confirmed, retrieval.importance(lesson, known.get(lesson.id, Usage())), lesson.affirmed_at

            for lesson in sorted(made, key=strength)[:-MACHINE_MADE_CAP]:
                editor.change(lesson.id, shelf="archived")


def record(editor: LessonEditor, findings: Sequence[Finding]) -> None:
    for lesson, related in findings:
        current = editor.lessons.get(lesson.id)
        if not current or current.fingerprint != lesson.fingerprint or current.rivals is not None:
            continue  # someone was quicker
        related = [(old, relation) for old, relation in related if old.id in editor.lessons]
        editor.change(lesson.id, reach_known=True, rivals=(), reviewed=True)
        if target := conflicts.merge_target(lesson, related):
            editor.merge(lesson.id, into=target.id)
        holder = editor[(target or lesson).id]
        for old, relation in related:
            if old.id in (holder.id, *holder.compatible) or (relation == "repeats" and target):
                continue
            if relation != "conflicts":
                editor.oppose(holder.id, old.id)
            elif old.id not in (holder.rivals or ()):
                editor.link("conflicts", holder.id, old.id)


def _in_use(lesson: Lesson) -> bool:
    return lesson.status == "active" and not (lesson.expires and lesson.lapsed)
