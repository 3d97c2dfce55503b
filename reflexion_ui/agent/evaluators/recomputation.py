"""An independent route to the answer: the model writes a program, and the two results are compared."""

import re
from collections.abc import Generator
from fractions import Fraction
from itertools import pairwise
from typing import Literal

from reflexion_ui.agent import grading, material, verdicts
from reflexion_ui.agent.tools import program
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Event, apply
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Signal
from reflexion_ui.models import Models
from reflexion_ui.text import dates, lexical

ROUNDING = Fraction(1, 200)
LONGEST_RESULT = 40
LONGEST_LABEL = 4  # words


def check(models: Models, request: Request, attempt: Attempt) -> Generator[Event, None, Signal | None]:
    """Checks a calculation. With `grounded`, also a figure that may follow from the material, such as a total."""
    may_follow = request.scope and request.kind == "fact" and material.new_figures(request, attempt)
    if not (request.kind == "calculation" or may_follow) or "```" in attempt.text:
        return None
    printed = yield from run(models, request, attempt, "score")
    if sum(token.isalpha() for token in lexical.tokens(printed)) > LONGEST_LABEL:
        # In a sentence, only a figure that the program was not given can be its result.
        printed = "".join(material.new_figures(request, attempt.but(text=printed))[-1:])
    return compare(printed.strip().rpartition("\n")[2], attempt.text, request.question)


def run(
    models: Models, request: Request, attempt: Attempt, part: Literal["answer", "score"]
) -> Generator[Event, None, str]:
    """Has a program written and run, and returns its result. One serves the turn until the next correction."""
    if printed := result(request):
        return printed
    if verdicts.writes(models.judge, request.question):  # to an embedder, a letter with figures looks like a sum
        return ""
    for event in program.compute(models.actor, request, attempt, part, material.sentences_used(request, attempt)):
        request = request.but(turn=apply(request.turn, event))
        yield event
    return result(request)


def result(request: Request) -> str:
    """What this turn's program printed. Empty if its code holds all those figures, and so worked nothing out."""
    code, output = _last_run(request)
    printed = set(lexical.exact(output))
    return "" if printed and printed <= set(lexical.exact(code)) else output


def _last_run(request: Request) -> tuple[str, str]:
    """The code and output of the last program that ran. Those by which other methods answer do not check it."""
    since = request.turn.corrected_at or request.turn.created_at
    steps = [step for attempt in request.turn.attempts if attempt.created_at > since for step in attempt.steps]
    steps = [step for step in steps if step.part == "score" or request.turn.method == "reflexion"]
    programs = [(code, output) for code, output in pairwise(steps) if code.kind == "action" and code.code]
    runs = [(code.text, output.text) for code, output in programs if output.ok is not False]
    return runs[-1] if runs else ("", "")


def compare(printed: str, answer: str, question: str) -> Signal | None:
    said = ""
    if day := re.search(r"\d{4}-\d\d-\d\d", printed):
        got, agrees = day[0], dates.mentions(answer, day[0])
    elif (figure := grading.final_number(printed)) is not None:
        given = grading.final_number(answer, question)
        got, said = _written(figure), "" if given is None else _written(given)
        agrees = given is not None and abs(given - figure) <= (ROUNDING if figure.denominator > 1 else 0)
    elif 0 < len(printed) <= LONGEST_RESULT and len(words := lexical.tokens(printed)) == 1:
        got, agrees = printed, words[0] in lexical.tokens(answer)
        if printed in ("True", "False", "None"):  # prose puts these otherwise
            return None
    else:
        return None
    if agrees:
        return Signal(name="program", value=1, supports=True, reason=f"A program also got {got}.")
    reason = f"The program got {got}, the answer says {said}." if said else f"The program got {got}."
    return Signal(name="program", value=-1, supports=False, reason=reason, words=(said,) if said else ())


def _written(figure: Fraction) -> str:
    return str(figure) if figure.denominator == 1 else f"{float(figure):.10g}"
