import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from reflexion_ui import ReflexionError, ReflexionSystem
from reflexion_ui.agent.tools import games
from reflexion_ui.bench import comparison, results, tasks
from reflexion_ui.bench.experiment import Experiment, sample
from reflexion_ui.bench.results import Plan
from reflexion_ui.bench.statistics import paired_interval
from reflexion_ui.cli import main
from reflexion_ui.errors import ModelError
from tests.conftest import REWORDED, WARRANTY

SUMS = [
    {"question": "What is 2 + 2?", "answer": "2 + 2 = <<2+2=4>>4\n#### 4"},
    {"question": "And 900 + 100?", "answer": "#### 1,000"},
]
HUMAN_EVAL = {
    "prompt": 'from typing import List\n\ndef double(x: List[int]):\n    """\n    >>> double(2)\n    4\n    """\n',
    "entry_point": "double",
    "test": "def check(candidate):\n    assert candidate(2) == 4, 'easy'\n    assert candidate(777) == 1554\n",
}
MBPP = {
    "text": "Double it.",
    "test_setup_code": "",
    "test_list": ["assert double(2) == 4", "assert double(777) == 1554"],
}
HOTPOT = {"question": WARRANTY, "answer": "48", "context": [["X200", ["Its warranty", " is 48 months."]]]}


@pytest.fixture
def saved(tmp_path):
    def save(*rows):
        (tmp_path / "tasks.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / "tasks.jsonl"

    return save


def run(system, file, **plan):
    experiment = Experiment(system, "set", tasks.read_tasks(file), Plan(**plan))
    experiment.run()
    return experiment


def standings(experiment):
    return {one.method: one for one in comparison.standings(*results.read(experiment.path))}


def test_the_published_forms_are_read(saved, tmp_path):
    assert [task.checks.expected for task in tasks.read_tasks(saved(*SUMS))] == ["4", "1,000"]
    on_the_hub = HOTPOT | {"context": {"title": ["X200"], "sentences": [["Its warranty", " is 48 months."]]}}
    (tmp_path / "whole.json").write_text(json.dumps([HOTPOT], indent=1))
    assert tasks.read_tasks(saved(on_the_hub)) == tasks.read_tasks(tmp_path / "whole.json")
    assert tasks.read_tasks(saved(HOTPOT))[0].passages[0].text == "Its warranty is 48 months."
    (tmp_path / "set.jsonl.gz").write_bytes(gzip.compress(saved(HUMAN_EVAL).read_bytes()))
    assert tasks.read_tasks(tmp_path / "set.jsonl.gz") == tasks.read_tasks(saved(HUMAN_EVAL))
    sanitized = {"prompt": MBPP["text"], "test_imports": [], "test_list": MBPP["test_list"]}
    assert tasks.read_tasks(saved(sanitized)) == tasks.read_tasks(saved(MBPP))


@pytest.mark.parametrize("name", [name for name in tasks.EXAMPLES if name != "games" or games.available()])
def test_each_example_set_is_found_by_its_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(tasks.read_tasks(Path(name))) >= 6


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([MBPP, {"text": "?"}], "Row 2 of tasks.jsonl lacks 'test_list'"),
        ([MBPP | {"test_list": ["assert (", "assert 1"]}], "Row 1 of tasks.jsonl: The tests are not valid"),
        ([MBPP | {"text": None}], "Row 1 .* text is empty"),
        ([HOTPOT | {"answer": ""}], "Row 1 .* answer is empty"),
        ([HOTPOT, 7], "Row 2 .* is not in its task set's form"),
        ([SUMS[0], {"question": "?"}], "row 2, cannot be used"),
        ([{"colour": "red"}], "no question and answer columns"),
    ],
)
def test_a_faulty_row_is_named(saved, rows, message):
    with pytest.raises(ReflexionError, match=message):
        tasks.read_tasks(saved(*rows))


def test_methods_share_the_first_attempt_and_retry_always_runs(system, model, saved):
    model.answers("5", "4", "6", "7", "1000")  # the first; one by reflexion; two by retry; the second task
    found = standings(run(system, saved(*SUMS), methods=("reflexion",)))
    assert len(model.prompts["actor"]) == 5
    assert {name: one.solved for name, one in found.items()} == {"reflexion": [0.5, 1, 1], "retry": [0.5, 0.5, 0.5]}
    ahead = found["reflexion"]
    assert (ahead.fixed, ahead.broken, ahead.lead) == (1, 0, "+50 (+0 to +100)")
    assert ahead.read > found["retry"].read


def test_a_judge_that_stops_the_run_can_break_an_answer_and_never_sees_the_gold(system, model, saved):
    model.answers("It is 1000.", "It is 9.", "It is 9.")
    system.preferences.change(rubric="Be kind.")
    model.faults("It is 1000.")
    experiment = run(system, saved(SUMS[1]), stop="judge")
    assert [(one.solved, one.broken) for one in standings(experiment).values()] == [([1, 0, 0], 1)] * 2
    assert "gold answer did not" in comparison.report(experiment.setup, experiment.outcomes)
    reports = [comparison.report(experiment.setup.but(tasks=count), experiment.outcomes) for count in (1, 2)]
    assert [comparison.PARTIAL in report for report in reports] == [False, True]
    unrun = [one.but(right=[None] * len(one.right)) if one.method == "retry" else one for one in experiment.outcomes]
    assert comparison.report(experiment.setup, unrun).endswith("counts as wrong: 1 by retry.")
    assert "1,000" not in model.everything()


@pytest.mark.parametrize("row", [HUMAN_EVAL, MBPP])
def test_the_tests_that_grade_are_not_those_that_the_loop_sees(system, model, saved, row):
    (task,) = tasks.read_tasks(saved(row))
    assert task.checks.tests == "assert double(2) == 4"
    assert "(2)" not in task.hidden_tests
    model.answers(*(f"def double(x):\n    return {value}" for value in ("0", "4", "x + x")))
    outcomes = run(system, saved(row)).outcomes
    assert [(one.right, one.turn.best.verified) for one in outcomes] == [((False, False), True), ((False, True), True)]
    assert "777" not in model.everything()


def test_a_tasks_passages_serve_it_alone(system, saved):
    rows = [HOTPOT, HOTPOT | {"context": [["Tea", ["Tea is a drink."]]]}]
    assert [one.right[0] for one in run(system, saved(*rows), methods=(), attempts=1).outcomes] == [True, False]


@pytest.mark.parametrize("share", [False, True])
def test_tasks_share_lessons_only_if_asked_and_never_the_persons(system, model, saved, share):
    own = system.teach(WARRANTY, "99 months")
    model.answers("1", "37", "37")
    rows = [{"question": question, "answer": "37"} for question in (WARRANTY, REWORDED)]
    outcomes = run(system, saved(*rows), share_lessons=share).outcomes
    (later,) = (one for one in outcomes if (one.task, one.method) == ("2", "reflexion"))
    assert bool(later.turn.lessons) == share
    assert "99 months" not in model.everything()
    assert (system.lessons(), system.store.conversations()) == ([own], [])


def test_a_run_goes_on_after_a_crash_from_the_same_first_attempt(system, model, saved):
    model.answers("5", "4", ModelError("The server died."))
    with pytest.raises(ModelError):
        run(system, saved(SUMS[0]))
    (path,) = (system.settings.data_dir / "experiments").iterdir()
    with path.open("a") as file:
        file.write('{"task": "1", "meth')
    model.answers("It is 4.")
    run(system, saved(SUMS[0]))
    setup, outcomes = results.read(path)
    assert [[a.text for a in one.turn.attempts] for one in outcomes] == [["5", "4"], ["5", "It is 4."]]
    assert (setup.plan.seed, setup.settings["max_attempts"], setup.model) == (0, 3, model.info.label)


def test_the_command_reports_and_never_overwrites_another_file(model, saved, tmp_path, capsys):
    command = ["bench", "tasks", str(saved(*SUMS)), "--methods", "critic,team", "-o", str(tmp_path / "out.jsonl")]
    assert main(command) == 0
    printed = capsys.readouterr().out
    assert all(
        said in printed for said in ("2 of 2 tasks", "gold answer decided", "| retry | 0%, 0%, 0% |", "| team |")
    )
    before = (tmp_path / "out.jsonl").read_text()
    assert (main([*command, "--seed", "1"]), main([*command, "-o", str(saved(*SUMS))])) == (1, 1)
    assert "other tasks or settings" in capsys.readouterr().err
    assert (tmp_path / "out.jsonl").read_text() == before
    assert ReflexionSystem().summary().turns == 0


def test_the_interval_is_paired_and_samples_nest():
    assert paired_interval(np.zeros(40)) == (0, 0)
    assert paired_interval(np.array([1] * 10 + [0] * 30)) == pytest.approx((0.125, 0.385), abs=0.02)
    assert sample(range(50), 20, seed=3)[:5] == sample(range(50), 5, seed=3) != sample(range(50), 5, seed=4)
