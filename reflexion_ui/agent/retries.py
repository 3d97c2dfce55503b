"""What follows a score: whether to reflect and to try again, and which step could bring something new."""

from typing import NamedTuple

from reflexion_ui.agent.evaluators import recomputation
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import NextStep, Remedy


class Policy(NamedTuple):
    """What a method does about a low score."""

    retries: bool = True
    reflects: bool = True
    revises: bool = False
    """The first draft is sent back whatever the judge says."""
    retries_at_once: bool = False
    """After a correction, the retry does not wait for a reflection that it has no use for."""


def should_reflect(policy: Policy, request: Request, attempt: Attempt, tokens_left: int) -> bool:
    if not policy.reflects or tokens_left <= 0:
        return False
    return _is_first_draft(policy, attempt) or _is_sent_back(policy, request, attempt)


def should_retry(policy: Policy, request: Request, attempt: Attempt, tokens_left: int) -> bool:
    if tokens_left < request.options.max_tokens:
        return False
    if _is_first_draft(policy, attempt):
        return True
    if not _is_sent_back(policy, request, attempt):
        return False
    if not policy.reflects or attempt.ignores_correction or attempt.score.evaluator != "judge":
        return True
    # Only the judge doubts it. A small model then gains only from new evidence.
    if request.options.auto_retry is not None:
        return request.options.auto_retry
    return not remedy(request, attempt).is_final


def may_replace(request: Request) -> bool:
    """Whether a first answer might be retried or handed over. If not, a client can be sent it as it is written."""
    options = request.options
    if options.grounded:
        return True
    if options.max_attempts == 1 or not options.auto_reflect:
        return False
    if options.auto_retry is not None:
        return options.auto_retry
    is_held_to = request.passages or options.rubric or any(one.is_fact or one.is_rule for one in request.lessons)
    return bool(is_held_to) or request.kind == "calculation" or request.intent == "vague"


def remedy(request: Request, attempt: Attempt) -> Remedy:
    """Chooses the next step after a failed attempt. The fault is empty where only the model can name it."""
    score, tried = attempt.score, _tried(request, attempt)
    faults = {signal.name for signal in score.evidence if signal.faults}
    is_known_wrong = score.source != "judge"
    lacks_a_program = request.kind == "calculation" and not recomputation.result(request)
    if attempt.fails_a_test:
        return Remedy(fault="", step="test")
    if "rule" in faults:
        return Remedy(fault=score.reason, step="rule")
    if ("program" in faults or (is_known_wrong and lacks_a_program)) and "program" not in tried:
        return Remedy(fault=score.reason, step="program")
    if is_known_wrong:
        return Remedy(fault="", step="afresh")
    if request.intent == "vague":
        return Remedy(fault="The message leaves open what is meant.", step="ask")
    if faults - {"program"} and "afresh" not in tried:
        return Remedy(fault=score.reason, step="afresh")
    return Remedy(fault=score.reason, step="decline" if faults and request.scope else "stop")


def _is_first_draft(policy: Policy, attempt: Attempt) -> bool:
    return policy.revises and not attempt.follows and not attempt.verified


def _is_sent_back(policy: Policy, request: Request, attempt: Attempt) -> bool:
    return attempt.doubtful and policy.retries and request.options.auto_reflect


def _tried(request: Request, attempt: Attempt) -> set[NextStep]:
    """The steps that were taken on the way to this attempt."""
    before = request.turn.attempt(attempt.follows)
    return {before.remedy.step, *_tried(request, before)} if before and before.remedy else set()
