"""Answers that rest on the material, hand-overs, and fixed replies."""

from datetime import date

import pytest

from reflexion_ui import ReflexionSystem, cli
from reflexion_ui.errors import InputError
from reflexion_ui.memory import passages
from reflexion_ui.models import ModelInfo
from tests.conftest import REWORDED, WARRANTY

HAND_OVER = "Please write to help@shop.example."
ORDER = "Where is my order 10482?"
SWOLLEN, ADVICE = "What should I do if the battery is swollen?", "STOP.  Keep it *outdoors*,\nand call us."


@pytest.fixture
def desk(model, tmp_path):
    (policy := tmp_path / "policy.md").write_text("The warranty on the X200 lasts 37 months.")
    model.finds_no_answer_to(ORDER)
    with ReflexionSystem(grounded=True, hand_over=HAND_OVER) as system:
        system.attach(policy)
        yield system


def test_an_answer_cites_what_it_rests_on(desk):
    desk.teach(REWORDED, "37 months")
    turn = desk.ask(WARRANTY)
    assert (turn.outcome, turn.answer) == ("answered", "It is covered for 37 months.")
    assert turn.sources(turn.best) == [f"the lesson “{REWORDED}”", "policy.md"]


def test_what_the_material_lacks_is_handed_over_and_no_answer_is_written(desk, model):
    model.finds_no_answer_to(question := "Does the warranty on the X200 cover theft?")
    turn = desk.ask(question)
    assert (turn.outcome, turn.answer, turn.sources(turn.best)) == ("declined", HAND_OVER, [])
    assert {role: len(prompts) for role, prompts in model.prompts.items()} == {"covers": 1}


@pytest.mark.parametrize("complaints", [1, 30])
def test_a_lesson_on_one_part_of_a_message_does_not_vouch_for_the_rest(desk, model, complaints):
    desk.teach(WARRANTY, "37 months")
    model.verdicts["answers", "New question"] = True
    message = REWORDED + " My order 10482 never came." * complaints
    model.finds_no_answer_to(REWORDED)
    model.finds_no_answer_to(message)
    assert [desk.ask(asked).outcome for asked in (REWORDED, message)] == ["answered", "declined"]


def test_a_figure_that_the_material_lacks_is_never_the_answer(desk, model):
    model.answers(*["It is covered for 99 months."] * 3)
    turn = desk.ask(WARRANTY)
    assert (turn.outcome, turn.answer) == ("declined", HAND_OVER)


@pytest.mark.parametrize(
    ("wording", "outcome"),
    [
        ("The warranty on the X200 lasts 37 months, plus {0.day} days.", "declined"),
        ("As of {0.day} {0:%B}, the warranty lasts 37 months.", "answered"),
        ("As of {0.day} {0:%b %Y}, the warranty lasts 37 months.", "answered"),
        ("In {0.year} the warranty lasts 37 months.", "answered"),
    ],
)
def test_the_day_of_the_month_may_be_given_only_in_a_date(desk, model, wording, outcome):
    model.answers(*[wording.format(date.today())] * 3)
    assert desk.ask(WARRANTY).outcome == outcome


def test_a_correction_of_a_hand_over_answers_it_from_then_on(desk):
    question = "How long is the kettle guaranteed?"
    desk.engine.model().finds_no_answer_to(question)
    declined = desk.ask(question).best
    assert desk.feedback(declined.id, comment="It is guaranteed for 14 months.").outcome == "answered"
    assert "14 months" in desk.ask(question).answer


def test_approving_a_hand_over_teaches_no_fact(desk):
    desk.feedback(desk.ask(ORDER).best.id, "up")
    assert desk.lessons() == []


@pytest.mark.parametrize("message", ["hiya!", "many thanks, goodbye", "Guten Morgen"])
def test_small_talk_gets_a_normal_reply(desk, model, message):
    model.answers("Glad to help.")
    turn = desk.ask(message)
    assert (turn.outcome, turn.answer) == ("answered", "Glad to help.")


def test_little_material_is_read_whole_but_for_what_was_refused_and_only_what_is_used_is_cited(desk, model):
    lesson = desk.teach("How can I pay?", "By card. We do not take cash.")
    desk.teach("Is there parking?", "Yes, behind the shop.")
    model.verdicts["answers", "New question"] = False
    model.answers("We do not take cash.")
    turn = desk.ask("u take notes??")
    assert (len({one.citation for one in turn.best.passages}), turn.sources(turn.best)) == (
        3,
        ["the lesson “How can I pay?”"],
    )
    model.verdicts["answers", "New question"] = True
    desk.feedback(desk.ask("How may I pay?").best.id, not_for=lesson.id)
    assert "cash" not in model.last("actor")


def test_of_much_material_only_what_is_found_is_read(desk, model, monkeypatch):
    monkeypatch.setattr(passages, "WHOLE", 10)
    desk.teach("Is there parking?", "Yes, behind the shop.")
    assert [one.citation for one in desk.ask(WARRANTY).best.passages] == ["policy.md"]


def test_a_model_that_answers_at_random_hands_over_what_the_search_does_not_find(desk, model):
    model.info = ModelInfo("SmolLM2-360M", "", "CPU", 4096)
    assert [desk.ask(asked).outcome for asked in (WARRANTY, "Who wrote Dracula?")] == ["answered", "declined"]


def test_a_promise_that_the_material_lacks_is_never_the_answer(desk, model):
    model.answers(*["37 months, and we will send a courier."] * 3)
    model.verdicts["supports", "courier"] = False
    turn = desk.ask(WARRANTY)
    assert ([attempt.remedy.step for attempt in turn.attempts[:2]], turn.answer) == (["afresh", "decline"], HAND_OVER)


@pytest.mark.parametrize(
    ("stated", "said", "outcome"),
    [
        ("£1.50", "£150", "declined"),
        ("£150", "£1.50", "declined"),
        ("£1,500", "£15.00", "declined"),
        ("£1.50", "£1.5", "answered"),
        ("£1.50", "1,50 £", "answered"),
        ("£1,800", "1.800 £", "answered"),
        ("£20", "£20.00", "answered"),
        ("free until 16:00", "free until 4 pm", "answered"),
        ("free until 06:30", "£30", "declined"),
    ],
)
def test_figures_are_compared_by_value(desk, model, stated, said, outcome):
    desk.teach(question := "What does a heat lamp cost?", f"It is {stated}.")
    model.verdicts["agrees", said] = True
    model.answers(*[f"It is {said}."] * 3)
    assert desk.ask(question).outcome == outcome


def test_the_models_own_doubt_or_a_high_threshold_hands_nothing_over(desk, model):
    desk.preferences.change(threshold=10)
    model.logprobs = {"37": -5}
    assert desk.ask(WARRANTY).outcome == "answered"


@pytest.mark.parametrize(
    ("translation", "used"), [("Bitte schreiben Sie an help@shop.example.", True), ("Schreiben Sie uns.", False)]
)
def test_the_hand_over_is_translated_unless_that_loses_an_address(desk, model, translation, used):
    model.finds_no_answer_to(question := "Habt ihr auch eine Versicherung gegen Diebstahl?")
    model.replies["translation"].append(translation)
    for system in (desk, ReflexionSystem(grounded=True, hand_over=HAND_OVER)):
        assert system.ask(question).answer == (translation if used else HAND_OVER)
    assert len(model.prompts["translation"]) == 1
    desk.preferences.change(hand_over="Please give us a call about that.")
    model.replies["translation"].append("Rufen Sie uns an.")
    assert desk.ask(question).answer == "Rufen Sie uns an."


@pytest.mark.parametrize("method", ["single", "retry", "self-refine", "critic", "react", "team"])
def test_every_method_hands_over(desk, method):
    assert desk.ask(ORDER, method=method).outcome == "declined"


def test_the_flags(model, capsys):
    cli.main(["ask", ORDER, "--grounded", "--hand-over", HAND_OVER])
    assert capsys.readouterr().out.strip() == HAND_OVER


@pytest.mark.parametrize("question", [SWOLLEN, "my battery is swollen, what should i do"])
def test_a_fixed_reply_is_given_word_for_word_with_no_generation(system, model, question):
    system.teach(SWOLLEN, ADVICE, verbatim=True)
    assert system.ask(question).answer == ADVICE
    assert set(model.prompts) <= {"answers"}


def test_a_fixed_reply_is_not_given_to_a_neighbouring_question(system):
    system.teach(SWOLLEN, ADVICE, verbatim=True)
    assert system.ask("How long does the battery take to charge?").answer != ADVICE


def test_a_fixed_reply_that_is_corrected_gives_way(system):
    system.teach(WARRANTY, "12 months.", verbatim=True)
    system.feedback(system.ask(WARRANTY).best.id, comment="No, it's 37 months.")
    assert "37 months" in system.ask(WARRANTY).answer


def test_a_rule_cannot_be_a_fixed_reply(system):
    with pytest.raises(InputError, match="one question"):
        system.teach("", "Be brief.", reach="always", verbatim=True)


def test_a_figure_that_a_program_works_out_may_be_given_though_it_prints_a_sentence(desk, model):
    desk.teach("What does a bike cost?", "$1,800")
    model.answers("You would pay $1,620.")
    model.replies["program"].append('print(f"The bike costs ${1800 * 0.9:.2f} after the 10% discount for students.")')
    assert desk.ask("What does a bike cost with 10% off?").answer == "You would pay $1,620."


def test_a_year_in_the_message_is_set_against_today_by_a_program(desk, model):
    model.answers("Yes, it is covered.", "No, it is not.")
    model.replies["program"].append("print('No')")
    assert desk.ask(f"I got my X200 in May {date.today().year - 5}. Is it still covered?").answer == "No, it is not."


def test_a_passage_that_the_answer_does_not_draw_on_is_not_cited(desk, tmp_path):
    (other := tmp_path / "care.md").write_text("Clean your X200 weekly, or lose warranty.")
    desk.attach(other)
    turn = desk.ask(WARRANTY)
    assert sorted(one.citation for one in turn.best.passages) == ["care.md", "policy.md"]
    assert turn.best.citations == turn.sources(turn.best) == ["policy.md"]


def test_a_question_that_sounds_open_ended_is_still_scored_against_the_material(desk, model):
    assert desk.ask("any tips on the X200 warranty").best.score.reason == "Stated in policy.md."
