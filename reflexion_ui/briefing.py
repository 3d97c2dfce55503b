"""Gathers all that the loop is given for a turn: history, lessons and passages."""

from collections.abc import Generator, Iterable

from reflexion_ui.engine import Engine
from reflexion_ui.evaluators import criteria
from reflexion_ui.events import Event, Recalled
from reflexion_ui.memory import Memory, followups, passages
from reflexion_ui.records import Turn
from reflexion_ui.request import Exchange, Request
from reflexion_ui.settings import Options
from reflexion_ui.store import Store


def gather(
    engine: Engine, store: Store, memory: Memory, turn: Turn, options: Options
) -> Generator[Event, None, Request]:
    engine.models()  # a model that cannot be had fails before anything is recalled
    calibration = engine.calibration(by_rubric=bool(criteria.of_rubric(options.rubric)))
    conversation = store.conversation(turn.conversation_id)
    turn = conversation.turn(turn.id) or store.turn(turn.id)
    earlier = [other for other in conversation.before(turn) if other.answer]
    if earlier and not turn.attempts and followups.is_follow_up(turn.question):
        for event in engine.do(store.user, followups.rephrase, earlier[-1], turn.question):
            turn = event.apply(turn)
            yield event

    question = turn.standalone or turn.question
    recalled = Recalled(lessons=tuple(memory.recall(question, but_for=turn) if options.memory else []))
    yield recalled
    library = [passage for document in store.documents() for passage in document.passages]
    found = yield from passages.relevant(memory, library, question)
    return Request(
        turn=recalled.apply(turn),
        options=options,
        history=history(earlier),
        lessons=recalled.lessons,
        corrections=tuple(memory.corrections(turn)),
        passages=tuple(found),
        library=tuple(library),
        calibration=calibration,
    )


def history(turns: Iterable[Turn]) -> tuple[Exchange, ...]:
    return tuple(Exchange(question=turn.question, answer=turn.answer) for turn in turns if turn.answer)
