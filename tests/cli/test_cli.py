import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from reflexion_ui.cli import main
from tests.conftest import CORRECTION, REWORDED, WARRANTY
from tests.ports import free_port

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(capsys):
    def run(*arguments):
        assert main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_the_main_job(model, run):
    first = run("ask", WARRANTY)
    assert first["best"]["score"]["source"] == "judge"
    second = run("feedback", first["best"]["id"], "--rating", "down", "--comment", CORRECTION)
    assert (second["attempts"][0]["score"]["value"], second["answer"]) == (0, "It is covered for 37 months.")
    assert run("ask", REWORDED)["lessons"][0]["text"] == CORRECTION
    assert (
        run("ask", "Thanks", "--conversation", first["conversation_id"])["conversation_id"] == first["conversation_id"]
    )
    assert [lesson["question"] for lesson in run("lessons")] == [WARRANTY]
    run("feedback", first["best"]["id"], "--withdraw")
    assert run("lessons") == []


def test_plain_output_is_the_answer_alone_and_cannot_steer_the_terminal(model, capsys):
    model.answers("Red \x1b[31m")
    main(["ask", "What colour is a ruby?"])
    printed = capsys.readouterr()
    assert printed.out == "Red \ufffd[31m\n"
    assert re.search(r"8.9/10 \(judge\).*Attempt \w{16}", printed.err, re.DOTALL)


def test_a_setting_is_a_flag_on_either_side_of_the_command(model, run, tmp_path):
    flags = ["--data-dir", str(tmp_path / "other"), "--no-memory"]
    for arguments in ([*flags, "ask", "Hi"], ["ask", "Hi", *flags]):
        assert run(*arguments)["best"]["saw"]["settings"]["memory"] is False
    assert len(list((tmp_path / "other").rglob("conversations/*.json"))) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", " "], "question is empty"),
        (["ask"], "required"),
        (["ask", "Hi", "--threshold", "high"], "threshold cannot be 'high'"),
        (["feedback", "nope", "--rating", "up"], "no attempt 'nope'"),
        (["import", "absent.csv"], "absent.csv cannot be read"),
        (["lessons", "--data-dir", __file__], "--data-dir"),
        (["serve", "--port", "70000"], "65535"),
    ],
)
def test_an_error_is_one_line(model, capsys, arguments, cause):
    assert main(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.slow
def test_doctor(server, capsys):
    assert main(["doctor", "--base-url", server.url]) == 0
    assert "only" in capsys.readouterr().out
    assert main(["doctor", "--base-url", f"http://127.0.0.1:{free_port()}"]) == 1
    assert "PROBLEM The server" in capsys.readouterr().out
    assert main(["doctor", "--precision", "float32"]) == 0
    assert "Hardware" in capsys.readouterr().out


def test_help_needs_no_heavy_import():
    printed = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / "app.py", "--help"], capture_output=True, text=True
    )
    assert "feedback" in printed.stdout
    assert not re.search(r"\| +(torch|gradio|numpy)$", printed.stderr, re.MULTILINE)


def test_requirements_match_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert (ROOT / "requirements.txt").read_text().splitlines() == project["dependencies"]


def test_doctor_checks_the_judges_server_too(server, capsys):
    nowhere = f"http://127.0.0.1:{free_port()}/v1"
    assert main(["doctor", "--base-url", server.url, "--judge-base-url", nowhere]) == 1
    assert "--judge-base-url" in capsys.readouterr().out
