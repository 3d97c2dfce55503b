"""What follows a score: whether to reflect and to try again, and which step could bring something new."""

from typing import NamedTuple

from reflexion_ui.agent.evaluators import recomputation
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.remedies import NextStep, Remedy
from reflexion_ui.core.request import Request


class Policy(NamedTuple):
    """What a method does about a low score."""

    retries: bool = True
    reflects: bool = True
    revises: bool = False
    """The first draft is sent back whatever the judge says."""
    retries_at_once: bool = False
    """After a correction, the retry does not wait for a reflection that it has no use for."""


class Decision(NamedTuple):
    reflect: bool
    retry: bool


def decide(policy: Policy, request: Request, attempt: Attempt, tokens_left: int) -> Decision:
    options = request.options
    is_first_draft = policy.revises and not (attempt.follows or attempt.verified)
    if not is_first_draft and not (attempt.doubtful and options.auto_reflect and policy.retries):
        return Decision(reflect=False, retry=False)
    on_the_judges_word = attempt.score.evaluator == "judge" and not attempt.ignores_correction
    if is_first_draft or not policy.reflects or not on_the_judges_word:
        retry = True
    elif options.auto_retry is not None:
        retry = options.auto_retry
    else:
        retry = not remedy(request, attempt).is_final
    return Decision(reflect=policy.reflects and tokens_left > 0, retry=retry and tokens_left >= options.max_tokens)


def may_replace(request: Request) -> bool:
    """Whether there is anything, but for a loop of words, by which a first answer may be retried or handed over."""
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
    """For an attempt that has failed. The fault is empty where only the model can say what went wrong."""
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


def _tried(request: Request, attempt: Attempt) -> set[NextStep]:
    """On the way to this attempt."""
    before = request.turn.attempt(attempt.follows)
    return {before.remedy.step, *_tried(request, before)} if before and before.remedy else set()
