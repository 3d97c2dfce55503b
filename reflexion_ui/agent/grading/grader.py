"""Compares a reply with an expected answer. A wrong answer never passes: where code cannot tell, it says so."""

import re

from reflexion_ui.agent.grading import figures, formulas, phrases

MARKED = re.compile(
    r"\\boxed\{(.{1,500})\}|(?:####|\b(?:final )?(?:answer|result)\b\**(?: is\b:?|:))\**[ \t]*\n*(.+)", re.IGNORECASE
)


def final_part(reply: str) -> str:
    """What follows the last "Answer:" or the like, or else all of it."""
    found = MARKED.findall(reply)
    return "".join(found[-1]) if found else reply


def final_number(reply: str, question: str = "") -> figures.Value | None:
    """The likeliest final figure, for where nothing passes or fails by it alone."""
    for text in (final_part(reply), reply):
        if found := [one.value for one in figures.concluding(text, question) if one.value is not None]:
            return found[-1] if text == reply else found[0]
    return None


def matches(reply: str, expected: str, question: str) -> bool | None:
    """None if code cannot tell which part of the reply is its answer, or whether the two mean the same."""
    final = final_part(reply)
    if wanted := figures.alone(expected):
        said = figures.concluding(final, question) or figures.concluding(reply, question)
        if any(one.value is None for one in said) and (formula := formulas.within(final)):
            return formulas.are_equal(formula, expected)
        return figures.matches(said, wanted)
    if formulas.is_formula(expected):
        formula = formulas.within(final)
        if formula and (equal := formulas.are_equal(formula, expected)) is not None:
            return equal
        return None if phrases.matches(final, expected, question) is not False else False
    return phrases.matches(final, expected, question)


def is_copied(part: str, reply: str) -> bool:
    """The reply has these words, or this figure outside any formula. A Yes or No may be inferred."""
    if figure := figures.alone(part):
        return figure.value in {one.value for one in figures.concluding(final_part(reply), question="")}
    copied = phrases.normalized(part)
    return copied in (["yes"], ["no"]) or (
        bool(copied) and phrases.place(copied, phrases.normalized(reply)) is not None
    )
