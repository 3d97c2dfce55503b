"""Gathers all that the loop is given for a turn: history, lessons and passages."""

from collections.abc import Generator, Iterable

from reflexion_ui.agent import query_rewriting, relevance, verdicts
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.events import Event, Events, Working
from reflexion_ui.core.records import Exchange, Turn
from reflexion_ui.core.request import Request
from reflexion_ui.core.settings import Options
from reflexion_ui.memory import Memory, corrections, passages
from reflexion_ui.models.waiting import watch
from reflexion_ui.store import Store
from reflexion_ui.system import votes
from reflexion_ui.system.engine import Engine


def gather(
    engine: Engine, store: Store, memory: Memory, turn: Turn, options: Options, reflect_on: str | None = None
) -> Generator[Event, None, Request]:
    """The caller saves each event before it asks for the next."""

    def load() -> Events:
        yield Working(part="recall")
        engine.models()  # a model that cannot be had fails before anything is recalled

    yield from watch(load(), lambda status: Working(part="recall", status=status))

    def saved() -> Turn:
        return store.conversation(turn.conversation_id).turn(turn.id) or store.turn(turn.id)

    turn = saved()
    memory.read_ahead(turn.standalone or turn.question)
    before = store.conversation(turn.conversation_id).before(turn)
    earlier = (*history(before), *turn.history)
    goes_on = any(exchange.question for exchange in earlier)  # a greeting is nothing to follow up on
    follows_up = ""
    if goes_on and not turn.attempts and memory.reader().is_follow_up(turn.question):
        last = next((one.standalone for one in reversed(before) if one.answer), "") or earlier[-1].question
        if engine.in_workers:  # there each call waits in line, and counts against the visitor's quota
            follows_up = last
        else:
            yield from engine.do(store.user, query_rewriting.rephrase, last, turn.question)
    question = query_rewriting.joined(follows_up, saved().standalone or turn.question)
    candidates = memory.candidates(question, but_for=turn) if options.memory else []
    failed = turn.attempt(reflect_on)
    task, given = memory.reader().kind_of_question(question), corrections.standing(memory, turn)
    found = passages.relevant(memory, question, widely=task == "calculation")
    notes: list[Passage] = []
    if options.grounded and verdicts.cut_offs(engine.judge()):  # else only the search keeps a question out
        facts = memory.facts(but_for=turn) if options.memory else []
        found, notes = passages.for_grounding(memory, found, facts, candidates)
    intent = memory.reader().intent(turn.question)
    return Request(
        turn=saved(),
        options=options,
        history=earlier,
        follows_up=follows_up,
        candidates=tuple(candidates),
        corrected=tuple(corrections.may_amend(memory, turn, failed, candidates)) if failed and given else (),
        corrections=tuple(given),
        alike=corrections.alike(memory, [one for one in given if one.sources[0].attempt_id == reflect_on]),
        passages=(*notes, *found),
        overruled=tuple(passages.nearest_sentences(memory, found, [*given, *relevance.lessons_of(candidates)])),
        library=tuple(passage for _, own in memory.libraries() for passage in own),
        reflect_on=reflect_on,
        intent="request" if goes_on and intent == "vague" else intent,
        kind=task,
        line=votes.line(store, engine.model().info.label),
    )


def history(turns: Iterable[Turn]) -> tuple[Exchange, ...]:
    return tuple(
        exchange
        for turn in turns
        for exchange in (*turn.history, Exchange(question=turn.question, answer=turn.answer))
        if exchange.answer
    )
