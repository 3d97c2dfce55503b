"""The evidence on an answer. Each source gives None where it has nothing to say."""

import math
import re

from reflexion_ui.agent import material, verdicts
from reflexion_ui.agent.evaluators import agreement
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Signal
from reflexion_ui.models import Model

MOST_RULES = 8


def correction(model: Model, request: Request, attempt: Attempt) -> Signal | None:
    """Whether it follows this turn's correction."""
    if any(other.rejected and other.text == attempt.text for other in request.turn.attempts):
        return _against("correction", "Repeats an answer that you rejected.")
    told = agreement.newest_correction(request)
    verdict = agreement.agrees(model, attempt.text, told) if told else None
    if verdict is None:
        return None
    if verdict:
        return _backing("correction", "Agrees with your correction.")
    return _against("correction", "Does not follow your correction.")


def lesson(model: Model, request: Request, attempt: Attempt) -> Signal | None:
    """Whether it agrees with a lesson that answers the question."""
    contradicted = []
    for one in request.answering_facts:
        verdict = agreement.agrees(model, attempt.text, one)
        if verdict:
            return _backing("lesson", "Agrees with what you taught.")
        if verdict is False and agreement.is_on_the_point(model, attempt.text, one):
            contradicted.append(one)
    return _against("lesson", f"You taught: {contradicted[0].fact}") if contradicted else None


def broken_rule(model: Model, request: Request, attempt: Attempt) -> Signal | None:
    """Keeping a rule makes no answer right, so this only ever speaks against one."""
    broken = (one for one in rules(request, attempt) if verdicts.breaks(model, request.question, attempt.text, one))
    return next((_against("rule", f"It seems to break the rule: {rule}") for rule in broken), None)


def rules(request: Request, attempt: Attempt) -> list[str]:
    """The standing rules that the attempt was told, this turn's advice, and the rubric's lines but for headings.

    A recalled convention may be a stray, which a retry must not be forced to follow. Many are judged several at a time.
    """
    lines = [re.sub(r"^\s*([-*•]|\d+[.)])\s+", "", line).strip() for line in request.options.rubric.splitlines()]
    left_out = attempt.saw.left_out if attempt.saw else ()
    advice = [one for one in request.corrections if one.reach in ("kind", "always") and one.says]
    given = [*advice, *(one for one in request.lessons if one.is_rule and one.id not in left_out)]
    standing = [one.says for one in given if one.id not in request.amended]
    found = list(dict.fromkeys([*standing, *(line for line in lines if line and not line.startswith("#"))]))
    size = math.ceil(len(found) / MOST_RULES) or 1
    return [" ".join(found[start : start + size]) for start in range(0, len(found), size)]


def stated(model: Model, request: Request, attempt: Attempt) -> Signal | None:
    """Whether the material says so. Material that is silent on the question is no evidence either way."""
    is_covered = request.scope.is_covered if request.scope else material.covers(model, request, attempt.passages)
    if (is_covered or request.scope) and (figures := material.new_figures(request, attempt)):
        return _against("stated", f"Your material does not give {_quoted(figures)}.", figures)
    verdict = material.supports(model, request, attempt) if is_covered else None
    if verdict is None:
        return None
    if verdict:
        return _backing("stated", f"Stated in {'; '.join(request.turn.sources(attempt)) or 'your material'}.")
    return _against("stated", "Your material does not say all of this.")


def sureness(request: Request, attempt: Attempt) -> Signal | None:
    """Only a fact has one right wording, so only there does the model's doubt mean anything."""
    if not attempt.confidence or request.kind != "fact" or "```" in attempt.text:
        return None
    surprisal = attempt.confidence.surprisal
    if surprisal <= request.line:
        return Signal(name="sureness", value=-surprisal, supports=True, reason="The model was sure of its answer.")
    words = tuple(word for word, own in attempt.confidence.least_sure if own > request.line)
    reason = f"The model was unsure of {_quoted(words) or 'its answer'}."
    return Signal(name="sureness", value=-surprisal, supports=False, reason=reason, words=words)


def _backing(name: str, reason: str) -> Signal:
    return Signal(name=name, value=1, supports=True, reason=reason)


def _against(name: str, reason: str, words: tuple[str, ...] = ()) -> Signal:
    return Signal(name=name, value=-1, supports=False, reason=reason, words=words)


def _quoted(words: tuple[str, ...]) -> str:
    return ", ".join(f"“{word}”" for word in words)
