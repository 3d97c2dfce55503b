"""Erases lessons for good, from the data of everyone who was given them."""

from collections.abc import Collection, Sequence

from reflexion_ui.core.inbox import Entry, Handled
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.memory import Memory
from reflexion_ui.memory.erasing import ERASED, Eraser
from reflexion_ui.store import Store, damage, outboxes


def erase(store: Store, memory: Memory, lesson_ids: Collection[str], everywhere: bool) -> None:
    """The owner's are erased `everywhere`. The lessons themselves go last, so that after a failure it can be redone."""
    with memory.editing() as editor:
        lessons = [editor.change(key, shelf="deleted") for key in lesson_ids]
    store.note_erased(lessons)
    approved = {one.id for one in store.records(outboxes.HANDLED, Handled).values() if one.lesson_id in lesson_ids}
    shared = [one for one in lessons if one.published or one.credit]
    for other in store.neighbours() if shared and everywhere else ():
        scrub(other, shared, approved)
    scrub(store, lessons, approved)
    memory.drop_for_good(lessons)
    store.note_erased(lessons)


def scrub(store: Store, lessons: Sequence[Lesson], entry_keys: Collection[str] = ()) -> None:
    """From one person's chats, their other lessons, and what the inbox has of theirs."""
    with store.locked():
        erased = {lesson.id for lesson in lessons}
        others = [one for one in store.lessons().values() if one.id not in erased]
        erasers = [Eraser(lesson, others) for lesson in lessons]
        changes = [_from_chats(store, erasers), _from_lessons(store, erasers, others)]
        for file in (outboxes.OWN, outboxes.NAME):
            changes.append(_from_entries(store, erasers, file, entry_keys))
        if any(changes) or erased & store.lessons().keys():
            for aside in store.damaged_files():
                damage.replace_in(aside, {text for eraser in erasers for text in eraser.texts}, ERASED)
            store.note_erased(lessons)


def _from_chats(store: Store, erasers: Sequence[Eraser]) -> bool:
    before = chats = store.conversations()
    for eraser in erasers:
        chats = list(map(eraser.conversation, chats))
        chats = list(map(eraser.history, chats))
    changed = [new for old, new in zip(before, chats, strict=True) if new != old]
    for chat in changed:
        store.delete_prompts(chat.id)
        store.save_conversation(chat)
    return bool(changed)


def _from_lessons(store: Store, erasers: Sequence[Eraser], lessons: Sequence[Lesson]) -> bool:
    masked = lessons
    for eraser in erasers:
        masked = list(map(eraser.lesson, masked))
    if changed := [new for old, new in zip(lessons, masked, strict=True) if new != old]:
        store.save_lessons(changed)
    return bool(changed)


def _from_entries(store: Store, erasers: Sequence[Eraser], file: str, keys: Collection[str]) -> bool:
    """Those that it was taught from go, unless someone left a note to be reached by."""
    entries = store.records(file, Entry).values()
    masked = list(entries)
    for eraser in erasers:
        masked = [one.but(answer=eraser.answer(one.answer)) for one in masked]
    put = [new for old, new in zip(entries, masked, strict=True) if new.answer != old.answer]
    drop = [one.id for one in entries if one.key in keys and not one.note]
    if put or drop:
        store.save_records(file, Entry, put, drop)
    return bool(put or drop)
