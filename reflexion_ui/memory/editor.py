"""Changes to a set of lessons. No model takes part."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from functools import cached_property
from typing import Any, get_args

from reflexion_ui.core.lessons import Lesson, Reach, Source
from reflexion_ui.core.record import new_id, now
from reflexion_ui.errors import InputError
from reflexion_ui.memory.status import other_answers, precedence, status_of, supports_insight
from reflexion_ui.text.strings import question_key


def taught(question: str, answer: str, **fields: Any) -> Lesson:
    """A lesson that is given directly, and comes from no turn."""
    lesson = Lesson(question=question, answer=answer, **fields)
    return lesson.but(sources=(Source(id=new_id(), at=now(), question=question, text=lesson.text),))


def valid_reach(reach: str) -> str:
    if reach not in get_args(Reach):
        raise InputError(f"The reach cannot be {reach!r}. Use one of: {', '.join(get_args(Reach))}.")
    return reach


class LessonEditor:
    """A draft of the lessons. After `update_statuses`, `changes` says what has to be saved."""

    def __init__(self, lessons: Mapping[str, Lesson]) -> None:
        self.before = lessons
        self.lessons = dict(lessons)
        self._touched: set[str] = set()

    def __getitem__(self, lesson_id: str) -> Lesson:
        if lesson_id not in self.lessons:
            raise InputError(f"There is no lesson {lesson_id!r}.", hint="`reflexion-ui lessons` lists them.")
        return self.lessons[lesson_id]

    def on_question(self, question: str) -> list[Lesson]:
        ids = self._ids_by_question[question_key(question)].split()
        return [self.lessons[key] for key in ids if key in self.lessons]

    def put(self, lesson: Lesson) -> Lesson:
        self.lessons[lesson.id] = lesson
        self._touched.add(lesson.id)
        return lesson

    def change(self, lesson_id: str, **changes: Any) -> Lesson:
        return self.put(self[lesson_id].but(**changes))

    def add(self, new: Lesson) -> Lesson:
        """Adds a lesson. If one already has the very same words, that one gains the source instead."""
        for old in self.on_question(new.question):
            if (old.origin, old.text) == (new.origin, new.text):
                return self._merge(old, new)
        self._ids_by_question[question_key(new.question)] += f" {new.id}"
        return self.put(new)

    def drop(self, lesson_id: str) -> None:
        for relation in ("other_answers", "conflicts"):
            for key in getattr(self[lesson_id], relation):
                self._unlink(relation, lesson_id, key)
        self._touched.add(lesson_id)
        del self.lessons[lesson_id]

    def take_back(self, source_ids: Collection[str]) -> None:
        """Removes these sources, and each lesson that is left with none."""
        for lesson in [one for one in self.lessons.values() if any(s.id in source_ids for s in one.sources)]:
            if kept := tuple(source for source in lesson.sources if source.id not in source_ids):
                self.keep_sources(lesson, kept)
            else:
                self.drop(lesson.id)

    def keep_sources(self, lesson: Lesson, kept: tuple[Source, ...]) -> None:
        self.change(lesson.id, sources=kept)
        texts = [source.text for source in kept if source.text]
        if texts and not lesson.edited and lesson.text not in texts:
            self._reword(lesson.id, texts[0])  # the words that it went by were taken back

    def split(self, lesson_id: str, source_id: str) -> None:
        """Makes a lesson of its own from a source that has other words."""
        lesson = self[lesson_id]
        for source in lesson.sources[1:]:
            if source.id == source_id and source.text:
                self.change(lesson_id, sources=tuple(other for other in lesson.sources if other != source))
                if lesson.text == source.text:
                    self._reword(lesson_id, lesson.sources[0].text or lesson.text)
                own = Lesson(question=source.question, comment=source.text, reach=lesson.reach, sources=(source,))
                self.put(own.but(reach_known=True))
                self._link("compatible", lesson_id, own.id)

    def rewrite(self, lesson_id: str, question: str, text: str, reach: str) -> None:
        """Applies a person's edit. It does not change which lesson supersedes which."""
        lesson = self[lesson_id]
        self.change(lesson_id, question=question, reach=valid_reach(reach), reach_known=True, compared=False)
        if question_key(question) != question_key(lesson.question):
            self.change(lesson_id, hides_question=False)
        if text == lesson.text:
            return
        self._reword(lesson_id, text)
        if any(precedence(other) > precedence(lesson) for other in other_answers(lesson, self.lessons)):
            self.change(lesson_id, sources=(*lesson.sources, Source(id=new_id(), at=lesson.affirmed_at)))
        else:
            self.change(lesson_id, origin="person", sources=(*lesson.sources, Source(id=new_id(), at=now())))
        current = {key: self[key].fingerprint for key in lesson.sums_up if supports_insight(self.lessons.get(key))}
        self.change(lesson_id, step=None, sums_up=current)  # an insight that the person has rewritten is not stale

    def set_expiry(self, lesson_id: str, expires: date | None) -> None:
        if expires != self[lesson_id].expires:
            self.change(lesson_id, expires=expires, expiry_edited=True, compared=False)

    def affirm(self, lesson_id: str) -> Lesson:
        """Approves or restores a lesson, which also makes it the newest word on its question."""
        lesson = self[lesson_id]
        if lesson.status == "stale":
            raise InputError("A lesson under this insight has changed or gone. Edit the insight, or find a new one.")
        outranked = any(other.origin == "person" for other in other_answers(lesson, self.lessons))
        return self.change(
            lesson_id,
            status_override=None,
            compared=False,  # others may have come while it was out of use
            sources=(*lesson.sources, Source(id=new_id(), at=now())),
            origin="person" if outranked else lesson.origin,
        )

    def amend(self, lesson_id: str, earlier: Iterable[str]) -> None:
        """Makes a lesson an amendment of the earlier ones, except those to which it is already related."""
        lesson = self[lesson_id]
        settled = {lesson_id, *lesson.amends, *lesson.other_answers, *lesson.compatible}
        if new := [key for key in dict.fromkeys(earlier) if key not in settled]:
            self.change(lesson_id, amends=(*lesson.amends, *new), compared=False)
            for key in new:
                self._unlink("conflicts", lesson_id, key)

    def doubt(self, lesson_id: str, other: str) -> None:
        """Lists two lessons as a possible conflict, unless they are already related."""
        lesson = self[lesson_id]
        settled = {*lesson.amends, *lesson.other_answers, *lesson.compatible}
        if other not in settled and lesson_id not in self[other].amends:
            self._link("conflicts", lesson_id, other)

    def oppose(self, winner: str, loser: str) -> None:
        """Makes two lessons answers to one question. The winner takes the loser's place beside other lessons too."""
        old = self.lessons.get(loser)  # a shared lesson is not among a visitor's
        inherited = [key for key in old.other_answers if key not in self[winner].compatible] if old else []
        for other in (loser, *inherited):
            if other != winner:
                for relation in ("conflicts", "amends", "compatible"):
                    self._unlink(relation, winner, other)
                self._link("other_answers", winner, other)
        if old:
            self.amend(winner, old.amends)

    def keep_both(self, lesson_id: str, other: str | None = None) -> None:
        """Lets a lesson stand beside the other one, or by default beside every other answer to its question."""
        others = [other] if other else self[lesson_id].other_answers
        for key in others:
            for relation in ("other_answers", "conflicts", "amends"):
                self._unlink(relation, lesson_id, key)
            self._link("compatible", lesson_id, key)

    def touched(self) -> list[Lesson]:
        return [self.lessons[key] for key in self._touched if key in self.lessons]

    def update_statuses(self) -> None:
        """Works out each status that the changes may have affected."""
        if not self._touched:
            return
        competing = {key for lesson in self.touched() for key in lesson.other_answers}
        insights = sorted((one for one in self.lessons.values() if one.sums_up), key=lambda one: one.created_at)
        for key in [*self._touched, *competing, *(insight.id for insight in insights)]:
            if not (lesson := self.lessons.get(key)):
                continue
            if not lesson.sources and lesson.origin != "person":  # a person's words stay, and can be restored
                del self.lessons[key]
            elif (status := status_of(lesson, self.lessons)) != lesson.status:
                self.change(key, status=status)

    def changes(self) -> tuple[list[Lesson], list[str]]:
        """The lessons to save, and the ids to drop."""
        changed = [lesson for lesson in self.touched() if lesson != self.before.get(lesson.id)]
        dropped = [key for key in self._touched if key in self.before and key not in self.lessons]
        return sorted(changed, key=lambda lesson: lesson.created_at), dropped

    def _merge(self, old: Lesson, new: Lesson) -> Lesson:
        self.change(old.id, status_override=None, compared=False)
        if new.reach_known and new.reach != old.reach:
            self.change(old.id, reach=new.reach, reach_known=True, claim=None)
        if old.offered_expiry and old.last_day == old.offered_expiry:  # said again, "tomorrow" is another day
            old = self.change(old.id, expires=None, expiry_edited=False, offered_expiry=None, claim=None)
        keeps_edited_day = old.expiry_edited and (new.imported or not new.expires)
        if new.expires != old.expires and not keeps_edited_day:
            self.change(old.id, expires=new.expires, claim=None)
        if new.published and not old.published:
            self.change(old.id, published=True, credit=new.credit, hides_question=new.hides_question)
        if new.verbatim:
            self.change(old.id, verbatim=True, comment="", answer=new.answer)
        self.amend(old.id, new.amends)
        return self.change(old.id, sources=old.sources + new.sources, reflection=old.reflection or new.reflection)

    def _reword(self, lesson_id: str, text: str) -> None:
        is_comment = self[lesson_id].comment and not self[lesson_id].answer
        words = {"comment": text, "answer": ""} if is_comment else {"comment": "", "answer": text}
        self.change(lesson_id, **words, claim=None, statement="", offered_expiry=None)

    def _link(self, relation: str, one: str, other: str) -> None:
        for key, partner in ((one, other), (other, one)):
            if key in self.lessons and partner not in (known := getattr(self[key], relation)):
                self.change(key, **{relation: (*known, partner)})

    def _unlink(self, relation: str, one: str, other: str) -> None:
        for key, partner in ((one, other), (other, one)):
            if key in self.lessons and partner in (known := getattr(self[key], relation)):
                self.change(key, **{relation: tuple(kept for kept in known if kept != partner)})

    @cached_property
    def _ids_by_question(self) -> dict[str, str]:
        """Each question's ids are one string, since a list for each would set off the garbage collector."""
        found: dict[str, str] = defaultdict(str)
        for lesson in self.lessons.values():
            found[question_key(lesson.question)] += f" {lesson.id}"
        return found
