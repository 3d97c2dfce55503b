"""The reflection tree: related lessons are summed up as an insight, and related insights as a higher one."""

from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from reflexion_ui import thresholds
from reflexion_ui.core.lessons import Lesson, Source
from reflexion_ui.core.record import new_id, now
from reflexion_ui.memory.memory import Memory

LARGEST_GROUP = 8
NEWEST = 1000  # lessons of one height that are searched for a group


def heights(lessons: Mapping[str, Lesson]) -> dict[str, int]:
    """Each insight's height in the tree, where a plain lesson's is 0. An insight is younger than all under it."""
    found: dict[str, int] = {}
    for insight in sorted((one for one in lessons.values() if one.sums_up), key=lambda one: one.created_at):
        found[insight.id] = 1 + max(found.get(key, 0) for key in insight.sums_up)
    return found


def next_group(memory: Memory, smallest: int) -> list[Lesson]:
    """Related lessons of one height that no insight covers yet. A deleted insight is not offered again."""
    lessons = memory.all()
    covered = {key for one in lessons.values() if one.status != "stale" for key in one.sums_up}
    standing = [
        one for one in lessons.values() if one.status == "active" or (one.sums_up and one.status == "provisional")
    ]
    free = [one for one in standing if one.id not in covered and one.reach != "always"]
    height = heights(lessons)
    for level in range(max(height.values(), default=0) + 1):
        peers = [one for one in free if height.get(one.id, 0) == level][-NEWEST:]
        if len(peers) >= smallest and len(group := _densest_group(memory, peers)) >= smallest:
            return group
    return []


def _densest_group(memory: Memory, lessons: list[Lesson]) -> list[Lesson]:
    texts = [f"{one.question} {one.text}" for one in lessons]
    similarity = memory.index().similarities(texts, texts)
    related = similarity >= thresholds.RELATED_SIMILARITY
    centre = np.where(related, similarity, 0).sum(axis=1).argmax()
    nearest = np.argsort(-similarity[centre])[:LARGEST_GROUP]
    return [lessons[row] for row in nearest if related[centre, row]]


def grow(
    memory: Memory, sum_up: Callable[[list[Lesson]], Generator[Any, None, None]], smallest: int, most: int
) -> Generator[Lesson | None, None, None]:
    """Yields each new insight, and None at every chance to stop.

    `sum_up` yields the lessons that fit in its prompt, and then the pieces of its text.
    """
    for _ in range(most):
        if not (group := next_group(memory, smallest)):
            return
        text = ""
        with closing(sum_up(group)) as writing:
            group = next(writing)
            for piece in writing:
                text += piece
                yield None
        if not text.strip() or len(group) < 2:
            return
        insight = Lesson(
            question="",
            reflection=text.strip(),
            origin="insight",
            reach="kind",
            sources=(Source(id=new_id(), at=now(), confirmed=False),),
            compared=True,
            sums_up={lesson.id: lesson.fingerprint for lesson in group},
        )
        with memory.editing() as editor:
            editor.put(insight)
        yield insight
