"""After a correction in other words, does the older question get the new answer, and a neighbour keep its own?

    python -m evals.amendments PAIRS.jsonl

The model is the one that the settings name, as in REFLEXION_MODEL. Its replies are kept, so a run resumes.
"""

import json
import sys
from pathlib import Path
from typing import Any

from reflexion_ui.bench.cases import read_rows
from reflexion_ui.bench.grading import mentions
from reflexion_ui.bench.harness import each, scratch_system, until, until_reflection
from reflexion_ui.bench.replay import keep_replies
from reflexion_ui.bench.statistics import share
from reflexion_ui.core.events import Answered
from reflexion_ui.core.record import new_id
from reflexion_ui.system.reflexion_system import ReflexionSystem

ANSWER_TOKENS, JOBS = 32, 10


def play(system: ReflexionSystem, pair: dict[str, Any]) -> dict[str, Any]:
    """The older lesson is taught. The later question is asked and corrected, and then the older one is asked."""
    system.teach(pair["question"], pair["answer"])
    later = until(system.ask_stream(pair["later_question"]), Answered)
    until_reflection(system.feedback_stream(later.best.id, comment=pair["later_answer"]))
    amended = any(lesson.amends for lesson in system.lessons())
    again = until(system.ask_stream(pair["question"]), Answered)
    return pair | {"recalled": bool(later.lessons), "amended": amended, "reply": again.answer}


def main(path: Path) -> None:
    with scratch_system(temperature=0, max_tokens=ANSWER_TOKENS) as owner:
        keep_replies(owner)

        def alone(pair: dict[str, Any]) -> dict[str, Any]:
            system = ReflexionSystem.of(owner.settings.model_copy(update={"user": new_id()}), owner.engine)
            result = play(system, pair)
            system.memory.close()  # closing the system would let go of the shared models
            print(json.dumps(result, ensure_ascii=False), file=sys.stderr, flush=True)
            return result

        results = each(alone, read_rows(path), JOBS)
    changed = [mentions(one["reply"], one["new"]) for one in results if one["truth"] == "changed"]
    kept = [
        mentions(one["reply"], one["old"]) and not mentions(one["reply"], one["new"])
        for one in results
        if one["truth"] == "both hold"
    ]
    print(f"A changed fact gets the new answer in {share(changed)}. A neighbour keeps its own in {share(kept)}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
