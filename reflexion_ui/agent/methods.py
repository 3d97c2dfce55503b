"""The recipes for the one loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from reflexion_ui.agent import reflector
from reflexion_ui.agent.actors import direct, player, react, team
from reflexion_ui.agent.evaluators import critic, given_checks, heuristics, judge
from reflexion_ui.agent.retries import Policy
from reflexion_ui.agent.tools import games, testing
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Events
from reflexion_ui.core.request import Request
from reflexion_ui.core.turns import Checks, Turn
from reflexion_ui.errors import InputError
from reflexion_ui.models import Models
from reflexion_ui.text.strings import clean

Part = Callable[[Models, Request, Attempt], Events]
"""An actor, an evaluator or a reflector. An evaluator with nothing to say yields nothing."""

WRITTEN_BY_MODEL = "auto"
"""In place of tests, this has the model write them."""


@dataclass(frozen=True)
class Method:
    summary: str
    actor: Part = direct.act
    evaluators: Sequence[Part] = (heuristics.evaluate, judge.evaluate)
    reflector: Part = reflector.reflect
    policy: Policy = field(default_factory=Policy)


METHODS = {
    "reflexion": Method(
        "Names the fault and the next step, and takes that step.",
        direct.act_on_reflection,
        reflector=reflector.diagnose,
        policy=Policy(retries_at_once=True),
    ),
    "single": Method("One attempt.", policy=Policy(retries=False, reflects=False)),
    "retry": Method("Tries again after a low score, with no reflection.", policy=Policy(reflects=False)),
    "self-refine": Method(
        "Critiques its own draft, then revises it.", reflector=reflector.critique, policy=Policy(revises=True)
    ),
    "critic": Method(
        "Verifies the answer with tools, then revises it.", evaluators=(heuristics.evaluate, critic.evaluate)
    ),
    "react": Method("Thinks, searches and runs Python, step by step.", actor=react.act),
    "team": Method("Several roles, a vote and a review.", actor=team.act, reflector=reflector.blame),
}


def named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]


def of(turn: Turn) -> Method:
    """The turn's method, with the checks that the person gave for it."""
    method = named(turn.method)
    if turn.checks.game:
        return replace(method, actor=player.act, reflector=reflector.reflect)
    given: list[Part] = []
    if turn.checks.expected:
        given.append(given_checks.expected_answer)
    if turn.checks.tests or turn.checks.tests_by == "model":
        given.append(given_checks.unit_tests)
    return replace(method, evaluators=(*given, *method.evaluators))


def checks(expected: str | float | None, tests: str | Sequence[str] | None, game: int | None) -> Checks:
    """What a person gave to check the answers against. Whatever could never be used is refused now."""
    if isinstance(expected, float):
        expected = f"{Decimal(str(expected)):f}"  # never as 1e-07
    wanted = "" if expected is None else clean(str(expected))
    code = "\n".join(map(clean, tests)) if isinstance(tests, list | tuple) else clean(tests or "")
    if game is not None:
        if wanted or code:
            raise InputError("A game scores itself. Leave out the expected answer and the tests.")
        return Checks(game=games.validated(game))
    if code == WRITTEN_BY_MODEL:
        return Checks(expected=wanted, tests_by="model")
    return Checks(expected=wanted, tests=testing.validated(code) if code else "")
