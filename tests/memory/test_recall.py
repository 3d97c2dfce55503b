"""What takes part in a search: the parts of a message, model numbers, sums and documents."""

import pytest

from reflexion_ui import ReflexionSystem, models
from reflexion_ui.files.tables import Row
from reflexion_ui.system.importing import teach_rows
from tests.conftest import correct, until
from tests.encoders import WordEncoder

FAQ = {
    "What does error E10 mean?": "E10 is a loose display cable. Unplug it and plug it in again.",
    "What does error E21 mean?": "E21 is a speed sensor fault. Line up the spoke magnet with the sensor.",
    "How much is delivery?": "Delivery costs £39 in mainland UK.",
    "How long does the battery take to charge?": "About 5 hours from empty.",
    "What is 12 + 9?": "21",
}
E10, E21, DELIVERY, CHARGING, _ = FAQ
LONG = (
    "Hi there, I bought one of your bikes last spring and have been very happy with it so far. How long does a full "
    "charge of the battery take? Also my sister is thinking of getting one too, she lives up north and has no car. "
    "What would you charge to deliver it?"
)


@pytest.mark.parametrize(
    ("message", "wanted", "unwanted"),
    [
        ("disply says e21 wat do i do", {E21}, {E10}),
        (LONG, {CHARGING, DELIVERY}, set()),
        ("What is error E30?", set(), {E10, E21}),
        ("What is 12 * 9?", set(), set(FAQ)),
        ("Who wrote Emma?", set(), set(FAQ)),
    ],
)
def test_each_part_of_a_message_is_searched_and_another_code_or_sum_is_left_out(
    system, model, message, wanted, unwanted
):
    model.verdicts["answers", "New question"] = True
    teach_rows(system, [Row("row", *row) for row in FAQ.items()])
    recalled = {lesson.question for lesson in system.recall(message)}
    assert (wanted - recalled, unwanted & recalled) == (set(), set())


def test_what_a_person_says_of_themselves_reaches_other_questions(system, model):
    correct(system, "What should I cook tonight?", "I am allergic to peanuts")
    system.ask("Suggest a snack")
    assert "allergic to peanuts" in model.last("actor")


def test_a_long_document_is_found_by_its_words_while_it_is_indexed(model, monkeypatch, tmp_path):
    class Counting(WordEncoder):
        texts = 0

        def embed(self, texts):
            self.texts += len(texts)
            return super().embed(texts)

    encoder = Counting()
    monkeypatch.setattr(models, "load_encoder", lambda *_: encoder)
    sections = [f"## Part {n}\n\nThe gasket of valve V{n} is replaced after {n} hours." for n in range(300)]
    (file := tmp_path / "manual.md").write_text("\n\n".join(sections))
    with ReflexionSystem() as system:
        system.ask("Hello!")
        encoder.texts = 0
        with monkeypatch.context() as patch:
            patch.setattr(type(system.engine), "busy", True)  # the background waits
            (document,) = system.attach(file)
            found = system.ask("When is the gasket of valve V277 replaced?").best.saw.passages
            assert "V277" in found[0].text
            assert encoder.texts < 100
            assert 0 < system.library.indexing()[document.id] < 0.5
        until(lambda: not system.library.indexing())
        assert encoder.texts >= 300
