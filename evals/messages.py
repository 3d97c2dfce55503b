"""Is a message in the chat box rightly taken as a correction, or as a question?

python -m evals.messages [tuning|validation|test]
"""

import sys
from collections.abc import Iterator

from evals.score_sets import CASES
from reflexion_ui import thresholds
from reflexion_ui.agent import follow_ups
from reflexion_ui.bench import cases
from reflexion_ui.bench.harness import scratch_system
from reflexion_ui.bench.statistics import share
from reflexion_ui.core.turns import Exchange
from reflexion_ui.system.reflexion_system import ReflexionSystem


def measure(system: ReflexionSystem, split: str) -> Iterator[str]:
    with_model: dict[str, list[bool]] = {"corrections": [], "others": []}
    alone: dict[str, list[bool]] = {"corrections": [], "others": []}
    for row in cases.read_rows(CASES / f"messages-{split}.jsonl"):
        last = Exchange(question=row["question"], answer=row["answer"])
        for kind in ("corrections", "others"):
            for message in row[kind]:
                score = system.memory.reader().correction_score(message)
                with_model[kind].append(follow_ups.is_correction(system.engine.judge(), last, message, score))
                alone[kind].append(score >= thresholds.SURE_CORRECTION)
    yield "| decided by | corrections taken as such | other messages taken for corrections |\n|---|---|---|"
    for way, taken in (("the model's Yes or No", with_model), ("the classifier alone", alone)):
        yield f"| {way} | {share(taken['corrections'])} | {share(taken['others'])} |"


if __name__ == "__main__":
    with scratch_system() as opened:
        print(*measure(opened, sys.argv[1] if len(sys.argv) > 1 else "test"), sep="\n")
