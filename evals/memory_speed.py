"""Times recall and a saved vote with 10,000 lessons and 1,000 conversations.

    python -m evals.memory_speed HALLUEDIT.jsonl

The lessons are that file's facts, filled up with look-alike questions on numbered products.
"""

import itertools
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evals.large_data import add_short_conversations, milliseconds
from reflexion_ui.bench.cases import read_cases
from reflexion_ui.bench.harness import scratch_system
from reflexion_ui.memory.editor import taught
from reflexion_ui.system.reflexion_system import ReflexionSystem

LESSONS, CONVERSATIONS = 10_000, 1_000
REWORDED = {
    "warranty on": "How long is the {} covered for?",
    "price of": "How much is the {}?",
    "weight of": "How heavy is the {}?",
}


def main(halluedit: Path) -> None:
    cases = read_cases(halluedit)
    questions = [case.reworded for case in cases[:40]] + [case.near_miss for case in cases[40:60]]
    for number, wording in zip(range(40), itertools.cycle(REWORDED.values())):
        questions.append(wording.format(f"X{100 + 70 * number}"))
    with scratch_system() as system:
        _add_lessons(system, [(case.question, case.expect) for case in cases])
        add_short_conversations(system, CONVERSATIONS)
        _report("recall, without the check", [milliseconds(system.recall, question, False) for question in questions])
        voted_on = system.store.turns()[::10]
        _report("saved vote", [milliseconds(system.feedback_stream, turn.best.id, "up") for turn in voted_on])


def _add_lessons(system: ReflexionSystem, facts: Sequence[tuple[str, str]]) -> None:
    products = ((f"What is the {aspect} the X{n}?", str(n % 97)) for n in itertools.count(100) for aspect in REWORDED)
    with system.memory.editing() as editor:
        for question, answer in itertools.islice(itertools.chain(facts, products), LESSONS):
            editor.add(taught(question, answer, compared=True))
    texts = [text for lesson in system.lessons() for text in (lesson.question, lesson.prompt_text)]
    system.memory.index().vectors(texts)  # so that no timed call has to embed them


def _report(name: str, times: Sequence[float]) -> None:
    print(f"{name}: median {np.median(times):.0f} ms, 95th percentile {np.percentile(times, 95):.0f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
