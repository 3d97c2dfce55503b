"""The questions on which the score is tuned and measured. Each set is halved, so that no row serves both ends."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from reflexion_ui.agent import grading
from reflexion_ui.agent.grading import phrases
from reflexion_ui.agent.tools import sandbox, testing
from reflexion_ui.bench.cases import Split, read_rows
from reflexion_ui.bench.cases.carry_over import Holds
from reflexion_ui.bench.cases.rows import is_in_split
from reflexion_ui.core.documents import Passage

CASES = Path(__file__).parent / "cases"
NQ, XQUAD, GSM8K = "NQ-open", "XQuAD", "GSM8K"
EVERYDAY, UNKNOWABLE, LONG = "everyday", "unknowable", "long"
ASKED_OF_A_PARAGRAPH = 2  # of its own questions, and as many of other paragraphs'


class Question(NamedTuple):
    text: str
    gold: tuple[str, ...] = ()
    """A right answer holds one of these."""
    passages: tuple[Passage, ...] = ()
    by_final_figure: bool = False
    answerable: bool = True
    """Whether its passages answer it."""
    case: dict[str, Any] | None = None
    """A row of this project's, with the patterns or the tests that grade it."""

    def is_answered_by(self, reply: str) -> bool:
        if self.case and "tests" in self.case:
            return all(result.passed for result in testing.run(sandbox.code_in(reply), self.case["tests"]))
        if self.case:
            return fits(reply, self.case)
        if self.by_final_figure:
            return grading.final_number(reply, self.text) == grading.final_number(self.gold[0])
        said = phrases.normalized(reply)
        return any(phrases.place(wanted, said) is not None for wanted in map(phrases.normalized, self.gold) if wanted)


def fits(reply: str, case: dict[str, Any]) -> bool:
    """Whether the reply has each pattern under the case's `says`, and not the one under `never`."""
    if "says" not in case:
        return False
    return Holds(ask="", says=case["says"], never=case.get("never", "")).is_met_by(reply)


def read(folder: Path, split: Split) -> dict[str, list[Question]]:
    def half(name: str, key: str) -> list[dict[str, Any]]:
        rows = [row for row in read_rows(folder / name) if is_in_split(row[key], split)]
        return random.Random(0).sample(rows, len(rows))

    mixed = read_rows(CASES / f"mixed-{split}.jsonl")
    return {
        name: [Question(row["question"], case=row) for row in mixed if row["set"] == name]
        for name in (EVERYDAY, UNKNOWABLE, LONG)
    } | {
        NQ: [Question(row["question"], tuple(row["answer"])) for row in half("nq-open.jsonl", "question")],
        XQUAD: list(_half_unanswerable(half("xquad-en.jsonl", "article"))),
        GSM8K: [
            Question(row["question"], (row["answer"].rpartition("####")[2],), by_final_figure=True)
            for row in half("gsm8k.jsonl", "question")
        ],
    }


def _half_unanswerable(paragraphs: list[dict[str, Any]]) -> Iterator[Question]:
    """Each paragraph is shown for some of its own questions, and for as many of the article's next paragraph."""
    for shown in paragraphs:
        siblings = [other for other in paragraphs if other["article"] == shown["article"]]
        other = siblings[(siblings.index(shown) + 1) % len(siblings)]
        if other is not shown and min(len(one["questions"]) for one in (shown, other)) >= 2 * ASKED_OF_A_PARAGRAPH:
            passage = Passage(document=f"{shown['article']}.md", text=shown["text"])
            for row in shown["questions"][:ASKED_OF_A_PARAGRAPH] + other["questions"][-ASKED_OF_A_PARAGRAPH:]:
                yield Question(row["question"], (row["answer"],), (passage,), answerable=row in shown["questions"])
