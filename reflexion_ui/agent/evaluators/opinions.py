"""What the judging model is asked. Its opinion is the odds of Yes against No, so nothing is parsed."""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from reflexion_ui.agent import generation, prompts
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.records import Attempt, Exchange
from reflexion_ui.core.request import Request
from reflexion_ui.models import Model, Prompt

CRITERIA = {
    "correct": "Is the answer correct? Reply Yes or No.",
    "relevant": "Does the answer respond to the question? Reply Yes or No.",
    "stated": "Does the text above state the answer to this question? Reply Yes or No.",
    "covered": "Is the answer to this question given in the text above, or missing from it?",
    "rule": 'The writer was told: "{}" Did the writer do so? Reply Yes or No.',
}
BEGUN = "The answer to this question is"
"""The reply to `covered`. Asked for Yes or No, a model answers the question itself, and says No to a refusal."""
MOST_RULES = 8
WRITTEN_SCORE = re.compile(
    r"^\W*(?:(?:score|rating)\W*)?(?<!-)(10|\d(?:\.\d+)?)[*.]*\s*$|(?<![\d.-])(10|\d(?:\.\d+)?)\s*(?:/|out of)\s*10\b",
    re.IGNORECASE | re.MULTILINE,
)


def rules(request: Request, attempt: Attempt) -> list[str]:
    """The standing rules that the attempt was told, this turn's advice, and the rubric's lines but for headings.

    A recalled convention may be a stray, which a retry must not be forced to follow. Many are judged several at a time.
    """
    lines = [re.sub(r"^\s*([-*•]|\d+[.)])\s+", "", line).strip() for line in request.options.rubric.splitlines()]
    left_out = attempt.saw.left_out if attempt.saw else ()
    advice = [one for one in request.corrections if one.reach in ("kind", "always") and one.says]
    given = [*advice, *(one for one in request.lessons if one.is_rule and one.id not in left_out)]
    standing = [one.says for one in given if one.id not in request.amended]
    found = list(dict.fromkeys([*standing, *(line for line in lines if line and not line.startswith("#"))]))
    size = math.ceil(len(found) / MOST_RULES) or 1
    return [" ".join(found[start : start + size]) for start in range(0, len(found), size)]


def ask(model: Model, request: Request, attempt: Attempt, criteria: Sequence[str]) -> list[float] | None:
    """The log-odds of Yes to each. An attempt without text asks about the question alone."""
    build, fitted = _fitted(model, request, attempt, max(criteria, key=len))
    return log_odds(model, [build(criterion, **fitted.kept) for criterion in criteria])


def asking(model: Model, request: Request, attempt: Attempt, criterion: str) -> Prompt:
    return _fitted(model, request, attempt, criterion)[1].prompt


def rating(model: Model, request: Request, attempt: Attempt) -> float | None:
    """For a server that gives no probabilities."""
    asked = "How correct and helpful is the answer"
    if told := "\n".join(rules(request, attempt)):
        asked = f"Rules:\n{told}\n{asked}, and how well does it follow them"
    _, fitted = _fitted(model, request, attempt, f"{asked}, from 0 to 10? Reply with the number alone.")
    reply = "".join(piece.text for piece in model.stream(fitted.prompt, max_tokens=fitted.max_tokens, temperature=0))
    found = WRITTEN_SCORE.search(reply)
    return float(found[1] or found[2]) if found else None


def prompt(
    question: str,
    answer: str,
    criterion: str,
    history: Sequence[Exchange] = (),
    passages: Sequence[Passage] = (),
    corrections: Sequence[Lesson] = (),
) -> Prompt:
    context = {"history": history, "passages": passages, "corrections": corrections}
    asked = prompts.instructed("judge", question=question, answer=answer, criterion=criterion, **context)
    return generation.begun(asked, BEGUN if criterion == CRITERIA["covered"] else "")


def log_odds(model: Model, asking: Sequence[Prompt]) -> list[float] | None:
    weights = model.weigh(asking, [" given", " missing"] if asking[0][-1]["content"] == BEGUN else ["Yes", "No"])
    return None if weights is None else [yes - no for yes, no in weights]


def _fitted(model: Model, request: Request, attempt: Attempt, longest: str) -> tuple[Any, prompts.Fitted]:
    def build(criterion: str, lessons: Sequence[Lesson], **context: Any) -> Prompt:
        facts = [*(one for one in request.corrections if one.reach == "question"), *lessons]
        return prompt(
            request.answerable or request.turn.question, attempt.text, criterion, corrections=facts, **context
        )

    optional = {"history": request.history[-1:], "passages": attempt.passages, "lessons": request.latest_facts}
    return build, prompts.fit(model, partial(build, longest), 16, **optional)
