"""Puts a follow-up so that it stands alone, since lessons are kept and found without their conversation."""

import contextlib
from collections.abc import Generator

from reflexion_ui.agent import generation, prompts
from reflexion_ui.core import values
from reflexion_ui.core.errors import Busy
from reflexion_ui.core.events import Event, Events, Rephrased, Working
from reflexion_ui.core.request import Informed, Request
from reflexion_ui.models import Models

SHORT = 5  # tokens; a follow-up this short does not stand alone, whatever the model makes of it
EARLIER = 200  # characters of the question before


def rephrase(models: Models, earlier: str, question: str) -> Generator[Event, None, None]:
    before = earlier[-EARLIER:]
    prompt = prompts.instructed("follow_up", before=before, question=question)
    text = ""
    with contextlib.suppress(Busy):
        text, *_ = yield from generation.write(
            models.actor, prompts.Fitted(prompt, {}, 40), Working(part="recall"), stop=["?"]
        )
    rewritten = text.strip(' \n"').rpartition("\n")[2]
    if _faithful(rewritten, before, question):
        yield Rephrased(standalone=f"{rewritten}?")
    elif len(values.tokens(question)) <= SHORT or values.long_terms(rewritten) != values.long_terms(question):
        yield Rephrased(standalone=joined(earlier, question))
    # Otherwise it stood alone after all, as "Is it safe to eat raw eggs?" does.


def catch_up(models: Models, request: Request) -> Events:
    """Rephrases after the search, so that its candidates are checked against the question that is meant."""
    question = request.turn.question
    for event in rephrase(models, request.follows_up, question):
        question = event.standalone if isinstance(event, Rephrased) else question
        yield event
    candidates = tuple(one.but(asked=question, within="") for one in request.candidates)
    yield Informed(request=request.but(candidates=candidates))


def joined(earlier: str, question: str) -> str:
    """What stands for a follow-up without the model's help."""
    return f"{earlier[-EARLIER:]} {question}".lstrip()


def _faithful(rewritten: str, before: str, question: str) -> bool:
    """It takes something from the earlier question, keeps the follow-up's point, and invents no figure."""
    said, earlier, asked = (values.long_terms(text) for text in (rewritten, before, question))
    particulars = {*values.exact(question), *values.names(question)}
    keeps_point = particulars <= set(values.tokens(rewritten)) and (not asked or bool(asked & said))
    invents = set(values.exact(rewritten)) - set(values.exact(f"{before} {question}"))
    return keeps_point and bool(said & earlier - asked) and not invents
