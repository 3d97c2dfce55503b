"""The questions for which one person has confirmed or refused lessons, their own or shared ones."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.lessons import Wording
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import InputError
from reflexion_ui.store.store import Store
from reflexion_ui.text.strings import question_key, same_question


class Wordings:
    def __init__(self, store: Store) -> None:
        self._store = store

    def by_lesson(self) -> dict[str, list[Wording]]:
        """For each lesson's id, the latest word on each question."""
        latest = {
            (one.lesson_id, question_key(one.question)): one
            for one in sorted(self._store.wordings().values(), key=lambda one: one.created_at)
            if not one.removed
        }
        found = defaultdict(list)
        for wording in latest.values():
            found[wording.lesson_id].append(wording)
        return dict(found)

    def refused_for(self, question: str) -> set[str]:
        """The ids of the lessons that are not for this very question."""
        latest = (wording for own in self.by_lesson().values() for wording in own)
        return {one.lesson_id for one in latest if not one.confirms and same_question(one.question, question)}

    def learn(self, turns: Sequence[Turn]) -> None:
        """Makes the wordings agree with the feedback in these turns."""
        due = {one.id: one for turn in turns for attempt in turn.attempts for one in _wordings_in(turn, attempt)}
        turn_ids = {turn.id for turn in turns}
        with self._store.locked():
            stored = self._store.wordings()
            new = [one for one in due.values() if one.id not in stored]
            withdrawn = [one.id for one in stored.values() if one.source_id in turn_ids and one.id not in due]
            if new or withdrawn:
                self._store.hold_wordings(new, withdrawn)

    def add(self, lesson_id: str, questions: Iterable[str], source_id: str = "", confirms: bool = True) -> None:
        new = [Wording(lesson_id=lesson_id, question=one, confirms=confirms, source_id=source_id) for one in questions]
        if new:
            self._store.save_wordings(new)

    def take_back(self, source_ids: Collection[str]) -> None:
        self._delete(lambda wording: wording.source_id in source_ids)

    def drop(self, lesson_ids: Collection[str]) -> None:
        self._delete(lambda wording: wording.lesson_id in lesson_ids)

    def remove(self, wording_id: str) -> None:
        """Strikes a wording out, however often it was given."""
        with self._store.locked():
            stored = self._store.wordings()
            if wording_id not in stored:
                raise InputError("That wording has been taken back already.")
            lesson_id, key = stored[wording_id].lesson_id, question_key(stored[wording_id].question)
            same = [one for one in stored.values() if one.lesson_id == lesson_id and question_key(one.question) == key]
            self._store.save_wordings([one.but(removed=True) for one in same])

    def _delete(self, is_due: Callable[[Wording], bool]) -> None:
        with self._store.locked():
            if due := [one.id for one in self._store.wordings().values() if is_due(one)]:
                self._store.save_wordings([], due)


def _wordings_in(turn: Turn, attempt: Attempt) -> Iterator[Wording]:
    def wording(lesson_id: str, at: datetime, confirms: bool) -> Wording:
        return Wording(
            id=hashlib.sha256(f"{attempt.id} {lesson_id} {confirms} {at.timestamp()}".encode()).hexdigest()[:16],
            created_at=at,
            lesson_id=lesson_id,
            question=turn.full_question,
            confirms=confirms,
            source_id=turn.id,
        )

    for lesson_id, at in attempt.not_for.items():
        yield wording(lesson_id, at, confirms=False)
    if not (feedback := attempt.feedback):
        return
    for lesson_id in feedback.strays:
        yield wording(lesson_id, feedback.given_at, confirms=False)
    if feedback.approves and attempt.outcome == "answered":
        for lesson in turn.rests_on(attempt):
            came_regardless = lesson.reach == "always" or (lesson.reach == "person" and not lesson.surely_matters)
            if not came_regardless and lesson.id not in attempt.not_for:
                yield wording(lesson.id, feedback.given_at, confirms=True)
