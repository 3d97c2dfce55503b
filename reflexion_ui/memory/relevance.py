"""Tells a rewording from a near miss.

Similarity cannot: "What colour is the X200?" is nearer to "What is the warranty on the X200?" than a loose rewording
is. So for such close calls a small network weighs more features. `bench/fit_relevance.py` fits it.
"""

import difflib
import itertools
import json
import math
from collections.abc import Sequence
from importlib import resources

import numpy as np

from reflexion_ui.core import values
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.memory.index import Index

CLOSE = 0.5  # the similarity from which a question may owe it to shared words alone
Network = dict[str, np.ndarray]
NETWORK: Network = {
    name: np.array(weights)
    for name, weights in json.loads((resources.files(__package__) / "relevance.json").read_text()).items()
}


def is_close_call(known: str, asked: str, similarity: float) -> bool:
    """Near misses are alike in their words. A question that is alike without them means the same."""
    return similarity >= CLOSE and (bool(_shared_names(known, asked)) or values.worded_alike(known, asked))


def features(index: Index, question: str, vector: np.ndarray, lessons: Sequence[Lesson]) -> np.ndarray:
    """A row for each lesson. None of them depends on the language."""
    inferred = index.encoder.relate([(lesson.question, question) for lesson in lessons]).clip(1e-3, 1 - 1e-3)
    asked, exact = values.search_terms(question), set(values.exact(question))
    rows = []
    for lesson, (contradiction, entailment) in zip(lessons, np.log(inferred / (1 - inferred)).tolist(), strict=True):
        known, known_exact = values.search_terms(lesson.question), set(values.exact(lesson.question))
        matcher = difflib.SequenceMatcher(None, values.tokens(lesson.question)[:60], values.tokens(question)[:60])
        run = matcher.find_longest_match()
        asks, answers = index.similarity(index.vectors([lesson.question, lesson.says]) @ vector)
        apart = apart_from_names(index, lesson.question, question)
        rows.append(
            [
                asks,
                answers,
                apart is not None,
                asks if apart is None else apart,
                contradiction,
                entailment,
                len(known & asked) / (len(known) or 1),
                math.log1p(min(len(asked - known), 12)),
                math.log1p(len("".join(values.tokens(lesson.question)[run.a : run.a + run.size]).encode())),
                bool(known_exact & exact),
                bool(known_exact - exact),
                bool(exact - known_exact - set(values.exact(lesson.says))),
            ]
        )
    return np.array(rows, float)


def apart_from_names(index: Index, known: str, asked: str) -> float | None:
    """If two questions name the same thing, how alike they are in what they ask about it."""
    if not (shared := _shared_names(known, asked)):
        return None
    one, other = index.encoder.embed([_without(shared, text) for text in (known, asked)])
    return float(index.similarity(one @ other))


def _shared_names(known: str, asked: str) -> set[str]:
    named = values.names(known) | {token for token in values.exact(known) if values.kind(token) == "identifier"}
    return named & set(values.tokens(asked))


def _without(names: set[str], text: str) -> str:
    runs = itertools.groupby(text.split(), key=lambda word: bool(names.intersection(values.tokens(word))))
    return " ".join("X" if named else " ".join(words) for named, words in runs)


def chances(rows: np.ndarray, network: Network = NETWORK) -> np.ndarray:
    """That each lesson bears on the question. Under 0.5, it is a near miss."""
    hidden = np.tanh((rows - network["mean"]) / network["spread"] @ network["hidden"] + network["hidden_bias"])
    return 1 / (1 + np.exp(-(hidden @ network["output"] + network["bias"])))
