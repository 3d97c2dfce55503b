"""How a new lesson stands to the older ones. One goes out of use only on near certainty. In doubt, both stay."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from reflexion_ui.core import values
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.memory import relevance
from reflexion_ui.memory.index import Index
from reflexion_ui.models.sameness import Sameness, differ_in_a_particular, identical

Relation = Literal["repeats", "replaces", "conflicts"]
Finding = tuple[Lesson, list[tuple[Lesson, Relation]]]

BATCH = 32
NEAREST = 8
# Similarities, from 0 to 1. Two lessons may conflict if their questions are twins, or related with answers alike.
SAME, TWIN, RELATED, ALIKE = 0.9, 0.8, 0.3, 0.65
NARROWER, NAMED = 0.65, 0.48


def compare(index: Index, sameness: Sameness, new: Sequence[Lesson], stored: Sequence[Lesson]) -> Iterator[Finding]:
    """Each new lesson with the stored ones, and with the new ones before it."""
    lessons = [*stored, *new]
    by_id = {lesson.id: lesson for lesson in stored}
    same_words: dict[object, list[Lesson]] = defaultdict(list)
    for lesson in stored:
        same_words[lesson.reach, values.tokens(_subject(lesson))].append(lesson)
    # Of a large memory that is still being embedded, the part that shares words with the new lessons comes first.
    for lesson in new[:1] if stored else ():
        index.search(_subject(lesson), index.vectors([_subject(lesson)])[0], list(map(_subject, stored)))
    subjects = list(map(_subject, lessons))
    standing = np.array([lesson.status == "active" and not lesson.sums_up for lesson in lessons])
    imported = {lesson.id for lesson in new if lesson.sources[0].imported}

    for start in range(len(stored), len(lessons), BATCH):
        batch = lessons[start : start + BATCH]
        index.vectors([text for lesson in batch for text in (_subject(lesson), lesson.says)])
        for row, (lesson, similarity) in enumerate(
            zip(batch, index.similarities(subjects[start : start + BATCH], subjects[: start + BATCH]), strict=True),
            start,
        ):
            twins = same_words[lesson.reach, values.tokens(subjects[row])]
            asked_alike = {one.id: one for twin in twins for one in (twin, *map(by_id.get, twin.rivals or ())) if one}
            promise = np.where(standing[:row], similarity[:row], 0)
            near = [lessons[at] for at in np.argsort(-promise)[:NEAREST] if promise[at] >= RELATED]
            near = [old for old in near if old.id not in asked_alike and _may_conflict(index, lesson, old)][:1]
            used = [by_id[key] for key in lesson.corrects if key in by_id]
            related = []
            for old in {one.id: one for one in (*asked_alike.values(), *used, *near)}.values():
                if (
                    old.reach == lesson.reach
                    and old.id not in lesson.compatible
                    and not (old.sums_up or lesson.sums_up)
                ):
                    one_file = {lesson.id, old.id} <= imported
                    if found := relation(index, sameness, lesson, old, old.id in asked_alike, one_file):
                        related.append((old, found))
            if merge_target(lesson, related):
                standing[row] = False
            else:
                twins.append(lesson)
            yield lesson, related


def relation(
    index: Index, sameness: Sameness, new: Lesson, old: Lesson, same_question: bool = False, one_file: bool = False
) -> Relation | None:
    if not (new.says and old.says):
        return None
    if new.step or old.step:
        return "repeats" if new.step == old.step else None
    if new.reach == "question":
        found = _between_facts(
            index, sameness, new, old, same_question or identical(new.question, old.question), one_file
        )
    else:
        found = _between_rules(index, sameness, new, old)
    if found and new.expires != old.expires and not (old.expires and not new.expires and found == "replaces"):
        return None  # what lapses stands beside what lasts, and leaves it whole
    return "replaces" if found == "repeats" and new.verbatim else found  # a merge would keep the older wording


def merge_target(new: Lesson, related: Sequence[tuple[Lesson, Relation]]) -> Lesson | None:
    """A person's words never vanish into a model's. They supersede them instead."""
    repeated = (old for old, found in related if found == "repeats")
    return next((old for old in repeated if old.origin == "person" or new.origin != "person"), None)


def _between_facts(
    index: Index, sameness: Sameness, new: Lesson, old: Lesson, same_question: bool, one_file: bool
) -> Relation | None:
    if one_file and not same_question and differ_in_a_particular(new.question, old.question):
        return None  # its author set them apart
    asks = "same" if same_question else sameness.asks(new.question, old.question)
    if asks == "same" and not same_question and (one_file or not _near_certain(index, new.question, old.question)):
        asks = "unsure"
    corrects = _corrects_its_answer(sameness, new, old)
    if asks == "different" and not corrects:
        return None
    says = sameness.states(new.says, old.says, new.question)
    if says == "same":
        return "repeats" if asks == "same" else None
    # A question has one answer, however many comments it has.
    differs = bool(new.answer and old.answer) or (says == "different" and new.effect != "adds")
    overrides = corrects and new.effect == "overrides"
    if differs or (overrides and sameness.rules_out(old.says, new.says)):
        sure = asks == "same" or (asks == "unsure" and corrects and _on_its_subject(index, sameness, new, old))
        return "replaces" if sure else "conflicts"
    return "conflicts" if overrides else None


def _corrects_its_answer(sameness: Sameness, new: Lesson, old: Lesson) -> bool:
    """The old lesson gave the answer that was corrected."""
    if old.id not in new.corrects or values.ask_about_others(old.question, new.question, old.says):
        return False
    repeated = values.long_terms(old.says) & values.long_terms(new.wrong_answer) - values.long_terms(new.question)
    verdict = sameness.states(new.wrong_answer, old.says, new.question)
    return verdict == "same" or (verdict == "unsure" and 2 * len(repeated) >= len(values.long_terms(old.says)))


def _on_its_subject(index: Index, sameness: Sameness, new: Lesson, old: Lesson) -> bool:
    """The old lesson was not merely recalled for the wrong question: the two are alike, or the comment names it."""
    if _alike(index, new.question, old.question) >= NARROWER and (
        sameness.narrows(new.question, old.question) or sameness.narrows(old.question, new.question)
    ):
        return True
    figures = values.exact(new.says) and values.exact(old.says)  # they may measure different things
    return not figures and _alike(index, new.says, f"{old.question} {old.says}") >= NAMED


def _between_rules(index: Index, sameness: Sameness, new: Lesson, old: Lesson) -> Relation | None:
    verdicts = {sameness.states(new.says, old.says), sameness.states(old.says, new.says)}
    if verdicts == {"same"}:
        return "repeats"
    if verdicts == {"different"} and new.reach == "always" and _alike(index, new.says, old.says) >= TWIN:
        return "replaces"
    return "conflicts" if "different" in verdicts else None


def _may_conflict(index: Index, new: Lesson, old: Lesson) -> bool:
    if new.reach != old.reach or values.ask_about_others(_subject(old), _subject(new)):
        return False
    return _alike(index, _subject(new), _subject(old)) >= TWIN or _alike(index, new.says, old.says) >= ALIKE


def _near_certain(index: Index, one: str, other: str) -> bool:
    apart = relevance.apart_from_names(index, one, other)
    return _alike(index, one, other) >= SAME and (apart is None or apart >= TWIN)


def _alike(index: Index, one: str, other: str) -> float:
    vectors = index.vectors([one, other])
    return float(index.similarity(vectors[0] @ vectors[1]))


def _subject(lesson: Lesson) -> str:
    return lesson.question if lesson.reach == "question" else lesson.says
