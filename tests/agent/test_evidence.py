"""The score, from each kind of evidence."""

import pytest

from reflexion_ui.agent import confidence
from reflexion_ui.agent.evaluators import recomputation
from reflexion_ui.models import Piece
from reflexion_ui.thresholds import OPENING_TOKENS
from tests.conftest import CORRECTION, REWORDED, WARRANTY

AUTHOR = "Who wrote the novel Kestrel Bay?"
SUM = "A coat costs $180 and is 10% off. What do I pay?"


@pytest.fixture
def policy(system, tmp_path):
    (tmp_path / "policy.md").write_text("The X200 is covered for 48 months.")
    system.attach(tmp_path / "policy.md")


def answered(system, model, question, answer):
    model.answers(answer)
    return system.ask(question, method="single").best


def test_a_guess_is_doubtful_and_its_words_are_named_while_a_sure_answer_is_only_not_checked(system, model):
    sure = answered(system, model, AUTHOR, "It was written by Ada Lindqvist.")
    model.logprobs = {"Ada": -2.5, "Lindqvist": -3}
    guess = answered(system, model, AUTHOR, "It was written by Ada Lindqvist.")
    assert guess.score.value < 4 < 7 <= sure.score.value < 9
    assert (guess.state, sure.state) == ("doubtful", "not checked")
    assert (guess.doubtful_words, sure.doubtful_words) == (("Lindqvist", "Ada"), ())
    assert guess.score.reason == "The model was unsure of “Lindqvist”, “Ada”."
    assert set(model.prompts) == {"actor"}  # nothing is calibrated, and no opinion is asked for


def test_only_a_figure_or_a_name_that_the_question_did_not_give_is_marked():
    written = [("However", -3), (" I", -3), (" say", -3), (" Kestrel", -3), (" by", 0), (" Lind", -2), ("qvist", -0.5)]
    found = confidence.read([Piece(text, logprobs=(logprob,)) for text, logprob in written], AUTHOR)
    assert (found.surprisal, found.least_sure) == (3, (("Lindqvist", 2),))
    assert confidence.read([Piece("Lindqvist")], AUTHOR) is None


def test_an_aside_after_the_opening_does_not_count(system, model):
    model.logprobs = {"Oslo": -4}
    words = " ".join(f"w{number}" for number in range(OPENING_TOKENS))
    assert not answered(system, model, AUTHOR, f"Ada Lindqvist {words} in Oslo.").doubtful


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("hello!", "Silver Morning"),
        ("Write a haiku about frost.", "Silver Morning"),
        ("Explain inflation simply.", "Silver Morning"),
        ("Which code prints a line?", "```python\nprint('Silver')\n```"),
    ],
)
def test_where_nothing_can_be_known_there_is_no_number(system, model, question, answer):
    model.doubts(answer)
    attempt = answered(system, model, question, answer)
    assert (attempt.score.value, attempt.state) == (None, "not checked")


def test_without_probabilities_an_answer_is_not_checked_unless_something_backs_it(system, model, policy):
    model.logprobs, model.gives_probabilities = None, False
    assert answered(system, model, AUTHOR, "Ada Lindqvist.").score.value is None
    assert answered(system, model, WARRANTY, "48 months.").state == "backed"


def test_a_document_that_states_the_answer_backs_it_however_unsure_the_model_was(system, model, policy):
    model.logprobs = {"48": -5}
    attempt = answered(system, model, WARRANTY, "It is covered for 48 months.")
    assert (attempt.state, attempt.score.reason, attempt.doubtful_words) == ("backed", "Stated in policy.md.", ())


def test_a_figure_that_the_document_lacks_fails_however_sure_the_model_was(system, model, policy):
    attempt = answered(system, model, WARRANTY, "It is covered for 24 months.")
    assert (attempt.state, attempt.doubtful_words) == ("doubtful", ("24",))
    assert [signal.reason for signal in attempt.score.evidence] == ["Your material does not give “24”."]


def test_a_document_that_is_silent_on_the_question_is_no_evidence_either_way(system, model, policy):
    model.finds_no_answer_to(question := "How long is the X200's charger covered for?")
    attempt = answered(system, model, question, "It is covered for 48 months.")
    assert (attempt.citations, attempt.state) == (["policy.md"], "not checked")


@pytest.mark.parametrize(("said", "state"), [("37 months.", "backed"), ("12 months.", "doubtful")])
def test_a_lesson_that_answers_the_question_speaks_for_an_answer_or_against_it(system, model, said, state):
    system.teach(WARRANTY, "37 months.")
    model.verdicts["answers", REWORDED] = True
    attempt = answered(system, model, REWORDED, said)
    assert (attempt.state, attempt.score.evidence[0].name) == (state, "lesson")


def test_agreeing_with_a_lesson_that_does_not_answer_the_question_backs_nothing(system, model):
    system.teach("How much is a puncture repair?", "£20.")
    model.finds_no_answer_to(question := "How much is it to repair a punctured wheel rim?")
    attempt = answered(system, model, question, "It is £20.")
    assert (len(attempt.saw.lessons), attempt.state) == (1, "not checked")


def test_an_answer_that_follows_a_correction_is_backed_whatever_the_model_thinks(system, model):
    first = system.ask(WARRANTY).best
    model.logprobs = {"37": -5}
    assert system.feedback(first.id, comment=CORRECTION).best.state == "backed"


@pytest.mark.parametrize(
    ("verdict", "answer", "reason"),
    [
        (True, "At 17:00.", "Agrees with your correction."),
        (False, "At 19:00.", "Does not follow your correction."),
        (None, "Sure: we close at 5pm.", "Agrees with your correction."),
        (None, "At 17:00.", None),
        (None, "We close at 15pm.", None),
    ],
)
def test_the_model_tells_whether_a_retry_follows_the_correction_and_doubt_raises_no_alarm(
    system, model, verdict, answer, reason
):
    model.verdicts["agrees", answer] = verdict
    model.answers("At 6pm.", answer)
    retry = system.feedback(system.ask("When do you close?").best.id, comment="we close at 5pm").attempts[1]
    assert next((one.reason for one in retry.score.evidence if one.name == "correction"), None) == reason


@pytest.mark.parametrize("logprob", [-0.3, -8])
@pytest.mark.parametrize(
    ("said", "state", "reason"),
    [("$162", "backed", "A program also got 162."), ("$180", "doubtful", "The program got 162, the answer says 180.")],
)
def test_a_sum_is_worked_out_again_by_a_program(system, model, said, state, reason, logprob):
    model.replies["program"].append("\nprint(180 * 0.9)\n```")
    model.logprobs = {said: logprob}
    attempt = answered(system, model, SUM, f"You pay {said}.")
    assert (attempt.state, attempt.score.reason) == (state, reason)


def test_a_program_that_only_prints_its_own_guess_is_no_evidence(system, model):
    model.replies["program"].append("\nprint(170)\n```")
    assert answered(system, model, SUM, "You pay $170.").state == "not checked"


@pytest.mark.parametrize("grounded", [False, True])
@pytest.mark.parametrize(
    "request_",
    ["Write a reminder that £120 for 3 hours is due on 14 May", "Make an ad: 2 for 1 on X200s, 50% off at 9"],
)
def test_a_request_to_write_something_runs_no_program(system, model, policy, request_, grounded):
    system.preferences.change(grounded=grounded)
    model.verdicts["writes", "Make an ad"] = True
    model.answers(*["Only 7 days left!"] * 4)
    system.feedback(system.ask(request_).attempts[0].id, "down")
    assert not model.prompts["program"]


@pytest.mark.parametrize(
    ("printed", "answer", "agrees"),
    [
        ("0.3333333", "About 0.33.", True),
        ("2027-03-04", "That is 4 March 2027.", True),
        ("2027-03-04 00:00:00", "That is April 3, 2027.", False),
        ("Tuesday", "It was a Tuesday.", True),
        ("True", "Yes, it is prime.", None),
        ("", "It is 5.", None),
    ],
)
def test_a_programs_result_is_compared_by_value(printed, answer, agrees):
    signal = recomputation.compare(printed, answer, "")
    assert (signal and signal.supports) == agrees


def test_an_answer_that_breaks_a_standing_rule_is_sent_back_with_that_reason_alone(system, model):
    system.teach("", "Never promise refunds.", reach="always")
    model.answers("We will refund you.", "Only the manager can decide that.")
    model.faults("We will refund you.")
    first, second = system.ask("Will you refund me?").attempts
    assert [one.reason for one in first.score.evidence] == ["It seems to break the rule: Never promise refunds."]
    assert first.score.value < 7 <= second.score.value


def test_a_score_that_fails_with_nothing_against_it_is_not_explained_by_praise(system, model):
    system.preferences.change(threshold=10)
    assert answered(system, model, AUTHOR, "Ada Lindqvist.").score.reason == "It is under your threshold of 10."
