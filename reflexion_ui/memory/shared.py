"""What a visitor or an editor gets from the owner's memory."""

from collections.abc import Container, Iterable, Mapping
from typing import TYPE_CHECKING

from reflexion_ui.core.lessons import Candidate, Lesson
from reflexion_ui.core.team import Member
from reflexion_ui.memory import retrieval, voting
from reflexion_ui.memory.contributions import Contributions
from reflexion_ui.memory.retrieval import Match
from reflexion_ui.memory.voting import Box
from reflexion_ui.store.store import Store
from reflexion_ui.text.strings import question_key

if TYPE_CHECKING:
    from reflexion_ui.memory.memory import Memory


class SharedMemory:
    """The owner's published lessons, as one visitor or editor sees them."""

    def __init__(self, owners: "Memory", store: Store, member: Member | None) -> None:
        self.owners = owners
        self._contributions = Contributions(store, member, owners.editing, owners.was_erased) if member else None

    def lessons(self) -> dict[str, Lesson]:
        return {one.id: one.shown_to_others() for one in self.owners.published()}

    def contribute(self) -> None:
        if self._contributions:
            self._contributions.update()

    def given(self) -> Mapping[str, str]:
        """An editor's lessons that have a shared copy. They recall the copy, so that changes to it hold for them."""
        return self._contributions.given() if self._contributions else {}

    def copies(self, lesson_ids: Iterable[str]) -> set[str]:
        """The ids that these lessons of an editor have in the shared memory."""
        given = self.given()
        if not (sources := {given[key] for key in lesson_ids if key in given}):
            return set()
        return {one.id for one in self.owners.all().values() if any(source.id in sources for source in one.sources)}

    def consider(self, question: str, visitors: "Memory", own: dict[str, Lesson], but_for: set[str]) -> list[Match]:
        """Ranks the visitor's `own` lessons with the shared ones. The visitor's wordings vote for both."""
        self.owners.consolidate()
        shared = self._beside(visitors.active(), left_out=self.copies(but_for))
        own_ballots, wordings = visitors.ballots(own.values()), visitors.wordings.by_lesson()
        for key in wordings.keys() & shared.keys():
            own_ballots += voting.ballots_from(wordings[key], shared[key])
        published = self.owners.ballots(one for one in self.owners.published() if one.id in shared)
        shared_ballots = [ballot._replace(lesson=shared[ballot.lesson.id]) for ballot in published]
        boxes = [Box(visitors.index, own_ballots), Box(self.owners.index, shared_ballots)]
        matches = retrieval.consider(question, own | shared, boxes, visitors.usage)
        return [match._replace(candidate=_as_shown(match.candidate, shared)) for match in matches]

    def _beside(self, active: Iterable[Lesson], left_out: Container[str]) -> dict[str, Lesson]:
        """The published lessons that the visitor's own have not replaced. For the vote, no question is hidden."""
        given = self.given()
        own = [one for one in active if one.origin == "person" and one.id not in given]
        replaced = {key for one in own for key in one.other_answers}
        answered = {question_key(one.question) for one in own if one.is_fact and not (one.amends or one.last_day)}
        return {
            one.id: one.shown_to_others().but(question=one.question)
            for one in self.owners.published()
            if one.id not in left_out and one.id not in replaced
            if not (one.is_fact and question_key(one.question) in answered)
        }


def _as_shown(candidate: Candidate, shared: Container[str]) -> Candidate:
    """Hides the hidden questions again. A fact gets the visitor's instead, since an answer such as "No" needs one."""

    def shown(lesson: Lesson) -> Lesson:
        return lesson.shown_to_others() if lesson.id in shared else lesson

    lesson = shown(candidate.lesson)
    if lesson.question != candidate.lesson.question:
        candidate = candidate.but(hidden_question=candidate.lesson.question)
        if lesson.is_fact:
            lesson = lesson.but(question=candidate.asked)
    return candidate.but(lesson=lesson, linked=tuple(map(shown, candidate.linked)))
