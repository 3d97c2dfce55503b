"""Whether a fact bears on a question.

Similar wording proves little: the X300's warranty is nearer to the X200's than a true rewording is. So several weak
signs are weighed together, by logistic models that `benchmarks/fit_relevance.py` fits: one for a question that
rewords the lesson's own, one for a question that applies it, and a cheap one that spares the slow signs.
"""

import json
import math
import re
from collections.abc import Sequence
from importlib import resources
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reflexion_ui import words
from reflexion_ui.memory.index import Index
from reflexion_ui.records import Lesson

Signs = dict[str, float]

HOPELESS = 0.03  # under this by the cheap signs, the slow check is not worth its time
ASKS_FOR_A_THING = re.compile(r"\W*(\w+ )?(what|which|who|where|when)\b", re.IGNORECASE)
WEIGHTS: dict[str, Signs] = json.loads((resources.files(__package__) / "relevance.json").read_text())


class Chances(NamedTuple):
    rewords: float = 0
    applies: float = 0


def relevance(index: Index, question: str, vector: np.ndarray, lessons: Sequence[Lesson]) -> list[Chances]:
    asked = words.tokens(question)
    found = {lesson.id: Chances(1, 1) for lesson in lessons if words.tokens(lesson.question) == asked}
    if rest := [lesson for lesson in lessons if lesson.id not in found and not plainly_other(lesson, question)]:
        cheap = zip(rest, cheap_signs(index, question, vector, rest), strict=True)
        hopeful = [(lesson, signs) for lesson, signs in cheap if _weigh(signs, "cheap") >= HOPELESS]
        inferred = inferred_signs(index, question, [lesson for lesson, _ in hopeful])
        for (lesson, signs), more in zip(hopeful, inferred, strict=True):
            found[lesson.id] = Chances(_weigh(signs | more, "rewords"), _weigh(signs | more, "applies"))
    return [found.get(lesson.id, Chances()) for lesson in lessons]


def plainly_other(lesson: Lesson, question: str) -> bool:
    """The question names other model numbers only, or goes the other way."""
    known, asked = words.codes(lesson.question), words.codes(question)
    if known and asked and not asked & (known | words.codes(lesson.text)):
        return True
    there, here = (set(pairwise(words.tokens(text))) for text in (lesson.question, question))
    opposite = {"from": "to", "to": "from"}
    return any((opposite.get(way), place) in here and (way, place) not in here for way, place in there)


def cheap_signs(index: Index, question: str, vector: np.ndarray, lessons: Sequence[Lesson]) -> list[Signs]:
    alone = index.similarity(index.vectors([lesson.question for lesson in lessons]) @ vector)
    whole = index.similarity(index.vectors([f"{lesson.question} {lesson.text}" for lesson in lessons]) @ vector)
    # With the shared subject gone, what is left shows whether the same thing is asked about it.
    remainders = index.encoder.embed(
        [_without(lesson.question, question) for lesson in lessons]
        + [_without(question, lesson.question) for lesson in lessons]
    )
    rest = index.similarity((remainders[: len(lessons)] * remainders[len(lessons) :]).sum(axis=1))
    asked = words.terms(question)
    signs = []
    for lesson, *similarities in zip(lessons, alone.tolist(), whole.tolist(), rest.tolist(), strict=True):
        known = words.terms(lesson.question)
        dropped = _particulars(lesson.question) - asked
        added = _particulars(question) - known - words.terms(lesson.text)
        # "Pico 3 Pro" is another thing than "Pico 3".
        dropped |= {a for a, b in pairwise(words.tokens(question)) if a in _particulars(lesson.question) and b in added}
        signs.append(
            dict(zip(("similar_question", "similar_lesson", "similar_remainder"), similarities, strict=True))
            | {
                "words_kept": len(known & asked) / (len(known) or 1),
                "words_added": math.log1p(
                    min(len(set(words.tokens(question)) - set(words.tokens(lesson.question))), 12)
                ),
                "particular_dropped": float(bool(dropped)),
                "particular_swapped": float(bool(dropped and added)),
                "particular_added": float(bool(added and not dropped)),
                "figure_added": float(bool(words.figures(question) - known and not dropped)),
                "negation_differs": float(_negated(question) != _negated(lesson.question)),
                "has_clauses": float(bool(re.search(r"[,.;]\s", question))),
                "asks_for_a_thing": float(bool(ASKS_FOR_A_THING.match(question))),
                "bias": 1.0,
            }
        )
    return signs


def inferred_signs(index: Index, question: str, lessons: Sequence[Lesson]) -> list[Signs]:
    if not lessons:
        return []
    pairs = [pair for lesson in lessons for pair in ((lesson.question, question), (question, lesson.question))]
    chances = index.encoder.relate(pairs).clip(1e-4, 1 - 1e-4).reshape(len(lessons), 4)
    names = ("contradicts", "entails", "is_contradicted", "is_entailed")
    return [dict(zip(names, row, strict=True)) for row in (np.log(chances / (1 - chances)) / 4).tolist()]


def _weigh(signs: Signs, stage: str) -> float:
    return 1 / (1 + math.exp(-sum(weight * signs[name] for name, weight in WEIGHTS[stage].items())))


def _negated(text: str) -> bool:
    return any(token in ("not", "never", "without") or token.endswith("n't") for token in words.tokens(text))


def _particulars(text: str) -> set[str]:
    return words.names(text) | words.figures(text)


def _without(text: str, other: str) -> str:
    shared = words.terms(other)
    return " ".join(word for word in re.findall(r"\w+", text) if not set(words.tokens(word)) <= shared)
