"""Compares an answer with a correction word by word. Small models miss what this plain check sees."""

import re

from reflexion_ui import words
from reflexion_ui.records import Lesson
from reflexion_ui.request import Request

ASKS_FOR_LESS = re.compile(
    r"\b(leave \w* ?out|drop|remove|delete|omit|skip|cut|without|short\w*|only|just|do not|don.t|no need)\b",
    re.IGNORECASE,
)


def claim(correction: Lesson) -> set[str]:
    """What the correction says that neither its question nor the wrong answer did; its figures or names, if any."""
    new = words.asserted(correction.text) - words.terms(correction.question) - words.asserted(correction.wrong_answer)
    return set(filter(words.is_number, new)) or (new & words.names(correction.text)) or new


def agrees(answer: str, correction: Lesson) -> bool:
    wanted = claim(correction)
    share = 1 if any(map(words.is_number, wanted)) else 0.5
    return bool(wanted) and len(wanted & words.asserted(answer)) >= share * len(wanted)


def followed(answer: str, request: Request) -> Lesson | None:
    """The newest correction of this turn, or else a recalled fact, if the answer agrees with it."""
    facts = [lesson for lesson in request.lessons if lesson.reach == "question" and (lesson.comment or lesson.answer)]
    return next((one for one in request.corrections[:1] or facts if agrees(answer, one)), None)


def contradicts(answer: str, correction: Lesson) -> bool:
    """The answer says what the person denied, or nothing that the wrong one did not, or gives another figure."""
    if agrees(answer, correction):
        return False
    asked = words.terms(correction.question)
    said, wrong = words.asserted(answer) - asked, words.asserted(correction.wrong_answer) - asked
    if said & wrong & words.denied(correction.text):
        return True
    if correction.reach == "question" and claim(correction) and said and said <= wrong:
        return not ASKS_FOR_LESS.search(correction.text)
    other_figures = set(filter(words.is_number, said)) - words.terms(correction.text)
    gives_figure = correction.reach == "question" and any(map(words.is_number, claim(correction)))
    return gives_figure and bool(other_figures)


def overrules(correction: Lesson, lesson: Lesson) -> bool:
    """The corrected answer followed the lesson, and the correction denies it, where it might only have added to it."""
    denies = correction.answer or words.without_verdict(correction.text, "") != correction.text
    figures = words.figures(correction.text) - words.figures(lesson.text) - words.figures(correction.question)
    followed = lesson.reach == "question" and lesson.id != correction.id and agrees(correction.wrong_answer, lesson)
    return (
        followed and correction.origin == "person" and bool(denies or figures) and not agrees(correction.text, lesson)
    )
