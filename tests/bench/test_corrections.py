import json

import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.bench.grading import mentions
from reflexion_ui.bench.statistics import wilson
from reflexion_ui.cli import main
from tests.conftest import CORRECTION, REWORDED, WARRANTY

CASE = {
    "question": WARRANTY,
    "comment": CORRECTION,
    "expect": "37",
    "reworded": REWORDED,
    "near_miss": "What is the warranty on the X300?",
}


def bench(tmp_path, rows, *flags):
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return main(["bench", "corrections", str(tmp_path / "cases.jsonl"), *flags])


@pytest.mark.parametrize(
    ("text", "value", "found"),
    [
        ("A 37-month term", "37", True),
        ("137 or 37.5", "37", False),
        ("in new york.", "New York", True),
        ("Parisian", "Paris", False),
        ("Two Gothic sculptures", "gothic sculpture", True),
        ("for twelve months", "12", True),
    ],
)
def test_only_whole_tokens_match(text, value, found):
    assert mentions(text, value) == found


def test_the_interval_is_wilsons():
    assert wilson(85, 100) == pytest.approx((0.767, 0.907), abs=1e-3)
    assert wilson(0, 32) == pytest.approx((0, 0.107), abs=1e-3)


def test_transfer_and_leak_are_counted_and_a_second_run_resumes(model, tmp_path, capsys):
    rows = [CASE, CASE | {"question": "Is it 37 months?"}]
    bench(tmp_path, rows)
    table = capsys.readouterr().out
    assert "| this memory | 1 of 1 (21-100%) | 0 of 1 (0-79%) |" in table
    assert "| no memory | 0 of 1 (0-79%) | 0 of 1 (0-79%) |" in table
    assert "| right lesson forced in | 1 of 1 (21-100%) | 1 of 1 (21-100%) |" in table

    model.prompts.clear()
    bench(tmp_path, rows)
    assert (capsys.readouterr().out, model.prompts, ReflexionSystem().lessons()) == (table, {}, [])


def test_cases_that_apply_a_lesson(model, tmp_path, capsys):
    lessons = [{"question": WARRANTY, "comment": CORRECTION}]
    bench(tmp_path, [{"lessons": lessons, "question": question} for question in (REWORDED, "Who wrote Emma?")])
    assert "recalled in 1 of 2" in capsys.readouterr().out


def test_a_missing_field_is_named(model, tmp_path, capsys):
    assert bench(tmp_path, [{"question": "?"}]) == 1
    assert "lacks 'comment'" in capsys.readouterr().err
