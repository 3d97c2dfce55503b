"""Takes a lesson's words out of whatever repeats them."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable
from typing import Any, TypeVar

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.record import Record
from reflexion_ui.core.turns import Conversation, Turn
from reflexion_ui.memory.learning import sources_in
from reflexion_ui.text import citing, lexical
from reflexion_ui.text.lexical import FUNCTION_WORDS
from reflexion_ui.text.strings import question_key, same_question

T = TypeVar("T")

ERASED = "[erased]"
PROSE = frozenset(
    """answer answers_without better_answer comment fault findings least_sure message own_reflection points query
    reason reasoning reflection text words""".split()
)
"""The fields of a turn that may repeat a lesson."""
WORD = re.compile(r"\w+(?:[^\w\s]\w+)*")  # an address or a figure is one


class Erasers:
    """Erases some lessons from one person's data. The words of their other lessons stay."""

    def __init__(self, lessons: Iterable[Lesson], others: Iterable[Lesson]) -> None:
        kept = [one for one in others if not one.sums_up and any(source.confirmed for source in one.sources)]
        spared = {text for one in kept for text in _texts_of(one)}
        self._each = {lesson.id: Eraser(lesson, spared) for lesson in lessons}
        self._by_clue: dict[str, list[Eraser]] = defaultdict(list)
        """The erasers, by what may link a turn to a lesson: its id, question or words, or a turn that taught it."""
        for lesson in (eraser.lesson for eraser in self._each.values()):
            turn_ids = filter(None, (source.turn_id for source in lesson.sources))
            for clue in (lesson.id, question_key(lesson.question), lesson.citation, lesson.prompt_text, *turn_ids):
                self._by_clue[clue].append(self._each[lesson.id])

    @property
    def texts(self) -> set[str]:
        return {text for eraser in self._each.values() for text in eraser.texts}

    def mask(self, chats: Iterable[Conversation], others: Iterable[Lesson]) -> tuple[list[Conversation], list[Lesson]]:
        """Masked copies of both. The chats go first, since the turns reached there lead to other lessons."""
        masked = [self._masked_chat(chat) for chat in chats]
        for eraser in self._each.values():
            for turn_id in eraser.reached:
                self._by_clue[turn_id].append(eraser)
        masked = [chat.but(turns=tuple(map(self._with_masked_lessons, chat.turns))) for chat in masked]
        return masked, [self._masked_lesson(lesson) for lesson in others]

    def _masked_lesson(self, lesson: Lesson) -> Lesson:
        named = (*lesson.corrects, *lesson.amends, *lesson.other_answers, *lesson.sums_up)
        turn_ids = filter(None, (source.turn_id for source in lesson.sources))
        for eraser in self._linked_by([*named, *turn_ids]):
            lesson = eraser.related(lesson)
        return lesson

    def _masked_chat(self, chat: Conversation) -> Conversation:
        clues = [clue for turn in chat.turns for clue in (turn.id, question_key(turn.full_question))]
        clues += [lesson.id for turn in chat.turns for lesson in turn.lessons]
        notes = (note for turn in chat.turns for attempt in turn.attempts for note in attempt.passages)
        clues += [clue for note in notes for clue in (note.document, note.text)]
        for eraser in self._linked_by(clues):
            chat = eraser.conversation(chat)
        return chat

    def _with_masked_lessons(self, turn: Turn) -> Turn:
        return turn.but(lessons=tuple(map(self._masked_lesson, turn.lessons)))

    def _linked_by(self, clues: Iterable[str]) -> list["Eraser"]:
        return list(dict.fromkeys(eraser for clue in clues for eraser in self._by_clue.get(clue, ())))


class Eraser:
    """Erases one lesson."""

    def __init__(self, lesson: Lesson, spared: Container[str]) -> None:
        self.lesson, self._spared = lesson, spared
        self.texts = _texts_of(lesson)
        self.reached: set[str] = set()
        """The ids of the turns that it was taken out of."""

    def conversation(self, chat: Conversation) -> Conversation:
        """Masks it from the first turn that taught or recalled it, since later answers had that turn in view."""
        turns, is_reached = [], False
        for turn in chat.turns:
            copies = [one for one in turn.lessons if one.id == self.lesson.id]
            self.texts |= {text for copy in copies for text in _texts_of(copy)}  # it may have been edited since
            if copies or self._was_taught_in(turn) or any(map(self._draws_on_it, turn.attempts)):
                is_reached = True
            others = tuple(one for one in turn.lessons if one not in copies)
            without = turn.but(lessons=others, attempts=tuple(map(self._without_note, turn.attempts)))
            if is_reached:
                turns.append(self._masked_turn(without, turn))
                self.reached.add(turn.id)
            else:
                turns.append(without)
        return chat.but(turns=tuple(turns))

    def related(self, other: Lesson) -> Lesson:
        """Masks it in another lesson, which may quote an answer that drew on it, or be an insight above it."""
        if self.lesson.id in other.sums_up:
            other = self._masked_fields(other)
        return other.but(wrong_answer=self._masked(other.wrong_answer), reflection=self._masked(other.reflection))

    def _was_taught_in(self, turn: Turn) -> bool:
        """Whether the turn taught it. A lesson that was taken back no longer names its turn."""
        if any(source.turn_id == turn.id for source in self.lesson.sources):
            return True
        return same_question(turn.full_question, self.lesson.question) and any(
            text in said for text in self.texts for said in _said_in(turn)
        )

    def _is_its_note(self, passage: Passage) -> bool:
        """Whether the passage is the lesson, or an earlier version of it. A grounded answer gets facts as passages."""
        if passage.text == self.lesson.prompt_text:
            return True
        return passage.document == self.lesson.citation and any(passage.text in one for one in self.texts)

    def _draws_on_it(self, attempt: Attempt) -> bool:
        return any(
            citing.drawn_on(attempt.text, [(note.citation, note.text)])
            or lexical.quantities(note.text) & lexical.quantities(attempt.text)
            for note in filter(self._is_its_note, attempt.passages)
        )

    def _without_note(self, attempt: Attempt) -> Attempt:
        others = tuple(one for one in attempt.passages if not self._is_its_note(one))
        return attempt.but(saw=attempt.saw.but(passages=others)) if attempt.saw else attempt

    def _masked_turn(self, turn: Turn, before: Turn) -> Turn:
        """What the masked words would teach is noted as erased, so that it is never learnt."""
        masked = self._masked_fields(turn.but(lessons=())).but(lessons=turn.lessons)
        standing = sources_in(before) - {source.id for source in self.lesson.sources}
        return masked.but(erased=(*turn.erased, *sorted(sources_in(masked) - standing)))

    def _masked_fields(self, value: T, is_prose: bool = False) -> T:
        changed: Any = value
        if isinstance(value, Record) and not isinstance(value, Passage):  # a passage is its document's text
            changed = value.but(**{name: self._masked_fields(field, name in PROSE) for name, field in value})
        elif isinstance(value, tuple):
            changed = tuple(self._masked_fields(one, is_prose) for one in value)
        elif isinstance(value, dict):
            changed = {key: self._masked_fields(one, is_prose) for key, one in value.items()}
        elif isinstance(value, str) and is_prose:
            changed = self._masked(value)
        return changed

    def _masked(self, text: str) -> str:
        """Masks quotations. A model puts a fact in its own way, so of a fact each telling word goes too."""
        if text in self._spared:
            return text
        for whole in sorted(self.texts, key=len, reverse=True):
            text = re.sub(rf"(?<![a-zA-Z0-9]){re.escape(whole)}(?![a-zA-Z0-9])", ERASED, text)
        if self.lesson.reach not in ("question", "person"):
            return text
        telling = {word for own in self.texts for word in _telling_words(own)} - _telling_words(self.lesson.question)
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
