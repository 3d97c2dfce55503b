"""A vote among candidate answers: those that say the same count together."""

from collections.abc import Sequence
from functools import cache

from reflexion_ui.agent import grading
from reflexion_ui.agent.evaluators import agreement
from reflexion_ui.core.request import Request
from reflexion_ui.models import Models


def vote(models: Models, candidates: Sequence[str], request: Request) -> list[list[int]]:
    """The candidates' places, in groups. The winner comes first: the largest, unless another follows a correction."""
    groups: list[list[int]] = []
    for place, text in enumerate(candidates):
        if group := next((one for one in groups if _agree(models, candidates[one[0]], text, request.question)), None):
            group.append(place)
        else:
            groups.append([place])

    @cache
    def merit(place: int) -> tuple[bool, bool]:
        return bool(candidates[place].strip()), agreement.follows(models.judge, candidates[place], request)

    groups = [sorted(group, key=merit, reverse=True) for group in groups]
    return sorted(groups, key=lambda group: (merit(group[0]), len(group)), reverse=True)


def tally(candidates: Sequence[str], groups: Sequence[Sequence[int]]) -> str:
    lines = []
    for group in groups:
        places = ", ".join(str(place + 1) for place in sorted(group))
        ending = " ".join(candidates[group[0]].split())
        lines.append(f"{len(group)} of {len(candidates)} (no. {places}): {'…' * (len(ending) > 70)}{ending[-70:]}")
    return "\n".join(lines)


def _agree(models: Models, one: str, other: str, question: str) -> bool:
    figures = [grading.final_number(text, question) for text in (one, other)]
    if None not in figures and "```" not in one:
        return figures[0] == figures[1]
    if not (one.strip() and other.strip()):
        return one.strip() == other.strip()
    return bool(agreement.says_the_same(models.judge, question, one, other))
