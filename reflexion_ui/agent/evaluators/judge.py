"""Scores an answer by the one piece of evidence that counts most. Without any, the answer is not checked."""

import math
import re
from collections.abc import Generator

from reflexion_ui.agent import confidence, material, verdicts
from reflexion_ui.agent.evaluators import agreement, recomputation
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Event, Events, Scored
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Score, Signal
from reflexion_ui.models import Model, Models

BACKED, UNBACKED, FAULTED = (9, 10), (0, 9), (0, 3)
"""The evidence chooses a range of scores, and the model's confidence the place in it."""
MOST_RULES = 8  # checks; past that, several rules share one


def evaluate(models: Models, request: Request, attempt: Attempt) -> Events:
    checked = any(score.passed is not None and score.source == "check" for score in attempt.scores)
    if not attempt.text or (checked and not request.corrections and not _rules(request, attempt)):
        return
    signal = yield from _evidence(models, request, attempt)
    ignores = bool(signal and signal.name == "correction" and not signal.supports)
    yield Scored(attempt_id=attempt.id, score=score(signal, request, attempt), ignores_correction=ignores)


def _evidence(models: Models, request: Request, attempt: Attempt) -> Generator[Event, None, Signal | None]:
    """The person's word comes first, then a program, then the material, and last the model's own confidence."""
    taught = _on_correction(models.judge, request, attempt)
    if not (taught or request.corrections):
        taught = _on_lessons(models.judge, request, attempt)
    if taught and not taught.supports:
        return taught
    if broken := _on_rules(models.judge, request, attempt):
        return broken
    if taught and not request.scope:  # a grounded answer must also add nothing of its own
        return taught
    found = yield from recomputation.check(models, request, attempt)
    if not found and (request.kind == "fact" or request.scope):
        found = _on_material(models.judge, request, attempt)
    if found and not found.supports:
        return found
    return taught or found or _on_confidence(request, attempt)


def score(signal: Signal | None, request: Request, attempt: Attempt) -> Score:
    if not signal:
        return Score(value=None, source="judge", evaluator="judge", reason="Nothing here can confirm it or fault it.")
    low, high = _range(signal)
    if attempt.confidence:
        share = confidence.share(attempt.confidence.surprisal, request.line)
    else:
        share = 1 if signal.supports else 0
    value = round(low + (high - low) * share, 1)
    falls_short = signal.supports and value < request.options.threshold
    return Score(
        value=value,
        source="judge",
        evaluator="judge",
        passed=False if signal.faults and (signal.name == "rule" or request.scope) else None,
        reason=f"It is under your threshold of {request.options.threshold:g}." if falls_short else signal.reason,
        findings=signal.reason if signal.faults and signal.name != "correction" else "",
        evidence=(signal,),
    )


def _range(signal: Signal) -> tuple[int, int]:
    if signal.backs:
        return BACKED
    return FAULTED if signal.faults else UNBACKED


def _on_correction(model: Model, request: Request, attempt: Attempt) -> Signal | None:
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


def _on_lessons(model: Model, request: Request, attempt: Attempt) -> Signal | None:
    """Whether it agrees with a lesson that answers the question."""
    contradicted = []
    for one in request.answering_facts:
        verdict = agreement.agrees(model, attempt.text, one)
        if verdict:
            return _backing("lesson", "Agrees with what you taught.")
        if verdict is False and agreement.is_on_the_point(model, attempt.text, one):
            contradicted.append(one)
    return _against("lesson", f"You taught: {contradicted[0].prompt_text}") if contradicted else None


def _on_rules(model: Model, request: Request, attempt: Attempt) -> Signal | None:
    """Keeping a rule makes no answer right, so this only ever speaks against one."""
    for rule in _rules(request, attempt):
        if verdicts.breaks(model, request.question, attempt.text, rule):
            return _against("rule", f"It seems to break the rule: {rule}")
    return None


def _rules(request: Request, attempt: Attempt) -> list[str]:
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


def _on_material(model: Model, request: Request, attempt: Attempt) -> Signal | None:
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


def _on_confidence(request: Request, attempt: Attempt) -> Signal | None:
    """Only a fact has one right wording, so only there does the model's doubt mean anything."""
    if not attempt.confidence or request.kind != "fact" or "```" in attempt.text:
        return None
    surprisal = attempt.confidence.surprisal
    if surprisal <= request.line:
        return Signal(name="confidence", value=-surprisal, supports=True, reason="The model was sure of its answer.")
    words = tuple(word for word, own in attempt.confidence.least_sure if own > request.line)
    reason = f"The model was unsure of {_quoted(words) or 'its answer'}."
    return Signal(name="confidence", value=-surprisal, supports=False, reason=reason, words=words)


def _backing(name: str, reason: str) -> Signal:
    return Signal(name=name, value=1, supports=True, reason=reason)


def _against(name: str, reason: str, words: tuple[str, ...] = ()) -> Signal:
    return Signal(name=name, value=-1, supports=False, reason=reason, words=words)


def _quoted(words: tuple[str, ...]) -> str:
    return ", ".join(f"“{word}”" for word in words)
