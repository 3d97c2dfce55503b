"""Sums up related lessons as an insight."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial

from reflexion_ui.agent import prompts
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.models import Models


def sum_up(models: Models, group: Sequence[Lesson]) -> Generator[Sequence[Lesson] | str, None, None]:
    """Yields the lessons that fit the context, and then the pieces of their summary."""
    fitted = prompts.fit(models.actor, partial(prompts.instructed, "insight"), 80, lessons=group)
    yield fitted.kept["lessons"]
    with closing(models.actor.stream(fitted.prompt, max_tokens=fitted.max_tokens, temperature=0)) as pieces:
        yield from (piece.text + "…" * piece.cut_off for piece in pieces)
