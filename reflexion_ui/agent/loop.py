"""Act, evaluate, reflect, retry. It touches no store and no page."""

from reflexion_ui import methods
from reflexion_ui.actors import given
from reflexion_ui.evaluators import judge
from reflexion_ui.events import Events, Spent, Started, Working
from reflexion_ui.models import Models
from reflexion_ui.models.meter import Meter, Metered
from reflexion_ui.records import Attempt, Seen
from reflexion_ui.request import Request


def run(models: Models, request: Request) -> Events:
    method, options = methods.of(request.turn), request.options
    meter = Meter(max(options.token_budget, options.max_tokens), request.seed)
    models = Models(Metered(models.actor, meter), Metered(models.judge, meter))
    saw = Seen(model=models.actor.info.label, settings=options.model_dump(exclude={"roles"}))

    def do(attempt_id: str, *parts: methods.Part) -> Events:
        nonlocal request
        for part in parts:
            for event in part(models, request, request.turn[attempt_id]):
                request = request.but(turn=event.apply(request.turn))
                yield event
        yield Spent(attempt_id=attempt_id, cost=meter.take())

    failed = request.turn.attempt(request.reflect_on)
    if failed and failed.text and not failed.reflection:
        yield from do(failed.id, method.reflector)

    for number in range(options.max_attempts if request.retry else 0):
        attempt = Attempt(follows=failed.id if failed else None, saw=saw)
        request = request.but(turn=request.turn.with_attempt(attempt))
        yield Started(attempt=attempt)
        yield from do(attempt.id, given.act if request.first and not failed else method.actor)
        yield Working(attempt_id=attempt.id, part="score")
        yield from do(attempt.id, *method.evaluators)

        failed = request.turn[attempt.id]
        first_draft = method.revises and not (number or failed.follows or failed.verified)
        low = failed.score.under(options.threshold) and options.auto_reflect and method.retries
        if (first_draft or low) and method.reflects and meter.left > 0:
            yield from do(failed.id, method.reflector)
        again = first_draft or (low and (not method.reflects or judge.may_send_back(models, request, failed)))
        if not again or meter.left < options.max_tokens:
            return
