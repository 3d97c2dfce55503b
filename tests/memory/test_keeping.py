"""No lesson of a person's goes out of use on a guess."""

import shutil
from pathlib import Path

import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.files.tables import Row
from reflexion_ui.memory import upgrade
from reflexion_ui.system.importing import teach_rows
from tests.conftest import WARRANTY, correct, texts

GUESSES = Path(__file__).parents[1] / "fixtures" / "guesses" / "lessons.json"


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
        [("Wann öffnet ihr?", "Um 9."), ("Wann schließt ihr?", "Um 18.")],
    ],
)
def test_other_questions_all_stay(system, taught):
    for question, answer in taught:
        system.teach(question, answer)
    assert in_use(system) == taught


@pytest.mark.parametrize(
    ("old", "new"),
    [("20 °C", "-20 °C"), ("2027-03-04", "2027-04-03"), ("$40", "€40"), ("9 am", "9 pm"), ("a - b", "a + b")],
)
@pytest.mark.parametrize("way", [ReflexionSystem.teach, correct])
def test_signs_units_and_order_carry_meaning(system, way, old, new):
    way(system, "What does the label say?", old)
    way(system, "What does the label say?", new)
    assert texts(system.lessons()) == [new]


def test_rows_of_one_file_with_different_questions_all_stay(system):
    rows = [("How much is delivery?", "£5"), ("What does delivery cost?", "£7")]
    teach_rows(system, [Row("row", *row) for row in rows])
    assert in_use(system) == rows
    assert [(new.text, old.text) for new, old in system.curation.conflicts()] == [("£7", "£5")]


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


def test_the_guesses_of_an_earlier_version_are_undone_once_and_the_persons_choices_stay(system):
    system.close()
    shutil.copy(GUESSES, system.store.folder)
    for _ in range(2):
        with ReflexionSystem() as opened:
            opened.recall("Hello")
            assert dict(in_use(opened)) == {
                "How much does the kettle cost?": "$20",
                "How much does the kettle weigh?": "2 kg",
                "cancel my order": "Email us.",
                "cancel my subscription": "Email us.",
                "pause my subscription": "Email us.",
                "who teaches C++": "Ann",
                "who teaches C#": "Bo",
                "How cold is the store room?": "-20 °C",
                WARRANTY: "37 months",
                "Where do I put my bike?": "In the shed.",
            }
            assert len(opened.lessons()) == 10
            assert upgrade.notice(opened.store).startswith("Back in use: 5 of your lessons")
