"""Whether a new lesson repeats or contradicts an older one. In doubt it does neither, and both stay."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from reflexion_ui import words
from reflexion_ui.memory.index import Index
from reflexion_ui.memory.recall import RELEVANT
from reflexion_ui.memory.relevance import relevance
from reflexion_ui.records import Lesson

Relation = Literal["repeats", "contradicts"]

NEAR = 0.55
SURE = 0.8
BRIEF = 2  # terms
CHANGED = re.compile(r"\b(now|changed|raised|lowered|moved|no longer|any ?more|jetzt|inzwischen)\b", re.IGNORECASE)
FILLERS = {"cost", "long", "many", "much", "price", "time"}  # in which wordings of one question often differ


def relations(index: Index, new: Lesson, others: Sequence[Lesson]) -> list[tuple[Lesson, Relation]]:
    if new.reach == "question":
        found = [(old, _between_facts(index, old, new)) for old in _same_question(index, new, others)]
    else:
        found = [
            (old, _between_rules(index, old, new))
            for old in _nearest(index, new.text, [o.text for o in others], others)[:3]
        ]
    return [(old, relation) for old, relation in found if relation]


def _nearest(index: Index, text: str, texts: Sequence[str], lessons: Sequence[Lesson]) -> list[Lesson]:
    similarity, shared = index.search(text, index.vectors([text])[0], texts)
    return [lessons[row] for row in np.argsort(-similarity - shared / 2)[:30] if similarity[row] >= NEAR]


def _same_question(index: Index, new: Lesson, others: Sequence[Lesson]) -> list[Lesson]:
    near = _nearest(index, new.question, [other.question for other in others], others)
    asked = words.tokens(new.question)
    same = [old for old in near if words.tokens(old.question) == asked]
    same += [old for old in near if old not in same and _updates(new, old)]
    reworded = [old for old in near if old not in same and _same_particulars(old.question, new.question)]
    vector = index.vectors([new.question])[0]
    for old, chances in zip(reworded[:3], relevance(index, new.question, vector, reworded[:3]), strict=True):
        # Less proof will do when the old lesson gave the answer being corrected, or both answers are alike in kind.
        given = words.asserted(old.text) - words.terms(old.question)
        linked = given & words.terms(new.text) or (given and given <= words.terms(new.wrong_answer))
        if chances.rewords >= (RELEVANT if linked else SURE):
            same.append(old)
    return same


def _updates(new: Lesson, old: Lesson) -> bool:
    """The person says that what the old lesson answered has changed. One question may then name more than the other."""
    given = words.asserted(old.text) - words.terms(old.question)
    asked, known = words.terms(new.question), words.terms(old.question)
    return bool(
        CHANGED.search(new.comment)
        and given
        and (given & words.figures(old.text) or given) <= words.terms(new.wrong_answer)
        and words.figures(old.question) == words.figures(new.question)
        and (asked <= known | FILLERS or known <= asked | FILLERS)
    )


def _same_particulars(one: str, other: str) -> bool:
    """The same figures, and no name that the other lacks. Swapped names ask about another direction."""
    names = words.names(one) | words.names(other)
    in_order = [[token for token in words.tokens(text) if token in names] for text in (one, other)]
    return (
        words.figures(one) == words.figures(other)
        and words.codes(one) == words.codes(other)
        and in_order[0] == in_order[1]
    )


def _between_facts(index: Index, old: Lesson, new: Lesson) -> Relation | None:
    asked = words.terms(f"{old.question} {new.question}")
    before, after = (words.asserted(lesson.text) - asked for lesson in (old, new))
    if before & words.denied(new.text) - after:
        return "contradicts"
    if before and before == after and words.denied(old.text) == words.denied(new.text):
        return "repeats"
    # A comment that raises another point adds to the old one, whatever figures it has.
    plain_old, plain_new = (words.without_verdict(one.text, one.question) for one in (old, new))
    same_point = bool(before & after or len(after) <= BRIEF or plain_new != new.text or new.answer)
    figures_before, figures_after = (set(filter(words.is_number, said)) for said in (before, after))
    if same_point and figures_before - figures_after and figures_after - figures_before:
        return "contradicts"
    contradiction, entailment = _both_ways(index, plain_old, plain_new).T
    nested = before & after and (after <= before or (before <= after and len(after - before) <= BRIEF))
    if figures_after <= figures_before and (entailment[0] >= SURE or (nested and contradiction.max() < 0.5)):
        return "repeats"
    # A question has one answer, however many comments it has.
    return "contradicts" if (same_point and contradiction.min() >= 0.5) or (old.answer and new.answer) else None


def _between_rules(index: Index, old: Lesson, new: Lesson) -> Relation | None:
    contradiction, entailment = _both_ways(index, old.text, new.text).T
    if entailment.min() >= 0.5:
        return "repeats"
    same_scope = (
        new.reach == "always"
        or words.tokens(old.question) == words.tokens(new.question)
        or len(words.terms(old.text) & words.terms(new.text)) >= 2
    )
    return "contradicts" if same_scope and contradiction.min() >= SURE else None


def _both_ways(index: Index, one: str, other: str) -> np.ndarray:
    return index.encoder.relate([(one, other), (other, one)])
