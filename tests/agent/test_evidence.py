"""The score, from each kind of evidence."""

import pytest

from reflexion_ui.agent import confidence
from reflexion_ui.agent.evaluators import recomputation
from reflexion_ui.models import Piece
from tests.conftest import CORRECTION, REWORDED, WARRANTY
from tests.fakes import BAD

AUTHOR = "Who wrote the novel Kestrel Bay?"
SUM = "A coat costs $180 and is 10% off. What do I pay?"
MAIL = "Hi, since last week the battery of my bike has swollen and it smells odd. I ride it to work daily. What now?"


@pytest.fixture(autouse=True)
def with_probabilities(model):
    model.logprobs = {}


@pytest.fixture
def policy(system, tmp_path):
    (tmp_path / "policy.md").write_text("The X200 is covered for 48 months.")
    system.attach(tmp_path / "policy.md")


def answered(system, model, question, answer):
    model.answers(answer)
    return system.ask(question, method="single").best


def reasons(attempt):
    return [signal.reason for signal in attempt.score.evidence]


def test_a_guess_fails_and_its_words_are_named_while_a_sure_answer_passes(system, model):
    sure = answered(system, model, AUTHOR, "It was written by Ada Lindqvist.")
    model.logprobs = {"Ada": -2.5, "Lindqvist": -3}
    guess = answered(system, model, AUTHOR, "It was written by Ada Lindqvist.")
    assert guess.score.value < 4 < 7 <= sure.score.value
    assert (guess.doubtful_words, sure.doubtful_words) == (("Lindqvist", "Ada"), ())
    assert "Nothing you taught backs this." in guess.score.reason
    assert guess.score.source == "judge"


def test_only_the_words_that_carry_the_answer_count():
    written = [
        ("So", -3),
        (" the", -3),
        (" Kestrel", -3),
        (" is", -3),
        (" by", 0),
        (" Lind", -1),
        ("qvist", -0.5),
        (".", -3),
    ]
    found = confidence.read([Piece(text, logprobs=(logprob,)) for text, logprob in written], AUTHOR)
    assert found.least_sure == (("Lindqvist", 1.5),)
    assert confidence.read([Piece("Lindqvist")], AUTHOR) is None


def test_a_document_that_states_the_answer_is_cited(system, model, policy):
    attempt = answered(system, model, WARRANTY, "It is covered for 48 months.")
    assert attempt.score.value >= 7
    assert "Stated in policy.md." in attempt.score.reason


def test_a_figure_that_the_document_lacks_fails_however_sure_the_model_was(system, model, policy):
    attempt = answered(system, model, WARRANTY, "It is covered for 24 months.")
    assert attempt.score.value < 7
    assert attempt.doubtful_words == ("24",)
    assert "Stated in policy.md." not in reasons(attempt)


def test_a_document_that_is_silent_on_the_question_backs_nothing(system, model, policy):
    model.log_odds[question := "How long is the X200's charger covered for?"] = 2 * BAD
    attempt = answered(system, model, question, "It is covered for 48 months.")
    assert attempt.score.value < 7
    assert "Nothing you taught backs this." in attempt.score.reason


@pytest.mark.parametrize(("said", "passes"), [("37 months.", True), ("12 months.", False)])
def test_a_recalled_lesson_speaks_for_an_answer_or_against_it(system, model, said, passes):
    system.teach(WARRANTY, "37 months.")
    assert (answered(system, model, REWORDED, said).score.value >= 7) == passes


def test_an_answer_that_agrees_with_a_lesson_is_not_also_called_unbacked(system, model):
    system.teach(WARRANTY, "37 months.")
    model.log_odds[REWORDED] = 2 * BAD
    told = reasons(answered(system, model, REWORDED, "37 months."))
    assert "Agrees with a lesson." in told
    assert "Nothing you taught backs this." not in told


def test_an_answer_that_follows_a_correction_passes_whatever_the_model_thinks_and_asks_it_nothing(system, model):
    first = system.ask(WARRANTY).best
    model.logprobs, asked = {"37": -5}, len(model.prompts["judge"])
    assert system.feedback(first.id, comment=CORRECTION).best.score.value >= 7
    assert not [prompt for prompt in model.prompts["judge"][asked:] if "X200" in str(prompt)]


@pytest.mark.parametrize(
    ("said", "reason"),
    [("You pay $162.", "A program also got 162."), ("You pay $180.", "The program got 162, the answer says 180.")],
)
def test_a_sum_is_worked_out_again_by_a_program(system, model, said, reason):
    model.replies["programmer"].append("\nprint(180 * 0.9)\n```")
    model.logprobs = dict.fromkeys(["$162", "$180"], -0.3)
    attempt = answered(system, model, SUM, said)
    assert reason in attempt.score.reason
    assert (attempt.score.value >= 7) == ("also" in reason)


@pytest.mark.parametrize(
    ("said", "reason"), [("$162", "A program also got 162."), ("$180", "The program got 162, the answer says 180.")]
)
def test_even_a_wild_guess_at_a_sum_gets_its_program(system, model, said, reason):
    model.replies["programmer"].append("\nprint(180 * 0.9)\n```")
    model.logprobs = {said: -8}
    attempt = answered(system, model, SUM, f"You pay {said}.")
    assert reason in reasons(attempt)
    assert attempt.score.value < 7


@pytest.mark.parametrize(
    ("printed", "answer", "agrees"),
    [
        ("0.3333333", "About 0.33.", [True]),
        ("2027-03-04", "That is 4 March 2027.", [True]),
        ("2027-03-04 00:00:00", "That is April 3, 2027.", [False]),
        ("Tuesday", "It was a Tuesday.", [True]),
        ("True", "Yes, it is prime.", []),
        ("", "It is 5.", []),
    ],
)
def test_a_programs_result_is_compared_by_value(printed, answer, agrees):
    assert [signal.supports for signal in recomputation.compare(printed, answer, "")] == agrees


def test_an_echo_fails_unless_the_text_itself_was_asked_for(system, model):
    echoed = answered(system, model, MAIL, MAIL)
    assert echoed.score.value < 3
    assert "It only repeats the message." in echoed.score.reason
    text = "We are writing to tell you that your order has been sent today."
    assert answered(system, model, f"Proofread this text and fix any typos: {text}", text).score.value >= 7


@pytest.mark.parametrize("question", ["hello!", "Write a haiku about frost.", "Brainstorm names for my band"])
def test_an_open_ended_reply_is_not_marked_down_for_its_wording_but_must_respond(system, model, question):
    model.logprobs = dict.fromkeys(["Silver", "Morning"], -6)
    assert answered(system, model, question, "Silver Morning").score.value >= 7
    model.log_odds["Platform four.", "respond"] = BAD
    assert answered(system, model, question, "Platform four.").score.value < 7


def test_an_answer_that_breaks_a_standing_rule_is_sent_back(system, model):
    system.teach("", "Never promise refunds.", reach="always")
    model.answers("We will refund you.", "Only the manager can decide that.")
    model.log_odds["We will refund you.", "refunds"] = BAD
    first, second = system.ask("Will you refund me?").attempts
    assert "The answer may break the rule: Never promise refunds." in first.score.reason
    assert first.score.value < 7 <= second.score.value


def test_dear_evidence_is_not_sought_where_the_cheap_settles_it(system, model):
    system.ask("Hello!")
    model.logprobs, asked = dict.fromkeys(["Ada", "Lindqvist"], -8), len(model.prompts["judge"])
    answered(system, model, AUTHOR, "Ada Lindqvist.")
    assert len(model.prompts["judge"]) == asked


def test_a_score_that_fails_with_nothing_against_it_is_not_explained_by_praise(system, model):
    system.preferences.change(threshold=10)
    score = answered(system, model, "Write a haiku about frost.", "Silver Morning").score
    assert score.reason == "Nothing independent confirms it."
