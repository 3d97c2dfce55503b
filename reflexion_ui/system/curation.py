"""What a person can see of their lessons, and do to them."""

from collections.abc import Collection, Generator, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypedDict, Unpack

from reflexion_ui.agent import proposals
from reflexion_ui.core.lessons import Lesson, StatusOverride, Wording
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import InputError
from reflexion_ui.memory import insights, retrieval
from reflexion_ui.memory.editor import LessonEditor, taught, valid_reach
from reflexion_ui.memory.memory import Memory
from reflexion_ui.memory.usage import Usage
from reflexion_ui.system import recall
from reflexion_ui.system.engine import Task
from reflexion_ui.text.dates import day
from reflexion_ui.text.strings import clean, required


class Marks(TypedDict, total=False):
    pinned: bool
    verbatim: bool


class Explanation(NamedTuple):
    matches: list[retrieval.Match]
    """The lessons that a question is compared with."""
    shortlisted: list[Lesson]
    recalled: set[str]
    """The ids of the lessons that the question would get."""


class Curation:
    def __init__(self, memory: Memory, do: Task[Any]) -> None:
        self._memory, self._do = memory, do

    def all(self) -> Mapping[str, Lesson]:
        return self._memory.all()

    def lesson(self, lesson_id: str) -> Lesson:
        return LessonEditor(self.all())[lesson_id]

    def shared(self) -> Mapping[str, Lesson]:
        """What the owner has published for this visitor."""
        return self._memory.shared()

    def usage(self) -> Mapping[str, Usage]:
        """The uses and votes of each lesson, by its id."""
        return self._memory.usage()

    def taught_by(self, turn: Turn) -> list[Lesson]:
        return self._memory.taught_by(turn)

    def conflicts(self) -> list[tuple[Lesson, Lesson]]:
        """Each pair in use that may contradict each other, the newer of the two first."""
        active = {lesson.id: lesson for lesson in self._memory.active()}
        pairs = [(new, active[key]) for new in active.values() for key in new.conflicts if key in active]
        return [
            (new, old)
            for new, old in reversed(pairs)
            if new.affirmed_at > old.affirmed_at and not (new.lapsed or old.lapsed)
        ]

    def wordings(self) -> dict[str, list[Wording]]:
        """This person's wordings, by the id of their lesson, which may be a shared one."""
        return self._memory.wordings.by_lesson()

    def remove_wording(self, wording_id: str) -> None:
        self._memory.wordings.remove(wording_id)

    def explain_recall(self, question: str) -> Explanation:
        matches = self._memory.consider(clean(question))
        candidates = retrieval.shortlist(matches)
        recalled = {lesson.id for lesson in recall.lessons(self._do, candidates)}
        return Explanation(matches, [one.lesson for one in candidates], recalled)

    def add(
        self, question: str, text: str, reach: str | None = None, expires: object = None, verbatim: bool = False
    ) -> Lesson:
        if verbatim and reach not in (None, "question"):
            raise InputError("A fixed reply answers one question. Leave out the reach.")
        known = {"reach": valid_reach(reach), "reach_known": True} if reach else {}
        new = taught(
            _question(question, reach), required(text, "answer"), expires=day(expires), verbatim=verbatim, **known
        )
        return self.keep(new)

    def keep(self, new: Lesson) -> Lesson:
        """Saves a new lesson. Returns the one that holds its words, which may be an older one."""
        with self._memory.revising() as editor:
            editor.add(new)
        return next(lesson for lesson in reversed(list(self.all().values())) if new.sources[0] in lesson.sources)

    def rewrite(
        self, lesson_id: str, question: str, text: str, reach: str, expires: object = None, statement: str | None = None
    ) -> None:
        """A statement that is left as it was goes when the text changes, since it was about the old one."""
        with self._memory.revising() as editor:
            old = editor[lesson_id]
            editor.rewrite(lesson_id, _question(question, reach), required(text, "lesson"), reach)
            editor.set_expiry(lesson_id, day(expires))
            if statement is not None and clean(statement) != old.statement:
                editor.change(lesson_id, statement=clean(statement))

    def set_reach(self, lesson_id: str, reach: str) -> None:
        with self._memory.revising() as editor:
            editor.rewrite(lesson_id, editor[lesson_id].question, editor[lesson_id].text, reach)

    def mark(self, lesson_id: str, **marks: Unpack[Marks]) -> None:
        with self._memory.editing() as editor:
            editor.change(lesson_id, **marks)

    def affirm(self, lesson_id: str, over: str | None = None) -> None:
        """Approve or restore it, and let it supersede the lesson `over`."""
        with self._memory.revising() as editor:
            if over:
                editor.oppose(lesson_id, over)
            editor.affirm(lesson_id)

    def accept(self, lesson_id: str, text: str | None = None) -> Lesson:
        """Put a proposed rule in use, as it is or in the person's own words."""
        with self._memory.revising() as editor:
            lesson = editor[lesson_id]
            if text is not None:
                editor.rewrite(lesson_id, lesson.question, required(text, "rule"), lesson.reach)
            editor.affirm(lesson_id)
        return self.lesson(lesson_id)

    def accept_expiry(self, lesson_id: str) -> None:
        with self._memory.revising() as editor:
            editor.set_expiry(lesson_id, editor[lesson_id].last_day)

    def keep_both(self, lesson_id: str, other: str | None = None) -> None:
        with self._memory.revising() as editor:
            editor.keep_both(lesson_id, other)

    def split(self, lesson_id: str, source_id: str) -> None:
        with self._memory.revising() as editor:
            editor.split(lesson_id, source_id)

    def override_status(self, overrides: Mapping[str, StatusOverride | None]) -> None:
        """Disable or delete lessons, by their ids, in one write. None puts one back where it stood."""
        with self._memory.editing() as editor:
            for lesson_id, status_override in overrides.items():
                editor.change(lesson_id, status_override=status_override)

    def restore(self, lesson_ids: Iterable[str]) -> None:
        """Put lessons back in use, in one write. Of two answers to a question, the later still wins."""
        with self._memory.revising() as editor:
            for lesson in sorted((editor[key] for key in lesson_ids), key=lambda one: one.affirmed_at):
                if lesson.status != "active":
                    editor.affirm(lesson.id)

    def settle(self, pairs: Iterable[tuple[Lesson, Lesson]], keep_both: bool) -> None:
        """Settles conflicts, in one write. Of each pair either both stay, or only the first."""
        with self._memory.revising() as editor:
            for winner, loser in sorted(pairs, key=lambda pair: pair[0].affirmed_at):
                if keep_both:
                    editor.keep_both(winner.id, loser.id)
                else:
                    editor.oppose(winner.id, loser.id)
                    editor.affirm(winner.id)

    def take_back(self, source_ids: Collection[str]) -> None:
        with self._memory.revising() as editor:
            editor.take_back(source_ids)
            self._memory.wordings.take_back(source_ids)

    def find_insights(self, smallest: int, most: int) -> Generator[Lesson | None, None, None]:
        return insights.grow(self._memory, partial(self._do, proposals.sum_up), smallest, most)


def _question(text: str, reach: str | None) -> str:
    """Only a fact needs a question."""
    return required(text, "question") if reach in (None, "question") else clean(text)
