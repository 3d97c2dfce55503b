"""Recall and the life of a lesson, with the real encoders."""

from datetime import timedelta

import numpy as np
import pytest

from reflexion_ui import memory, models
from reflexion_ui.memory.book import taught
from reflexion_ui.workspace import Workspace
from tests.conftest import CORRECTION, REWORDED, WARRANTY, correct, texts


@pytest.mark.parametrize(
    ("question", "recalled"),
    [
        (REWORDED, ["37 months."]),
        ("Wie lange ist die Garantie für das X200?", ["37 months."]),
        ("My X200 broke after 30 months, am I covered?", ["37 months."]),
        ("Which has the longer warranty, the X200 or the X500?", ["37 months.", "6 months."]),
        ("What is the warranty on the X300?", []),
        ("What colour is the X200?", []),
        ("When does the Leeds shop close on Saturdays?", []),
        ("Hello!", []),
    ],
)
def test_what_is_recalled(system, question, recalled):
    system.teach(WARRANTY, "37 months.")
    system.teach("What is the warranty on the X500?", "6 months.")
    system.teach("When does the Leeds shop close on Sundays?", "At 3:45 pm.")
    assert sorted(texts(system.recall(question))) == recalled


def test_the_right_one_is_found_among_look_alikes_and_the_prompt_does_not_grow(system, model):
    with system.memory.editing() as book:
        for number in range(100, 300):
            book.add(taught(f"What is the warranty on the X{number}?", f"{number} months."))
    assert texts(system.ask(REWORDED).lessons) == ["200 months."]
    assert len(system.lessons()) == 200


def test_teaching_generates_nothing(system, model):
    lesson = system.teach("When do we open?", "At nine.")
    assert (system.recall("When do we open?"), dict(model.prompts)) == ([lesson], {})
    system.forget(lesson.id)
    assert system.recall("When do we open?") == Workspace().lessons() == []


@pytest.mark.parametrize(("question", "comment"), [(WARRANTY, CORRECTION), (REWORDED, "The warranty lasts 37 months.")])
def test_the_same_correction_twice_leaves_one_lesson_until_both_are_withdrawn(system, model, question, comment):
    model.answers("A year.", "37 months.", "A year.", "37 months.")
    attempts = [correct(system, WARRANTY, CORRECTION), correct(system, question, comment)]
    assert [len(lesson.sources) for lesson in system.lessons()] == [2]
    system.withdraw(attempts[0])
    assert len(system.lessons()) == 1
    system.withdraw(attempts[1])
    assert system.lessons() == []


def test_a_merge_can_be_undone(system):
    system.teach(WARRANTY, "37 months.")
    lesson = system.teach(REWORDED, "It lasts 37 months.")
    with system.memory.editing() as book:
        book.split(lesson.id, lesson.sources[1].id)
    assert texts(system.lessons()) == ["37 months.", "It lasts 37 months."]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (CORRECTION, "No, it's 24 months."),
        (CORRECTION, "No, it's 37 weeks."),
        ("It is covered.", "It is not covered."),
    ],
)
def test_a_contradiction_supersedes_until_it_is_withdrawn(system, model, old, new):
    correct(system, WARRANTY, old)
    model.answers(old)
    attempt = correct(system, REWORDED, new)
    assert texts(system.lessons()) == texts(system.recall(WARRANTY)) == [new]
    system.withdraw(attempt)
    assert texts(system.lessons()) == [old]


SHOP = "How much is a puncture repair at Linden Cycles?"


@pytest.mark.parametrize(
    ("question", "comment", "stands"),
    [
        ("What does a puncture repair cost?", "Actually we raised it, it's 16 euros now.", False),
        ("How much is a puncture repair at Linden Cycles in Ulm?", "It has changed to 16 euros.", False),
        ("What does a puncture repair cost?", "No, it's 16 euros.", True),
        ("How much is a puncture repair at Oak Cycles?", "It's 16 euros now.", True),
        ("How much is a brake repair at Linden Cycles?", "It's 16 euros now.", True),
    ],
)
def test_a_change_over_time_supersedes_though_one_question_names_more(system, model, question, comment, stands):
    old = system.teach(SHOP, "It costs 14 euros, including the new tube.")
    model.answers("That is 14 euros.", "16 euros.")
    correct(system, question, comment)
    assert (old.id in [lesson.id for lesson in system.lessons()]) == stands
    assert stands or texts(system.recall(SHOP)) == [comment]


@pytest.mark.parametrize("comment", ["Answer in German.", "Antworte auf Deutsch.", "Please reply only in Dutch"])
def test_asking_for_a_language_holds_for_every_question(system, comment):
    correct(system, "Name a colour.", comment)
    assert texts(system.recall(WARRANTY)) == [comment]


def test_correcting_a_fact_does_not_count_against_the_house_style(system):
    correct(system, "Name a colour.", "Never use emojis.")
    (style,) = system.lessons()
    correct(system, WARRANTY, CORRECTION)
    system.feedback_stream(system.ask("Name a fruit.").best.id, "down").stop()
    assert system.memory.evidence()[style.id].down == 1


def test_a_name_supersedes_a_name(system):
    correct(system, "What is the capital of Australia?", "No, it's Perth.")
    correct(system, "Which city is Australia's capital?", "No, it's Canberra.")
    assert texts(system.lessons()) == ["No, it's Canberra."]


def test_a_chain_of_contradictions_and_a_restore(system):
    first, second, _ = (system.teach(WARRANTY, f"{months} months.") for months in (37, 24, 18))
    system.forget(second.id)
    assert texts(system.lessons()) == ["18 months."]
    with system.memory.editing() as book:
        book.affirm(first.id)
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
    assert vars(system.memory.evidence()[lesson.id]) == {"uses": 2, "up": 1, "down": 0}
    system.withdraw(approved)
    assert system.memory.evidence()[lesson.id].up == 0


def test_a_lesson_that_keeps_being_voted_down_is_flagged_and_ranked_lower(system):
    lesson = system.teach(WARRANTY, "37 months.")
    before = system.memory.consider(WARRANTY)[0].rank
    for _ in range(2):
        system.feedback_stream(system.ask(WARRANTY).best.id, "down").stop()
    assert system.memory.evidence()[lesson.id].flagged
    assert system.memory.consider(WARRANTY)[0].rank < before - 0.2


def test_newer_and_pinned_lessons_rank_higher(system):
    old, new = taught("", "Use British spelling.", reach="always"), taught("", "Call me Sam.", reach="always")
    long_ago = old.sources[0].but(at=old.created_at - timedelta(days=90))
    with system.memory.editing() as book:
        book.add(old.but(sources=(long_ago,)))
        book.add(new)
    assert texts(system.recall("Hi")) == [new.text, old.text]
    with system.memory.editing() as book:
        book.change(old.id, pinned=True)
    assert texts(system.recall("Hi")) == [old.text, new.text]


@pytest.mark.parametrize(
    ("comment", "reach", "reached"),
    [
        ("No, it's 50 km/h.", "question", [False, False]),
        ("Show the units in physics problems.", "kind", [True, False]),
        ("Keep answers short.", "always", [True, True]),
    ],
)
def test_the_three_reaches(system, model, comment, reach, reached):
    correct(system, "A car travels 100 km in 2 hours. What is its speed?", comment)
    assert [lesson.reach for lesson in system.lessons()] == [reach]
    for question, expected in zip(
        ["What force accelerates a 2 kg mass at 3 m/s²?", "Who wrote Emma?"], reached, strict=True
    ):
        system.ask(question)
        assert (comment in model.last("actor")) == expected


def test_a_newer_preference_supersedes_its_opposite(system):
    for comment in ("Always answer in German.", "Never use emojis.", "Always answer in English."):
        correct(system, "Name a colour.", comment)
    assert texts(system.lessons()) == ["Never use emojis.", "Always answer in English."]


def test_past_the_cap_only_machine_made_lessons_are_archived(system, model, monkeypatch):
    monkeypatch.setattr(memory, "MACHINE_MADE_CAP", 2)
    system.teach("When do we open?", "At nine.")
    model.doubts("bad")
    for number in range(3):
        model.answers("bad")
        system.ask(f"Question {number}")
    assert [lesson.status for lesson in system.memory.all().values()] == [
        "active",
        "archived",
        "provisional",
        "provisional",
    ]


def test_vectors_are_cached_and_rebuilt_for_another_embedder(system, encoder, monkeypatch):
    system.teach(WARRANTY, "37 months.")
    system.recall(REWORDED)
    system.close()

    class Other:
        name, relate, embedded, turn = encoder.name, encoder.relate, (), 0

        def embed(self, batch):
            self.embedded += tuple(batch)
            return np.roll(encoder.embed(batch), self.turn, axis=1)

    for turn, embeds_again in ((0, False), (1, True)):
        other = Other()
        other.turn = turn
        monkeypatch.setattr(models, "load_encoder", lambda *_, other=other: other)
        assert texts(Workspace().recall(REWORDED)) == ["37 months."]
        assert (WARRANTY in other.embedded) == embeds_again


def test_a_comment_on_another_point_supersedes_nothing(system):
    second = system.feedback(system.ask(WARRANTY).best.id, comment=CORRECTION).best
    system.feedback(second.id, comment="Right, but also mention that claims take 5 days.")
    assert len(system.recall(WARRANTY)) == 2


def test_a_revived_lesson_is_compared_with_those_that_came_meanwhile(system):
    old = system.teach(WARRANTY, "37 months.")
    system.forget(old.id)
    system.teach(WARRANTY, "48 months.")
    with system.memory.editing() as book:
        book.affirm(old.id)
    assert texts(system.recall(WARRANTY)) == ["37 months."]

    system.forget(old.id)
    system.teach(WARRANTY, "60 months.")
    system.teach(WARRANTY, "37 months.")
    assert texts(system.lessons()) == ["37 months."]


def test_a_merged_lesson_has_the_fullest_words_that_still_stand(system):
    correct(system, WARRANTY, CORRECTION)
    fuller = correct(system, WARRANTY, "37 months, with batteries.")
    assert texts(system.lessons()) == ["37 months, with batteries."]
    system.withdraw(fuller)
    assert texts(system.lessons()) == [CORRECTION]


def test_an_edit_reaches_retries_and_leaves_the_old_question_behind(system, model):
    turn = system.feedback(system.ask(WARRANTY).best.id, comment="No, it's 73 months.")
    lesson = system.teach(WARRANTY, "73 months.")
    with system.memory.editing() as book:
        book.rewrite(lesson.id, WARRANTY, "37 months.", "question")
    assert "37" in system.retry_stream(turn.id, turn.best.id).finish().attempts[-1].text
    with system.memory.editing() as book:
        book.rewrite(lesson.id, "What is the warranty on the X300?", "48 months.", "question")
    assert system.recall(WARRANTY) == []


def test_changing_the_reach_revives_nothing(system):
    system.teach(WARRANTY, "37 months.")
    lesson = system.teach(WARRANTY, "48 months.")
    with system.memory.editing() as book:
        book.rewrite(lesson.id, lesson.question, lesson.text, "kind")
    assert texts(system.recall(WARRANTY)) == ["48 months."]


def test_votes_on_a_lesson_outlive_their_conversation(system):
    lesson = system.teach(WARRANTY, "37 months.")
    system.delete(system.feedback(system.ask(WARRANTY).best.id, "up").conversation_id)
    assert vars(Workspace().memory.evidence()[lesson.id]) == {"uses": 1, "up": 1, "down": 0}
