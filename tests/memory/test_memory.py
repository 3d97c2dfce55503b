"""The life of a lesson."""

import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.files.tables import Row
from reflexion_ui.system.importing import teach_rows
from tests.conftest import CORRECTION, REWORDED, WARRANTY, correct, texts
from tests.fakes import text_of


def test_teaching_generates_nothing(system, model):
    lesson = system.teach("When do we open?", "At nine.")
    assert (system.recall("When do we open?"), dict(model.prompts)) == ([lesson], {})
    system.forget(lesson.id)
    assert system.recall("When do we open?") == ReflexionSystem().lessons() == []


def test_the_same_correction_twice_leaves_one_lesson_until_both_are_withdrawn(system, model):
    model.answers("A year.", "37 months.", "A year.", "37 months.")
    attempts = [correct(system, WARRANTY, CORRECTION), correct(system, WARRANTY, CORRECTION)]
    assert [len(lesson.sources) for lesson in system.lessons()] == [2]
    system.withdraw(attempts[0])
    assert len(system.lessons()) == 1
    system.withdraw(attempts[1])
    assert system.lessons() == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (CORRECTION, "No, it's 24 months."),
        (CORRECTION, "No, it's 37 weeks."),
        ("It is covered.", "No, it is not covered."),
    ],
)
def test_a_contradiction_supersedes_until_it_is_withdrawn(system, model, old, new):
    correct(system, WARRANTY, old)
    model.answers(old)
    attempt = correct(system, WARRANTY, new)
    assert texts(system.lessons()) == texts(system.recall(WARRANTY)) == [new]
    system.withdraw(attempt)
    assert texts(system.lessons()) == [old]


def test_asking_for_a_language_holds_for_every_question(system):
    correct(system, "Name a colour.", "Answer in German.")
    assert texts(system.recall(WARRANTY)) == ["Answer in German."]


def test_correcting_a_fact_does_not_count_against_the_house_style(system):
    correct(system, "Name a colour.", "Never use emojis.")
    (style,) = system.lessons()
    correct(system, WARRANTY, CORRECTION)
    system.feedback_stream(system.ask("Name a fruit.").best.id, "down").stop()
    assert system.memory.usage()[style.id].down == 1


def test_a_name_supersedes_a_name(system):
    correct(system, "What is the capital of Australia?", "No, it's Perth.")
    correct(system, "what is the capital of australia", "No, it's Canberra.")
    assert texts(system.lessons()) == ["No, it's Canberra."]


def test_a_chain_of_contradictions_and_a_restore(system):
    first, second, _ = (system.teach(WARRANTY, f"{months} months.") for months in (37, 24, 18))
    system.forget(second.id)
    assert texts(system.lessons()) == ["18 months."]
    with system.memory.editing() as editor:
        editor.affirm(first.id)
    assert texts(system.lessons()) == ["37 months."]
    assert system.teach(WARRANTY, "18 months.").status == "active"
    assert texts(system.lessons()) == ["18 months."]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (WARRANTY, "What is the warranty on the X300?"),
        (WARRANTY, "What is the battery life of the X200?"),
        ("How much is shipping from Lyon to Oslo?", "How much is shipping from Oslo to Lyon?"),
        ("Which port does our staging database use?", "Which port does our production database use?"),
    ],
)
def test_another_question_never_supersedes_or_merges(system, one, other):
    for answer in ("37", "24"):
        system.teach(one, "37")
        system.teach(other, answer)
        assert [(lesson.question, lesson.text) for lesson in system.lessons()] == [(one, "37"), (other, answer)]


def test_comments_that_add_to_each_other_both_stay(system):
    for comment in ("Right, but it leaves out the collapse of the core.", "Also mention the supernova."):
        correct(system, "How do black holes form?", comment)
    assert len(system.lessons()) == 2


def test_being_recalled_or_approved_creates_no_lesson_and_counts_as_evidence(system):
    lesson = system.teach(WARRANTY, "37 months.")
    approved = system.ask(REWORDED).best.id
    system.feedback(approved, "up")
    system.ask(WARRANTY)
    assert list(system.memory.all()) == [lesson.id]
    assert vars(system.memory.usage()[lesson.id]) == {"uses": 2, "up": 1, "down": 0}
    system.withdraw(approved)
    assert system.memory.usage()[lesson.id].up == 0


def test_a_newer_preference_amends_its_opposite(system, model):
    model.verdicts["changes", "Later"] = False
    model.verdicts["changes", "Always answer in German.\nLater: Always"] = True
    for comment in ("Always answer in German.", "Never use emojis.", "Always answer in English."):
        correct(system, "Name a colour.", comment)
    german, emojis, english = system.lessons()
    assert (english.amends, emojis.amends) == ((german.id,), ())
    model.prompts.clear()
    system.ask("Name a fruit.")
    judged = "".join(map(text_of, model.prompts["breaks"]))
    assert ("in English" in judged, "in German" in judged) == (True, False)


def test_past_the_cap_only_machine_made_lessons_are_archived(system, model, monkeypatch):
    monkeypatch.setattr("reflexion_ui.memory.memory.MACHINE_MADE_CAP", 2)
    system.teach("When do we open?", "At nine.")
    system.preferences.change(rubric="Be kind.")
    model.faults("bad")
    for number in range(3):
        model.answers("bad")
        system.ask(f"Question {number}")
    assert [lesson.status for lesson in system.memory.all().values()] == [
        "active",
        "archived",
        "provisional",
        "provisional",
    ]


def test_a_comment_on_another_point_supersedes_nothing(system):
    second = system.feedback(system.ask(WARRANTY).best.id, comment=CORRECTION).best
    system.feedback(second.id, comment="Right, but also mention that claims take 5 days.")
    assert len(system.recall(WARRANTY)) == 2


def test_a_revived_lesson_is_compared_with_those_that_came_meanwhile(system):
    old = system.teach(WARRANTY, "37 months.")
    system.forget(old.id)
    system.teach(WARRANTY, "48 months.")
    with system.memory.editing() as editor:
        editor.affirm(old.id)
    assert texts(system.recall(WARRANTY)) == ["37 months."]

    system.forget(old.id)
    system.teach(WARRANTY, "60 months.")
    system.teach(WARRANTY, "37 months.")
    assert texts(system.lessons()) == ["37 months."]


def test_an_edit_reaches_retries_and_leaves_the_old_question_behind(system, model):
    turn = system.feedback(system.ask(WARRANTY).best.id, comment="No, it's 73 months.")
    (lesson,) = system.lessons()
    with system.memory.editing() as editor:
        editor.rewrite(lesson.id, WARRANTY, "37 months.", "question")
    assert "37" in system.chats.retry(turn.id, turn.best.id).finish().attempts[-1].text
    with system.memory.editing() as editor:
        editor.rewrite(lesson.id, "What is the warranty on the X300?", "48 months.", "question")
    assert system.recall(WARRANTY) == []


def test_changing_the_reach_revives_nothing(system):
    system.teach(WARRANTY, "37 months.")
    lesson = system.teach(WARRANTY, "48 months.")
    with system.memory.editing() as editor:
        editor.rewrite(lesson.id, lesson.question, lesson.text, "kind")
    assert texts(system.recall(WARRANTY)) == ["48 months."]


def test_votes_on_a_lesson_outlive_their_conversation(system):
    lesson = system.teach(WARRANTY, "37 months.")
    system.chats.delete(system.feedback(system.ask(WARRANTY).best.id, "up").conversation_id)
    assert vars(ReflexionSystem().memory.usage()[lesson.id]) == {"uses": 1, "up": 1, "down": 0}


def test_keep_both_outlasts_edits_and_restores(system):
    one, other = (system.teach(WARRANTY, f"{months} months.") for months in (37, 24))
    system.curation.keep_both(one.id)
    system.curation.rewrite(other.id, WARRANTY, "25 months.", "question")
    system.curation.set_reach(one.id, "question")
    system.forget(one.id)
    system.curation.affirm(one.id)
    assert texts(system.lessons()) == ["37 months.", "25 months."]


def by_teaching(system, answers):
    for answer in answers:
        system.teach(PRICE, answer)


def by_correcting(system, answers):
    for answer in answers:
        correct(system, PRICE, answer)


def in_one_turn(system, answers):
    turn = system.ask(PRICE)
    for answer in answers:
        turn = system.feedback(turn.attempts[-1].id, comment=answer)


def by_one_file(system, answers):
    teach_rows(system, [Row("row", PRICE, answer) for answer in answers])


def by_a_file_each(system, answers):
    for answer in answers:
        by_one_file(system, [answer])


PRICE = "How much is a coffee?"


@pytest.mark.parametrize("way", [by_teaching, by_correcting, in_one_turn, by_one_file, by_a_file_each])
@pytest.mark.parametrize("answers", [("$4", "$6", "$4"), ("It costs $4.", "No, it's $6.", "No, it's $4.")])
def test_going_back_to_an_earlier_value_puts_it_in_force(system, way, answers):
    system.preferences.change(max_attempts=1)
    way(system, answers)
    assert ["$4" in text for text in texts(system.recall(PRICE))] == [True]
