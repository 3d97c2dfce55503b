"""How a message relates to the turn before it: it may correct that answer, or lean on that question.

A follow-up is put so that it stands alone, since lessons are kept and found without their conversation.
"""

import contextlib
from collections.abc import Generator

from reflexion_ui import thresholds
from reflexion_ui.agent import generation, prompts, verdicts
from reflexion_ui.core.events import Event, Events, Objected, Rephrased, Working
from reflexion_ui.core.request import Informed, Request
from reflexion_ui.core.turns import Exchange
from reflexion_ui.errors import Busy
from reflexion_ui.models import Model, Models
from reflexion_ui.text import lexical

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
    elif len(lexical.tokens(question)) <= SHORT or lexical.long_terms(rewritten) != lexical.long_terms(question):
        yield Rephrased(standalone=joined(earlier, question))
    # Otherwise it stood alone after all, as "Is it safe to eat raw eggs?" does.


def rephrase_after_search(models: Models, request: Request) -> Events:
    """For a worker that gets one call a turn. The candidates are then checked against the question that is meant."""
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
    said, earlier, asked = (lexical.long_terms(text) for text in (rewritten, before, question))
    particulars = {*lexical.exact(question), *lexical.names(question)}
    keeps_point = particulars <= set(lexical.tokens(rewritten)) and (not asked or bool(asked & said))
    invents = set(lexical.exact(rewritten)) - set(lexical.exact(f"{before} {question}"))
    return keeps_point and bool(said & earlier - asked) and not invents


def check_for_correction(models: Models, request: Request) -> Events:
    yield Working(part="recall")
    if is_correction(models.judge, request.history[-1], request.turn.question, request.correction_score):
        yield Objected()


def is_correction(model: Model, last: Exchange, message: str, score: float) -> bool:
    if score < thresholds.POSSIBLE_CORRECTION:
        return False
    verdict = verdicts.corrects(model, last.question, last.answer, message)
    return score >= thresholds.SURE_CORRECTION if verdict is None else verdict
