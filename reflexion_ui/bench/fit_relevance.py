"""Fits the weights in reflexion_ui/memory/relevance.json, and prints how they do under cross-validation.

    python benchmarks/fit_relevance.py HALLUEDIT.jsonl [MORE-HARD-CASES.jsonl ...]

Only HalluEditBench's tuning split and the *-tuning files are read.
"""

import json
import sys
import tempfile
import zlib
from collections import Counter
from pathlib import Path

import numpy as np

from reflexion_ui import ReflexionSystem, words
from reflexion_ui.bench.cases import read_cases, read_rows
from reflexion_ui.memory import recall, relevance
from reflexion_ui.records import Lesson

CASES = Path(__file__).parent / "cases"
HALLUEDIT_CASES = 300
AGAINST = {"particular_dropped", "particular_swapped", "negation_differs", "contradicts", "is_contradicted"}
# How much each group of pairs counts for each model, where that is not 1.
EMPHASIS = {
    "cheap": {},
    "rewords": {("halluedit", True): 1.5, ("halluedit", False): 2, ("hard", True): 3, ("apply", True): 0},
    "applies": {("halluedit", False): 2, ("halluedit", True): 0, ("hard", True): 0, ("apply", True): 1.5},
}


def labelled_pairs(halluedit, hard_files):
    tuning = [case for case in read_cases(halluedit) if case.within("tuning")][:HALLUEDIT_CASES]
    hard = [case for file in [CASES / "hard-tuning.jsonl", *hard_files] for case in read_cases(file)]
    lessons = [Lesson(question=case.question, comment=case.comment) for case in tuning + hard]
    for lesson, case in zip(lessons, tuning + hard, strict=True):
        group = "hard" if case in hard else "halluedit"
        yield group, True, lesson, case.reworded
        yield group, False, lesson, case.near_miss
        if group == "hard":  # either wording may be the one that was corrected
            reverse = Lesson(question=case.reworded, comment=case.comment)
            yield group, True, reverse, case.question
            yield group, False, reverse, case.near_miss
    for row in read_rows(CASES / "apply-tuning.jsonl"):
        yield from (("apply", True, Lesson(**lesson), row["question"]) for lesson in row["lessons"])
        yield from (("apply", False, Lesson(**row["lessons"][0]), question) for question in row["unrelated"])


def strangers(index, pairs):
    """Each question against the nearest lesson on another subject, as a full memory would offer it."""
    lessons = [lesson for group, label, lesson, _ in pairs if label and group == "halluedit"]
    for group, _, own, question in pairs[::3]:
        others = [lesson for lesson in lessons if not words.names(lesson.question) & words.names(own.question)]
        for lesson in recall.candidates(index, question, index.encoder.embed([question])[0], others)[:1]:
            if lesson != own and group == "halluedit":
                yield "strangers", False, lesson, question


def fit(signs, labels, weights, against):
    """A sign that can only speak against a lesson is left out if the data would have it speak for one."""
    used = np.ones(signs.shape[1], dtype=bool)
    while (wrong := against & ((found := logistic(signs * used, labels, weights)) > 0)).any():
        used &= ~wrong
    return found


def logistic(signs, labels, weights):
    found = np.zeros(signs.shape[1])
    for _ in range(25):  # Newton's method, with a little shrinkage
        chance = 1 / (1 + np.exp(-signs @ found))
        curvature = (signs.T * weights * chance * (1 - chance)) @ signs + 0.2 * np.eye(len(found))
        found -= np.linalg.solve(curvature, signs.T @ (weights * (chance - labels)) + 0.2 * found)
    return found


def main(halluedit, *hard_files):
    with tempfile.TemporaryDirectory() as folder, ReflexionSystem(data_dir=folder) as system:
        index = system.memory.index()
        pairs = list(labelled_pairs(halluedit, hard_files))
        pairs += list(strangers(index, pairs))
        cheap = [relevance.cheap_signs(index, q, index.encoder.embed([q])[0], [lesson])[0] for *_, lesson, q in pairs]
        inferred = [relevance.inferred_signs(index, q, [lesson])[0] for *_, lesson, q in pairs]

    groups = [pair[:2] for pair in pairs]
    sizes = Counter(groups)
    labels = np.array([label for _, label in groups], dtype=float)
    folds = np.array([zlib.crc32(lesson.comment.encode()) % 8 for *_, lesson, _ in pairs])
    result, held_out = {}, {}
    for name, emphasis in EMPHASIS.items():
        rows = cheap if name == "cheap" else [a | b for a, b in zip(cheap, inferred, strict=True)]
        if name == "rewords":  # how a question opens says nothing about whether it means the same
            rows = [{sign: value for sign, value in row.items() if sign != "asks_for_a_thing"} for row in rows]
        signs = np.array([list(row.values()) for row in rows])
        against = np.array([sign in AGAINST for sign in rows[0]])
        weights = np.array([emphasis.get(group, 1) * len(pairs) / len(sizes) / sizes[group] for group in groups])
        result[name] = dict(zip(rows[0], fit(signs, labels, weights, against).round(2).tolist(), strict=True))
        held_out[name] = np.zeros(len(pairs))
        for held in (folds == fold for fold in range(8)):
            held_out[name][held] = 1 / (
                1 + np.exp(-signs[held] @ fit(signs[~held], labels[~held], weights[~held], against))
            )

    best = np.maximum(held_out["rewords"], held_out["applies"])
    plausible = np.array([not relevance.plainly_other(lesson, question) for *_, lesson, question in pairs])
    recalled = plausible & (held_out["cheap"] >= relevance.HOPELESS) & (best >= recall.RELEVANT)
    for group, size in sizes.items():
        count = sum(hit for hit, other in zip(recalled, groups, strict=True) if other == group)
        print(f"{group[0]}, should {'' if group[1] else 'not '}be recalled: {count} of {size} were")
    Path(relevance.__file__).with_suffix(".json").write_text(json.dumps(result, indent=2) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
