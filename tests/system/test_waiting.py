"""What a person waits for: how many model calls and writes there are, and what comes before the first word."""

import copy
import pickle
import threading
from collections import Counter

import pytest

from reflexion_ui import ReflexionSystem, models
from reflexion_ui.agent.actors import asking
from reflexion_ui.core.events import Answered, Reflected, Scored, Working
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.request import Request
from reflexion_ui.core.settings import Settings
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import ModelError
from reflexion_ui.memory.editor import taught
from reflexion_ui.system import engine
from tests.conftest import CORRECTION, REWORDED, WARRANTY, until
from tests.store.test_writes import written  # noqa: F401


@pytest.fixture
def spent(model, encoder, written, monkeypatch):  # noqa: F811
    """What has been done since it was last asked. The classifiers' examples, which are embedded once, do not count."""
    embedded, counting = [], copy.copy(encoder)
    monkeypatch.setattr(models, "load_encoder", lambda *_: counting)
    counting.embed = lambda texts: embedded.append(texts) or encoder.embed(texts)

    def since():
        calls = Counter({role: len(prompts) for role, prompts in model.prompts.items()})
        found = dict(+calls + written + Counter(embeddings=len(embedded)))
        for counted in (model.prompts, written, embedded):
            counted.clear()
        return found

    return since


def test_the_model_calls_and_writes_of_a_first_question_a_correction_and_a_later_question(spent, model):
    model.verdicts["answers", "X200"] = True
    with ReflexionSystem() as system:
        system.memory.classifiers().prepare()
        until(lambda: not system.memory.index().filling)
        spent()
        first = system.ask(WARRANTY).best
        assert spent() == {"actor": 1, "embeddings": 1, "conversation": 2}
        system.feedback(first.id, comment=CORRECTION)
        calls = {"actor": 1, "reflector": 1, "agrees": 1, "embeddings": 6}
        assert spent() == calls | {"conversation": 3, "lessons.json": 1, "lessons.spare": 1}
        system.ask(REWORDED)
        assert spent() == {"answers": 1, "actor": 1, "agrees": 1, "embeddings": 1, "conversation": 2}


def test_after_a_corrected_fact_the_retry_is_written_and_scored_without_waiting_for_the_reflection(system, model):
    model.replies["reflector"] += ["[wait] I guessed."]
    run = system.feedback_stream(system.ask(WARRANTY).best.id, comment=CORRECTION)
    next(event for event in run if isinstance(event, Scored) and event.attempt_id != run.turn.attempts[0].id)
    assert ("37" in run.turn.answer, run.turn.attempts[0].reflection) == (True, "")
    model.released.set()
    run.finish()
    assert [one.reflection for one in (run.turn.attempts[0], *system.lessons())] == ["I guessed."] * 2
    assert run.turn.attempts[0].cost.written == 6 + 3


def test_the_reflection_is_written_while_the_retry_streams_whose_text_stays_whole(system, model):
    first = system.ask(WARRANTY).best
    model.answers("It is [wait] 37 months.")
    run = system.feedback_stream(first.id, comment=CORRECTION)
    next(event for event in run if isinstance(event, Reflected))
    assert run.working.part == "answer"
    run.stop()
    reflected, retry = ReflexionSystem().turn(run.turn.id).attempts
    assert (bool(reflected.reflection), retry.text.startswith("It"), retry.finish) == (True, True, "interrupted")
    run.close()


def test_stopping_the_retry_stops_the_reflection_too(system, model):
    ended, stream = threading.Event(), model.stream

    def watched(prompt, **options):
        try:
            yield from stream(prompt, **options)
        finally:
            if "reflect" in prompt[0]["content"]:
                ended.set()

    first = system.ask(WARRANTY).best
    model.stream = watched
    model.replies["reflector"] += ["I [wait] guessed."]
    run = system.feedback_stream(first.id, comment=CORRECTION)
    next(event for event in run if isinstance(event, Working) and event.part == "reflection" and event.text)
    run.close()
    assert ended.wait(30)


def test_a_reflection_that_fails_is_reported_and_costs_the_retry_nothing(system, model):
    model.replies["reflector"] += [ModelError("It broke.")]
    run = system.feedback_stream(system.ask(WARRANTY).best.id, comment=CORRECTION)
    with pytest.raises(ModelError, match="It broke"):
        run.finish()
    assert "37" in ReflexionSystem().turn(run.turn.id).answer


@pytest.mark.parametrize("feedback", [{"comment": "we always use gofumpt for Go code, not gofmt"}, {"rating": "down"}])
def test_a_retry_that_gains_from_the_reflection_waits_for_it(system, feedback):
    run = system.feedback_stream(system.ask("How do I format my Go code?").best.id, **feedback)
    assert [type(one) for one in run if isinstance(one, Reflected | Answered)][:2] == [Reflected, Answered]


@pytest.mark.parametrize(("budget", "attempts"), [(60, 2), (100, 3)])
def test_a_reflection_that_is_written_beside_the_retry_counts_against_the_budget(system, model, budget, attempts):
    first = system.ask(WARRANTY).best
    system.preferences.change(token_budget=budget, max_tokens=40)
    model.replies["reflector"] += ["I guessed. " * 10, "Again."]
    model.answers("It is 12 months.")
    assert len(system.feedback(first.id, comment=CORRECTION).attempts) == attempts


def test_a_retry_reads_the_reflection_on_a_correction_that_amends_a_convention_whatever_its_own_reach():
    convention = Lesson(question="How do I format Go?", comment="use gofumpt", reach="kind")
    amendment = taught("And this file?", "", comment="not for generated code").but(amends=(convention.id,))
    turn = Turn(conversation_id="", question=amendment.question)
    request = Request(turn=turn, options=Settings.load(), lessons=(convention,), corrections=(amendment,))
    assert asking.shows_reflection_on(request, amendment)
    assert not asking.shows_reflection_on(request, amendment.but(amends=()))


def test_where_each_call_to_the_gpu_costs_quota_a_follow_up_takes_one_and_is_checked_as_it_is_meant(model):
    calls = []

    def in_workers(do_here):
        return lambda *call: calls.append(call) or do_here(*pickle.loads(pickle.dumps(call)))

    with ReflexionSystem(engine=engine.Engine(Settings.load(), workers=in_workers)) as system:
        system.teach(WARRANTY, "37 months.")
        other = system.teach("What is the warranty on the X300?", "14 months.")
        chat = system.ask(WARRANTY).conversation_id
        calls.clear()
        model.replies["follow_up"] += ["What is the warranty on the X300?"]
        model.verdicts["answers", "X200"] = False
        turn = system.ask("and the X300?", conversation_id=chat)
    assert (len(calls), turn.standalone) == (1, other.question)
    assert ([one.id for one in turn.lessons], "14" in turn.answer) == ([other.id], True)


def test_a_slow_start_tells_how_long_each_step_has_left(monkeypatch):
    clock, told = iter([0, 10, 11, 40, 100, 110]), []
    monkeypatch.setattr(engine, "time", type("Clock", (), {"monotonic": staticmethod(lambda: next(clock))}))
    reports = [("Downloading a", None), ("Downloading a: 2 MB", 0.2), ("Downloading a: 3 MB", 0.21)]
    reports += [("Downloading a: 4 MB", 0.3), ("Quantizing a", 0), ("Quantizing a", 0.5)]
    engine.Lazy(lambda report: [report(*one) for one in reports], lambda progress: told.append(progress.time_left))()
    assert told == ["", "", "", "about 4 minutes left", "", "about 10 seconds left"]
