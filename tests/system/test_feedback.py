"""What each kind of feedback does, and how it is taken back."""

import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.errors import InputError, ModelError
from tests.conftest import CORRECTION, REWORDED, WARRANTY, texts


@pytest.fixture
def first(system):
    return system.ask(WARRANTY).best


def statuses(system):
    return [lesson.status for lesson in system.memory.all().values()]


def test_correct_it_once_and_it_stays_corrected(system, model, first):
    turn = system.feedback(first.id, comment=CORRECTION)
    assert turn.attempts[0].score.value is None
    assert turn.attempts[0].reflection
    assert turn.answer == "It is covered for 37 months."
    assert CORRECTION in model.prompts["actor"][-1][-1]["content"]

    later = ReflexionSystem().ask(REWORDED)
    assert later.answer == "It is covered for 37 months."
    assert [(lesson.question, lesson.text) for lesson in later.lessons] == [(WARRANTY, CORRECTION)]
    assert later.best.state == "backed"


def test_thumbs_up_is_remembered_without_a_retry(system, first):
    turn = system.feedback(first.id, "up")
    assert (turn.best.score.value, turn.best.score.source, len(turn.attempts)) == (10, "human", 1)
    assert [lesson.text for lesson in system.recall(REWORDED)] == [first.text]


def test_a_comment_with_thumbs_up_is_a_note(system, first):
    system.feedback(first.id, "up")
    turn = system.feedback(first.id, comment="Parts only.")
    assert (turn.best.approved, len(turn.attempts)) == (True, 1)
    assert [lesson.comment for lesson in system.lessons()] == ["Parts only."]


def test_a_bare_thumbs_down_teaches_only_once_its_retry_is_approved(system, model, first):
    model.answers("Two years.")
    turn = system.feedback(first.id, "down")
    assert (turn.attempts[0].score.value, turn.answer) == (0, "Two years.")
    assert statuses(system) == ["provisional"]
    assert system.recall(WARRANTY) == []

    system.feedback(turn.best.id, "up")
    assert [lesson.text for lesson in system.lessons()] == ["Two years."]
    system.withdraw(turn.best.id)
    assert statuses(system) == ["provisional"]


def test_the_judge_alone_never_activates_a_lesson(system, model):
    system.preferences.change(rubric="Be kind.")
    model.answers("bad")
    model.faults("bad")
    system.ask(WARRANTY)
    assert statuses(system) == ["provisional"]


def test_a_better_answer_is_shown_verbatim_with_no_retry(system, model, first):
    turn = system.feedback(first.id, better_answer="**37** months,\n  parts only.")
    assert (turn.answer, turn.best.author, turn.best.score.value) == ("**37** months,\n  parts only.", "person", 10)
    assert turn.attempts[0].reflection
    assert len(model.prompts["actor"]) == 1
    assert [lesson.text for lesson in system.lessons()] == [turn.answer]


def test_a_second_better_answer_replaces_the_first(system, first):
    system.feedback(first.id, better_answer="Ask Ana.")
    assert system.feedback(first.id, better_answer="Ask Bo.").answer == "Ask Bo."
    assert [lesson.text for lesson in system.lessons()] == ["Ask Bo."]


@pytest.mark.parametrize("on", [0, 1], ids=["the rejected attempt", "the person's attempt"])
def test_a_better_answer_can_be_taken_back(system, first, on):
    turn = system.feedback(first.id, better_answer="37 months.")
    assert system.withdraw(turn.attempts[on].id).answer == first.text
    assert system.lessons() == []


def test_taking_feedback_back_takes_back_its_lesson_and_reflection(system, first):
    system.feedback(first.id, "down", CORRECTION)
    attempt = system.withdraw(first.id).attempts[0]
    assert (attempt.score.source, attempt.reflection) == ("judge", "")
    assert statuses(system) == ["retired"]
    assert "12 months" in system.ask(REWORDED).answer


def test_a_double_click_counts_once(system, model, first):
    running = system.feedback_stream(first.id, "down", CORRECTION)
    system.feedback(first.id, "down", CORRECTION)
    running.finish()
    assert len(system.feedback(first.id, "down", CORRECTION).attempts) == 2
    assert [len(lesson.sources) for lesson in system.lessons()] == [1]


def test_a_correction_replaces_a_retry_under_way(system, model, first):
    replaced = system.feedback_stream(first.id, "down")
    next(replaced)
    turn = system.feedback(first.id, comment=CORRECTION)
    replaced.finish()
    assert turn.attempts[0].feedback.content == ("down", CORRECTION, "")
    assert [attempt.text[-10:] for attempt in system.turn(turn.id).attempts] == ["12 months.", "37 months."]


def test_feedback_is_on_disk_before_any_generation(system, first):
    system.feedback_stream(first.id, comment=CORRECTION)
    assert [lesson.text for lesson in ReflexionSystem().lessons()] == [CORRECTION]


def test_feedback_survives_a_failing_model_and_can_be_sent_again(system, model, first):
    model.replies["reflector"].append(ModelError("The server does not answer."))
    with pytest.raises(ModelError):
        system.feedback(first.id, comment=CORRECTION)
    assert len(system.lessons()) == 1
    assert "37" in system.feedback(first.id, comment=CORRECTION).answer


def test_each_correction_gets_fresh_attempts_and_an_ignored_one_is_named(system, model, first):
    model.answers("It is 24 months.", "It is 18 months.", first.text)
    turn = system.feedback(first.id, comment=CORRECTION)
    assert [attempt.ignores_correction for attempt in turn.attempts] == [False, True, True, True]
    assert turn.best.score.value < 7
    assert CORRECTION in model.last("actor")
    assert "18 months" not in model.last("actor")


@pytest.mark.parametrize(
    ("comment", "ignored"), [("You cannot come on Sundays.", True), ("Leave out the greeting.", False)]
)
def test_a_retry_is_held_to_a_fact_and_not_to_advice(system, model, comment, ignored):
    model.answers("Greetings! Come by at noon, friend.", "Come by at noon.")
    model.verdicts["agrees", "Come by at noon."] = False
    turn = system.feedback(system.ask("When can I come on Sundays?").best.id, comment=comment)
    assert turn.attempts[1].ignores_correction == ignored


def test_advice_is_retried_without_the_old_answer_and_stands_last(system, model, first):
    system.feedback(first.id, comment="Never use emojis.")
    assert model.last("actor").endswith(f"{WARRANTY}\n\nNever use emojis.")
    assert first.text not in model.last("actor")


def test_the_judge_never_sends_back_an_answer_that_agrees_with_a_correction(system, model, first):
    model.doubts("It is covered for 37 months.")
    model.verdicts["answers", REWORDED] = True
    for turn in (system.feedback(first.id, comment=CORRECTION), system.ask(REWORDED)):
        assert turn.best.score.value >= 7
        assert f"Agrees with {'what you taught' if turn.lessons else 'your correction'}." in turn.best.score.reason


def test_when_all_are_rejected_the_newest_is_shown(system, model, first):
    model.answers("Two years.")
    second = system.feedback(first.id, "down").best
    best = system.feedback_stream(second.id, "down").turn.best
    assert (best.id, best.rejected) == (second.id, True)


def test_a_person_outranks_the_judge(system, model):
    model.answers("doubted", "liked by the judge")
    system.preferences.change(auto_retry=True)
    model.doubts("doubted")
    turn = system.ask(WARRANTY)
    assert system.feedback(turn.attempts[0].id, "up").answer == "doubted"


def test_changing_ones_mind_within_a_turn(system, model, first):
    second = system.feedback(first.id, comment=CORRECTION).best
    assert "24 months" in system.feedback(second.id, comment="No, 24 months.").answer
    assert CORRECTION not in model.last("actor")
    assert [lesson.text for lesson in system.lessons()] == ["No, 24 months."]


def test_memory_can_be_turned_off(system, first):
    system.feedback(first.id, comment=CORRECTION)
    system.preferences.change(memory=False)
    assert (system.ask(REWORDED).lessons, system.recall(REWORDED)) == ((), [])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "empty"),
        ({"rating": "meh"}, "cannot be 'meh'"),
        ({"better_answer": "It is covered for 12 months."}, "same"),
    ],
)
def test_bad_feedback_is_refused(system, first, given, cause):
    with pytest.raises(InputError, match=cause):
        system.feedback(first.id, **given)
    assert system.store.turns()[0].best == first


def test_unknown_ids_are_named(system):
    for call in (system.withdraw, system.turn, system.forget, lambda key: system.feedback(key, "up")):
        with pytest.raises(InputError, match="'nope'"):
            call("nope")


def test_the_summary_keeps_sources_apart(system, model, first):
    system.feedback(system.feedback(first.id, comment=CORRECTION).best.id, "up")
    system.feedback(system.ask("Name a colour.").best.id, "up")
    passed = system.ask("Which fruit is the largest?")
    model.answers("worse")
    model.doubts("worse")
    system.chats.retry(passed.id, passed.best.id).finish()
    summary = system.summary()
    assert (summary.turns, summary.reflections, summary.lessons, summary.first_try_approval) == (3, 3, 2, 0.5)
    effects = {source: (effect.fixed, effect.broke) for source, effect in summary.reflection.items()}
    assert effects == {"human": (1, 0), "check": (0, 0), "judge": (0, 1)}


def test_a_mere_objection_is_never_offered_as_the_answer(system, model, first):
    model.answers("Two years.")
    retry = system.feedback(first.id, comment="No, that's wrong. Try again.").best
    system.ask(WARRANTY, max_attempts=1)
    assert "Correct answer" not in model.last("actor")
    system.feedback(retry.id, "up")
    system.ask(WARRANTY, max_attempts=1)
    assert "Correct answer: Two years." in model.last("actor")


def test_ones_own_answer_teaches_again_when_approved_again(system, first):
    own = system.feedback(first.id, better_answer="37 months.").best
    system.withdraw(own.id)
    system.feedback(own.id, "up")
    assert [lesson.text for lesson in system.lessons()] == ["37 months."]


def test_clearing_a_thumbs_down_keeps_the_correction_and_starts_nothing(system, first):
    system.feedback(first.id, "down", CORRECTION)
    turn = system.feedback(first.id, "none")
    assert (len(turn.attempts), turn.attempts[0].score.value, len(system.lessons())) == (2, None, 1)
    assert turn.attempts[0].reflection


@pytest.mark.parametrize(
    "given", [{"comment": CORRECTION}, {"better_answer": "37 months."}, {"rating": "up", "comment": "Parts only."}]
)
@pytest.mark.parametrize("vote", ["up", "down", "none"])
def test_words_that_a_vote_displaces_are_set_aside_and_come_back_as_they_were(system, model, first, given, vote):
    before, lessons = system.feedback(first.id, **given), texts(system.lessons())
    (aside,) = system.feedback_stream(first.id, vote, "", "").turn[first.id].set_aside
    assert not set(lessons) & set(texts(system.lessons()))
    model.prompts.clear()
    after = system.chats.restore_feedback(first.id, aside.given_at.isoformat())
    assert (after[first.id], after.answer, len(after.attempts)) == (
        before[first.id],
        before.answer,
        len(before.attempts),
    )
    assert (texts(system.lessons()), model.prompts) == (lessons, {})
