import pytest

from reflexion_ui.models.sameness import Sameness
from tests.conftest import WARRANTY

OPEN, WHO, SHIP = "When do you open?", "Who runs the shop?", "Do you ship to France?"


@pytest.fixture(scope="module")
def sameness(encoder):
    return Sameness(encoder)


@pytest.mark.parametrize(
    ("question", "text", "claim", "verdict"),
    [
        (WARRANTY, "A 37-month warranty.", "it's 37 months.", "same"),
        (WARRANTY, "2 years.", "It is two years.", "same"),
        (WARRANTY, "Die Garantie beträgt 37 Monate.", "37 months", "same"),
        ("How much is it?", "It is $1000.0.", "It costs $1,000.", "same"),
        ("What is the capital?", "The capital is Canberra.", "Not Sydney. Canberra.", "same"),
        (OPEN, "We open at 9.", "At 9.", "same"),
        (WARRANTY, "It is 137 months.", "it's 37 months.", "different"),
        (WARRANTY, "It is not 37 months but 12.", "it's 37 months.", "different"),
        (WARRANTY, "37 years", "37 months", "different"),
        (OPEN, "9 am", "9 pm", "different"),
        ("How long does delivery take?", "5 working days", "5 months", "different"),
        (WHO, "Maria Sousa", "Pedro Sousa", "different"),
        (SHIP, "No.", "Yes, we ship to France.", "different"),
        (SHIP, "Ja, gerne.", "Nein, leider nicht.", "different"),
        ("How is it stored?", "20 °C", "-20 °C", "different"),
        ("How is it stored?", "20 °C", "20 °F", "different"),
        ("When is it due?", "2027-03-04", "2027-04-03", "different"),
        ("How much is it?", "$40", "€40", "different"),
        ("Is there a fee?", "Over 201 a month cost 2%.", "Over 200 a month cost 2%.", "different"),
        ("Write add.", "return a - b", "return a + b", "different"),
        ("保修多久", "保修两年", "保修三年", "different"),
        (WARRANTY, "The X200 is well covered.", "it's 37 months.", "unsure"),
        (WARRANTY, "also mention that claims take 5 days.", "it's 37 months.", "unsure"),
        (
            "How do black holes form?",
            "Also mention the supernova.",
            "it leaves out the collapse of the core.",
            "unsure",
        ),
    ],
)
def test_what_an_answer_states(sameness, question, text, claim, verdict):
    assert sameness.states(text, claim, question) == verdict


def test_the_figure_that_a_correction_denies_is_not_its_claim(sameness):
    verdicts = [
        sameness.states(text, "45 not 30", "How long can I return a bike?", instead_of="Within 30 days.")
        for text in ("You have 45 days.", "You have 30 days.")
    ]
    assert verdicts == ["same", "different"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("How much does the kettle cost?", "How much does the kettle weigh?"),
        ("cancel my order", "cancel my subscription"),
        ("cancel my subscription", "pause my subscription"),
        ("who teaches C++", "who teaches C#"),
        ("What is 12 + 9?", "What is 12 * 9?"),
        ("What is 12 - 9?", "What is 9 - 12?"),
        ("how much is shipping from lyon to oslo", "how much is shipping from oslo to lyon"),
        ("What does the City 3 cost?", "what does the city 5 cost"),
        ("Which port does staging use?", "Which port does production use?"),
    ],
)
def test_other_questions_are_never_the_same(sameness, one, other):
    assert sameness.asks(one, other) != "same"
