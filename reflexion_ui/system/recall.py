"""Recall outside a turn: the vote, and then the chat model's check."""

import contextlib
from collections.abc import Sequence
from typing import Any

from reflexion_ui.agent import relevance
from reflexion_ui.core.errors import ModelError
from reflexion_ui.core.lessons import Candidate, Lesson
from reflexion_ui.system.engine import Task


def checked(do: Task[Any], candidates: Sequence[Candidate]) -> list[Lesson]:
    """The model is loaded only if there is something to ask it. If it cannot be had, the vote decides."""
    if any(map(relevance.needs_check, candidates)):
        with contextlib.suppress(ModelError):
            (recalled,) = do(relevance.recall, candidates)
            return list(recalled.lessons)
    return unchecked(candidates)


def unchecked(candidates: Sequence[Candidate]) -> list[Lesson]:
    return list(relevance.unchecked(candidates))
