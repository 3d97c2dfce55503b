"""Fits the network in reflexion_ui/memory/relevance.json, and prints how it does under cross-validation.

    python -m reflexion_ui.bench.fit_relevance HALLUEDIT.jsonl MORE-HARD-CASES.jsonl FAQ.json [FAQ.json ...]

Only the tuning half of HalluEditBench and of each FAQ's queries is read, with the *-tuning files.
"""

import json
import random
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reflexion_ui.bench import recall
from reflexion_ui.bench.cases import read_cases, read_rows
from reflexion_ui.core import values
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.memory import relevance
from reflexion_ui.memory.relevance import Network
from reflexion_ui.system import ReflexionSystem

CASES = Path(__file__).parent / "cases"
HALLUEDIT_CASES, HIDDEN, FOLDS = 150, 12, 5
EMPHASIS = {
    ("faq", True): 2.5,
    ("loose", True): 3,
    ("halluedit", False): 2,
    ("apply", False): 0.5,
    ("loose", False): 0.5,
}


class Pair(NamedTuple):
    group: str
    bears: bool
    lesson: Lesson
    question: str


def labelled_pairs(halluedit: Path, hard: Path, faqs: Sequence[Path]) -> Iterator[Pair]:
    groups = {
        "halluedit": [case for case in read_cases(halluedit) if case.within("tuning")][:HALLUEDIT_CASES],
        "hard": read_cases(CASES / "hard-tuning.jsonl") + read_cases(hard),
    }
    for group, cases in groups.items():
        for case in cases:
            lesson = Lesson(question=case.question, answer=case.comment.removeprefix("No, "))
            yield from (Pair(group, True, lesson, case.reworded), Pair(group, False, lesson, case.near_miss))
            if group == "hard":  # a question that is nearly the same need not be a near miss
                yield Pair("hasty", True, lesson, _in_haste(case.question))
    for group in ("apply", "loose"):
        for row in read_rows(CASES / f"{group}-tuning.jsonl"):
            yield from (Pair(group, True, Lesson(**lesson), row["question"]) for lesson in row["lessons"])
            yield from (Pair(group, False, Lesson(**row["lessons"][0]), question) for question in row["unrelated"])
    for faq in (recall.read_faq(path, "tuning") for path in faqs):
        entries = {entry.id: Lesson(question=entry.question, answer=entry.answer) for entry in faq.lessons}
        yield from (Pair("faq", True, entries[query.lesson], query.text) for query in faq.queries if query.lesson)


def fit(rows: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Network:
    """By gradient descent with momentum, and some weight decay."""
    chance = np.random.default_rng(0)
    scale = {"mean": rows.mean(axis=0), "spread": rows.std(axis=0)}
    inputs = (rows - scale["mean"]) / scale["spread"]
    network = {"hidden": chance.normal(0, 0.3, (rows.shape[1], HIDDEN)), "hidden_bias": chance.normal(0, 0.5, HIDDEN)}
    network |= {"output": chance.normal(0, 0.3, HIDDEN), "bias": np.zeros(1)}
    speed = {name: np.zeros_like(one) for name, one in network.items()}
    for _ in range(1500):
        hidden = np.tanh(inputs @ network["hidden"] + network["hidden_bias"])
        error = (relevance.chances(rows, network | scale) - labels) * weights / weights.sum()
        back = np.outer(error, network["output"]) * (1 - hidden**2)
        slopes = {
            "hidden": inputs.T @ back,
            "hidden_bias": back.sum(axis=0),
            "output": hidden.T @ error,
            "bias": error.sum(),
        }
        for name, slope in slopes.items():
            speed[name] = 0.9 * speed[name] + slope + 0.004 * network[name] * ("bias" not in name)
            network[name] = network[name] - 0.1 * speed[name]
    return network | scale


def main(halluedit: Path, hard: Path, *faqs: Path) -> None:
    pairs = list(labelled_pairs(halluedit, hard, faqs))
    with tempfile.TemporaryDirectory() as folder, ReflexionSystem(data_dir=folder) as system:
        index = system.memory.index()
        index.vectors([text for pair in pairs for text in (pair.question, pair.lesson.question, pair.lesson.says)])
        vectors = [index.vectors([pair.question, pair.lesson.question]) for pair in pairs]
        close = [
            (pair, relevance.features(index, pair.question, asked, [pair.lesson])[0])
            for pair, (asked, known) in zip(pairs, vectors, strict=True)
            if relevance.is_close_call(pair.lesson.question, pair.question, float(index.similarity(asked @ known)))
            if not values.ask_about_others(pair.lesson.question, pair.question, pair.lesson.says)
        ]
    rows, groups = np.array([row for _, row in close]), [pair[:2] for pair, _ in close]
    sizes, labels = Counter(groups), np.array([bears for _, bears in groups], float)
    weights = np.array([EMPHASIS.get(group, 1) / max(sizes[group], 40) for group in groups])
    folds = np.array([zlib.crc32(pair.lesson.question.encode()) % FOLDS for pair, _ in close])
    passed = np.zeros(len(rows), bool)
    for held in (folds == fold for fold in range(FOLDS)):
        passed[held] = relevance.chances(rows[held], fit(rows[~held], labels[~held], weights[~held])) >= 0.5
    for (group, bears), size in sizes.items():
        count = sum(hit for hit, other in zip(passed, groups, strict=True) if other == (group, bears))
        print(f"{group}, close calls that should {'' if bears else 'not '}pass: {count} of {size} did")
    fitted = {name: one.round(3).tolist() for name, one in fit(rows, labels, weights).items()}
    Path(relevance.__file__).with_suffix(".json").write_text(json.dumps(fitted) + "\n")


def _in_haste(question: str) -> str:
    """In lower case, without a short word, and with a letter missing."""
    chance, words = random.Random(question), question.lower().rstrip("?").split()
    for at in chance.sample([at for at, word in enumerate(words) if word.isalpha() and len(word) > 1], 1):
        words[at] = words[at][0] + words[at][2:]
    if short := [word for word in words if word.isalpha() and len(word) <= 3]:
        words.remove(chance.choice(short))
    return " ".join(words)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
