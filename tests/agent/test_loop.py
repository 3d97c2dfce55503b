"""Scores, reflections and retries."""

import pickle

import pytest

from reflexion_ui import ReflexionError, ReflexionSystem
from reflexion_ui.agent import loop
from reflexion_ui.core.attempts import Attempt, Seen
from reflexion_ui.core.events import Finished, Working, apply
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Score
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import InputError, ModelError
from reflexion_ui.models import ModelInfo
from tests.conftest import CORRECTION, WARRANTY


def test_a_good_answer_passes_though_it_is_not_checked(system, model):
    turn = system.ask(WARRANTY)
    assert turn.answer == "It is covered for 12 months."
    assert (turn.best.score.source, turn.best.score.value, turn.best.verified) == ("judge", 8.9, False)
    assert len(turn.attempts) == 1
    assert not model.prompts["reflector"]


def test_a_low_score_is_reflected_on_and_retried(system, model):
    system.preferences.change(rubric="No fruit.")
    model.answers("Bananas.", "One year.")
    model.faults("Bananas.")
    turn = system.ask(WARRANTY)
    first, second = turn.attempts
    assert first.score.value < 7
    assert first.score.reason in model.last("actor")
    assert (turn.best, second.saw.attempts) == (second, (first.id,))
    assert first.reflection not in model.last("breaks")
    assert "Bananas" not in model.last("breaks")


def test_an_answer_that_was_only_copied_is_not_shown_again(system, model):
    system.preferences.change(auto_retry=True)
    model.answers("Bananas.", "Bananas.", "One year.")
    model.doubts("Bananas.")
    system.ask(WARRANTY, method="self-refine")
    assert ["Bananas" in str(prompt) for prompt in model.prompts["actor"]] == [False, True, False]


def test_attempts_are_limited_and_a_tie_goes_to_the_earliest(system, model):
    system.preferences.change(auto_retry=True)
    model.answers("a", "b", "c")
    model.doubts("a", "b", "c")
    turn = system.ask(WARRANTY, max_attempts=2)
    assert [attempt.text for attempt in turn.attempts] == ["a", "b"]
    assert turn.answer == "a"


def test_a_worse_retry_is_kept_but_not_shown(system, model):
    model.answers("a", "b")
    model.logprobs = {"a": -2, "b": -3}
    turn = system.ask(WARRANTY, method="retry", max_attempts=2)
    assert (len(turn.attempts), turn.answer) == (2, "a")


def test_a_check_outranks_the_judge():
    saw = Seen(model="m", settings={"threshold": 7})
    turn = Turn(conversation_id="", question="?")
    judged = Attempt(saw=saw, finish="complete", scores=(Score(value=9.9, source="judge", reason=""),))
    checked = Attempt(saw=saw, scores=(*judged.scores, Score(value=8, source="check", reason="", passed=True)))
    assert turn.but(attempts=(checked, judged)).best.score.value == 8


@pytest.mark.parametrize(
    ("method", "options", "attempts", "reflections"),
    [("single", {}, 1, 0), ("retry", {}, 2, 0), ("reflexion", {}, 2, 1), ("reflexion", {"auto_reflect": False}, 1, 0)],
)
def test_what_follows_a_low_score(system, model, method, options, attempts, reflections):
    system.preferences.change(rubric="Be kind.", **options)
    model.answers("bad", "good")
    model.faults("bad")
    turn = system.ask(WARRANTY, method=method)
    assert (len(turn.attempts), len(model.prompts["reflector"])) == (attempts, reflections)
    assert "bad" not in model.last("actor")


@pytest.mark.parametrize(
    ("fault", "auto_retry", "attempts"), [(False, None, 1), (False, True, 2), (True, None, 2), (True, False, 1)]
)
def test_whether_the_judge_alone_starts_a_retry_and_that_it_can_be_asked_for(
    system, model, fault, auto_retry, attempts
):
    system.preferences.change(auto_retry=auto_retry, rubric="Be kind." * fault)
    model.answers("bad", "good")
    model.doubts("bad")
    model.faults("bad")
    turn = system.ask(WARRANTY)
    assert (len(turn.attempts), bool(turn.attempts[0].reflection)) == (attempts, True)
    if attempts == 1:
        assert system.chats.retry(turn.id, turn.best.id).finish().answer == "good"
        assert len(model.prompts["reflector"]) == 1


def test_a_check_a_correction_and_the_retry_method_start_retries_all_the_same(system, model):
    system.preferences.change(auto_retry=False)
    model.answers("5", "4", "bad", "good", "12 months.", "24 months.", "37 months.")
    model.doubts("bad")
    assert system.ask("Two and two?", expected=4).answer == "4"
    assert system.ask("Who wrote it?", method="retry").answer == "good"
    assert system.feedback(system.ask(WARRANTY).best.id, comment=CORRECTION).answer == "37 months."


def test_the_threshold_is_a_setting(system):
    system.preferences.change(threshold=10)
    assert len(system.ask(WARRANTY, method="retry").attempts) == 3


def test_an_empty_answer_fails(system, model):
    model.answers("", "Something.")
    turn = system.ask(WARRANTY)
    assert (turn.attempts[0].score.value, turn.answer) == (0, "Something.")


def test_reflect_anyway(system, model):
    turn = system.ask(WARRANTY)
    turn = system.chats.retry(turn.id, turn.best.id).finish()
    assert (bool(turn.attempts[0].reflection), len(turn.attempts)) == (True, 2)


def test_an_answer_cut_off_says_so(system):
    system.preferences.change(max_tokens=2)
    best = system.ask(WARRANTY).best
    assert (best.text, best.finish) == ("It is", "cut off")


def test_history_holds_each_turns_best(system, model):
    first = system.ask(WARRANTY)
    system.feedback(first.best.id, comment=CORRECTION)
    system.preferences.change(memory=False)
    system.ask("Name a colour.", conversation_id=first.conversation_id)
    assert "37 months" in model.last("actor")
    assert "12 months" not in model.last("actor")


def test_a_retry_sees_only_earlier_turns_and_later_ones_are_marked(system, model):
    first = system.ask(WARRANTY)
    later = system.ask("Name a colour.", conversation_id=first.conversation_id)
    system.feedback(first.best.id, comment=CORRECTION)
    conversation = system.store.conversation(first.conversation_id)
    assert "colour" not in model.last("actor")
    assert [conversation.predates_correction(turn) for turn in conversation.turns] == [False, True]
    assert system.turn(later.id) == later


def test_old_turns_are_dropped_before_lessons(system, model):
    model.info = ModelInfo("scripted", "", "CPU", 206)
    system.teach(WARRANTY, "37 months")
    conversation = None
    for number in range(4):
        conversation = system.ask(f"marker{number} " + "word " * 20, conversation_id=conversation).conversation_id
    saw = system.ask(WARRANTY, conversation_id=conversation).best.saw
    assert (saw.turns_left_out, saw.lessons_left_out) == (2, 0)
    assert ["marker0" in model.last("actor"), "marker3" in model.last("actor")] == [False, True]


def test_a_long_chat_drops_several_turns_at_once_so_that_its_start_seldom_changes(system, model):
    model.info = ModelInfo("scripted", "", "CPU", 412)
    conversation, left_out = None, []
    for number in range(22):
        turn = system.ask(f"Question {number} " + "word " * 6, conversation_id=conversation)
        conversation = turn.conversation_id
        left_out.append(turn.best.saw.turns_left_out)
    assert sorted(set(left_out)) == [0, 4, 8]


def test_lessons_are_dropped_before_the_question_or_the_correction(system, model):
    model.info = ModelInfo("scripted", "", "CPU", 200)
    system.teach(WARRANTY, "See the manual. " * 60)
    turn = system.ask(WARRANTY)
    assert turn.best.saw.lessons_left_out == 1
    system.feedback(turn.best.id, comment="Wrong. " * 110)
    assert model.last("actor").count("Wrong.") == 110
    assert WARRANTY in model.last("actor")


def test_a_question_that_cannot_fit_is_refused_and_leaves_nothing(system):
    with pytest.raises(InputError, match="context holds 4,096"):
        system.ask("word " * 5000)
    assert system.store.conversations() == []


@pytest.mark.parametrize(
    "bad", [{"question": " \n"}, {"question": None}, {"method": "x"}, {"max_attempts": 0}, {"conversation_id": "../x"}]
)
def test_bad_input_is_refused(system, bad):
    with pytest.raises(InputError):
        system.ask(**{"question": WARRANTY} | bad)
    assert system.store.conversations() == []


@pytest.mark.parametrize("question", ["{{ 7 * 7 }} {% raw %}", "    indented\n    code", "Größe 🙂 你好"])
def test_a_question_reaches_the_model_as_typed(system, model, question):
    turn = system.ask(question)
    assert model.prompts["actor"][-1][-1]["content"].strip() == question.strip()
    assert ReflexionSystem().turn(turn.id).question == question


def test_half_an_emoji_is_replaced(system):
    assert system.ask("Hi \ud83d").question == "Hi \ufffd"


def test_stop_keeps_what_was_written(system, model):
    model.answers("One two [wait] three")
    run = system.ask_stream(WARRANTY)
    for event in run:
        if isinstance(event, Working) and event.text == " two":
            run.stop()
    assert isinstance(event, Finished)
    best = system.turn(event.turn.id).best
    assert (best.text, best.finish, best.score.value) == ("One two", "interrupted", None)


def test_a_new_question_interrupts_a_retry(system, model):
    turn = system.ask(WARRANTY)
    model.answers("Half [wait] way")
    retry = system.feedback_stream(turn.best.id, "down")
    next(event for event in retry if isinstance(event, Working) and event.text == "Half")
    system.ask("Name a colour.", conversation_id=turn.conversation_id)
    assert [attempt.finish for attempt in retry.finish().attempts] == ["complete", "interrupted"]


def test_a_failure_before_the_first_word_leaves_no_turn_and_one_after_it_keeps_the_text(system, model):
    model.answers(ModelError("Out of memory."), ["Some words", ModelError("Out of memory.")])
    for turns in (0, 1):
        with pytest.raises(ReflexionError, match="Out of memory"):
            system.ask(WARRANTY)
        assert len(system.store.turns()) == turns
    assert system.store.turns()[0].answer == "Some words"


def test_the_request_and_the_events_can_be_pickled(system, model):
    model.answers("bad")
    model.doubts("bad")
    turn = Turn(conversation_id="", question=WARRANTY)
    request = Request(turn=turn, options=system.options.changed(auto_retry=True))
    for event in loop.run(system.engine.models(), pickle.loads(pickle.dumps(request))):
        turn = apply(turn, pickle.loads(pickle.dumps(event)))
    assert turn.answer == "It is covered for 12 months."
    assert system.store.turns() == []
