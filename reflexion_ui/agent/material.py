"""Whether the lessons and passages answer a question, and a second search of them in other words."""

from collections.abc import Generator

from reflexion_ui.agent import generation, prompts
from reflexion_ui.agent.evaluators import signals
from reflexion_ui.agent.tools import search
from reflexion_ui.core import values
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.events import Event, Working
from reflexion_ui.core.records import Attempt, Seen
from reflexion_ui.core.request import Request
from reflexion_ui.core.text import same_question
from reflexion_ui.models import Models

SURELY = 2
LONGEST_QUESTION = 600  # characters that are reworded


def about(request: Request, question: str) -> tuple[Request, Attempt]:
    """For asking the judge about a question and the material, with no answer and no conversation.

    Lessons stand as passages. In a row of questions and answers, the judge takes one more question for answered.
    """
    notes = [Passage(document="faq", text=f"{one.question} {one.fact}") for one in request.material]
    turn = request.turn.but(question=question, standalone="")
    asking = request.but(turn=turn, history=(), lessons=(), corrections=())
    return asking, Attempt(saw=Seen(model="", settings={}, passages=(*notes, *request.passages)))


def states(models: Models, request: Request, question: str) -> float | None:
    """From -2 to 2. None if there is no material, or if this model cannot tell."""
    if any(same_question(one.question, question) for one in request.facts):
        return SURELY
    criterion = "covered" if signals.can_judge(request, "covered") else "stated"
    return signals.stated(models, *about(request, question), criterion)


def widened(request: Request, question: str, query: str) -> Request:
    """With what the words of the query find, before what was found by meaning."""
    others = [one for one in request.notes if not values.ask_about_others(one.question, question, one.fact)]
    lessons = [others[at] for at in search.ranked([(one.question, one.fact) for one in others], query)]
    return request.but(
        passages=tuple(dict.fromkeys([*search.search(request.library, query), *request.passages])),
        lessons=tuple({one.id: one for one in (*request.lessons, *lessons)}.values()),
    )


def search_again(
    models: Models, request: Request, question: str, shown: Working
) -> Generator[Event, None, tuple[str, float] | None]:
    """A query that finds more, and how surely that states the answer. Words alone are too loose to go unchecked."""
    if not (request.library or request.notes) or not signals.can_judge(request, "stated"):
        return None
    prompt = prompts.chat("other_words", question=question[:LONGEST_QUESTION])
    words, *_ = yield from generation.write(models.actor, prompts.Fitted(prompt, {}, 24), shown, stop=["\n"])
    query = " ".join(dict.fromkeys(words.split()))
    wider = widened(request, question, query)
    if len(wider.passages) + len(wider.lessons) == len(request.passages) + len(request.lessons):
        return None
    found = states(models, wider, question)
    return (query, found) if found is not None and found >= 0 else None
