"""Asking again, to see what a lesson does."""

from reflexion_ui import recheck
from tests.conftest import CORRECTION, REWORDED, WARRANTY, correct


def test_the_recheck_finds_what_no_longer_holds_and_writes_nothing(system, model):
    correct(system, WARRANTY, CORRECTION)
    system.teach("When do we open?", "At 9.")
    before = system.memory.all(), system.store.turns()
    results = [list(recheck.check(system, lesson))[-1] for lesson in recheck.corrections(system)]
    assert [result.holds for result in results] == [True, False]
    assert (system.memory.all(), system.store.turns()) == before


def test_an_answer_without_a_lesson_is_no_attempt(system):
    lesson = system.teach(WARRANTY, "37 months.")
    turn = system.compare_stream(system.ask(REWORDED).id, lesson.id).finish()
    assert (turn.answers_without, len(turn.attempts)) == ({lesson.id: "It is covered for 12 months."}, 1)
