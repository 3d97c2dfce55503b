"""Evaluators score an attempt."""

from collections.abc import Sequence
from decimal import Decimal

from reflexion_ui.agent.tools import games, testing
from reflexion_ui.core.errors import InputError
from reflexion_ui.core.records import Checks
from reflexion_ui.core.text import clean

WRITTEN_BY_MODEL = "auto"


def checks(expected: str | float | None, tests: str | Sequence[str] | None, game: int | None) -> Checks:
    """What a person gave to check against. It is refused now if it could never be used."""
    wanted = (
        ""
        if expected is None
        else clean(f"{Decimal(str(expected)):f}" if isinstance(expected, float) else str(expected))
    )
    code = "\n".join(map(clean, tests)) if isinstance(tests, list | tuple) else clean(tests or "")
    if game is not None:
        if wanted or code:
            raise InputError("A game scores itself. Leave out the expected answer and the tests.")
        return Checks(game=games.validated(game))
    if code == WRITTEN_BY_MODEL:
        return Checks(expected=wanted, tests_by="model")
    return Checks(expected=wanted, tests=code and testing.validated(code))
