"""Plain signs that an attempt went astray. They can fail an attempt, but never pass one."""

import itertools
import re

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Events, Scored
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Score
from reflexion_ui.models import Models

WORD = re.compile(r"[^\W\d_]+|\d+")
LIST_NUMBER = re.compile(r"^[ \t]*\d+[.)]", re.MULTILINE)
LONGEST_PHRASE = 60  # words


def evaluate(_: Models, request: Request, attempt: Attempt) -> Events:
    if not attempt.verified and (fault := _fault(request, attempt)):
        reason, value = fault
        score = Score(value=value, source="check", reason=reason, evaluator="heuristics", passed=False, findings=reason)
        yield Scored(attempt_id=attempt.id, score=score)


def _fault(request: Request, attempt: Attempt) -> tuple[str, float] | None:
    steps = [step for step in attempt.steps if step.part == "answer"]
    moves = [(a.title, a.text, b.text) for a, b in itertools.pairwise(steps) if a.kind == "action"]
    if not attempt.text:
        return "The answer is empty.", 0
    if loops(attempt.text, attempt.finish == "cut off", request.question):
        return "The answer repeats itself in a loop.", 1
    if len(set(moves)) < len(moves):
        return "The same action was taken again, with the same result.", 3
    if any(step.kind == "limit" for step in steps):
        return "The step limit was reached before an answer was found.", 3
    return None


def loops(text: str, cut_off: bool, question: str) -> bool:
    """The text ends in one phrase over and over. Fewer repeats suffice if only the length limit ended it.

    A phrase that the question gives, and that the model ends by itself, was asked for.
    """
    said = WORD.findall(LIST_NUMBER.sub("", text.casefold()))
    said = said[:-1] if cut_off else said  # the last word may be cut
    for length in range(1, LONGEST_PHRASE):
        span = max((3 if cut_off else 5) * length, 12 if cut_off else 24)
        end = said[-span:]
        if len(end) == span and end[length:] == end[:-length]:
            return cut_off or not (end[-1].isdigit() or set(end) <= set(WORD.findall(question.casefold())))
    return False
