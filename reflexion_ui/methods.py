"""The recipes for the one loop."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

from reflexion_ui.actors import direct
from reflexion_ui.errors import InputError
from reflexion_ui.evaluators import judge
from reflexion_ui.events import Event, Scored
from reflexion_ui.models import Model
from reflexion_ui.records import Attempt
from reflexion_ui.request import Request

Actor = Callable[[Model, Request, Attempt | None], Generator[Event, None, None]]
Evaluator = Callable[[Model, Request, Attempt], Scored]


@dataclass(frozen=True)
class Method:
    actor: Actor = direct.act
    evaluators: Sequence[Evaluator] = (judge.evaluate,)
    retries: bool = True
    """A low score leads to another attempt."""
    reflects: bool = True
    """A low score leads to a reflection, which the next attempt sees."""


METHODS = {
    "reflexion": Method(),
    "single": Method(retries=False, reflects=False),
    "retry": Method(reflects=False),
}


def named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]
