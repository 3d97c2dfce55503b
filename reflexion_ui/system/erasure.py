"""Erases lessons for good, from the data of everyone who was given them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from reflexion_ui.core.inbox import Entry, Handled
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.turns import Conversation, Exchange
from reflexion_ui.memory.erasing import ERASED, Erasers
from reflexion_ui.memory.memory import Memory
from reflexion_ui.store import damage, outboxes
from reflexion_ui.store.store import Store

T = TypeVar("T")
Answered = TypeVar("Answered", Entry, Exchange)


def erase(store: Store, memory: Memory, lesson_ids: Collection[str], everywhere: bool) -> None:
    """The owner's are erased `everywhere`. The lessons themselves go last, so that after a failure it can be redone."""
    with memory.editing() as editor:
        lessons = [editor.change(key, status_override="deleted") for key in lesson_ids]
    store.note_erased(lessons)
    approved = {one.id for one in store.records(outboxes.HANDLED, Handled).values() if one.lesson_id in lesson_ids}
    shared = [one for one in lessons if one.published or one.credit]
    if shared and everywhere:
        for other in store.neighbours():
            scrub(other, shared, approved)
    scrub(store, lessons, approved)
    memory.drop_for_good(lessons)
    store.note_erased(lessons)


def scrub(store: Store, lessons: Sequence[Lesson], entry_keys: Collection[str] = ()) -> None:
    """Takes the lessons' words out of one person's chats, their other lessons and their entries in the inbox."""
    with store.locked():
        erased = {lesson.id for lesson in lessons}
        others = [one for one in store.lessons().values() if one.id not in erased]
        erasers, before = Erasers(lessons, others), store.conversations()
        masked, masked_others = erasers.mask(before, others)
        answers = {old: new for old, new in zip(_answers(before), _answers(masked), strict=True) if new != old}
        for file in (outboxes.OWN, outboxes.NAME):
            _from_entries(store, file, answers, entry_keys)
        chats = _changed(before, [_with_histories(chat, answers) for chat in masked])
        for chat in chats:
            store.delete_prompts(chat.id)
            store.save_conversation(chat)
        if related := _changed(others, masked_others):
            store.save_lessons(related)
        if chats or related or erased & store.lessons().keys():
            for aside in store.damaged_files():
                damage.replace_in(aside, erasers.texts, ERASED)
            store.note_erased(lessons)


def _answers(chats: Iterable[Conversation]) -> list[str]:
    return [attempt.text for chat in chats for turn in chat.turns for attempt in turn.attempts]


def _with_histories(chat: Conversation, answers: Mapping[str, str]) -> Conversation:
    """An API's client sends earlier answers again, each time in a new conversation."""
    return chat.but(turns=tuple(turn.but(history=tuple(_answering(turn.history, answers))) for turn in chat.turns))


def _from_entries(store: Store, file: str, answers: Mapping[str, str], keys: Collection[str]) -> None:
    """Masks the answers. An entry that a lesson was taught from is deleted, unless it asks for a reply."""
    entries = store.records(file, Entry).values()
    put = _changed(entries, _answering(entries, answers))
    drop = [one.id for one in entries if one.key in keys and not one.asks_for_reply]
    if put or drop:
        store.save_records(file, Entry, put, drop)


def _answering(records: Iterable[Answered], answers: Mapping[str, str]) -> list[Answered]:
    return [one.but(answer=answers[one.answer]) if one.answer in answers else one for one in records]


def _changed(before: Iterable[T], after: Iterable[T]) -> list[T]:
    return [new for old, new in zip(before, after, strict=True) if new != old]
