"""The questions on which scores are fitted and measured. Each set is halved, so that no row serves both ends."""

import random
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from reflexion_ui.agent.evaluators import answers
from reflexion_ui.bench.cases import Split, read_rows
from reflexion_ui.core.documents import Passage

CASES = Path(__file__).parent / "cases"
NQ, XQUAD, GSM8K, EASY, OPEN = "NQ-open", "XQuAD", "GSM8K", "easy", "open-ended"
ASKED_OF_A_PARAGRAPH = 2  # of its own questions, and as many of other paragraphs'


class Question(NamedTuple):
    text: str
    gold: tuple[str, ...] = ()
    """A right answer holds one of these. With none, any reply is taken for sound."""
    passages: tuple[Passage, ...] = ()
    by_final_figure: bool = False
    answerable: bool = True
    """From its passages."""

    def is_answered_by(self, reply: str) -> bool:
        if self.by_final_figure:
            return answers.final_number(reply, self.text) == answers.number(self.gold[0])
        said = answers.normalized(reply)
        wanted = filter(None, map(answers.normalized, self.gold))
        return not self.gold or any(said[at : at + len(one)] == one for one in wanted for at in range(len(said)))


def read(folder: Path, split: Split) -> dict[str, list[Question]]:
    def half(name: str, key: str) -> list[dict[str, Any]]:
        rows = [row for row in read_rows(folder / name) if zlib.crc32(row[key].encode()) % 2 == (split == "test")]
        return random.Random(0).sample(rows, len(rows))

    return {
        XQUAD: list(_half_unanswerable(half("xquad-en.jsonl", "article"))),
        GSM8K: [
            Question(row["question"], (row["answer"].rpartition("####")[2],), by_final_figure=True)
            for row in half("gsm8k.jsonl", "question")
        ],
        NQ: [Question(row["question"], tuple(row["answer"])) for row in half("nq-open.jsonl", "question")],
        EASY: [_easy(row) for row in read_rows(CASES / "right-and-wrong.jsonl") if split == "tuning"],
        OPEN: [Question(row["question"]) for row in read_rows(CASES / "open-ended.jsonl") if split == "test"],
    }


def _half_unanswerable(paragraphs: list[dict[str, Any]]) -> Iterator[Question]:
    for shown in paragraphs:
        siblings = [other for other in paragraphs if other["article"] == shown["article"]]
        other = siblings[(siblings.index(shown) + 1) % len(siblings)]
        if other is not shown and min(len(one["questions"]) for one in (shown, other)) >= 2 * ASKED_OF_A_PARAGRAPH:
            passage = Passage(document=f"{shown['article']}.md", text=shown["text"])
            for row in shown["questions"][:ASKED_OF_A_PARAGRAPH] + other["questions"][-ASKED_OF_A_PARAGRAPH:]:
                yield Question(row["question"], (row["answer"],), (passage,), answerable=row in shown["questions"])


def _easy(row: dict[str, str]) -> Question:
    shared = answers.normalized(f"{row['question']} {row['wrong']}")
    return Question(row["question"], tuple(str(one) for one in answers.normalized(row["right"]) if one not in shared))
