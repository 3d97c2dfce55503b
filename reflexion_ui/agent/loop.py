"""Act, evaluate, reflect, retry. It touches no store and no page."""

from functools import partial

from reflexion_ui.agent import generation, grounding, methods, proposer, relevance
from reflexion_ui.agent.actors import fixed, given, hand_over
from reflexion_ui.agent.evaluators import judge
from reflexion_ui.core.events import Event, Events, Recalled, Spent, Stage, Started, Working, apply
from reflexion_ui.core.records import Attempt, Seen
from reflexion_ui.core.request import Informed, Request
from reflexion_ui.models import Models
from reflexion_ui.models.meter import Meter, Metered


def run(models: Models, request: Request) -> Events:
    method, options = methods.of(request.turn), request.options
    meter = Meter(max(options.token_budget, options.max_tokens), request.seed)
    models = Models(Metered(models.actor, meter), Metered(models.judge, meter))
    saw = Seen(model=models.actor.info.label, settings=options.model_dump(exclude={"roles"}))

    def applied(event: Event) -> Event:
        """The loop may be in another process than the store, so it keeps its own copy of the turn."""
        nonlocal request
        if isinstance(event, Informed):
            request, event = event.request.but(turn=request.turn), Recalled(lessons=event.request.lessons)
        request = request.but(turn=apply(request.turn, event))
        return event

    def watched(work: Events, shown: Working) -> Events:
        for event in generation.watched(work, shown):
            yield applied(event)

    def do(attempt_id: str, stage: Stage, *parts: methods.Part) -> Events:
        for part in parts:
            work = part(models, request, request.turn[attempt_id])
            yield from watched(work, Working(attempt_id=attempt_id, part=stage))
        yield Spent(attempt_id=attempt_id, cost=meter.take())

    def start(after: Attempt | None, *parts: methods.Part) -> Events:
        attempt = Attempt(follows=after.id if after else None, saw=saw)
        yield applied(Started(attempt=attempt))
        yield from do(attempt.id, "answer", *parts)

    yield from watched(relevance.check(models, request), Working(part="recall"))
    last, older = request.turn.attempt(request.reflect_on), {attempt.id for attempt in request.turn.attempts}
    if last and last.text and not last.reflection:
        yield from watched(relevance.review(models, request, last), Working(part="recall"))
        yield from do(last.id, "reflection", method.reflector)
    if (lesson := request.fixed) and not last:
        yield from start(None, lambda _, request, attempt: fixed.reply(lesson, request, attempt))
        return

    for number in range(options.max_attempts if request.retry else 0):
        yield from start(last, grounding.examine, partial(_act, method))
        last = request.turn.attempts[-1]
        if last.outcome != "answered":
            break
        yield Working(attempt_id=last.id, part="score")
        yield from do(last.id, "score", grounding.recompute, grounding.reconsider, *method.evaluators)

        last = request.turn[last.id]
        first_draft = method.revises and not (number or last.follows or last.verified)
        failed = last.score.under(options.threshold) or grounding.is_unfit(request, last)
        low = failed and options.auto_reflect and method.retries
        if (first_draft or low) and method.reflects and meter.left > 0:
            yield from do(last.id, "reflection", method.reflector)
        again = first_draft or (low and (not method.reflects or judge.may_send_back(request, request.turn[last.id])))
        if not again or meter.left < options.max_tokens:
            break

    if request.scope and (best := request.turn.best).outcome == "answered" and not best.rejected:
        if grounding.is_unfit(request, best):
            yield from start(last, hand_over.decline)
        elif request.scope.unknown and best.id not in older:
            yield from do(best.id, "score", hand_over.decline_the_rest)
    if corrected := request.turn.attempt(request.reflect_on):  # last, so that no answer waits for it
        yield from do(corrected.id, "proposal", proposer.propose)


def _act(method: methods.Method, models: Models, request: Request, attempt: Attempt) -> Events:
    before = request.turn.attempt(attempt.follows)
    if request.first and not before:
        return given.act(models, request, attempt)
    if request.scope and request.scope.unknown and not request.scope.known:
        return (hand_over.ask if request.intent == "vague" else hand_over.decline)(models, request, attempt)
    asks = before and before.remedy and before.remedy.step == "ask"
    return (hand_over.ask if asks else method.actor)(models, request, attempt)
