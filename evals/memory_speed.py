"""Times recall and a saved vote with 10,000 lessons and 1,000 conversations.

    python -m evals.memory_speed HALLUEDIT.jsonl

The lessons are that file's facts, filled up with look-alike questions on numbered products.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from evals import large_memory
from reflexion_ui.bench.cases import read_cases
from reflexion_ui.system.reflexion_system import ReflexionSystem


def timed(name: str, calls: list[tuple[Any, ...]]) -> None:
    times = []
    for call, *arguments in calls:
        start = time.perf_counter()
        call(*arguments)
        times.append(1000 * (time.perf_counter() - start))
    print(f"{name}: median {np.median(times):.0f} ms, 95th percentile {np.percentile(times, 95):.0f} ms")


def main(halluedit: Path) -> None:
    cases = read_cases(halluedit)
    questions = (
        [case.reworded for case in cases[:40]] + [case.near_miss for case in cases[40:60]] + large_memory.questions(40)
    )

    with tempfile.TemporaryDirectory() as folder, ReflexionSystem(data_dir=folder) as system:
        large_memory.fill(system, [(case.question, case.expect) for case in cases])
        timed("recall, without the check", [(system.recall, question, False) for question in questions])
        timed("saved vote", [(system.feedback_stream, turn.best.id, "up") for turn in system.store.turns()[::10]])
        timed("opening", [(lambda: ReflexionSystem(data_dir=folder),)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
