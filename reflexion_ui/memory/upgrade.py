"""Undoes the supersessions and merges that earlier versions made on a guess."""

import contextlib
import logging
import time
from collections.abc import Iterator

from reflexion_ui.core.errors import ModelError
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.memory import Memory, conflicts
from reflexion_ui.models.sameness import identical
from reflexion_ui.store import Store

log = logging.getLogger(__name__)

NOTICE_DAYS = 14


def review(memory: Memory, store: Store) -> None:
    """Models are loaded only if there is something in doubt. If they cannot be had, the next opening tries again."""
    with contextlib.suppress(ModelError):
        _review(memory, store)


def _review(memory: Memory, store: Store) -> None:
    lessons = memory.all()
    older = [lesson for lesson in lessons.values() if not lesson.reviewed and (lesson.rivals or lesson.sources[1:])]
    if not older:
        return

    def judged(new: Lesson, old: Lesson) -> conflicts.Relation | None:
        new, old = (memory.reader().read(one) if one.unread else one for one in (new, old))
        saw = [
            attempt.saw
            for turn in store.turns()
            for attempt in turn.attempts
            if attempt.id == new.sources[0].attempt_id
        ]
        new = new.but(corrects=tuple(key for one in saw if one for key in one.lessons))
        return conflicts.relation(memory.index(), memory.sameness(), new, old)

    pairs = [(new, old, judged(new, old)) for new, old in _guessed_pairs(older, memory)]
    merges = [
        (lesson.id, source.id, judged(Lesson(question=source.question, answer=source.text, sources=(source,)), first))
        for lesson in older
        if not lesson.edited and (first := lesson.but(comment="", answer=lesson.sources[0].text))
        for source in lesson.sources[1:]
        if source.text and not (identical(source.question, lesson.question) and identical(source.text, first.text))
    ]
    with memory.editing() as editor:
        before = {key for key, lesson in editor.lessons.items() if lesson.status == "active"}
        for new, old, found in pairs:
            if found != "replaces" and not (found == "repeats" and old.origin != "person"):
                editor.unlink("rivals", new.id, old.id)
                if found == "conflicts":
                    editor.link("conflicts", new.id, old.id)
        for key, source_id, found in merges:
            if found != "repeats":
                editor.split(key, source_id, for_good=False)
        for lesson in older:
            editor.change(lesson.id, reviewed=True)
    if back := [one.question or one.text for one in memory.active() if one.id not in before]:
        store.save_values("upgrade", {"at": time.time(), "restored": back})
        log.warning(notice(store))


def notice(store: Store) -> str:
    done = store.values("upgrade")
    if not done or time.time() - done["at"] > NOTICE_DAYS * 86400:
        return ""
    count, named = len(done["restored"]), "; ".join(f"“{question[:60]}”" for question in done["restored"][:5])
    return (
        f"Back in use: {count:,} of your lessons, which an earlier version had replaced or merged on a guess "
        f"({named}{'; …' * (count > 5)}). The Lessons tab lists any possible conflicts."
    )


def _guessed_pairs(older: list[Lesson], memory: Memory) -> Iterator[tuple[Lesson, Lesson]]:
    """Each lesson with one that it superseded, unless the person chose so, or both answer the very same question."""
    lessons = memory.all()
    for new in older:
        for old in filter(None, map(lessons.get, new.rivals or ())):
            chosen = not new.edited and any(not source.text for source in new.sources[1:])  # by Replace or Restore
            plain = new.reach == "question" and identical(new.question, old.question)
            if new.affirmed_at > old.affirmed_at and not chosen and not plain:
                yield new, old
