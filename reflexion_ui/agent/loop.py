"""Act, evaluate, reflect, retry. It touches no store and no page."""

from functools import partial

from reflexion_ui.agent import grounding, methods, objection, proposer, query_rewriting, relevance, retries
from reflexion_ui.agent.actors import asking, fixed, given, hand_over
from reflexion_ui.agent.runner import Runner
from reflexion_ui.core.events import Events, Final, Working
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.request import Request
from reflexion_ui.models import Models


def run(models: Models, request: Request) -> Events:
    method, runner = methods.of(request.turn), Runner(models, request)
    last = corrected = request.turn.attempt(request.reflect_on)
    if request.correction_score:
        yield from runner.recall(objection.check(runner.models, request))
        if runner.request.turn.objects:
            return
    if request.follows_up:
        yield from runner.recall(query_rewriting.catch_up(runner.models, request))
    yield from runner.recall(relevance.check(runner.models, runner.request))
    to_reflect_on = None
    if corrected and corrected.text and not corrected.reflection:
        yield from runner.recall(relevance.review(runner.models, runner.request, corrected))
        if request.retry and method.policy.retries_at_once and _words_suffice(runner.request, corrected):
            to_reflect_on = corrected
        else:
            yield from runner.do(corrected, "reflection", method.reflector)
    if runner.request.fixed and not corrected:
        yield from runner.start(None, fixed.reply)
        return

    if is_final := request.streams and not retries.may_replace(runner.request):
        yield Final()
    for _ in range(request.options.max_attempts if request.retry else 0):
        work = _attempt(runner, method, last)
        yield from runner.do_beside(work, to_reflect_on, "reflection", method.reflector) if to_reflect_on else work
        last, to_reflect_on = runner.newest, None
        if last.outcome != "answered":
            break
        decision = retries.decide(method.policy, runner.request, runner.newest, runner.meter.left)
        if decision.reflect:
            yield from runner.do(last, "reflection", method.reflector)
        if not decision.retry or (is_final and last.text):
            break

    if runner.request.scope and runner.request.turn.best.score.passed is False:
        yield from runner.start(last, hand_over.decline)
    if corrected:  # last, so that no answer waits for it
        yield from runner.do(corrected, "proposal", proposer.propose)


def _words_suffice(request: Request, corrected: Attempt) -> bool:
    """Only on a convention does a retry gain from reading the reflection too. docs/measurements.md has the rows."""
    own = request.corrections_of(corrected)
    return bool(own) and not any(asking.shows_reflection_on(request, one) for one in own)


def _attempt(runner: Runner, method: methods.Method, after: Attempt | None) -> Events:
    yield from runner.start(after, grounding.examine, partial(_act, method))
    if (attempt := runner.newest).outcome == "answered":
        yield Working(attempt_id=attempt.id, part="score")
        yield from runner.do(attempt, "score", *method.evaluators)


def _act(method: methods.Method, models: Models, request: Request, attempt: Attempt) -> Events:
    before = request.turn.attempt(attempt.follows)
    if request.first and not before:
        return given.act(models, request, attempt)
    if request.is_out_of_scope:
        return (hand_over.ask if request.intent == "vague" else hand_over.decline)(models, request, attempt)
    asks = before and before.remedy and before.remedy.step == "ask"
    return (hand_over.ask if asks else method.actor)(models, request, attempt)
