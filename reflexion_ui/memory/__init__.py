"""Long-term memory: keeps the lessons in step with the turns, and recalls them."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping

from reflexion_ui.memory import compare, reach, recall
from reflexion_ui.memory.book import Book
from reflexion_ui.memory.derive import lessons_in
from reflexion_ui.memory.evidence import Evidence, Tally
from reflexion_ui.memory.index import Index
from reflexion_ui.memory.recall import Match
from reflexion_ui.models import Encoder
from reflexion_ui.records import Lesson, Turn
from reflexion_ui.store import Store

MACHINE_MADE_CAP = 500


class Memory:
    def __init__(self, store: Store, encoder: Callable[[], Encoder], owners: "Memory | None" = None) -> None:
        self._owners = owners
        self._store = store
        self._encoder = encoder
        self._index: Index | None = None
        self.evidence = Tally(store)
        self.lock = threading.RLock()
        """Guards the index. Take it before the store's lock, never after."""

    def index(self) -> Index:
        with self.lock:
            self._index = self._index or Index(self._encoder(), self._store)
            return self._index

    def close(self) -> None:
        with self.lock:
            if self._index:
                self._index.save()
            self._index = None

    @contextlib.contextmanager
    def editing(self) -> Iterator[Book]:
        """All the changes made inside are saved as one, or none is."""
        with self._store.locked():
            book = Book(self._store.lessons())
            yield book
            put, drop = book.settle()
            if put or drop:
                self._store.save_lessons(put, drop)

    def all(self) -> Mapping[str, Lesson]:
        return self._store.lessons()

    def active(self) -> list[Lesson]:
        return [lesson for lesson in self._store.lessons().values() if lesson.status == "active"]

    def mend(self) -> None:
        """A crash may have come between saving a turn and saving what it taught."""
        with self.editing() as book:
            book.learn(self._store.turns())

    def learn(self, turn: Turn) -> None:
        with self.editing() as book:
            book.learn([turn])
            self._archive_weakest(book)

    def recall(self, question: str, but_for: Turn | None = None) -> list[Lesson]:
        """`but_for` leaves out what that turn taught, since it has those words at first hand."""
        return [match.lesson for match in recall.chosen(self.consider(question, but_for))]

    def consider(self, question: str, but_for: Turn | None = None) -> list[Match]:
        with self.lock:
            self.consolidate()
            own = {lesson.id for lesson in self.taught_by(but_for).values()} if but_for and but_for.attempts else set()
            lessons = [lesson for lesson in self.active() if lesson.id not in own]
            matches = recall.consider(self.index, question, lessons, self.all(), self.evidence)
            if not self._owners:
                return matches
            # A visitor's own word on a question stands above the owner's.
            mine = [match.lesson for match in matches if match.relevant and match.lesson.origin == "person"]
            shared = [
                match
                for match in self._owners.consider_published(question)
                if not (peers := [one for one in mine if one.reach == match.lesson.reach])
                or not compare.relations(self.index(), match.lesson, peers)
            ]
            return recall.ranked([*matches, *shared])

    def published(self) -> dict[str, Lesson]:
        """The active ones, without the conversations that they came from."""
        return {
            one.id: one.but(
                sources=(),
                wrong_answer="",
                reflection=one.reflection * (one.text == one.reflection),
                rivals=(),
                sums_up={},
            )
            for one in self.active()
            if one.published
        }

    def shared(self) -> dict[str, Lesson]:
        """What the owner has published for this visitor."""
        return self._owners.published() if self._owners else {}

    def consider_published(self, question: str) -> list[Match]:
        with self.lock:
            lessons = self.published()
            return recall.consider(self.index, question, list(lessons.values()), lessons, dict)

    def taught_by(self, turn: Turn) -> dict[str | None, Lesson]:
        """By the id of the attempt that led to it."""
        lessons = self._store.lessons().values()
        return {
            source.attempt_id: lesson for lesson in lessons for source in lesson.sources if source.turn_id == turn.id
        }

    def corrections(self, turn: Turn) -> list[Lesson]:
        """This turn's corrections that still stand, in the person's own words, the newest first."""
        stored = self.taught_by(turn)
        rejected = {attempt.id for attempt in turn.attempts if attempt.rejected}
        standing = [
            kept.but(sources=given.sources) if kept.edited else given.but(reach=kept.reach)
            for given in lessons_in(turn)
            if given.origin == "person" and given.sources[0].attempt_id in rejected
            if (kept := stored.get(given.sources[0].attempt_id, given)).status == "active"
        ]
        return sorted(standing, key=lambda lesson: lesson.affirmed_at, reverse=True)

    def consolidate(self) -> None:
        """Find each new lesson's reach, and merge or oppose it. This needs the encoder, so it follows the saving."""
        with self.lock:
            lessons = self._store.lessons()
            new = [lesson for lesson in lessons.values() if lesson.rivals is None and lesson.status == "active"]
            if not new:
                return
            settled = [
                old for old in lessons.values() if old.rivals is not None and old.status in ("active", "superseded")
            ]
            if len(new) > 1:
                self.index().vectors([lesson.question for lesson in new])  # in batches, which is far faster
            findings = []
            for lesson in new:
                if lesson.comment and not lesson.answer and not lesson.reach_known:
                    lesson = lesson.but(reach=reach.infer(self.index(), lesson.comment))
                peers = [old for old in settled if old.reach == lesson.reach and not old.sums_up]
                related = compare.relations(self.index(), lesson, peers) if peers and not lesson.sums_up else []
                findings.append((lesson, related))
                if not _merge_target(lesson, related):
                    settled.append(lesson)

            with self.editing() as book:
                for lesson, related in findings:
                    current = book.lessons.get(lesson.id)
                    if not current or current.fingerprint != lesson.fingerprint or current.rivals is not None:
                        continue  # someone was quicker
                    related = [(old, relation) for old, relation in related if old.id in book.lessons]
                    book.change(lesson.id, reach=lesson.reach, reach_known=True, rivals=())
                    if target := _merge_target(lesson, related):
                        book.merge(lesson.id, into=target.id)
                    for old, relation in related:
                        if relation == "contradicts" or not target:
                            book.oppose((target or lesson).id, old.id)

    def _archive_weakest(self, book: Book) -> None:
        made = [
            one
            for one in book.lessons.values()
            if one.origin == "model" and one.sources and not (one.shelf or one.pinned)
        ]
        if len(made) > MACHINE_MADE_CAP:
            known = self.evidence()

            def strength(lesson: Lesson) -> tuple[bool, float, object]:
                confirmed = any(source.confirmed for source in lesson.sources)
                return confirmed, recall.importance(lesson, known.get(lesson.id, Evidence())), lesson.affirmed_at

            for lesson in sorted(made, key=strength)[:-MACHINE_MADE_CAP]:
                book.change(lesson.id, shelf="archived")


def _merge_target(new: Lesson, related: list[tuple[Lesson, compare.Relation]]) -> Lesson | None:
    """A person's words never vanish into a model's. They supersede them instead."""
    repeated = (old for old, relation in related if relation == "repeats")
    return next((old for old in repeated if old.origin == "person" or new.origin != "person"), None)
