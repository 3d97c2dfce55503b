"""Checks against an expected answer. No prompt ever holds that answer: the loop learns only pass or fail."""

from collections.abc import Generator, Sequence

from reflexion_ui.agent import generation, grading, prompts
from reflexion_ui.agent.grading import phrases
from reflexion_ui.core.attempts import Attempt, Step
from reflexion_ui.core.events import Event, Events, Scored, Stepped, Working
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Score
from reflexion_ui.models import Model, Models, Prompt

NAME = "expected answer"
MOST_PARTIAL = 5  # the score of a failure whose words all overlap


def evaluate(models: Models, request: Request, attempt: Attempt) -> Events:
    expected, question = request.turn.checks.expected, request.question
    if not expected:
        return
    final = grading.final_part(attempt.text)
    passed = grading.matches(attempt.text, expected, question)
    if passed is None and (in_short := (yield from _in_short(models.actor, request, attempt))):
        final, passed = in_short, grading.matches(in_short, expected, question)
    if passed is None:
        reason = "Could not check: it is not clear whether the reply gives the expected answer."
        yield Scored(attempt_id=attempt.id, score=Score(value=None, source="check", reason=reason, evaluator=NAME))
        return

    overlap = phrases.overlap(final, expected)
    partly = f" Word overlap (F1): {overlap:.0%}." if overlap else ""
    score = Score(
        value=10 if passed else round(MOST_PARTIAL * overlap, 1),
        source="check",
        reason="Matches the expected answer." if passed else f"Does not match the expected answer.{partly}",
        evaluator=NAME,
        passed=passed,
        findings="" if passed else "The answer was checked, and it is wrong.",
    )
    yield Scored(attempt_id=attempt.id, score=score)


def _in_short(model: Model, request: Request, attempt: Attempt) -> Generator[Event, None, str]:
    """The model picks the final answer out of its reply. Words that the reply lacks would be a second guess."""

    def build(answer: Sequence[str]) -> Prompt:
        return prompts.chat("in_short", question=request.question, answer="".join(answer[::-1]))

    fitted = prompts.fit(model, build, 24, answer=prompts.pieces(attempt.text)[::-1])
    shown = Working(attempt_id=attempt.id, part="step", title="In short")
    text, *_ = yield from generation.write(model, fitted, shown, stop=["\n"])
    if not grading.is_copied(text, attempt.text):
        return ""
    yield Stepped(attempt_id=attempt.id, step=Step(kind="note", title="In short", text=text.strip(), part="score"))
    return text
