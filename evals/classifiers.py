"""Do the small classifiers beat a constant guess, on texts that are unlike their examples?

    python -m evals.classifiers

Each is asked as the app asks it, with its cut-offs. A comment's reach is tried on other benchmarks' cases.
"""

import json
from collections.abc import Callable, Iterator

from evals.score_sets import CASES
from reflexion_ui.bench import cases
from reflexion_ui.bench.cases.carry_over import shipped
from reflexion_ui.bench.harness import scratch_system
from reflexion_ui.bench.statistics import share
from reflexion_ui.memory.comments import Reader


def measure(reader: Reader) -> Iterator[str]:
    guesses: dict[str, Callable[[str], str]] = {
        "comment": reader.reach,
        "message": lambda text: "follow_up" if reader.is_follow_up(text) else "other",
        "task": reader.kind_of_question,
        "intent": reader.intent,
        "request": lambda text: "forget" if reader.asks_to_forget(text) else "other",
        "span": lambda text: "temporary" if reader.is_temporary(text) else "lasting",
        "about": lambda text: "document" if reader.is_about_a_document(text) else "other",
        "reply": lambda text: "polar" if reader.is_yes_or_no(text) else "other",
        "question": lambda text: "closed" if reader.takes_yes_or_no(text) else "open",
    }
    tables = {"comment": _comments(), **json.loads((CASES / "classifiers.json").read_bytes())}
    yield "| classifier | right | the best constant guess |\n|---|---|---|"
    for table, classes in tables.items():
        right = [guesses[table](text) == name for name, texts in classes.items() for text in texts]
        yield f"| `{table}` | {share(right)} | {max(map(len, classes.values()))} |"


def _comments() -> dict[str, list[str]]:
    corrections = shipped("test").corrections
    return {
        "question": [row["comment"] for row in cases.read_rows(CASES / "hard-test.jsonl")],
        "kind": [one.comment for one in corrections if one.kind != "person"],
        "person": [one.comment for one in corrections if one.kind == "person"],
    }


if __name__ == "__main__":
    with scratch_system() as system:
        print(*measure(system.memory.reader()), sep="\n")
