"""A comment becomes facts that stand alone, rules, or a mere vote."""

from datetime import date, timedelta

import pytest

from reflexion_ui import ReflexionError
from reflexion_ui.files.tables import read_table
from reflexion_ui.system.importing import teach_rows
from tests.conftest import WARRANTY, correct, texts
from tests.system.test_sharing import join

RETURNS, RIDES = "How long do I have to return an unused bike?", "Can I take a test ride?"
THIRTY, FORTY_FIVE = (f"Unused bikes can be returned within {days} days." for days in (30, 45))


def test_no_model_rewrites_the_words_and_a_statement_goes_with_them(system, model):
    model.answers(THIRTY, "45 days.")
    correct(system, RETURNS, "45 not 30")
    (lesson,) = system.lessons()
    assert (lesson.text, lesson.statement) == ("45 not 30", "")
    system.curation.rewrite(lesson.id, RETURNS, lesson.text, "question", statement=FORTY_FIVE)
    model.verdicts["answers", "window"] = True
    system.ask("whats the return window on a bike")
    assert f"Correct answer: 45 not 30 ({FORTY_FIVE})" in model.last("actor")


@pytest.mark.parametrize("question", [RIDES, "are test rides possible"])
def test_a_correction_comes_before_the_row_that_the_wrong_answer_used(system, model, question):
    row = system.teach(RIDES, "Yes, test rides are free and last 30 minutes. Bring photo ID.")
    model.answers(row.text)
    model.verdicts["answers", question] = True
    attempt = correct(system, question, "we stopped doing test rides in March")
    assert texts(system.recall(RIDES)) == ["we stopped doing test rides in March", row.text]
    system.withdraw(attempt)
    assert texts(system.recall(RIDES)) == [row.text]


def test_a_row_that_was_recalled_in_error_outlasts_the_correction(system, model):
    row = system.teach("How much is a puncture repair?", "A puncture repair costs £20 including the tube.")
    model.answers(row.text)
    correct(system, "how much is it to fix a buckled wheel", "no a wheel repair is £35")
    assert row.text in texts(system.lessons())


def test_a_lesson_overrules_a_passage(system, model, tmp_path):
    (file := tmp_path / "policy.md").write_text(f"## Returns\n\n{THIRTY} Only the manager can approve a refund.")
    system.attach(file)
    system.teach(RETURNS, "45 days.")
    model.verdicts["answers", THIRTY] = True
    overruled = system.ask(RETURNS).best.saw.overruled
    assert [(one.citation, one.text) for one in overruled] == [("policy.md, Returns", THIRTY)]
    assert ("30 days" in model.last("actor"), "the manager" in model.last("actor")) == (False, True)


@pytest.mark.parametrize(
    ("comment", "reaches"),
    [
        ("too long, and never promise refunds", ["always", "always"]),
        ("its 25 months now, and stop saying sorry", ["question", "always"]),
        ("i live in Leeds, and stop saying sorry", ["person", "always"]),
    ],
)
def test_each_point_of_a_comment_is_a_lesson_until_it_is_withdrawn(system, comment, reaches):
    attempt = correct(system, WARRANTY, comment)
    assert [one.reach for one in system.lessons()] == reaches
    assert ", ".join(texts(system.lessons())) == comment
    system.withdraw(attempt)
    assert system.lessons() == []


def test_a_bare_objection_is_a_vote_and_teaches_no_fact(system):
    _, attempt = system.chats.attempt(correct(system, WARRANTY, "wrong"))
    assert (attempt.score.value, attempt.feedback.comment, system.lessons()) == (0, "wrong", [])


@pytest.mark.parametrize(("question", "taught"), [("Do you deliver on Sundays?", ["no"]), ("Write a poem", [])])
def test_no_is_an_answer_to_a_question_that_takes_one(system, question, taught):
    correct(system, question, "no")
    assert texts(system.lessons()) == taught


@pytest.mark.parametrize("comment", ["We are closed tomorrow", "Wir haben morgen geschlossen"])
def test_what_holds_for_a_day_gets_its_date_and_leaves_the_rest_whole(system, model, comment):
    usual = system.teach("When are you open?", "Every day from 9 to 5.")
    correct(system, "When are you open?", comment)
    tomorrow = date.today() + timedelta(1)
    days = [(one.text, one.expires, one.offered_expiry) for one in system.lessons()]
    assert days == [(usual.text, None, None), (comment, None, tomorrow)]
    system.ask("When are you open?")
    assert str(tomorrow) in model.last("actor")
    system.curation.accept_expiry(system.lessons()[1].id)
    assert [one.expires for one in system.lessons()] == [None, tomorrow]


def test_tomorrow_is_another_day_when_it_is_said_again(system):
    correct(system, "When are you open?", "We are closed tomorrow")
    long_ago = date.today() - timedelta(9)
    with system.memory.editing() as editor:
        editor.change(system.lessons()[0].id, expires=long_ago, offered_expiry=long_ago, expiry_edited=True)
    correct(system, "When are you open?", "We are closed tomorrow")
    assert [one.last_day for one in system.lessons()] == [date.today() + timedelta(1)]


def test_each_reach_that_a_person_sets_teaches_their_own_guess(system):
    visitor = join(system, "di")
    correct(system, "Which paper do I order?", "we buy the recycled one from Nordpap")
    (first,) = system.lessons()
    assert first.reach == "question"
    system.curation.set_reach(first.id, "kind")
    for one in (system, visitor):
        correct(one, "Which envelopes do I order?", "we buy recycled ones from Nordpap")
    assert [one.lessons()[-1].reach for one in (system, visitor)] == ["kind", "question"]


@pytest.mark.parametrize("comment", ["From tomorrow it is 48 months.", "We close at 5pm"])
def test_a_change_that_lasts_does_not_expire(system, comment):
    correct(system, WARRANTY, comment)
    assert [one.last_day for one in system.lessons()] == [None]


@pytest.mark.parametrize(("days", "recalled"), [(0, ["48 months.", "37 months."]), (-1, ["37 months."])])
def test_a_lesson_holds_through_its_last_day(system, days, recalled):
    system.teach(WARRANTY, "37 months.")
    system.teach(WARRANTY, "48 months.", expires=str(date.today() + timedelta(days)))
    assert texts(system.recall(WARRANTY)) == recalled


def test_reach_and_expiry_are_set_by_hand(system, tmp_path):
    system.teach("", "Sign as Sam.", reach="always")
    (file := tmp_path / "faq.csv").write_text("Question,Answer,Expires\nSale?,Yes.,2999-01-31\nOpen?,Yes.,soon\n")
    rows = read_table(file).rows
    teach_rows(system, rows)
    assert [(one.reach, one.expires) for one in system.lessons()] == [("always", None), ("question", date(2999, 1, 31))]
    assert "no clear date" in rows[1].problem
    for wrong in ({"reach": "everywhere"}, {"expires": "soon"}):
        with pytest.raises(ReflexionError, match=next(iter(wrong.values()))):
            system.teach("Open?", "Yes.", **wrong)
