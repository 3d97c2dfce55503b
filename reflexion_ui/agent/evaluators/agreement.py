"""Holds an answer to what the person has taught."""

from reflexion_ui.core import values
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.request import Request
from reflexion_ui.models import Models
from reflexion_ui.models.sameness import Sameness, Verdict


def verdict(sameness: Sameness, answer: str, lesson: Lesson) -> Verdict:
    """Advice, and a comment such as "that's wrong", name nothing to look for in an answer."""
    if not lesson.is_fact:
        return "unsure"
    return sameness.states(answer, lesson.says, lesson.question, lesson.wrong_answer)


def followed(models: Models, answer: str, request: Request) -> Lesson | None:
    """The newest correction of this turn, or else a recalled fact, if the answer agrees with it."""
    facts = [lesson for lesson in request.corrections if lesson.is_fact][:1] if request.corrections else request.lessons
    return next((one for one in facts if one.is_fact and verdict(models.sameness(), answer, one) == "same"), None)


def contradicts(models: Models, answer: str, correction: Lesson) -> bool:
    """The answer goes against the correction, or has only words of a wrong answer that did."""
    if not correction.is_fact or (found := verdict(models.sameness(), answer, correction)) == "same":
        return False
    only_cut = set(values.tokens(answer)) <= set(values.tokens(correction.wrong_answer))
    return found == "different" or (
        only_cut and verdict(models.sameness(), correction.wrong_answer, correction) == "different"
    )
