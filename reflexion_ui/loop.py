"""Act, evaluate, reflect, retry. It touches no store and no page."""

from collections.abc import Generator, Iterable

from reflexion_ui import methods
from reflexion_ui.events import Event, Working
from reflexion_ui.models import Model
from reflexion_ui.reflector import reflect
from reflexion_ui.request import Request


def run(model: Model, request: Request) -> Generator[Event, None, None]:
    method = methods.named(request.turn.method)
    options = request.options

    def step(events: Iterable[Event]) -> Generator[Event, None, None]:
        nonlocal request
        for event in events:
            request = request.but(turn=event.apply(request.turn))
            yield event

    failed = request.turn.attempt(request.reflect_on)
    if failed and failed.text and not failed.reflection:
        yield from step(reflect(model, request, failed))
    if not request.retry:
        return

    for _ in range(options.max_attempts):
        yield from step(method.actor(model, request, request.turn.attempt(failed.id) if failed else None))
        attempt = request.turn.attempts[-1]
        yield Working(attempt_id=attempt.id, part="score")
        yield from step(evaluate(model, request, attempt) for evaluate in method.evaluators)

        failed = request.turn.attempts[-1]
        if not (failed.score.under(options.threshold) and options.auto_reflect and method.retries):
            return
        if method.reflects:
            yield from step(reflect(model, request, failed))
