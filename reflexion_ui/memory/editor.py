"""The life of a lesson, as plain changes to a set of them. No model takes part, and each change can be undone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any, get_args

from reflexion_ui.core.lessons import Credit, Lesson, Reach, Source, Status
from reflexion_ui.core.record import new_id, now
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import InputError
from reflexion_ui.memory.learning import lessons_in
from reflexion_ui.text import lexical
from reflexion_ui.text.strings import question_key


def taught(question: str, answer: str, **fields: Any) -> Lesson:
    lesson = Lesson(question=question, answer=answer, **fields)
    return lesson.but(sources=(Source(id=new_id(), at=now(), question=question, text=lesson.text),))


def valid_reach(reach: str) -> str:
    if reach not in get_args(Reach):
        raise InputError(f"The reach cannot be {reach!r}. Use one of: {', '.join(get_args(Reach))}.")
    return reach


class LessonEditor:
    """A draft of the lessons. `settle` says what has to be saved."""

    def __init__(self, lessons: Mapping[str, Lesson], publisher: str | None = None) -> None:
        """The `publisher` is the owner's name, where the lessons are the owner's."""
        self._before, self._publisher = lessons, publisher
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
        twin = next((old for old in self._on(new.question) if (old.origin, old.text) == (new.origin, new.text)), None)
        if twin is None:
            self._by_question[question_key(new.question)] += f" {new.id}"
            return self.put(new)
        self.change(twin.id, status_override=None, compared=False)
        if new.reach_known and new.reach != twin.reach:
            self.change(twin.id, reach=new.reach, reach_known=True, claim=None)
        if twin.offered_expiry and twin.last_day == twin.offered_expiry:  # said again, "tomorrow" is another day
            twin = self.change(twin.id, expires=None, expiry_edited=False, offered_expiry=None, claim=None)
        if new.expires != twin.expires and not (twin.expiry_edited and (new.sources[0].imported or not new.expires)):
            self.change(twin.id, expires=new.expires, claim=None)
        if new.published and not twin.published:
            self.change(twin.id, published=True, credit=new.credit, hides_question=new.hides_question)
        if new.verbatim:
            self.change(twin.id, verbatim=True, comment="", answer=new.answer)
        self.amend(twin.id, new.amends)
        return self.change(twin.id, sources=twin.sources + new.sources, reflection=twin.reflection or new.reflection)

    def learn(self, turns: Sequence[Turn]) -> None:
        """Make the lessons agree with these turns."""
        turn_ids = {turn.id for turn in turns}
        taught_here = [old for old in self.lessons.values() if any(s.turn_id in turn_ids for s in old.sources)]
        due = {lesson.sources[0].id: lesson for turn in turns for lesson in lessons_in(turn)}
        standing = {a.id: a.feedback.comment for turn in turns for a in turn.attempts if a.feedback and a.rejected}
        for lesson in taught_here:
            kept = tuple(source for source in lesson.sources if source.turn_id not in turn_ids or source.id in due)
            if not kept and all(standing.get(source.attempt_id or "") == source.text for source in lesson.sources):
                self.drop(lesson.id)  # the comment stands, and has since been read as several points or as none
                continue
            current = [due.pop(source.id) for source in kept if source.id in due]
            reflection = next((other.reflection for other in current if other.reflection), lesson.reflection)
            role = next((other.role for other in current if other.reflection), lesson.role)
            self.change(lesson.id, reflection=reflection, role=role)
            self.amend(lesson.id, [key for other in current for key in other.amends])
            self._keep_sources(lesson, kept)
        for lesson in due.values():
            self.add(lesson)

    def take_back(self, source_ids: Collection[str]) -> None:
        """As if these occasions had never been."""
        for lesson in [one for one in self.lessons.values() if any(s.id in source_ids for s in one.sources)]:
            if kept := tuple(source for source in lesson.sources if source.id not in source_ids):
                self._keep_sources(lesson, kept)
            else:
                self.drop(lesson.id)

    def compare(self, lesson_id: str) -> None:
        """Sets a fact against the others on its very question. The later supersedes the earlier, or amends it."""
        lesson = self.change(lesson_id, compared=True)
        for other in self._on(lesson.question) if lesson.is_fact else ():
            if other.id == lesson_id or not other.is_fact or other.status not in ("active", "superseded"):
                continue
            earlier, later = sorted([lesson, other], key=_precedence)
            if other.id in (*lesson.compatible, *lesson.other_answers) or later.last_day not in (
                None,
                earlier.last_day,
            ):
                continue  # what lapses stands beside what lasts, and leaves it whole
            if earlier.origin != "person" or _is_a_new_answer(later, earlier):
                self.oppose(later.id, earlier.id)
            else:
                self.amend(later.id, [earlier.id])

    def amend(self, lesson_id: str, earlier: Iterable[str]) -> None:
        """Unless the person has decided otherwise."""
        lesson = self[lesson_id]
        settled = {lesson_id, *lesson.amends, *lesson.other_answers, *lesson.compatible}
        if new := [key for key in dict.fromkeys(earlier) if key not in settled]:
            self.change(lesson_id, amends=(*lesson.amends, *new), compared=False)
            for key in new:
                self.unlink("conflicts", lesson_id, key)

    def outdated_by(self, lesson_id: str) -> set[str]:
        """The answers that it took the place of, by superseding or amending them, or by an edit."""
        lesson = self[lesson_id]
        earlier = [self.lessons[key] for key in (*lesson.other_answers, *lesson.amends) if key in self.lessons]
        own = [source.text for source in lesson.sources if source.text] if lesson.edited else []
        return {*own, *(one.says for one in earlier if one.is_fact and one.origin == "person")} - {lesson.says}

    def doubt(self, lesson_id: str, other: str) -> None:
        """List the two as a possible conflict, unless it is known how they stand."""
        lesson = self[lesson_id]
        known = other in (*lesson.amends, *lesson.other_answers, *lesson.compatible) or lesson_id in self[other].amends
        if not known:
            self.link("conflicts", lesson_id, other)

    def split(self, lesson_id: str, source_id: str) -> None:
        """Make a lesson of its own from a source that has other words."""
        lesson = self[lesson_id]
        for source in lesson.sources[1:]:
            if source.id == source_id and source.text:
                self.change(lesson_id, sources=tuple(other for other in lesson.sources if other != source))
                if lesson.text == source.text:
                    self._reword(lesson_id, lesson.sources[0].text or lesson.text)
                own = Lesson(question=source.question, comment=source.text, reach=lesson.reach, sources=(source,))
                self.put(own.but(reach_known=True))
                self.link("compatible", lesson_id, own.id)

    def oppose(self, winner: str, loser: str) -> None:
        """Only one of the two can be in use. The winner also takes the loser's place beside other lessons."""
        old = self.lessons.get(loser)  # a shared lesson is not among a visitor's
        for other in (loser, *(old.other_answers if old else ())):
            if other != winner and (other == loser or other not in self[winner].compatible):
                for relation in ("conflicts", "amends", "compatible"):
                    self.unlink(relation, winner, other)
                self.link("other_answers", winner, other)
        self.amend(winner, old.amends if old else ())

    def rewrite(self, lesson_id: str, question: str, text: str, reach: str) -> None:
        """A person's edit. What it superseded stays so, and so does the lesson itself if it was superseded."""
        lesson = self[lesson_id]
        self.change(lesson_id, question=question, reach=valid_reach(reach), reach_known=True, compared=False)
        if question_key(question) != question_key(lesson.question):
            self.change(lesson_id, hides_question=False)
        if text == lesson.text:
            return
        self._reword(lesson_id, text)
        if any(
            _precedence(self.lessons[key]) > _precedence(lesson) for key in lesson.other_answers if key in self.lessons
        ):
            self.change(lesson_id, sources=(*lesson.sources, Source(id=new_id(), at=lesson.affirmed_at)))
        else:
            self.change(lesson_id, origin="person", sources=(*lesson.sources, Source(id=new_id(), at=now())))
        standing = {key: self.lessons[key].fingerprint for key in lesson.sums_up if self._stands(key)}
        self.change(lesson_id, step=None, sums_up=standing)  # an insight that the person has rewritten is not stale

    def set_expiry(self, lesson_id: str, expires: date | None) -> None:
        if expires != self[lesson_id].expires:
            self.change(lesson_id, expires=expires, expiry_edited=True, compared=False)

    def keep_both(self, lesson_id: str, other: str | None = None) -> None:
        """It neither contradicts nor amends that other lesson, or else its other_answers."""
        for key in [other] if other else self[lesson_id].other_answers:
            for relation in ("other_answers", "conflicts", "amends"):
                self.unlink(relation, lesson_id, key)
            self.link("compatible", lesson_id, key)

    def link(self, relation: str, one: str, other: str) -> None:
        for key, partner in ((one, other), (other, one)):
            if key in self.lessons and partner not in (known := getattr(self[key], relation)):
                self.change(key, **{relation: (*known, partner)})

    def unlink(self, relation: str, one: str, other: str) -> None:
        for key, partner in ((one, other), (other, one)):
            if key in self.lessons and partner in (known := getattr(self[key], relation)):
                self.change(key, **{relation: tuple(kept for kept in known if kept != partner)})

    def drop(self, lesson_id: str) -> None:
        for relation in ("other_answers", "conflicts"):
            for key in getattr(self[lesson_id], relation):
                self.unlink(relation, lesson_id, key)
        self._touched.add(lesson_id)
        del self.lessons[lesson_id]

    def _keep_sources(self, lesson: Lesson, kept: tuple[Source, ...]) -> None:
        self.change(lesson.id, sources=kept)
        left = [source for source in kept if source.text]
        if left and not lesson.edited and lesson.text not in {source.text for source in left}:
            self._reword(lesson.id, left[0].text)  # the words that it went by were taken back

    def affirm(self, lesson_id: str) -> Lesson:
        """Approve or restore it, which also makes it the newest word on its question."""
        if self[lesson_id].status == "stale":
            raise InputError("A lesson under this insight has changed or gone. Edit the insight, or find a new one.")
        lesson = self[lesson_id]
        outranked = any(self.lessons[key].origin == "person" for key in lesson.other_answers if key in self.lessons)
        return self.change(
            lesson_id,
            status_override=None,
            compared=False,  # others may have come while it was out of use
            sources=(*lesson.sources, Source(id=new_id(), at=now())),
            origin="person" if outranked else lesson.origin,
        )

    def settle(self) -> tuple[list[Lesson], list[str]]:
        """Work out each status that may have changed. Returns the lessons to save and the ids to drop."""
        if not self._touched:
            return [], []
        other_answers = {
            other_answer
            for key in self._touched
            if key in self.lessons
            for other_answer in self.lessons[key].other_answers
        }
        insights = sorted((lesson for lesson in self.lessons.values() if lesson.sums_up), key=lambda i: i.created_at)
        self._restate([*self._touched, *other_answers, *(insight.id for insight in insights)])
        self._publish_corrections()
        changed = [key for key in self._touched if self.lessons.get(key) != self._before.get(key)]
        put = sorted(
            (self.lessons[key] for key in changed if key in self.lessons), key=lambda lesson: lesson.created_at
        )
        return put, [key for key in changed if key not in self.lessons]

    def _publish_corrections(self) -> None:
        """What has just replaced or amended a published lesson is published, or others would lack the right answer."""
        for lesson in [self.lessons[key] for key in self._touched if key in self.lessons]:
            before = self._before.get(lesson.id)
            amended = set(lesson.amends) - set(before.amends if before else ())
            replaced = {key for key in lesson.other_answers if key in self.lessons and self[key].status == "superseded"}
            earlier = filter(None, map(self._before.get, amended | replaced))
            corrected = [one for one in earlier if one.published and one.in_use]
            may_share = lesson.origin == "person" and lesson.status == "active" and lesson.reach != "person"
            if self._publisher and corrected and may_share and not lesson.published:
                shown = {question_key(one.question) for one in corrected if not one.hides_question}
                self.change(
                    lesson.id,
                    published=True,
                    credit=Credit(taught_by=self._publisher, approved_by=self._publisher, at=now()),
                    hides_question=question_key(lesson.question) not in shown,
                )

    def _reword(self, lesson_id: str, text: str) -> None:
        is_comment = bool(self[lesson_id].comment and not self[lesson_id].answer)
        words = {"comment": text, "answer": ""} if is_comment else {"comment": "", "answer": text}
        self.change(lesson_id, **words, claim=None, statement="", offered_expiry=None)

    def _restate(self, keys: Iterable[str]) -> None:
        for key in keys:
            if lesson := self.lessons.get(key):
                if not lesson.sources and lesson.origin != "person":  # a person's words stay, and can be restored
                    del self.lessons[key]
                elif (status := self._status(lesson)) != lesson.status:
                    self.change(key, status=status)

    def _status(self, lesson: Lesson) -> Status:
        if lesson.status_override:
            return lesson.status_override
        if not lesson.sources:
            return "retired"
        if any(not self._stands(key) or self[key].fingerprint != then for key, then in lesson.sums_up.items()):
            return "stale"
        if not _in_force(lesson):
            return "provisional"
        other_answers = [self.lessons[key] for key in lesson.other_answers if key in self.lessons]
        beaten = any(
            _in_force(other_answer) and _precedence(other_answer) > _precedence(lesson)
            for other_answer in other_answers
        )
        return "superseded" if beaten else "active"

    def _stands(self, lesson_id: str) -> bool:
        return lesson_id in self.lessons and self[lesson_id].status in ("active", "provisional")

    def put(self, lesson: Lesson) -> Lesson:
        self.lessons[lesson.id] = lesson
        self._touched.add(lesson.id)
        return lesson

    def _on(self, question: str) -> list[Lesson]:
        return [self.lessons[key] for key in self._by_question[question_key(question)].split() if key in self.lessons]

    @cached_property
    def _by_question(self) -> dict[str, str]:
        """The ids as one text, since so many lists would set off the garbage collector at every vote."""
        found: dict[str, str] = defaultdict(str)
        for lesson in self.lessons.values():
            found[question_key(lesson.question)] += f" {lesson.id}"
        return found


def _is_a_new_answer(later: Lesson, earlier: Lesson) -> bool:
    """A comment may only add something. It is an answer if it just changes values, or one word after a "No"."""
    if later.answer:
        return True
    new_words = lexical.long_terms(later.says) - lexical.long_terms(f"{earlier.question} {earlier.says}")
    opens_with_no = later.says != later.comment
    return len(new_words - set(lexical.exact(later.says))) <= (1 if opens_with_no else 0)


def _in_force(lesson: Lesson) -> bool:
    return not lesson.status_override and any(source.confirmed for source in lesson.sources)


def _precedence(lesson: Lesson) -> tuple[bool, Any]:
    return lesson.origin == "person", lesson.affirmed_at
