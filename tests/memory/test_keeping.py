"""No lesson of a person's goes out of use on a guess."""

import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.files.tables import Row
from reflexion_ui.system.importing import teach_rows
from tests.conftest import correct, texts


def in_use(system):
    return [(lesson.question, lesson.text) for lesson in system.lessons()]


@pytest.mark.parametrize(
    "taught",
    [
        [("How much does the kettle cost?", "$20"), ("How much does the kettle weigh?", "2 kg")],
        [
            (question, "Email us.")
            for question in ("cancel my order", "cancel my subscription", "pause my subscription")
        ],
        [("cancel my subscription", "Email us."), ("pause my subscription", "Use the app.")],
        [("who teaches C++", "Ann"), ("who teaches C#", "Bo")],
        [("Where did Elias Boudinot work?", "Philadelphia"), ("What position did Elias Boudinot hold?", "President")],
        [("What does -d do?", "It deletes."), ("What does -D do?", "It forces.")],
        [("Wann öffnet ihr?", "Um 9."), ("Wann schließt ihr?", "Um 18.")],
    ],
)
def test_other_questions_all_stay(system, taught):
    for question, answer in taught:
        system.teach(question, answer)
    assert in_use(system) == taught


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[("20 °C", "-20 °C"), ("2027-03-04", "2027-04-03"), ("$40", "€40"), ("9 am", "9 pm"), ("a - b", "a + b")],
        *[("Python 3.1", "Python 3.10"), ("1 Euro", "1.000 Euro"), ("-d", "-D"), ("aged > 12", "aged < 12")],
    ],
)
@pytest.mark.parametrize("way", [ReflexionSystem.teach, correct])
def test_signs_units_and_order_carry_meaning(system, way, old, new):
    way(system, "What does the label say?", old)
    way(system, "What does the label say?", new)
    assert texts(system.lessons()) == [new]


def test_rows_of_one_file_with_different_questions_all_stay(system):
    rows = [("How much is delivery?", "£5"), ("What does delivery cost?", "£7")]
    for count in (1, 2):
        teach_rows(system, [Row("row", *row) for row in rows[:count]])
    system.curation.set_reach(system.lessons()[0].id, "question")
    assert (in_use(system), system.curation.conflicts()) == (rows, [])


def test_a_row_of_another_file_is_listed_without_the_chat_model(system, model):
    teach_rows(system, [Row("row", "How much is delivery?", "Delivery is £5."), Row("row", "Who are you?", "A shop.")])
    teach_rows(system, [Row("row", "What does delivery cost?", "Delivery is £7.")])
    assert (list(map(texts, system.curation.conflicts())), model.prompts) == (
        [["Delivery is £7.", "Delivery is £5."]],
        {},
    )


@pytest.fixture
def doubt(system):
    old = system.teach("Why was I charged for a cash withdrawal?", "Withdrawals over £200 a month cost 2%.")
    new = system.teach("there seems to be a new fee for taking out cash", "Withdrawals over £300 a month cost 2%.")
    assert [(one.id, other.id) for one, other in system.curation.conflicts()] == [(new.id, old.id)]
    return new, old


def test_in_doubt_both_are_recalled_the_newer_first(system, doubt):
    assert texts(system.recall(doubt[1].question)) == texts(doubt)


@pytest.mark.parametrize("kept", [0, 1])
def test_one_click_settles_a_conflict(system, doubt, kept):
    system.curation.affirm(doubt[kept].id, over=doubt[1 - kept].id)
    assert (texts(system.lessons()), system.curation.conflicts()) == ([doubt[kept].text], [])


def test_keeping_both_settles_it_for_good(system, doubt):
    system.curation.keep_both(*(one.id for one in doubt))
    system.curation.set_reach(doubt[0].id, "question")
    assert (len(system.lessons()), system.curation.conflicts()) == (2, [])


def test_a_correction_of_short_words_is_kept_and_used(system, model):
    correct(system, "Which country do you ship from?", "It's the US.")
    system.ask("Where do you ship from?")
    assert "It's the US." in model.last("actor")
