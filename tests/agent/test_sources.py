import pytest

from reflexion_ui.core.attempts import Attempt, Seen
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.turns import Conversation, Turn
from reflexion_ui.files import reports

TEXTS = {
    "care.md": "Note that you should clean the chain with oil after each ride in the rain.",
    "policy.md": "The warranty on the X200 lasts 37 months.",
    "pflege.md": "Die Kette darf nicht rosten, aber auch nicht tropfen.",
}


def named(text, outcome="answered"):
    """The same in the Python API, on the page and in the export."""
    passages = tuple(Passage(document=name, text=text) for name, text in TEXTS.items())
    attempt = Attempt(text=text, outcome=outcome, saw=Seen(model="", settings={"threshold": 7}, passages=passages))
    turn = Turn(conversation_id="", question="?", attempts=(attempt,))
    exported = reports.markdown(Conversation(title="?", turns=(turn,)))
    assert attempt.citations == turn.sources(attempt) == [name for name in TEXTS if name in exported]
    return attempt.citations


@pytest.mark.parametrize(
    "text",
    [
        "Paris.",
        "I can help with that.",
        "You should.",
        "Our shop opens after lunch on most weekdays.",
        "Leider kann ich diese Frage heute nicht beantworten.",
    ],
)
def test_an_answer_cites_no_passage_with_which_it_shares_only_stray_words(text):
    assert named(text) == []


@pytest.mark.parametrize("outcome", ["declined", "asked"])
def test_a_hand_over_or_a_question_back_cites_nothing(outcome):
    assert named("Ask us about the warranty on the X200.", outcome) == []


def test_an_answer_cites_each_passage_that_one_of_its_sentences_draws_on():
    assert named("37") == named("Thanks for asking about this today. It is covered for 37 months.") == ["policy.md"]
    assert named("Clean the chain after rain. The warranty lasts 37 months.") == ["care.md", "policy.md"]
