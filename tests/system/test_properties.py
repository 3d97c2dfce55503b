"""Seeded property tests."""

import tempfile
from datetime import date
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from reflexion_ui import ReflexionError, ReflexionSystem, models
from reflexion_ui.agent import loop
from reflexion_ui.agent.methods import METHODS
from reflexion_ui.core.attempts import Attempt, Feedback
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.events import apply
from reflexion_ui.core.lessons import Lesson, Source
from reflexion_ui.core.record import now
from reflexion_ui.core.request import Request
from reflexion_ui.core.settings import Options
from reflexion_ui.core.turns import Exchange, Turn
from reflexion_ui.files.tables import Row
from reflexion_ui.memory.comments import Reader
from reflexion_ui.models import ModelInfo, Models
from reflexion_ui.system import archive
from reflexion_ui.system.importing import teach_rows
from tests.encoders import WordEncoder
from tests.fakes import ScriptedModel, text_of

SEEDED = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
QUESTIONS = st.sampled_from([f"What is the warranty on the {model}?" for model in ("X200", "X300")])
COMMENTS = st.sampled_from(["No, it's 37 months.", "No, it's 50 months.", "Keep answers short."])
PLACES = st.integers(0, 99)


class Person(RuleBasedStateMachine):
    """Keeps its own account of what it has said, and holds the system to it."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.fakes = mock.patch.multiple(
            models, load_model=lambda *_: ScriptedModel(), load_encoder=lambda *_: WordEncoder()
        )
        self.fakes.start()
        self.system = ReflexionSystem(data_dir=self.folder.name, max_attempts=1)
        self.turns, self.said, self.from_deleted = {}, {}, set()

    def teardown(self):
        self.fakes.stop()
        self.folder.cleanup()

    def pick(self, place):
        attempts = [attempt for turn_id in self.turns for attempt in self.system.turn(turn_id).attempts]
        return attempts[place % len(attempts)].id

    def say(self, attempt_id, **fields):
        self.system.feedback(attempt_id, **fields)
        self.said[attempt_id] = self.said.get(attempt_id, {}) | fields

    @rule(question=QUESTIONS, goes_on=st.booleans())
    def ask(self, question, goes_on):
        turn = self.system.ask(question, conversation_id=next(iter(self.turns.values()), None) if goes_on else None)
        self.turns[turn.id] = turn.conversation_id

    @precondition(lambda self: self.turns)
    @rule(place=PLACES, rating=st.sampled_from(["up", "down"]))
    def vote(self, place, rating):
        self.say(self.pick(place), rating=rating)

    @precondition(lambda self: self.turns)
    @rule(place=PLACES, comment=COMMENTS)
    def correct(self, place, comment):
        self.say(self.pick(place), comment=comment)

    @precondition(lambda self: self.said)
    @rule(place=PLACES)
    def take_back(self, place):
        attempt_id = list(self.said)[place % len(self.said)]
        self.system.withdraw(attempt_id)
        del self.said[attempt_id]

    @precondition(lambda self: self.turns)
    @rule(place=PLACES)
    def delete(self, place):
        turn, _ = self.system.store.attempt(self.pick(place))
        for other in self.system.store.conversation(turn.conversation_id).turns:
            del self.turns[other.id]
            self.from_deleted |= {attempt.id for attempt in other.attempts if self.said.pop(attempt.id, None)}
        self.system.chats.delete(turn.conversation_id)

    @rule()
    def restart(self):
        before = archive.pack(self.system)
        self.system.close()
        self.system = ReflexionSystem(data_dir=self.folder.name, max_attempts=1)
        assert archive.pack(self.system) == before

    @invariant()
    def the_store_holds_just_what_was_said(self):
        turns = self.system.store.turns()
        assert {turn.id for turn in turns} == set(self.turns)
        saved = {a.id: (a.feedback.rating, a.feedback.comment) for turn in turns for a in turn.attempts if a.feedback}
        assert saved == {key: (said.get("rating"), said.get("comment", "")) for key, said in self.said.items()}
        assert all(turn.best.approved == any(attempt.approved for attempt in turn.attempts) for turn in turns)

    @invariant()
    def a_retry_is_held_only_to_feedback_that_stands(self):
        for turn in self.system.store.turns():
            if not any(attempt.rejected for attempt in turn.attempts):
                assert "that you rejected" not in turn.model_dump_json()

    @invariant()
    def no_wording_outlives_its_feedback(self):
        voted = {turn.id for turn in self.system.store.turns() if any(attempt.feedback for attempt in turn.attempts)}
        assert {one.source_id for one in self.system.store.wordings().values()} & set(self.turns) <= voted

    @invariant()
    def every_standing_comment_is_a_lesson_and_no_lesson_outlives_its_feedback(self):
        lessons = self.system.memory.all().values()
        kept = [one for one in lessons if one.origin == "person" and one.status in ("active", "superseded")]
        sources = {source.attempt_id for lesson in kept for source in lesson.sources}
        assert sources - self.from_deleted == {key for key, said in self.said.items() if "comment" in said}
        active = {lesson.id for lesson in self.system.lessons()}
        assert not any(active & set(one.other_answers) for one in lessons if one.id in active)
        assert bool(kept) <= bool(active)


@pytest.fixture(autouse=True)
def no_comment_asks_to_forget(monkeypatch):
    """The encoder of words knows no meaning, and would guess."""
    monkeypatch.setattr(Reader, "asks_to_forget", lambda *_: False)


TestAnySequence = Person.TestCase
TestAnySequence.settings = settings(SEEDED, max_examples=30, stateful_step_count=20)


ROWS = [
    Row("row", f"Where is the {thing}?", f"Room {room}.", expires=date(2999, 1, 31))
    for room, thing in enumerate(["printer", "kettle", "safe", "ladder"])
]
LESSONS = st.integers(0, len(ROWS) - 1)


class Curator(RuleBasedStateMachine):
    """Keeps its own account of what it has decided. A decision changes only when it changes it."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.fakes = mock.patch.multiple(
            models, load_model=lambda *_: pytest.fail("No chat model is needed."), load_encoder=lambda *_: WordEncoder()
        )
        self.fakes.start()
        self.system = ReflexionSystem(data_dir=self.folder.name)
        teach_rows(self.system, ROWS)
        self.ids = [lesson.id for lesson in self.system.lessons()]
        self.texts, self.last_days = [row.answer for row in ROWS], [row.expires for row in ROWS]
        self.disabled, self.winner_over = set(), {}

    def teardown(self):
        self.fakes.stop()
        self.folder.cleanup()

    def save(self, at):
        self.system.curation.rewrite(self.ids[at], ROWS[at].question, self.texts[at], "question", self.last_days[at])

    @rule(winner=LESSONS)
    def keep_only_this(self, winner):
        loser = winner ^ 1
        self.system.curation.affirm(self.ids[winner], over=self.ids[loser])
        self.disabled.discard(winner)
        self.winner_over.pop(winner, None)
        self.winner_over[loser] = winner

    @rule(at=LESSONS)
    def keep_both(self, at):
        self.system.curation.keep_both(self.ids[at], self.ids[at ^ 1])
        self.winner_over = {loser: winner for loser, winner in self.winner_over.items() if at not in (loser, winner)}

    @rule(at=LESSONS, floor=st.integers(0, 3))
    def reword(self, at, floor):
        self.texts[at] = f"Room {at}, floor {floor}."
        self.save(at)

    @rule(at=LESSONS, last_day=st.sampled_from([None, date(2000, 1, 1), date(2999, 6, 30)]))
    def set_last_day(self, at, last_day):
        self.last_days[at] = last_day
        self.save(at)

    @rule(at=LESSONS)
    def disable_or_enable(self, at):
        if at in self.disabled:
            self.system.curation.affirm(self.ids[at])
            self.disabled.remove(at)
        elif at not in self.winner_over:
            self.system.curation.override_status({self.ids[at]: "disabled"})
            self.disabled.add(at)

    @rule()
    def import_again(self):
        teach_rows(self.system, ROWS)

    @rule()
    def restart(self):
        self.system.close()
        self.system = ReflexionSystem(data_dir=self.folder.name)

    def status(self, at):
        if at in self.disabled:
            return "disabled"
        return "superseded" if at in self.winner_over and self.winner_over[at] not in self.disabled else "active"

    @invariant()
    def every_decision_stands(self):
        found = [(one.id, one.text, one.expires, one.status) for one in self.system.curation.all().values()]
        assert found == [(self.ids[at], self.texts[at], self.last_days[at], self.status(at)) for at in range(len(ROWS))]


TestAnyCuration = Curator.TestCase
TestAnyCuration.settings = settings(SEEDED, max_examples=40, stateful_step_count=20)


def text(word, most):
    return st.integers(1, most).map(lambda count: " ".join(f"{word}{number}" for number in range(count)))


@settings(SEEDED, max_examples=120)
@given(
    method=st.sampled_from(list(METHODS)),
    context=st.integers(256, 900),
    max_tokens=st.integers(1, 2000),
    question=text("q", 300),
    comment=text("c", 80),
    answer=text("a", 600),
    history=st.lists(text("h", 200), max_size=5),
    lessons=st.lists(text("l", 200), max_size=4),
    passages=st.lists(text("p", 100), max_size=3),
)
def test_every_prompt_fits_and_keeps_the_question_and_the_correction(
    method, context, max_tokens, question, comment, answer, history, lessons, passages
):
    model = ScriptedModel()  # it refuses a prompt that leaves no room for the reply
    model.info = ModelInfo("scripted", "", "", context)
    failed = Attempt(text=answer, finish="complete", feedback=Feedback(comment=comment))
    source = Source(id="s", at=now(), attempt_id=failed.id)
    request = Request(
        turn=Turn(conversation_id="", question=question, method=method, attempts=(failed,)),
        options=Options(max_tokens=max_tokens, max_attempts=1),
        history=[Exchange(question=said, answer="ok") for said in history],
        lessons=[Lesson(question="Q", answer=said) for said in lessons],
        passages=[Passage(document="d", text=said) for said in passages],
        corrections=[Lesson(question="Q", comment=comment, sources=(source,))],
        reflect_on=failed.id,
    )
    if len(question.split()) > context:
        with pytest.raises(ReflexionError, match="Shorten it"):
            list(loop.run(Models(model, model), request))
    elif len(question.split()) + 2 * len(comment.split()) + 100 < context:
        turn = request.turn
        for event in loop.run(Models(model, model), request):
            turn = apply(turn, event)
        assert question in model.last("actor")
        assert comment in model.last("actor")
        saw = turn.attempts[-1].saw
        assert not saw.lessons_left_out or saw.turns_left_out == len(history)
        assert all(len(text_of(prompt).split()) <= context for role in model.prompts.values() for prompt in role)
