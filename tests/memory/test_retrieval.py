"""Which lessons a question gets, and in what order."""

from datetime import timedelta

import numpy as np
import pytest

from reflexion_ui import ReflexionSystem, models
from reflexion_ui.memory.editor import taught
from tests.conftest import REWORDED, WARRANTY, correct, texts


@pytest.mark.parametrize(
    ("question", "recalled"),
    [
        (REWORDED, ["37 months."]),
        ("Which has the longer warranty, the X200 or the X500?", ["37 months.", "6 months."]),
        ("What is the warranty on the X300?", []),
        ("Hello!", []),
    ],
)
def test_what_is_recalled(system, question, recalled):
    system.teach(WARRANTY, "37 months.")
    system.teach("What is the warranty on the X500?", "6 months.")
    system.teach("When does the Leeds shop close on Sundays?", "At 3:45 pm.")
    assert sorted(texts(system.recall(question))) == recalled


@pytest.mark.real
def test_the_right_one_is_found_among_look_alikes_and_the_prompt_does_not_grow(system, model):
    with system.memory.editing() as editor:
        for number in range(100, 300):
            editor.add(taught(f"What is the warranty on the X{number}?", f"{number} months."))
    assert texts(system.ask(REWORDED).lessons) == ["200 months."]
    assert len(system.lessons()) == 200


def test_a_lesson_that_keeps_being_voted_down_is_flagged_and_ranked_lower(system):
    lesson = system.teach(WARRANTY, "37 months.")
    before = system.memory.consider(WARRANTY)[0].rank
    for _ in range(2):
        system.feedback_stream(system.ask(WARRANTY).best.id, "down").stop()
    assert system.memory.usage()[lesson.id].flagged
    assert system.memory.consider(WARRANTY)[0].rank < before - 0.2


def test_newer_and_pinned_lessons_rank_higher(system):
    old, new = taught("", "Use British spelling.", reach="always"), taught("", "Call me Sam.", reach="always")
    long_ago = old.sources[0].but(at=old.created_at - timedelta(days=90))
    with system.memory.editing() as editor:
        editor.add(old.but(sources=(long_ago,)))
        editor.add(new)
    assert texts(system.recall("Hi")) == [new.text, old.text]
    with system.memory.editing() as editor:
        editor.change(old.id, pinned=True)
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


def test_vectors_are_cached_and_rebuilt_for_another_embedder(system, encoder, monkeypatch):
    system.teach(WARRANTY, "37 months.")
    system.recall(REWORDED)
    system.close()

    class Other:
        name, embedded, turn = encoder.name, (), 0

        def embed(self, batch):
            self.embedded += tuple(batch)
            return np.roll(encoder.embed(batch), self.turn, axis=1)

    for turn, embeds_again in ((0, False), (1, True)):
        other = Other()
        other.turn = turn
        monkeypatch.setattr(models, "load_encoder", lambda *_, other=other: other)
        assert texts(ReflexionSystem().recall(REWORDED)) == ["37 months."]
        assert (WARRANTY in other.embedded) == embeds_again
