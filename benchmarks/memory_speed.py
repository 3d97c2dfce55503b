"""Times recall and a saved vote with 10,000 lessons and 1,000 conversations.

    python benchmarks/memory_speed.py HALLUEDIT.jsonl

The lessons are that file's facts, filled up with look-alike questions on numbered products.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from reflexion_ui import ReflexionSystem
from reflexion_ui.bench.cases import read_cases
from reflexion_ui.memory import recall
from reflexion_ui.memory.book import taught
from reflexion_ui.records import Attempt, Conversation, Turn, new_id

LESSONS, CONVERSATIONS, TRIES = 10_000, 1_000, 100
ASPECTS = {
    "warranty on": "How long is the {} covered for?",
    "price of": "How much is the {}?",
    "weight of": "How heavy is the {}?",
}


def timed(name, calls):
    times = []
    for call, *arguments in calls:
        start = time.perf_counter()
        call(*arguments)
        times.append(1000 * (time.perf_counter() - start))
    print(f"{name}: median {np.median(times):.0f} ms, 95th percentile {np.percentile(times, 95):.0f} ms")


def main(halluedit):
    cases = read_cases(halluedit)
    products = ((f"What is the {aspect} the X{n}?", str(n % 97)) for n in itertools.count(100) for aspect in ASPECTS)
    facts = itertools.islice(itertools.chain(((case.question, case.expect) for case in cases), products), LESSONS)
    questions = [case.reworded for case in cases[:40]] + [case.near_miss for case in cases[40:60]]
    questions += [form.format(f"X{100 + 70 * n}") for n, form in zip(range(40), itertools.cycle(ASPECTS.values()))]

    with tempfile.TemporaryDirectory() as folder, ReflexionSystem(data_dir=folder) as system:
        with system.memory.editing() as book:
            for fact in facts:
                book.add(taught(*fact, rivals=()))
        attempts = [Attempt(text="An answer.", finish="complete") for _ in range(CONVERSATIONS)]
        for number, attempt in enumerate(attempts):
            turn = Turn(conversation_id=new_id(), question=f"Question {number}", attempts=(attempt,))
            system.store.save_conversation(Conversation(id=turn.conversation_id, title="Chat", turns=(turn,)))
        timed("first recall, which embeds every lesson", [(system.recall, "Hello")])
        index, lessons = system.memory.index(), system.lessons()

        def candidates(question):
            return recall.candidates(index, question, index.encoder.embed([question])[0], lessons)

        timed("candidates", [(candidates, question) for question in questions])
        timed("whole recall", [(system.recall, question) for question in questions])
        timed("saved vote", [(system.feedback_stream, attempt.id, "up") for attempt in attempts[:TRIES]])
        timed("opening", [(lambda: ReflexionSystem(data_dir=folder),)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
