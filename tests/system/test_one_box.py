"""A message that reads like a correction is taken as one, and either guess can be reversed."""

import pytest

from reflexion_ui import ReflexionError
from reflexion_ui.server.sessions import Session, visitor
from reflexion_ui.ui.actions import Actions
from reflexion_ui.ui.view import Page
from tests.conftest import CORRECTION, REWORDED, WARRANTY, texts, until


@pytest.fixture
def say(system):
    """Types into the box, or clicks, and returns the chat's turns once all is done."""
    session, page = Session(system), Page()

    def act(message=None, choices=None, **click):
        actions = Actions(session, page)
        actions.ask(message, guess=True, **choices or {}) if message else actions.click(click)
        until(lambda: not session.jobs.answering)
        return system.chats.find(page.conversation_id).turns

    return act


def test_the_readmes_correction_works_as_typed_even_if_the_model_cannot_tell(say, system):
    say(WARRANTY)
    (turn,) = say(CORRECTION)
    assert ("37 months" in turn.answer, texts(system.lessons())) == (True, [CORRECTION])


def test_a_request_to_forget_is_taken_as_feedback(say):
    say(WARRANTY)
    (turn,) = say("Please forget that.")
    assert turn.best.feedback.forgets


@pytest.mark.parametrize(("message", "verdict", "turns"), [("tom left, its priya", True, 1), (CORRECTION, False, 2)])
def test_the_models_clear_verdict_decides(say, model, message, verdict, turns):
    model.verdicts["corrects", message] = verdict
    say(WARRANTY)
    assert len(say(message)) == turns


def test_no_guess_is_made_for_a_first_message_a_checked_one_or_a_program(say, system, model):
    assert say(CORRECTION)[0].answer
    first, checked = say(CORRECTION, {"expected": "12"})
    assert checked.answer
    assert system.ask(CORRECTION, conversation_id=first.conversation_id).answer
    assert (system.lessons(), model.prompts["corrects"]) == ([], [])


@pytest.mark.parametrize("earlier", [{}, {"rating": "up", "comment": "Good."}, {"rating": "up"}])
def test_making_it_a_question_puts_everything_back(say, system, earlier):
    old = system.teach(WARRANTY, "12 months.")
    (before,) = say(REWORDED)
    before = system.feedback(before.best.id, **earlier) if earlier else before
    lessons, wordings = texts(system.lessons()), system.curation.wordings()
    (corrected,) = say(CORRECTION)
    assert corrected.attempts[0].rejected
    after, asked = say(action="take_as_question", turn=before.id)
    assert [(one.id, one.feedback, one.set_aside) for one in after.attempts] == [
        (before.best.id, before.best.feedback, ())
    ]
    assert (asked.question, bool(asked.answer)) == (CORRECTION, True)
    assert (sorted(texts(system.lessons())), system.curation.wordings()) == (sorted(lessons), wordings)
    assert system.curation.lesson(old.id).status == "active"


def test_a_retry_that_the_person_has_rated_is_never_dropped(say, system):
    say(WARRANTY)
    (turn,) = say(CORRECTION)
    system.feedback(turn.best.id, rating="up")
    with pytest.raises(ReflexionError, match="has changed since"):
        say(action="take_as_question", turn=turn.id)
    assert len(system.turn(turn.id).attempts) == 2


def test_only_the_latest_message_can_become_a_correction(say):
    *_, middle, _ = [say(message) for message in (WARRANTY, "Name a colour.", "Name a fruit.")][-1]
    with pytest.raises(ReflexionError, match="has gone on since"):
        say(action="take_as_correction", turn=middle.id)


def test_approving_an_answer_that_is_being_written_is_refused_and_leaves_it_running(system, model):
    model.answers("One two three.")
    run = system.ask_stream(WARRANTY)
    while not (run.working and run.working.text):
        next(run)
    with pytest.raises(ReflexionError, match="still being written"):
        system.feedback(run.turn.attempts[0].id, rating="up")
    assert (run.finish().answer, system.lessons()) == ("One two three.", [])


def test_the_exact_prompt_is_kept_for_the_owner_alone_and_goes_with_its_chat(system, model):
    turn = system.ask(WARRANTY)
    given = [(message["role"], message["content"]) for message in model.prompts["actor"][-1]]
    assert system.chats.prompt(turn, turn.best) == given
    ann = visitor(system, "ann").system
    hers = ann.ask(WARRANTY)
    assert ann.chats.prompt(hers, hers.best) == []
    system.chats.delete(turn.conversation_id)
    assert system.chats.prompt(turn, turn.best) == []
