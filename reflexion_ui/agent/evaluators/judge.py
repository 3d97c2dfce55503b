"""Scores an answer by the one piece of evidence that counts most. Without any, the answer is not checked."""

from collections.abc import Generator

from reflexion_ui.agent.evaluators import recomputation, signals, sureness
from reflexion_ui.core.events import Event, Events, Scored
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Score, Signal
from reflexion_ui.models import Models

BACKED, UNBACKED, FAULTED = (9, 10), (0, 9), (0, 3)
"""The evidence chooses a range of scores, and the model's sureness the place in it."""


def evaluate(models: Models, request: Request, attempt: Attempt) -> Events:
    checked = any(score.passed is not None and score.source == "check" for score in attempt.scores)
    if not attempt.text or (checked and not request.corrections and not signals.rules(request, attempt)):
        return
    signal = yield from _evidence(models, request, attempt)
    ignores = bool(signal and signal.name == "correction" and not signal.supports)
    yield Scored(attempt_id=attempt.id, score=score(signal, request, attempt), ignores_correction=ignores)


def _evidence(models: Models, request: Request, attempt: Attempt) -> Generator[Event, None, Signal | None]:
    """The person's word comes first, then a program, then the material, and last the model's own sureness."""
    taught = signals.correction(models.judge, request, attempt)
    if not (taught or request.corrections):
        taught = signals.lesson(models.judge, request, attempt)
    if taught and not taught.supports:
        return taught
    if broken := signals.broken_rule(models.judge, request, attempt):
        return broken
    if taught and not request.scope:  # a grounded answer must also add nothing of its own
        return taught
    found = yield from recomputation.check(models, request, attempt)
    if not found and (request.kind == "fact" or request.scope):
        found = signals.stated(models.judge, request, attempt)
    if found and not found.supports:
        return found
    return taught or found or signals.sureness(request, attempt)


def score(signal: Signal | None, request: Request, attempt: Attempt) -> Score:
    if not signal:
        return Score(value=None, source="judge", evaluator="judge", reason="Nothing here can confirm it or fault it.")
    low, high = BACKED if signal.backs else FAULTED if signal.faults else UNBACKED
    share = sureness.share(attempt.confidence.surprisal, request.line) if attempt.confidence else signal.supports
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
