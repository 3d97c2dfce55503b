"""Does recall learn from votes? Live users' messages meet a FAQ, and a person reacts to each. No chat model takes part.

    python -m evals.stream FOLDER BOT...

The folder has HINT3's files, such as curekart_train.csv and curekart_test.csv.
"""

import csv
import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reflexion_ui.bench.harness import scratch_system
from reflexion_ui.bench.statistics import share
from reflexion_ui.core.record import new_id
from reflexion_ui.system.reflexion_system import ReflexionSystem

MESSAGES, SHUFFLES = 390, 4
WRONG = 0.1
CUT_OFFS = np.arange(0.6, 0.96, 0.01)

Message = tuple[str, str]
"""A message's text and its label."""


class Outcome(NamedTuple):
    score: float
    right: bool
    """Whether the first lesson is the right one."""
    answerable: bool
    recalled: bool


def by_vote(system: ReflexionSystem, faq: dict[str, str], messages: Sequence[Message]) -> list[Outcome]:
    """A right lesson is approved, and a wrong one refused. A missed answer is then taught, as a lesson of its own."""
    answers = {label: f"#{number}" for number, label in enumerate(faq)}  # the set has none, and a label is a hint
    for label, question in faq.items():
        system.teach(question, answers[label])
    outcomes = []
    for text, label in messages:
        first = next(iter(system.recall(text, check=False)), None)
        right = first is not None and first.text == answers.get(label)
        vote = next((match.vote for match in system.memory.consider(text) if match.lesson == first), 0)
        outcomes.append(Outcome(vote, right, label in faq, first is not None))
        if first:
            system.memory.wordings.add(first.id, [text], confirms=right)
        if label in faq and not right:
            system.teach(text, answers[label])
    return outcomes[len(messages) // 2 :]


def by_cosine(
    vectors: dict[str, np.ndarray], faq: dict[str, str], messages: Sequence[Message], cut_off: float
) -> list[Outcome]:
    """What other products do: the nearest question answers, and each corrected one is added."""
    labels, known, outcomes = list(faq), [vectors[question] for question in faq.values()], []
    for text, label in messages:
        cosines = np.einsum("ij,j->i", known, vectors[text])
        recalled = bool(cosines.max() >= cut_off)
        right = recalled and labels[cosines.argmax()] == label
        outcomes.append(Outcome(cosines.max(), right, label in faq, recalled))
        if label in faq and not right:
            labels.append(label)
            known.append(vectors[text])
    return outcomes[len(messages) // 2 :]


def with_few_wrong(outcomes: Sequence[Outcome]) -> list[bool]:
    """For each answerable message, whether it is right at the lowest cut-off that leaves a tenth of all wrong."""
    wrong = sorted((one.score for one in outcomes if one.recalled and not one.right), reverse=True)
    allowed = int(WRONG * len(outcomes))
    cut_off = wrong[allowed] if len(wrong) > allowed else -np.inf
    return [one.right and one.score > cut_off for one in outcomes if one.answerable]


def measure(owner: ReflexionSystem, folder: Path, bot: str) -> Iterator[str]:
    faq = {label: text for text, label in reversed(_rows(folder / f"{bot}_train.csv"))}  # each label's first wording
    test = _rows(folder / f"{bot}_test.csv")
    streams = [random.Random(seed).sample(test, min(MESSAGES, len(test))) for seed in range(SHUFFLES)]
    voted = []
    for messages in streams:
        system = ReflexionSystem(data_dir=owner.settings.data_dir, user=new_id(), engine=owner.engine)
        voted += by_vote(system, faq, messages)
        system.memory.close()  # closing the system would let go of the shared embedder

    texts = list({*faq.values(), *(text for messages in streams for text, _ in messages)})
    vectors = dict(zip(texts, owner.engine.encoder().embed(texts), strict=True))
    runs = ([one for messages in streams for one in by_cosine(vectors, faq, messages, cut)] for cut in CUT_OFFS)
    vote, cosine = share(with_few_wrong(voted)), share(max(map(with_few_wrong, runs), key=sum))
    yield f"{bot}, right at {WRONG:.0%} wrong: the vote {vote}, cosine at its best cut-off {cosine}."
    right = [one.right for one in voted if one.answerable]
    wrong = [one.recalled and not one.right for one in voted]
    yield f"At the app's own cut-offs: right {share(right)}, wrong {share(wrong)}."


def _rows(path: Path) -> list[Message]:
    with path.open(encoding="utf-8", newline="") as file:
        return [(row["sentence"].strip(), row["label"]) for row in csv.DictReader(file) if row["sentence"].strip()]


if __name__ == "__main__":
    with scratch_system() as opened:
        for name in sys.argv[2:]:
            print(*measure(opened, Path(sys.argv[1]), name), sep="\n", flush=True)
