"""Takes a lesson's words out of whatever repeats them."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

from reflexion_ui.core.documents import Passage
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.record import Record
from reflexion_ui.core.records import Conversation, Turn
from reflexion_ui.core.text import same_question
from reflexion_ui.core.words import FUNCTION_WORDS
from reflexion_ui.memory.learning import sources_in

T = TypeVar("T")

ERASED = "[erased]"
PROSE = frozenset(
    """answer answers_without better_answer comment fault findings least_sure message own_reflection points query
    reason reasoning reflection text words""".split()
)
"""The fields of a turn that may repeat a lesson."""
WORD = re.compile(r"\w+(?:[^\w\s]\w+)*")  # an address or a figure is one


class Eraser:
    """Of one lesson, in one person's data. The words of their `other` lessons stay."""

    def __init__(self, lesson: Lesson, others: Iterable[Lesson]) -> None:
        self._lesson = lesson
        self.texts = _texts_of(lesson)
        kept = [one for one in others if not one.sums_up and any(source.confirmed for source in one.sources)]
        self._spared = {text for one in kept for text in _texts_of(one)}
        self.answers: dict[str, str] = {}
        """Each answer that has been changed, by its old text."""

    def conversation(self, chat: Conversation) -> Conversation:
        """From the first turn that taught or recalled it, since later answers were written with that one in view."""
        turns, is_reached = [], False
        for turn in chat.turns:
            copies = [one for one in turn.lessons if one.id == self._lesson.id]
            self.texts |= {text for copy in copies for text in _texts_of(copy)}  # it may have been edited since
            is_reached = is_reached or bool(copies) or self._taught(turn)
            others = tuple(self.lesson(one) for one in turn.lessons if one not in copies)
            turns.append((self._turn(turn) if is_reached else turn).but(lessons=others))
        return chat.but(turns=tuple(turns))

    def history(self, chat: Conversation) -> Conversation:
        """An API's client sends earlier answers again, each time in a new conversation."""

        def turn(old: Turn) -> Turn:
            return old.but(history=tuple(one.but(answer=self.answer(one.answer)) for one in old.history))

        return chat.but(turns=tuple(map(turn, chat.turns)))

    def answer(self, text: str) -> str:
        return self.answers.get(text, text)

    def lesson(self, other: Lesson) -> Lesson:
        """One that corrected it quotes the answer that it gave, and an insight sums it up."""
        if self._lesson.id in other.sums_up:
            other = self._within(other)
        elif self._lesson.id not in (*other.corrects, *other.amends, *other.rivals):
            return other
        return other.but(wrong_answer=self._masked(other.wrong_answer), reflection=self._masked(other.reflection))

    def _taught(self, turn: Turn) -> bool:
        """A lesson that was taken back no longer names its turn."""
        if any(source.turn_id == turn.id for source in self._lesson.sources):
            return True
        return same_question(turn.standalone or turn.question, self._lesson.question) and any(
            text in said for text in self.texts for said in _said_in(turn)
        )

    def _turn(self, turn: Turn) -> Turn:
        masked = self._within(turn.but(lessons=()))
        self.answers |= {old.text: new.text for old, new in zip(turn.attempts, masked.attempts, strict=True)}
        standing = sources_in(turn) - {source.id for source in self._lesson.sources}
        return masked.but(erased=(*turn.erased, *sorted(sources_in(masked) - standing)))

    def _within(self, value: T, is_prose: bool = False) -> T:
        changed: Any = value
        if isinstance(value, Record) and not isinstance(value, Passage):  # that is its document's
            changed = value.but(**{name: self._within(field, name in PROSE) for name, field in value})
        elif isinstance(value, tuple):
            changed = tuple(self._within(one, is_prose) for one in value)
        elif isinstance(value, dict):
            changed = {key: self._within(one, is_prose) for key, one in value.items()}
        elif isinstance(value, str) and is_prose:
            changed = self._masked(value)
        return changed

    def _masked(self, text: str) -> str:
        """A model puts a fact in its own way, so there each telling word goes too. Advice is only ever quoted."""
        if text in self._spared:
            return text
        for whole in sorted(self.texts, key=len, reverse=True):
            text = re.sub(rf"(?<![a-zA-Z0-9]){re.escape(whole)}(?![a-zA-Z0-9])", ERASED, text)
        if self._lesson.reach not in ("question", "person"):
            return text
        telling = {word for own in self.texts for word in _telling_words(own)} - _telling_words(self._lesson.question)
        return WORD.sub(lambda word: ERASED if word[0].casefold() in telling else word[0], text)


def _texts_of(lesson: Lesson) -> set[str]:
    own = (lesson.text, lesson.comment, lesson.answer, lesson.says, lesson.statement)
    return {*own, *(source.text for source in lesson.sources)} - {""}


def _telling_words(text: str) -> set[str]:
    words = {word.casefold() for word in WORD.findall(text) if len(word) > 3 or not (word.isalpha() and word.islower())}
    return words - FUNCTION_WORDS


def _said_in(turn: Turn) -> list[str]:
    given = [said for one in turn.attempts for said in (one.feedback, *one.set_aside) if said]
    return [said.words for said in given]
