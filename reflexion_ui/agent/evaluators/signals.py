"""The evidence on an answer, from what is free to what is dear. Each source yields nothing where it does not apply."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise

from reflexion_ui.agent import confidence, prompts
from reflexion_ui.agent.evaluators import agreement, opinions
from reflexion_ui.core import values
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.request import OPEN_ENDED, Request
from reflexion_ui.core.scores import Signal
from reflexion_ui.core.text import same_question
from reflexion_ui.models import Models

RELIABLE = 0.7  # a model that orders fewer of a criterion's examples rightly is not asked it
UNSURE = 0.9  # the surprisal of a word that had two chances in five
MOST_MARKED = 4
SHORTEST_ECHO, LONG_ECHO = 8, 30  # words; a long one may have a few of its own
ODDS_UNIT = 2
UNCONFIRMED = "Nothing independent confirms it."
UNBACKED = "Nothing you taught backs this."
LIST_NUMBER = re.compile(r"(?m)^\s*\d+[.)] ")
FIGURE = re.compile(r"\d+(?:[.,:]\d+)*")


def sureness(_: Models, request: Request, attempt: Attempt) -> Iterator[Signal]:
    if not (found := attempt.confidence):
        return
    if request.kind in OPEN_ENDED:
        yield Signal(name="open", supports=True, reason="There is no single right wording for this.")
        return
    unsure = _few([word for word, surprisal in found.least_sure if surprisal > UNSURE])
    reason = f"The model was unsure of {_quoted(unsure)}." if unsure else "The model was sure of its words."
    value = -math.log(found.surprisal + 0.05) - 1
    yield Signal(name=request.kind, value=value, supports=not unsure, reason=reason, words=unsure)
    if request.kind == "fact" and not (_material(request, attempt) or request.conventions):
        yield Signal(name="unbacked", supports=False, reason=UNBACKED)


def echo(_: Models, request: Request, attempt: Attempt) -> Iterator[Signal]:
    answer, message = attempt.text, request.turn.question
    if request.kind == "rewrite" or set(values.exact(answer)) - set(values.exact(message)):
        return
    said, asked = (set(pairwise(values.tokens(text))) for text in (answer, message))
    if len(said & asked) >= max(SHORTEST_ECHO if said <= asked else LONG_ECHO, 0.8 * len(said), len(asked) / 2):
        yield Signal(name="echo", supports=False, reason="It only repeats the message.")


def taught(models: Models, request: Request, attempt: Attempt) -> Iterator[Signal]:
    """A recalled lesson may be beside the point, so it settles the matter only for the very same question."""
    if any(other.rejected and other.text == attempt.text for other in request.turn.attempts):
        yield Signal(name="correction", value=-1, supports=False, reason="Repeats an answer that you rejected.")
        return
    lessons, against = agreement.held_to(request), []
    own = [one for one in lessons if one.origin == "person" and same_question(one.question, request.question)]
    binding = lessons if request.corrections else own[:1]
    # These may speak for the answer but not against it: the model takes its other parts for disagreement.
    on_one_part = {candidate.lesson.id for candidate in request.candidates if candidate.within}
    for lesson in binding or lessons:
        if verdict := agreement.agrees(models.judge, attempt.text, lesson):
            reason = f"Agrees with {'your correction' if request.corrections else 'a lesson'}."
            yield Signal(name="correction" if binding else "lesson", value=1, supports=True, reason=reason)
            return
        if verdict is None or lesson.id in on_one_part:
            continue
        if binding or agreement.is_on_the_point(models.judge, attempt.text, lesson):
            against.append(lesson)
    if against and binding:
        yield Signal(name="correction", value=-1, supports=False, reason="Does not follow your correction.")
    elif against and request.kind != "calculation":  # its figures follow from the lessons, and are not in them
        yield Signal(name="lesson", value=-1, supports=False, reason=f"A lesson says: {against[0].fact}")


def quotation(_: Models, request: Request, attempt: Attempt) -> Iterator[Signal]:
    """How many of the words that carry the answer stand in the material."""
    words = confidence.carrying(attempt.text, request.question)
    if request.kind != "fact" or not words or not (material := _material(request, attempt)):
        return
    known = {term for text in material.values() for term in (*values.search_terms(text), *values.tokens(text))}
    absent = [word for word in words if not values.search_terms(word[0]) <= known]
    invented = _few([word[0] for word in absent if confidence.is_particular(word)])
    value = 1 - 2 * len(absent) / len(words)
    yield Signal(name="quoted", value=value, supports=value > 0)
    if invented:
        yield Signal(name="invented", value=-1, supports=False, reason=unmentioned(invented), words=invented)


def unmentioned(words: Sequence[str]) -> str:
    return f"Your material does not mention {_quoted(words)}."


def new_figures(request: Request, attempt: Attempt) -> tuple[str, ...]:
    """Those of the answer that neither the material nor the conversation gave, however their digits are grouped."""
    given = [*_material(request, attempt).values(), request.turn.question, request.options.system_prompt]
    year, month = f"{date.today():%Y}", f"{date.today():%B}"
    dated = year in attempt.text or month in attempt.text  # else "30 days" would pass on every 30th
    given += [
        prompts.today() if dated else year,
        request.options.hand_over,
        *request.taught,
        *(lesson.text for lesson in request.material),
        *(exchange.question for exchange in request.history),
    ]
    known = {form for figure in FIGURE.findall(" ".join(given)) for form in (_digits(figure), *figure.split(":"))}
    return _few([one for one in FIGURE.findall(LIST_NUMBER.sub("", attempt.text)) if _digits(one) not in known])


def stated(models: Models, request: Request, attempt: Attempt, criterion: str = "stated") -> float | None:
    """Asked without the answer, since beside one a small model agrees with it."""
    asked = {opinions.CRITERIA[criterion]: criterion} if _material(request, attempt) else {}
    return next(iter(_asked(models, request, attempt.but(text=""), asked).values()), None)


def can_judge(request: Request, criterion: str) -> bool:
    return criterion in request.calibrations and request.calibrations[criterion].accuracy >= RELIABLE


def statement(models: Models, request: Request, attempt: Attempt) -> Iterator[Signal]:
    if request.kind != "fact" or not (material := _material(request, attempt)):
        return
    if (value := request.scope.stated if request.scope else stated(models, request, attempt)) is not None:
        said = values.search_terms(attempt.text) - values.search_terms(request.question)
        source = max(material, key=lambda name: len(said & values.search_terms(material[name])))
        if value < 0:
            yield Signal(name="stated", value=value, supports=False, reason=UNBACKED)
        elif _other_figures(attempt.text, request.question, "\n".join(material.values())):
            yield Signal(name="contradicted", supports=False, reason=f"Other figures are given in {source}.")
        else:
            backed = all(signal.supports for signal in quotation(models, request, attempt))
            reason = f"Stated in {source}." if backed else f"There is an answer in {source}."
            yield Signal(name="stated", value=value, supports=True, reason=reason)


def rules(models: Models, request: Request, attempt: Attempt) -> Iterator[Signal]:
    """Keeping a rule makes no answer right, so only the worst counts, and only against."""
    asked = {opinions.CRITERIA["rule"].format(rule): rule for rule in opinions.rules(request, attempt)}
    if found := _asked(models, request, attempt, dict.fromkeys(asked, "rule")):
        worst = min(found, key=found.__getitem__)
        kept = found[worst] >= 0
        reason = "Keeps your rules." if kept else f"The answer may break the rule: {asked[worst]}"
        yield Signal(name="rule", value=min(found[worst], 0), supports=kept, reason=reason)


def opinion(models: Models, request: Request, attempt: Attempt) -> Iterator[Signal]:
    """Without the answer's own probabilities it is nearly all the evidence, and has weights of its own."""
    if attempt.confidence and request.conventions:
        return  # the model takes the person's way for a mistake, and a retry would undo it
    correct, relevant = opinions.CRITERIA["correct"], opinions.CRITERIA["relevant"]
    asked = (
        {relevant: "relevant"}
        if attempt.confidence and request.kind in OPEN_ENDED
        else {correct: "correct", relevant: "relevant"}
    )
    found = _asked(models, request, attempt, asked)
    if (value := found.get(relevant)) is not None:
        reason = "Responds to the question." if value >= 0 else "The answer may not respond to the question."
        yield Signal(name="relevant", value=min(value, 0), supports=value >= 0, reason=reason)
    if (value := found.get(correct)) is not None:
        reason = f"The judge takes it for {'right' if value >= 0 else 'wrong'}."
        yield Signal(
            name="correct" if attempt.confidence else "opinion", value=value, supports=value >= 0, reason=reason
        )
    if not request.calibrations and (rating := opinions.rating(models.judge, request, attempt)) is not None:
        share, reason = min(max(rating / 10, 0.004), 0.996), f"The judge rates it {rating:g} out of 10."
        supports = rating >= request.options.threshold
        yield Signal(name="rating", value=math.log(share / (1 - share)), supports=supports, reason=reason)


def _asked(models: Models, request: Request, attempt: Attempt, asked: dict[str, str]) -> dict[str, float]:
    """For each wording of a criterion that this model can judge, its opinion, from -2 to 2."""
    scales = {wording: request.calibrations[name] for wording, name in asked.items() if can_judge(request, name)}
    odds = opinions.ask(models.judge, request, attempt, list(scales)) if scales else None
    margins = {one: found - scales[one].passing for one, found in zip(scales, odds or (), strict=False)}
    return {one: min(max(margin / ODDS_UNIT, -2), 2) for one, margin in margins.items()}


def _material(request: Request, attempt: Attempt) -> dict[str, str]:
    """By where it stands."""
    facts = [
        f"{one.question} {one.text} {one.statement}" for one in (*request.corrections, *request.facts) if one.is_fact
    ]
    found = {"a lesson": "\n".join(facts)} if facts else {}
    for passage in attempt.passages:
        found[passage.citation] = f"{found.get(passage.citation, passage.citation)}\n{passage.text}"
    return found


def _other_figures(answer: str, question: str, material: str) -> bool:
    """Both give figures that the question did not, and they have none in common. A list's numbers are no figures."""
    said, known, asked = (
        {token for token in values.exact(LIST_NUMBER.sub("", text)) if values.kind(token) != "unit"}
        for text in (answer, material, question)
    )
    return bool(said - asked and known - asked) and not (said - asked) & known


def _digits(figure: str) -> str:
    return re.sub(r"[.,:]00$|\D", "", figure).lstrip("0")


def _few(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(words))[:MOST_MARKED]


def _quoted(words: Sequence[str]) -> str:
    return ", ".join(f"“{word}”" for word in words)
