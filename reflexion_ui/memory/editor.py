"""The life of a lesson, as plain changes to a set of them. No model takes part, and each change can be undone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property, lru_cache
from typing import Any, get_args

from reflexion_ui.core import values
from reflexion_ui.core.errors import InputError
from reflexion_ui.core.lessons import Lesson, Reach, Source, Status
from reflexion_ui.core.record import new_id, now
from reflexion_ui.core.records import Turn
from reflexion_ui.memory.learning import lessons_in


def taught(question: str, answer: str, **fields: Any) -> Lesson:
    lesson = Lesson(question=question, answer=answer, **fields)
    return lesson.but(sources=(Source(id=new_id(), at=now(), question=question, text=lesson.text),))


def valid_reach(reach: str) -> str:
    if reach not in get_args(Reach):
        raise InputError(f"The reach cannot be {reach!r}. Use question, kind or always.")
    return reach


def wording(question: str, text: str) -> tuple[str, str]:
    return _asked(question), " ".join(text.casefold().split()).rstrip(".")


@lru_cache(maxsize=2**15)  # every vote looks at every lesson's question
def _asked(question: str) -> str:
    return " ".join(question.casefold().split()).rstrip("?")


class LessonEditor:
    """A draft of the lessons. `settle` says what has to be saved."""

    def __init__(self, lessons: Mapping[str, Lesson]) -> None:
        self._before = lessons
        self.lessons = dict(lessons)
        self._touched: set[str] = set()

    def __getitem__(self, lesson_id: str) -> Lesson:
        if lesson_id not in self.lessons:
            raise InputError(f"There is no lesson {lesson_id!r}.", hint="`reflexion-ui lessons` lists them.")
        return self.lessons[lesson_id]

    def change(self, lesson_id: str, **changes: Any) -> Lesson:
        return self.put(self[lesson_id].but(**changes))

    def add(self, new: Lesson) -> Lesson:
        """The very same words only add a source to the lesson that has them."""
        twin = self.twin(new)
        if twin is None:
            self._by_question[_asked(new.question)] += f" {new.id}"
            return self.put(new.but(reviewed=True))
        self._revive(twin.id)
        if (
            new.reach_known and new.reach != twin.reach
        ) or new.expires != twin.expires:  # the newer word on these holds
            self._compare_again(twin.id)
            reach = new.reach if new.reach_known else twin.reach
            self.change(twin.id, reach=reach, reach_known=new.reach_known, expires=new.expires, claim=None)
        self._inherit_publication(twin.id, new)
        if new.verbatim:
            self.change(twin.id, verbatim=True, comment="", answer=new.answer)
        return self.change(twin.id, sources=twin.sources + new.sources, reflection=twin.reflection or new.reflection)

    def twin(self, new: Lesson) -> Lesson | None:
        said = wording(new.question, new.text)
        same_question = (self.lessons[key] for key in self._by_question[said[0]].split() if key in self.lessons)
        return next(
            (old for old in same_question if old.origin == new.origin and wording(old.question, old.text) == said), None
        )

    def learn(self, turns: Sequence[Turn]) -> None:
        """Make the lessons agree with these turns."""
        turn_ids = {turn.id for turn in turns}
        taught_here = [old for old in self.lessons.values() if any(s.turn_id in turn_ids for s in old.sources)]
        known = {source.id for old in taught_here for source in old.sources}
        due = {lesson.sources[0].id: lesson for turn in turns for lesson in lessons_in(turn, known)}
        standing = {a.id: a.feedback.comment for turn in turns for a in turn.attempts if a.feedback and a.rejected}
        for lesson in taught_here:
            kept = tuple(source for source in lesson.sources if source.turn_id not in turn_ids or source.id in due)
            if not kept and all(standing.get(source.attempt_id or "") == source.text for source in lesson.sources):
                self._drop(lesson.id)  # the comment stands, and has since been read as several points or as none
                continue
            current = [due.pop(source.id) for source in kept if source.id in due]
            reflection = next((other.reflection for other in current if other.reflection), lesson.reflection)
            role = next((other.role for other in current if other.reflection), lesson.role)
            self.change(lesson.id, reflection=reflection, role=role)
            self._keep_sources(lesson, kept)
        for lesson in due.values():
            self.add(lesson)

    def take_back(self, source_ids: Collection[str]) -> None:
        """As if these occasions had never been."""
        for lesson in [one for one in self.lessons.values() if any(s.id in source_ids for s in one.sources)]:
            if kept := tuple(source for source in lesson.sources if source.id not in source_ids):
                self._keep_sources(lesson, kept)
            else:
                self._drop(lesson.id)

    def merge(self, new_id: str, into: str) -> None:
        """The new one says all that the old one does."""
        new, old = self.lessons.pop(new_id), self[into]
        self._touched.add(new_id)
        self.change(into, sources=old.sources + new.sources, reflection=old.reflection or new.reflection)
        before, after = (values.long_terms(lesson.says) - values.long_terms(old.question) for lesson in (old, new))
        self._inherit_publication(into, new)
        its_own = old.edited or old.verbatim or (old.published and not new.published)  # private words stay private
        if new.origin == old.origin and not its_own and len(after) > len(before):  # the fuller wording loses nothing
            self.change(into, comment=new.comment, answer=new.answer, claim=new.claim, statement="")

    def split(self, lesson_id: str, source_id: str, for_good: bool = True) -> None:
        """Undo a merge."""
        lesson = self[lesson_id]
        for source in lesson.sources[1:]:
            if source.id == source_id and source.text:
                self.change(lesson_id, sources=tuple(other for other in lesson.sources if other != source))
                if lesson.text == source.text:
                    self._reword(lesson_id, lesson.sources[0].text or lesson.text)
                own = Lesson(question=source.question, comment=source.text, reach=lesson.reach, sources=(source,))
                self.put(own.but(reach_known=True, rivals=() if for_good else None))
                if for_good:
                    self.link("compatible", lesson_id, own.id)

    def oppose(self, one: str, other: str) -> None:
        self.link("rivals", one, other)
        self.unlink("conflicts", one, other)

    def rewrite(self, lesson_id: str, question: str, text: str, reach: str) -> None:
        """A person's edit. The lesson then has to be compared with the others anew."""
        lesson = self[lesson_id]
        self.change(lesson_id, question=question, reach=valid_reach(reach), reach_known=True)
        if (question, text) != (lesson.question, lesson.text) or not lesson.rivals:
            self._compare_again(lesson_id)
        if text != lesson.text:
            self._reword(lesson_id, text)
            self.change(lesson_id, origin="person", step=None, sources=(*lesson.sources, Source(id=new_id(), at=now())))
            standing = {key: self.lessons[key].fingerprint for key in lesson.sums_up if self._stands(key)}
            self.change(lesson_id, sums_up=standing)  # an insight that the person has rewritten is no longer stale

    def set_expiry(self, lesson_id: str, expires: date | None) -> None:
        if expires != self[lesson_id].expires:
            self._compare_again(lesson_id)  # what it superseded must be there again when it lapses
            self.change(lesson_id, expires=expires)

    def keep_both(self, lesson_id: str, other: str | None = None) -> None:
        """It contradicts that other lesson, or else its rivals, not after all."""
        for key in [other] if other else self[lesson_id].rivals or ():
            self.unlink("rivals", lesson_id, key)
            self.unlink("conflicts", lesson_id, key)
            if key in self.lessons:
                self.link("compatible", lesson_id, key)

    def link(self, relation: str, one: str, other: str) -> None:
        for key, partner in ((one, other), (other, one)):
            if partner not in (known := getattr(self[key], relation) or ()):
                self.change(key, **{relation: (*known, partner)})

    def unlink(self, relation: str, one: str, other: str) -> None:
        for key, partner in ((one, other), (other, one)):
            if key in self.lessons and partner in (known := getattr(self[key], relation) or ()):
                self.change(key, **{relation: tuple(kept for kept in known if kept != partner)})

    def _inherit_publication(self, lesson_id: str, new: Lesson) -> None:
        if new.published and not self[lesson_id].published:
            self.change(lesson_id, published=True, credit=new.credit)

    def _drop(self, lesson_id: str) -> None:
        self._part(lesson_id)
        del self.lessons[lesson_id]

    def _keep_sources(self, lesson: Lesson, kept: tuple[Source, ...]) -> None:
        self.change(lesson.id, sources=kept)
        left = [source for source in kept if source.text]
        if left and not lesson.edited and lesson.text not in {source.text for source in left}:
            self._reword(lesson.id, left[0].text)  # the words that it went by were taken back

    def _part(self, lesson_id: str) -> None:
        for relation in ("rivals", "conflicts"):
            for key in getattr(self[lesson_id], relation) or ():
                self.unlink(relation, lesson_id, key)
        self.change(lesson_id, rivals=())

    def affirm(self, lesson_id: str) -> Lesson:
        """Approve or restore it, which also makes it the newest word on its question."""
        if self[lesson_id].status == "stale":
            raise InputError("A lesson under this insight has changed or gone. Edit the insight, or find a new one.")
        rivals = self[lesson_id].rivals or ()
        outranked = any(self.lessons[key].origin == "person" for key in rivals if key in self.lessons)
        lesson = self._revive(lesson_id)
        return self.change(
            lesson_id,
            sources=(*lesson.sources, Source(id=new_id(), at=now())),
            origin="person" if outranked else lesson.origin,
        )

    def settle(self) -> tuple[list[Lesson], list[str]]:
        """Work out each status that may have changed. Returns the lessons to save and the ids to drop."""
        if not self._touched:
            return [], []
        rivals = {rival for key in self._touched if key in self.lessons for rival in self.lessons[key].rivals or ()}
        insights = sorted((lesson for lesson in self.lessons.values() if lesson.sums_up), key=lambda i: i.created_at)
        self._restate([*self._touched, *rivals, *(insight.id for insight in insights)])
        changed = [key for key in self._touched if self.lessons.get(key) != self._before.get(key)]
        put = sorted(
            (self.lessons[key] for key in changed if key in self.lessons), key=lambda lesson: lesson.created_at
        )
        return put, [key for key in changed if key not in self.lessons]

    def _revive(self, lesson_id: str) -> Lesson:
        """Lessons that came while it was out of use have not been compared with it."""
        if self[lesson_id].status not in ("active", "superseded"):
            self._compare_again(lesson_id)
        return self.change(lesson_id, shelf=None)

    def _compare_again(self, lesson_id: str) -> None:
        self._part(lesson_id)
        self.change(lesson_id, rivals=None)

    def _reword(self, lesson_id: str, text: str) -> None:
        is_comment = bool(self[lesson_id].comment and not self[lesson_id].answer)
        self.change(
            lesson_id, comment=text if is_comment else "", answer="" if is_comment else text, claim=None, statement=""
        )

    def _restate(self, keys: Iterable[str]) -> None:
        for key in keys:
            if lesson := self.lessons.get(key):
                if not lesson.sources and lesson.origin != "person":  # a person's words stay, and can be restored
                    del self.lessons[key]
                elif (status := self._status(lesson)) != lesson.status:
                    self.change(key, status=status)

    def _status(self, lesson: Lesson) -> Status:
        if lesson.shelf:
            return lesson.shelf
        if not lesson.sources:
            return "retired"
        if any(not self._stands(key) or self[key].fingerprint != then for key, then in lesson.sums_up.items()):
            return "stale"
        if not _in_force(lesson):
            return "provisional"
        rivals = [self.lessons[key] for key in lesson.rivals or () if key in self.lessons]
        beaten = any(_in_force(rival) and _precedence(rival) > _precedence(lesson) for rival in rivals)
        return "superseded" if beaten else "active"

    def _stands(self, lesson_id: str) -> bool:
        return lesson_id in self.lessons and self[lesson_id].status in ("active", "provisional")

    def put(self, lesson: Lesson) -> Lesson:
        self.lessons[lesson.id] = lesson
        self._touched.add(lesson.id)
        return lesson

    @cached_property
    def _by_question(self) -> dict[str, str]:
        """The ids as one text, since so many lists would set off the garbage collector at every vote."""
        found: dict[str, str] = defaultdict(str)
        for lesson in self.lessons.values():
            found[_asked(lesson.question)] += f" {lesson.id}"
        return found


def _in_force(lesson: Lesson) -> bool:
    return not lesson.shelf and any(source.confirmed for source in lesson.sources)


def _precedence(lesson: Lesson) -> tuple[bool, Any]:
    return lesson.origin == "person", lesson.affirmed_at
