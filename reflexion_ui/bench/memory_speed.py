"""Times recall and a saved vote with 10,000 lessons and 1,000 conversations.

    python benchmarks/memory_speed.py HALLUEDIT.jsonl

The lessons are that file's facts, filled up with look-alike questions on numbered products.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from reflexion_ui.bench import crowd
from reflexion_ui.bench.cases import read_cases
from reflexion_ui.memory import recall
from reflexion_ui.workspace import Workspace


def timed(name, calls):
    times = []
    for call, *arguments in calls:
        start = time.perf_counter()
        call(*arguments)
        times.append(1000 * (time.perf_counter() - start))
    print(f"{name}: median {np.median(times):.0f} ms, 95th percentile {np.percentile(times, 95):.0f} ms")


def main(halluedit):
    cases = read_cases(halluedit)
    questions = [case.reworded for case in cases[:40]] + [case.near_miss for case in cases[40:60]] + crowd.questions(40)

    with tempfile.TemporaryDirectory() as folder, Workspace(data_dir=folder) as system:
        crowd.fill(system, [(case.question, case.expect) for case in cases])
        index, lessons = system.memory.index(), system.lessons()

        def candidates(question):
            return recall.candidates(index, question, index.encoder.embed([question])[0], lessons)

        timed("candidates", [(candidates, question) for question in questions])
        timed("whole recall", [(system.recall, question) for question in questions])
        timed("saved vote", [(system.feedback_stream, turn.best.id, "up") for turn in system.store.turns()[::10]])
        timed("opening", [(lambda: Workspace(data_dir=folder),)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
