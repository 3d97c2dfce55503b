"""The default reflector. The evidence decides the next step, and the model says what went wrong."""

from collections.abc import Generator

from reflexion_ui.agent import grounding, material, reflector
from reflexion_ui.agent.evaluators import recomputation, signals
from reflexion_ui.core.events import Event, Events, Reflected, Working
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.remedies import NextStep, Remedy
from reflexion_ui.core.request import Request
from reflexion_ui.models import Models

UNFOUNDED = ("stated", "unbacked", "invented", "contradicted")
MENDED_BY_TELLING = ("echo", "lesson", "relevant", "invented", "contradicted")


def reflect(models: Models, request: Request, attempt: Attempt) -> Events:
    """A person's words are the new evidence themselves, and need no step."""
    feedback = attempt.feedback if attempt.rejected else None
    told = feedback.correction or feedback.better_answer if feedback else attempt.ignores_correction
    at_fault = feedback or attempt.score.under(attempt.threshold) or grounding.is_unfit(request, attempt)
    remedy = (yield from _remedy(models, request, attempt)) if at_fault and not told else None
    for event in reflector.reflect(models, request, attempt, evidence=remedy.fault if remedy else ""):
        if remedy and isinstance(event, Reflected):
            event = event.but(remedy=remedy.but(fault=remedy.fault or event.text))
        yield event


def _remedy(models: Models, request: Request, attempt: Attempt) -> Generator[Event, None, Remedy | None]:
    """Its fault is empty where only the model can say what went wrong."""
    evidence = attempt.estimate.evidence if attempt.estimate else ()
    against = {signal.name: signal.reason for signal in evidence if not signal.supports and signal.reason}
    known_wrong = attempt.rejected or (attempt.score.source == "check" and not attempt.verified)
    verdict = attempt.score.reason if known_wrong else grounding.fault(request, attempt)
    tried = _tried(request, attempt)

    def fault(*names: str) -> str:
        return " ".join(dict.fromkeys(against[name] for name in names if name in against))

    if attempt.fails_a_test:
        return Remedy(fault="", step="test")
    if "rule" in against:
        return Remedy(fault=fault("rule"), step="rule")
    unchecked = known_wrong and request.kind == "calculation" and not recomputation.result(request)
    if ("program" in against or unchecked) and "program" not in tried:
        return Remedy(fault=fault("program") or verdict, step="program")
    if request.kind == "fact" and "search" not in tried and not request.scope and (known_wrong or fault(*UNFOUNDED)):
        shown = Working(attempt_id=attempt.id, part="reflection", title="Searching")
        if found := (yield from material.search_again(models, request, request.question, shown)):
            return Remedy(fault=fault(*UNFOUNDED) or verdict, step="search", query=found[0])
    if attempt.rejected:
        return None  # the retry has to see what was voted down, so as to avoid it
    if request.intent == "vague" and not known_wrong:
        return Remedy(fault="The message leaves open what is meant.", step="ask")
    if known_wrong or against.keys() & {"opinion", "rating"}:
        return Remedy(fault="", step="afresh")
    # Where the material is silent, that it lacks the answer's words is nothing to mend.
    mendable = verdict or fault(*(name for name in MENDED_BY_TELLING if name != "invented" or "stated" not in against))
    if mendable and "afresh" not in tried and "program" not in against:
        return Remedy(fault=mendable, step="afresh")
    if verdict:
        return Remedy(fault=verdict, step="decline")
    return Remedy(fault=fault("program") or fault(*against) or signals.UNCONFIRMED, step="stop")


def _tried(request: Request, attempt: Attempt) -> set[NextStep]:
    """On the way to this attempt."""
    before = request.turn.attempt(attempt.follows)
    return {before.remedy.step, *_tried(request, before)} if before and before.remedy else set()
