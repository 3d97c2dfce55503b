"""Fills a scratch system as years of use would."""

import itertools
from collections.abc import Iterable

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.record import new_id
from reflexion_ui.core.turns import Conversation, Turn
from reflexion_ui.memory.editor import taught
from reflexion_ui.system.reflexion_system import ReflexionSystem

LESSONS, CONVERSATIONS = 10_000, 1_000
REWORDED = {
    "warranty on": "How long is the {} covered for?",
    "price of": "How much is the {}?",
    "weight of": "How heavy is the {}?",
}


def fill(system: ReflexionSystem, facts: Iterable[tuple[str, str]] = ()) -> None:
    """The lessons are the given facts, and then look-alike questions on numbered products."""
    products = ((f"What is the {aspect} the X{n}?", str(n % 97)) for n in itertools.count(100) for aspect in REWORDED)
    with system.memory.editing() as editor:
        for fact in itertools.islice(itertools.chain(facts, products), LESSONS):
            editor.add(taught(*fact, compared=True))
    add_conversations(system, CONVERSATIONS)
    system.memory.index().vectors(
        [text for lesson in system.lessons() for text in (lesson.question, lesson.prompt_text)]
    )


def add_conversations(system: ReflexionSystem, count: int) -> None:
    for number in range(count):
        attempt = Attempt(text="An answer.", finish="complete")
        turn = Turn(conversation_id=new_id(), question=f"Question {number}", attempts=(attempt,))
        system.store.save_conversation(Conversation(id=turn.conversation_id, title="Chat", turns=(turn,)))


def questions(count: int) -> list[str]:
    """Rewordings of the products' lessons."""
    return [form.format(f"X{100 + 70 * n}") for n, form in zip(range(count), itertools.cycle(REWORDED.values()))]
