"""Fills a scratch system as years of use would, and times calls on it."""

import time
from collections.abc import Callable, Iterable, Sequence

from reflexion_ui.core.attempts import Attempt, Outcome
from reflexion_ui.core.turns import Conversation, Turn
from reflexion_ui.system.reflexion_system import ReflexionSystem

ONE_DECLINED_IN = 5


def add_conversations(system: ReflexionSystem, conversations: Iterable[Sequence[str]]) -> None:
    """Each conversation is given as its questions. Every fifth turn of one is declined."""
    for questions in conversations:
        chat, turns = Conversation(title="Chat"), []
        for number, question in enumerate(questions, 1):
            outcome: Outcome = "answered" if number % ONE_DECLINED_IN else "declined"
            attempt = Attempt(text="An answer.", finish="complete", outcome=outcome)
            turns.append(Turn(conversation_id=chat.id, question=question, attempts=(attempt,)))
        system.store.save_conversation(chat.but(turns=tuple(turns)))


def add_short_conversations(system: ReflexionSystem, count: int) -> None:
    add_conversations(system, ([f"Question {number}"] for number in range(count)))


def milliseconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - start)
