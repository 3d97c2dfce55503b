"""Asking again, to see what a lesson does."""

import json

from reflexion_ui import cli, models
from reflexion_ui.system import recheck
from tests.conftest import CORRECTION, REWORDED, WARRANTY, correct
from tests.fakes import ScriptedModel


def test_the_recheck_finds_what_no_longer_holds_and_writes_nothing(system, model):
    correct(system, WARRANTY, CORRECTION)
    system.teach("When do we open?", "At 9.")
    before = system.memory.all(), system.store.turns()
    results = [list(recheck.check(system, lesson))[-1] for lesson in recheck.corrected_lessons(system)]
    assert [result.holds for result in results] == [True, False]
    assert (system.memory.all(), system.store.turns()) == before


def test_an_answer_without_a_lesson_is_no_attempt(system):
    lesson = system.teach(WARRANTY, "37 months.")
    turn = system.chats.compare(system.ask(REWORDED).id, lesson.id).finish()
    assert (turn.answers_without, len(turn.attempts)) == ({lesson.id: "It is covered for 12 months."}, 1)


def test_another_model_can_be_tried_and_the_command_fails_if_a_correction_does(system, model, monkeypatch, capsys):
    correct(system, WARRANTY, CORRECTION)
    other = ScriptedModel()
    other.answers(*["It is covered for 5 months."] * 2)
    monkeypatch.setattr(models, "load_model", lambda settings, _: other if settings.model == "other" else model)
    assert [system.recheck(name)[0].holds for name in (None, "other")] == [True, False]
    assert cli.main(["recheck"]) == 0
    assert capsys.readouterr().out.startswith("ok")
    assert cli.main(["recheck", "--model", "other", "--json"]) == 1
    (failed,) = json.loads(capsys.readouterr().out)
    assert (failed["lesson"]["text"], failed["answer"], failed["holds"]) == (
        CORRECTION,
        "It is covered for 5 months.",
        False,
    )
