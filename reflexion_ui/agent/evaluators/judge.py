"""Scores an answer from evidence: ten times the chance that the person would accept it."""

import contextlib
from collections.abc import Generator, Sequence

from reflexion_ui.agent.evaluators import opinions, recomputation, signals, weights
from reflexion_ui.core.errors import InputError
from reflexion_ui.core.events import Event, Events, Scored
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Score, Signal
from reflexion_ui.models import Models

ALWAYS = (signals.sureness, signals.echo, signals.taught, signals.quotation)
IN_DOUBT = (0.15, 0.9)  # between these chances, dearer evidence is sought
MOST_REASONS = 3
FAULTS = {
    "echo",
    "invented",
    "contradicted",
    "correction",
    "lesson",
    "rule",
    "relevant",
    "correct",
    "opinion",
    "rating",
    "program",
}
"""Signals that can tell a retry what to mend. The model's own doubt and the material's silence cannot."""


def evaluate(models: Models, request: Request, attempt: Attempt, thorough: bool = False) -> Events:
    checked = any(score.passed is not None and score.source == "check" for score in attempt.scores)
    if not attempt.text or (checked and not request.corrections and not opinions.rules(request, attempt)):
        return
    evidence = yield from gather(models, request, attempt, thorough)
    ignores = any(signal.name == "correction" and not signal.supports for signal in evidence)
    yield Scored(attempt_id=attempt.id, score=score(evidence, request), ignores_correction=ignores)


def gather(models: Models, request: Request, attempt: Attempt, thorough: bool) -> Generator[Event, None, list[Signal]]:
    """Unless `thorough`, it stops as soon as the result is clear."""
    evidence = [signal for source in ALWAYS for signal in source(models, request, attempt)]

    def in_doubt(above: float = IN_DOUBT[0]) -> bool:
        if any(signal.name == "correction" for signal in evidence):
            return False
        return thorough or above < weights.chance(evidence, request.weights) < IN_DOUBT[1]

    with contextlib.suppress(InputError):  # too long for the model to read
        evidence += signals.rules(models, request, attempt)
        if not any(signal.name == "correction" for signal in evidence):
            evidence += signals.statement(models, request, attempt)
        if in_doubt():
            evidence += signals.opinion(models, request, attempt)
        if in_doubt(above=0) or request.scope:  # however low the chance, since a program can also mend the answer
            evidence += yield from recomputation.check(models, request, attempt)
    if any(signal.name == "lesson" and signal.supports for signal in evidence):  # which does back it
        evidence = [signal for signal in evidence if signal.name != "contradicted"]  # 17:00 is 5pm
        return [signal.but(reason="") if signal.reason == signals.UNBACKED else signal for signal in evidence]
    return evidence


def score(evidence: Sequence[Signal], request: Request) -> Score:
    if all(signal.name in ("relevant", "rule") and signal.supports for signal in evidence):
        return Score(value=None, source="judge", evaluator="judge", reason=_why_unscored(request))
    value, threshold = round(10 * weights.chance(evidence, request.weights), 1), request.options.threshold
    breaks_a_rule = any(signal.name == "rule" and not signal.supports for signal in evidence)
    passes = value >= threshold and not breaks_a_rule

    def sway(signal: Signal) -> float:
        without = weights.chance([other for other in evidence if other is not signal], request.weights)
        return without if passes else -without

    told = [signal for signal in sorted(evidence, key=sway) if signal.reason]
    reasons = [signal.reason for signal in told if signal.supports == passes]
    reasons = reasons or ([signal.reason for signal in told] if passes else [signals.UNCONFIRMED])
    return Score(
        value=value,
        source="judge",
        evaluator="judge",
        passed=False if breaks_a_rule else None,
        reason=" ".join(reasons[:MOST_REASONS]),
        findings="\n".join(one.reason for one in told if one.name in FAULTS - {"correction"} and not one.supports),
        evidence=tuple(evidence),
    )


def may_send_back(request: Request, attempt: Attempt) -> bool:
    """False if the low score is only the judge's, and that is not to start a retry."""
    found, remedy, chosen = attempt.score, attempt.remedy, request.options.auto_retry
    if found.evaluator != "judge" or attempt.ignores_correction:
        return True
    against = {signal.name for signal in found.evidence if not signal.supports}
    held = "rule" in against or request.scope
    if not held and any(one.name in ("correction", "lesson") and one.supports for one in found.evidence):
        return False
    hopeless = remedy.is_final if remedy else against and not against & FAULTS
    return not hopeless if chosen is None else chosen


def _why_unscored(request: Request) -> str:
    if not request.calibrations:
        return "The server gives no probabilities, and the model's reply held no score."
    if request.calibrations["correct"].accuracy < signals.RELIABLE:
        return "This model judges poorly, and there is no other evidence."
    return "Too long for the judge to read."
