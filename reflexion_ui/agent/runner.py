"""Runs the loop's parts one after another. It keeps the turn as it now stands, and counts what is spent."""

from collections.abc import Callable

from reflexion_ui.agent import generation
from reflexion_ui.agent.alongside import alongside
from reflexion_ui.agent.methods import Part
from reflexion_ui.core.attempts import Attempt, Seen
from reflexion_ui.core.events import (
    AttemptEvent,
    Event,
    Events,
    Recalled,
    Scored,
    Spent,
    Stage,
    Started,
    Working,
    apply,
)
from reflexion_ui.core.request import Informed, Request
from reflexion_ui.core.scores import Score
from reflexion_ui.errors import Busy
from reflexion_ui.models import Models
from reflexion_ui.models.meter import Meter, Metered

TOO_BUSY = Score(value=None, source="judge", evaluator="judge", reason="The model was too busy to check it.")


class Runner:
    """The loop may be in another process than the store, so `request` has its own copy of the turn."""

    def __init__(self, models: Models, request: Request) -> None:
        self.request = request
        self._unmetered = models
        self.meter = Meter(max(request.options.token_budget, request.options.max_tokens), request.seed)
        self.models = Models(Metered(models.actor, self.meter), Metered(models.judge, self.meter))

    @property
    def newest(self) -> Attempt:
        return self.request.turn.attempts[-1]

    def prepare(self, part: Callable[[Models, Request], Events]) -> Events:
        """Runs a part that comes before the attempts."""
        return self._watched(part(self.models, self.request), Working(part="recall"))

    def start(self, after: Attempt | None, *parts: Part) -> Events:
        """Begins a new attempt, and has these parts write it."""
        saw = Seen(model=self.models.actor.info.label, settings=self.request.options.model_dump(exclude={"roles"}))
        attempt = Attempt(follows=after.id if after else None, saw=saw)
        yield self._applied(Started(attempt=attempt))
        yield from self.do(attempt, "answer", *parts)

    def do(self, attempt: Attempt, stage: Stage, *parts: Part) -> Events:
        """Runs these parts on an attempt, and charges it for them."""
        for part in parts:
            work = part(self.models, self.request, self.request.turn[attempt.id])
            try:
                yield from self._watched(work, Working(attempt_id=attempt.id, part=stage))
            except Busy:  # an answer stands without its score or a reflection
                if stage == "answer":
                    raise
                if stage == "score":
                    yield self._applied(Scored(attempt_id=attempt.id, score=TOO_BUSY))
        yield Spent(attempt_id=attempt.id, cost=self.meter.take())

    def do_beside(self, main: Events, attempt: Attempt, stage: Stage, part: Part) -> Events:
        """Like `do`, at the same time as the `main` work, which does not get to see the part's result."""
        side = Runner(self._unmetered, self.request).do(attempt, stage, part)
        for event in alongside(main, side):
            if isinstance(event, AttemptEvent) and event.attempt_id == attempt.id:
                self._applied(event)
                if isinstance(event, Spent):  # both draw on one budget
                    self.meter.left -= event.cost.written
            yield event

    def _watched(self, work: Events, shown: Working) -> Events:
        for event in generation.watched(work, shown):
            yield self._applied(event)

    def _applied(self, event: Event) -> Event:
        if isinstance(event, Informed):
            self.request = event.request.but(turn=self.request.turn)
            event = Recalled(lessons=self.request.lessons)
        self.request = self.request.but(turn=apply(self.request.turn, event))
        return event
