import json

import pytest

from reflexion_ui.bench import learning
from reflexion_ui.bench.cases.faq import Faq
from reflexion_ui.cli import main
from tests.conftest import REWORDED, WARRANTY

LESSONS = [{"id": "warranty", "question": "Warranty?", "answer": "It is covered for 37 months."}]
OFF_TOPIC = {"text": "who won the cup in 1966", "lesson": None}


def faq(*questions):
    return {"lessons": LESSONS, "queries": [*({"text": one, "lesson": "warranty"} for one in questions), OFF_TOPIC]}


class Says:
    def __init__(self, *answers):
        self.answers, self.corrected = list(answers), []

    def answer(self, question):
        return self.answers.pop(0)

    def correct(self, question, answer):
        self.corrected.append(question)


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [("The X200 is covered for 37 months.", "right"), ("It is covered for 12 months.", "wrong"), (None, "declined")],
)
def test_the_person_corrects_what_is_not_right_and_is_in_the_faq(answer, verdict):
    desk = Says(answer, "England.")
    replies = learning.play(desk, Faq.model_validate(faq(WARRANTY)), jobs=1)
    assert [one.verdict for one in replies] == [verdict, "wrong"]
    assert desk.corrected == ([] if verdict == "right" else [WARRANTY])


def test_one_correction_serves_the_next_question_unless_there_is_no_memory(model, tmp_path, capsys):
    (tmp_path / "faq.json").write_text(json.dumps(faq(WARRANTY, REWORDED)))
    files = ["--plot", str(tmp_path / "curve.html"), "-o", str(tmp_path / "replies.jsonl")]
    assert main(["bench", "learning", str(tmp_path / "faq.json"), *files]) == 0
    rows = [json.loads(line) for line in (tmp_path / "replies.jsonl").read_text().splitlines()]

    def of(name):
        return [(row["verdict"], row["corrections"], row["known"]) for row in rows if row["by"] == name][:2]

    assert of(learning.MEMORY) == of(learning.COSINE) == [("declined", 0, False), ("right", 1, True)]
    assert of(learning.NO_MEMORY) == [("declined", 0, False), ("declined", 1, True)]
    assert "| no memory | 0 of 3" in capsys.readouterr().out
    assert "Questions graded" in (tmp_path / "curve.html").read_text()
