"""Puts together what the loop is given for a question: the lessons that may apply, the passages and the history."""

import contextlib
from collections.abc import Generator, Iterable, Sequence
from typing import Any

from reflexion_ui.agent import follow_ups, relevance, verdicts
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.events import Event, Events, Working
from reflexion_ui.core.lessons import Candidate, Lesson
from reflexion_ui.core.request import Informed, Request
from reflexion_ui.core.settings import Options
from reflexion_ui.core.turns import Exchange, Turn
from reflexion_ui.errors import ModelError
from reflexion_ui.memory import corrections, passages
from reflexion_ui.memory.memory import Memory
from reflexion_ui.models.waiting import watch
from reflexion_ui.store.store import Store
from reflexion_ui.system import votes
from reflexion_ui.system.engine import Engine, Task


def search(memory: Memory, request: Request, trying: Lesson | None = None, all_material: bool = False) -> Request:
    """Adds what the embedder finds for the question. A lesson that the person is `trying` counts as in use.

    A grounded answer is handed over if the search misses something, so it gets `all_material` where that is little.
    """
    turn, question = request.turn, follow_ups.joined(request.follows_up, request.question)
    candidates = memory.candidates(question, but_for=turn, trying=trying) if request.options.memory or trying else []
    own_corrections = corrections.standing(memory, turn)
    kind = memory.reader().kind_of_question(question)
    found = passages.relevant(memory, question, widely=kind == "calculation")
    notes: list[Passage] = []
    if all_material:
        facts = memory.facts(but_for=turn) if request.options.memory else []
        found, notes = passages.for_grounding(memory, found, facts, candidates)
    lessons = [*own_corrections, *relevance.lessons_of(candidates)]
    return request.but(
        kind=kind,
        candidates=tuple(candidates),
        corrections=tuple(own_corrections),
        passages=(*notes, *found),
        overruled=tuple(passages.nearest_sentences(memory, found, lessons)),
        library=tuple(passage for _, own in memory.libraries() for passage in own),
    )


def check(do: Task[Any], request: Request) -> Request:
    """Runs the chat model's check of the candidates, outside a turn. In a turn, the loop does that."""
    [checked] = [event.request for event in do(relevance.check, request) if isinstance(event, Informed)]
    return checked


def lessons(do: Task[Any], candidates: Sequence[Candidate]) -> list[Lesson]:
    """The candidates that pass the check. If the chat model is not needed, or cannot be had, the vote decides."""
    if any(map(relevance.needs_check, candidates)):
        with contextlib.suppress(ModelError):
            return list(check(do, Request.of("", Options(), candidates=candidates)).lessons)
    return list(relevance.unchecked(candidates))


def for_turn(
    engine: Engine, store: Store, memory: Memory, turn: Turn, options: Options, reflect_on: str | None = None
) -> Generator[Event, None, Request]:
    """The whole request for a saved turn. The caller saves each event before it asks for the next."""

    def saved() -> Turn:
        return store.conversation(turn.conversation_id).turn(turn.id) or store.turn(turn.id)

    yield from watch(_load(engine), lambda status: Working(part="recall", status=status))
    turn = saved()
    memory.read_ahead(turn.full_question)
    before = store.conversation(turn.conversation_id).before(turn)
    earlier = (*history(before), *turn.history)
    goes_on = any(exchange.question for exchange in earlier)  # a greeting is nothing to follow up on

    follows_up = ""
    if goes_on and not turn.attempts and memory.reader().is_follow_up(turn.question):
        last = next((one.standalone for one in reversed(before) if one.answer), "") or earlier[-1].question
        if engine.in_workers:  # there each call waits in line, and counts against the visitor's quota
            follows_up = last
        else:
            yield from engine.do(store.user, follow_ups.rephrase, last, turn.question)

    intent = memory.reader().intent(turn.question)
    request = Request(
        turn=saved(),
        options=options,
        history=earlier,
        follows_up=follows_up,
        reflect_on=reflect_on,
        intent="request" if goes_on and intent == "vague" else intent,
        line=votes.line(store, engine.model().info.label),
    )
    can_check = verdicts.cut_offs(engine.judge()) is not None  # else only the search keeps a question out
    return _with_corrected_lessons(memory, search(memory, request, all_material=options.grounded and can_check))


def history(turns: Iterable[Turn]) -> tuple[Exchange, ...]:
    """The questions and best answers of these turns."""
    exchanges = []
    for turn in turns:
        exchanges += [*turn.history, Exchange(question=turn.question, answer=turn.answer)]
    return tuple(exchange for exchange in exchanges if exchange.answer)


def _load(engine: Engine) -> Events:
    """A model that cannot be had fails here, before anything is recalled."""
    yield Working(part="recall")
    engine.models()


def _with_corrected_lessons(memory: Memory, request: Request) -> Request:
    """After a correction: the lessons that it may amend, and an earlier correction that is like it."""
    failed = request.turn.attempt(request.reflect_on)
    if not (failed and request.corrections):
        return request
    return request.but(
        corrected=tuple(corrections.may_amend(memory, request.turn, failed, request.candidates)),
        alike=corrections.alike(memory, request.corrections_of(failed)),
    )
