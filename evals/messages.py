"""Is a message in the chat box rightly taken as a correction, or as a question?

python -m evals.messages [tuning|validation|test]
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from reflexion_ui import thresholds
from reflexion_ui.agent import follow_ups
from reflexion_ui.bench import cases
from reflexion_ui.bench.statistics import share
from reflexion_ui.core.turns import Exchange
from reflexion_ui.system.reflexion_system import ReflexionSystem


def measure(system: ReflexionSystem, split: str) -> Iterator[str]:
    taken: dict[str, dict[str, list[bool]]] = {
        way: {"corrections": [], "others": []} for way in ("the model's Yes or No", "the classifier alone")
    }
    with_model, alone = taken.values()
    for row in cases.read_rows(Path(__file__).parent / "cases" / f"messages-{split}.jsonl"):
        last = Exchange(question=row["question"], answer=row["answer"])
        for kind in ("corrections", "others"):
            for message in row[kind]:
                score = system.memory.reader().correction_score(message)
                with_model[kind].append(follow_ups.is_correction(system.engine.judge(), last, message, score))
                alone[kind].append(score >= thresholds.SURE_CORRECTION)
    yield "| decided by | corrections taken as such | other messages taken for corrections |\n|---|---|---|"
    for way, kinds in taken.items():
        yield f"| {way} | {share(kinds['corrections'])} | {share(kinds['others'])} |"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ReflexionSystem(data_dir=folder) as opened:
        print(*measure(opened, sys.argv[1] if sys.argv[1:] else "test"), sep="\n")
