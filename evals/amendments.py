"""After a correction in other words, does the older question get the new answer, and a neighbour keep its own?

    python -m evals.amendments PAIRS.jsonl

The model is the one that the settings name, as in REFLEXION_MODEL. Its replies are kept, so a run resumes.
"""

import itertools
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from reflexion_ui.bench.cases import mentions, read_rows
from reflexion_ui.bench.replay import keep_replies
from reflexion_ui.bench.statistics import share
from reflexion_ui.core.events import Answered, Working
from reflexion_ui.core.turns import Turn
from reflexion_ui.system.reflexion_system import ReflexionSystem

ANSWER_TOKENS, JOBS = 32, 10


def play(system: ReflexionSystem, pair: dict[str, Any]) -> dict[str, Any]:
    """The older lesson is taught. The later question is asked and corrected, and then the older one is asked."""
    system.teach(pair["question"], pair["answer"])
    turn = _first_answer(system, pair["later_question"])
    run = system.feedback_stream(turn.best.id, comment=pair["later_answer"])
    for event in run:
        if isinstance(event, Working) and event.part == "reflection":
            run.stop()  # the reflection and the retry change no lesson
    amended, answer = any(one.amends for one in system.lessons()), _first_answer(system, pair["question"]).answer
    return pair | {"recalled": bool(turn.lessons), "amended": amended, "reply": answer}


def main(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, ReflexionSystem(data_dir=folder) as owner:
        keep_replies(owner)
        settings: dict[str, Any] = {"data_dir": folder, "temperature": 0, "max_tokens": ANSWER_TOKENS}

        def alone(number: int, pair: dict[str, Any]) -> dict[str, Any]:
            system = ReflexionSystem(user=str(number), engine=owner.engine, **settings)
            result = play(system, pair)
            system.memory.close()
            print(json.dumps(result, ensure_ascii=False), file=sys.stderr, flush=True)
            return result

        with ThreadPoolExecutor(JOBS) as pool:
            results = list(pool.map(alone, itertools.count(), read_rows(path)))
    changed = [mentions(one["reply"], one["new"]) for one in results if one["truth"] == "changed"]
    kept = [
        mentions(one["reply"], one["old"]) and not mentions(one["reply"], one["new"])
        for one in results
        if one["truth"] == "both hold"
    ]
    print(f"A changed fact gets the new answer in {share(changed)}. A neighbour keeps its own in {share(kept)}.")


def _first_answer(system: ReflexionSystem, question: str) -> Turn:
    run = system.ask_stream(question)
    for event in run:
        if isinstance(event, Answered):
            run.stop()
    return run.turn


if __name__ == "__main__":
    main(Path(sys.argv[1]))
