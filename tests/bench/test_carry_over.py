import json

import pytest

from reflexion_ui.bench.cases.carry_over import read_ifeval, shipped
from reflexion_ui.bench.grading import has
from reflexion_ui.cli import main


@pytest.mark.parametrize("split", ["tuning", "validation", "test"])
def test_no_request_gives_away_the_sign_that_is_looked_for(split):
    cases = shipped(split)
    requests = [request for case in cases.corrections for request in case.not_for]
    assert [(sign, request) for sign in cases.signs for request in requests if has(sign, request)] == []
    assert {(len(case.holds), len(case.not_for)) for case in cases.corrections} == {(2, 2)}


@pytest.mark.real
def test_a_model_that_only_repeats_one_lesson_holds_there_and_leaks_elsewhere(model, capsys, tmp_path):
    default = model._default
    model._default = lambda role, prompt: (
        "Use uv." if role == "actor" and "uv here" in prompt[-1]["content"] else default(role, prompt)
    )
    model.verdicts |= {("applies", "uv here"): True, ("applies", "New request: How do I install React"): False}
    file = tmp_path / "answers.jsonl"
    assert main(["bench", "carry-over", "--split", "tuning", "-o", str(file)]) == 0
    rows = [row for row in map(json.loads, file.read_text().splitlines()) if row["given"] == "this memory"]
    graded = {row["request"]: row.get("holds") or row.get("leaks") for row in rows}
    asked = [graded[f"How do I install {name}?"] for name in ("pandas", "React", "Express")]
    assert asked == [True, [], [r"\buv\b"]]
    assert "| no memory | 2 of 24" in capsys.readouterr().out  # two requests only ask that no meat is named


def test_an_instruction_of_ifeval_is_given_for_one_request_and_checked_on_the_next(model, capsys, tmp_path):
    rows = [
        {
            "instruction_id_list": ["punctuation:no_comma"],
            "prompt": f"{request} Never use commas in your replies.",
            "prompt_without_instruction": request,
        }
        for request in ("Describe Rome.", "Describe Oslo.")
    ]
    (file := tmp_path / "ifeval.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert [(one.question, one.holds[0].ask) for one in read_ifeval(file)][1] == ("Describe Oslo.", "Describe Rome.")
    model.answers(*["Old, big.", "Old and big."] * 2)
    assert main(["bench", "carry-over", "--ifeval", str(file)]) == 0
    assert "holds in 2 of 2 (34-100%). Without memory: 0 of 2" in capsys.readouterr().out
    file.write_text(json.dumps(rows[0] | {"prompt": None}))
    assert main(["bench", "carry-over", "--ifeval", str(file)]) != 0
    assert "not one of IFEval's" in capsys.readouterr().err
