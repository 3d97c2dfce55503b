"""What the lessons and passages say on a question, and whether an answer keeps to that."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from reflexion_ui.agent import prompts, verdicts
from reflexion_ui.agent.tools import search
from reflexion_ui.core import values
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.request import Request
from reflexion_ui.models import Model

MOST_FIGURES = 4
DOUBT = 2.5  # in log-odds; so narrow a miss raises no alarm, though it holds a grounded answer back
LIST_NUMBER = re.compile(r"(?m)^[ \t]*\d+[.)] ")
FIGURE = re.compile(r"\d+(?:[.,:]\d+)*")


def covers(model: Model, request: Request, passages: Sequence[Passage]) -> bool | None:
    """Whether they answer the question. None if the model cannot tell."""
    if not (passages or (request.material if request.options.grounded else request.facts)):
        return False
    return verdicts.covers(model, _texts(request, passages), request.question)


def supports(model: Model, request: Request, attempt: Attempt) -> bool | None:
    doubt = 0 if request.options.grounded else DOUBT
    return verdicts.supports(model, _texts(request, attempt.passages), attempt.text, doubt)


def new_figures(request: Request, attempt: Attempt) -> tuple[str, ...]:
    """Those of the answer that neither the material nor the conversation gave."""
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
    known = _figures_in(" ".join(given))
    new = [one for one in FIGURE.findall(LIST_NUMBER.sub("", attempt.text)) if not _readings(one) & known]
    return tuple(dict.fromkeys(new))[:MOST_FIGURES]


def drawn_on(request: Request, attempt: Attempt) -> list[str]:
    """The sentences whose figures the answer uses. Given more prices, a small model's program adds them all up."""
    used = _figures_in(attempt.text) - _figures_in(request.question)
    passages = attempt.passages or request.passages
    sentences = [sentence for passage in passages[::-1] for sentence in values.sentences(passage.text)]
    return [one for one in sentences if _figures_in(one) & used] or [search.quoted([one]) for one in passages[::-1]]


def _texts(request: Request, passages: Sequence[Passage]) -> list[str]:
    """As the actor sees them: the person's own words come last."""
    taught = [f"{one.question} {one.fact} {one.statement}".strip() for one in request.material]
    return [*(search.quoted([passage]) for passage in passages[::-1]), *dict.fromkeys(taught)]


def _figures_in(text: str) -> set[Decimal | str]:
    return {reading for figure in FIGURE.findall(text) for reading in _readings(figure)}


def _readings(figure: str) -> set[Decimal | str]:
    """1,800 and 1.800 may be the same, and so are 16:00 and 4. But 1.50 is not 150."""
    if time := re.fullmatch(r"(\d\d?):(\d\d)", figure):
        hours, minutes = {int(time[1]), int(time[1]) % 12 or 12}, time[2]
        return {Decimal(hour) if minutes == "00" else f"{hour}:{minutes}" for hour in hours}
    readings: set[Decimal | str] = {figure}
    for point, separator in ((".", ","), (",", ".")):
        if re.fullmatch(rf"(\d+|[1-9]\d{{0,2}}([{separator}]\d{{3}})+)([{point}]\d+)?", figure):
            readings.add(Decimal(figure.replace(separator, "").replace(point, ".")))
    return readings
