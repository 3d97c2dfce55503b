"""What the lessons and passages say on a question, and whether an answer keeps to that."""

import re
from collections.abc import Sequence
from datetime import date

from reflexion_ui import thresholds
from reflexion_ui.agent import languages, prompts, verdicts
from reflexion_ui.agent.tools import search
from reflexion_ui.core.attempts import Attempt, Step
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.events import Events, Stepped, Working
from reflexion_ui.core.request import Informed, Request, Scope
from reflexion_ui.models import Model, Models
from reflexion_ui.text import lexical, numbers

MOST_FIGURES = 4
LIST_NUMBER = re.compile(r"(?m)^[ \t]*\d+[.)] ")


def covers(model: Model, request: Request, passages: Sequence[Passage]) -> bool | None:
    """Whether the passages and the lessons answer the question. None if the model cannot tell."""
    if not (passages or (request.material if request.options.grounded else request.facts)):
        return False
    return verdicts.covers(model, _texts(request, passages), request.question)


def supports(model: Model, request: Request, attempt: Attempt) -> bool | None:
    doubt = 0 if request.options.grounded else thresholds.SUPPORTS_DOUBT
    return verdicts.supports(model, _texts(request, attempt.passages), attempt.text, doubt)


def new_figures(request: Request, attempt: Attempt) -> tuple[str, ...]:
    """The answer's figures that neither the material nor the conversation gave."""
    year, month = f"{date.today():%Y}", f"{date.today():%B}"
    dated = year in attempt.text or month in attempt.text  # else "30 days" would pass on every 30th
    given = [
        *_texts(request, attempt.passages),
        *request.taught,
        *(exchange.question for exchange in request.history),
        request.turn.question,
        request.options.system_prompt,
        request.options.hand_over,
        prompts.today() if dated else year,
    ]
    known = numbers.meanings_in(" ".join(given))
    new = [
        one for one in numbers.WRITTEN.findall(LIST_NUMBER.sub("", attempt.text)) if not numbers.meanings(one) & known
    ]
    return tuple(dict.fromkeys(new))[:MOST_FIGURES]


def sentences_used(request: Request, attempt: Attempt) -> list[str]:
    """The sentences whose figures the answer uses. Given more prices, a small model's program adds them all up."""
    used = numbers.meanings_in(attempt.text) - numbers.meanings_in(request.question)
    passages = attempt.passages or request.passages
    sentences = [sentence for passage in passages[::-1] for sentence in lexical.sentences(passage.text)]
    return [one for one in sentences if numbers.meanings_in(one) & used] or [
        search.quoted([one]) for one in passages[::-1]
    ]


def _texts(request: Request, passages: Sequence[Passage]) -> list[str]:
    """The material in the order in which the actor sees it, with the person's own words last."""
    taught = [f"{one.question} {one.prompt_text} {one.statement}".strip() for one in request.material]
    return [*(search.quoted([passage]) for passage in passages[::-1]), *dict.fromkeys(taught)]


def examine(models: Models, request: Request, attempt: Attempt) -> Events:
    """With `grounded`, finds out before the first answer whether the material holds one. The score checks it after."""
    if not request.options.grounded or request.scope or request.turn.checks.game:
        return
    scope = Scope(language=languages.named(request.turn.question))
    if request.intent == "small_talk":
        rules = tuple(lesson for lesson in request.lessons if lesson.is_rule)
        yield Informed(request=request.but(scope=scope, kind="open", passages=(), lessons=rules))
        return
    yield Working(attempt_id=attempt.id, part="step", title="Looking it up")
    # A fact with a hidden question joins the passages only now that it has passed the check.
    hidden = [one.as_passage for one in request.lessons if one.is_fact and one.hides_question]
    request = request.but(passages=tuple(dict.fromkeys([*hidden, *request.passages])))
    is_taught = request.answering or any(one in request.material for one in request.corrections)
    is_covered = bool(is_taught) or covers(models.judge, request, request.passages)
    if is_covered is None:  # with a model that answers at random, it has to be enough that something was found
        is_covered = not verdicts.cut_offs(models.judge)
    if not is_covered:
        step = Step(kind="note", title="Not in your material", text=request.question, ok=False)
        yield Stepped(attempt_id=attempt.id, step=step)
    yield Informed(request=request.but(scope=scope.but(is_covered=is_covered)))
