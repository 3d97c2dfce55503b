"""A reflection names the fault and the next step, and the retry takes that step."""

from reflexion_ui import ReflexionSystem
from reflexion_ui.agent import prompts
from reflexion_ui.system import exports
from tests.conftest import WARRANTY

SUM = "A bike costs $1,800. What does it cost after a discount of 10%?"
LIKE_IT = "A coat costs $240. What does it cost after a discount of 25%?"
PROGRAM = "print(1800 * 9 // 10)"
DOUBLE = "Write a function double(x)."


def miscalculates(model):
    model.logprobs = {"$1,700": -1.5}
    model.answers("It costs $1,700.", "It costs $1,620.")
    model.replies["program"].append(PROGRAM)


def test_a_sum_is_worked_out_by_a_program_and_the_failed_answer_is_not_seen(system, model):
    miscalculates(model)
    turn = system.ask(SUM)
    remedy = turn.attempts[0].remedy
    assert (remedy.fault, remedy.step) == ("The program got 1620, the answer says 1700.", "program")
    assert (remedy.fault in model.last("reflector"), turn.reflections) == (
        True,
        ["I guessed. I will use what I was told."],
    )
    assert "1620" in model.last("actor")
    assert "700" not in model.last("actor")
    assert (turn.answer, len(model.prompts["program"])) == ("It costs $1,620.", 1)
    assert exports.turn_json(turn)["attempts"][0]["remedy"]["step"] == "program"


def test_a_step_is_taken_once(system, model):
    miscalculates(model)
    model.replies["actor"][1] = "It costs $1,700."
    assert [attempt.remedy.step for attempt in system.ask(SUM).attempts] == ["program", "stop"]


def test_a_step_that_worked_is_taken_first_on_such_questions_until_the_vote_is_withdrawn(system, model):
    miscalculates(model)
    best = system.ask(SUM).best
    assert system.recall(LIKE_IT) == []
    system.feedback(best.id, "up")
    model.replies["program"].append("print(240 * 3 // 4)")
    model.answers("It costs $180.")
    assert len(system.ask(LIKE_IT).attempts) == 1
    assert "180" in model.last("actor")
    assert not any(lesson.step for lesson in system.recall("Who wrote Dracula?"))
    system.withdraw(best.id)
    assert system.recall(LIKE_IT) == []


def test_code_is_written_anew_from_the_value_that_a_test_gave(system, model):
    model.answers(
        "```python\ndef double(x):\n    return x + 101\n```", "```python\ndef double(x):\n    return 2 * x\n```"
    )
    turn = system.ask(DOUBLE, tests="assert double(4) == 8")
    assert (turn.attempts[0].remedy.step, turn.best.verified) == ("test", True)
    assert "105" in model.last("actor")
    assert "x + 101" not in model.last("actor")


def test_an_answer_that_breaks_a_standing_rule_is_sent_back_and_is_never_the_best(system, model):
    system.teach("", "Never promise refunds.", reach="always")
    model.answers("Yes, we will refund you.", "The manager decides.")
    model.faults("Yes, we will refund you.")
    model.logprobs = {"manager": -5}
    turn = system.ask("Will you refund me?")
    assert turn.attempts[0].remedy.step == "rule"
    assert turn.answer == "The manager decides."


def test_with_nothing_new_to_try_it_stops_and_the_answer_is_doubtful(system, model):
    model.logprobs = {"12": -4}
    [attempt] = system.ask(WARRANTY).attempts
    assert (attempt.remedy.step, attempt.doubtful, attempt.outcome) == ("stop", True, "answered")
    assert attempt.reflection == "I guessed. I will use what I was told."
    assert "It may be right or wrong. The doubt: The model was unsure of “12”." in model.last("reflector")


def test_a_vague_message_gets_a_question_back(system, model):
    model.logprobs = {"12": -4}
    model.replies["ask_back"].append("What is broken?")
    turn = system.ask("it wont work")
    assert (turn.outcome, turn.answer, turn.best.score.value) == ("asked", "What is broken?", None)
    assert ReflexionSystem().turn(turn.id).outcome == "asked"


def test_the_model_is_told_the_date(system, model):
    system.ask(WARRANTY)
    assert prompts.today() in model.last("actor")


def test_a_program_that_only_prints_prose_is_no_evidence(system, model):
    miscalculates(model)
    model.replies["program"] = ["print('It costs much less than one would think.')"]
    assert "program" not in [signal.name for signal in system.ask(SUM).attempts[0].score.evidence]
