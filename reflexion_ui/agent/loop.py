"""Act, evaluate, reflect, retry. It touches no store and no page."""

from functools import partial

from reflexion_ui.agent import follow_ups, material, methods, proposals, relevance, retries
from reflexion_ui.agent.actors import asking, hand_over, verbatim
from reflexion_ui.agent.methods import Method
from reflexion_ui.agent.runner import Runner
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Events, Final, Working
from reflexion_ui.core.request import Request
from reflexion_ui.models import Models


def run(models: Models, request: Request) -> Events:
    """Answers a question, or follows up the feedback on one of its attempts."""
    method, runner = methods.of(request.turn), Runner(models, request)
    if request.correction_score:
        yield from runner.prepare(follow_ups.check_for_correction)
        if runner.request.turn.objects:
            return
    if request.follows_up:
        yield from runner.prepare(follow_ups.rephrase_after_search)
    yield from runner.prepare(relevance.check)

    if failed := request.turn.attempt(request.reflect_on):
        yield from _answer_again(runner, method, failed)
    elif runner.request.fixed:
        yield from runner.start(None, verbatim.fixed_reply)
    else:
        yield from _answer(runner, method)


def _answer(runner: Runner, method: Method) -> Events:
    is_final = runner.request.streams and not retries.may_replace(runner.request)
    if is_final:
        yield Final()
    yield from _attempt(runner, method, after=None)
    yield from _improve(runner, method, is_final)


def _answer_again(runner: Runner, method: Method, failed: Attempt) -> Events:
    retry = _attempt(runner, method, after=failed)
    if failed.text and not failed.reflection:
        yield from runner.prepare(partial(relevance.review, attempt=failed))
        if _can_retry_at_once(runner.request, method, failed):
            retry = runner.do_beside(retry, failed, "reflection", method.reflector)
        else:
            yield from runner.do(failed, "reflection", method.reflector)
    if runner.request.retry:
        yield from retry
        yield from _improve(runner, method)
    yield from runner.do(failed, "proposal", proposals.propose)  # last, so that no answer waits for it


def _improve(runner: Runner, method: Method, is_final: bool = False) -> Events:
    """Reflects on the newest attempt and tries again, for as long as the score calls for that."""
    attempts_left = runner.request.options.max_attempts - 1
    while (last := runner.newest).outcome == "answered":
        will_retry = retries.should_retry(method.policy, runner.request, last, runner.meter.left)
        if retries.should_reflect(method.policy, runner.request, last, runner.meter.left):
            yield from runner.do(last, "reflection", method.reflector)
        if not will_retry or not attempts_left or (is_final and last.text):
            break
        attempts_left -= 1
        yield from _attempt(runner, method, after=last)
    if runner.request.scope and runner.request.turn.best.score.passed is False:
        yield from runner.start(last, hand_over.decline)


def _attempt(runner: Runner, method: Method, after: Attempt | None) -> Events:
    yield from runner.start(after, material.examine, partial(_act, method))
    if (attempt := runner.newest).outcome == "answered":
        yield Working(attempt_id=attempt.id, part="score")
        yield from runner.do(attempt, "score", *method.evaluators)


def _act(method: Method, models: Models, request: Request, attempt: Attempt) -> Events:
    before = request.turn.attempt(attempt.follows)
    if request.first and not before:
        actor: methods.Part = verbatim.first_attempt
    elif request.is_out_of_scope:
        actor = hand_over.ask if request.intent == "vague" else hand_over.decline
    elif before and before.remedy and before.remedy.step == "ask":
        actor = hand_over.ask
    else:
        actor = method.actor
    return actor(models, request, attempt)


def _can_retry_at_once(request: Request, method: Method, corrected: Attempt) -> bool:
    """The person's words are enough for a retry. Only on a convention does it gain from the reflection too."""
    corrections = request.corrections_of(corrected)
    if not (request.retry and method.policy.retries_at_once and corrections):
        return False
    return not any(asking.shows_reflection_on(request, one) for one in corrections)
