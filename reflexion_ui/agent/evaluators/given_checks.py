"""The checks that the person can ask for: an expected answer, and unit tests. A check outranks the judge."""

import ast
from collections.abc import Generator, Sequence

from reflexion_ui.agent import generation, grading, prompts
from reflexion_ui.agent.grading import phrases
from reflexion_ui.agent.tools import sandbox, testing
from reflexion_ui.core.attempts import Attempt, Step
from reflexion_ui.core.events import Event, Events, Scored, Stepped, TestsWritten, Working
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Score, Signal
from reflexion_ui.models import Model, Models, Prompt
from reflexion_ui.text import syntax

EXPECTED_ANSWER = "expected answer"
MOST_PARTIAL = 5  # the highest score of an answer that is partly right, and fails
MOST_TESTS_WRITTEN = 3


def expected_answer(models: Models, request: Request, attempt: Attempt) -> Events:
    """No prompt ever holds the expected answer: the loop learns only pass or fail."""
    expected, question = request.turn.checks.expected, request.question
    final = grading.final_part(attempt.text)
    passed = grading.matches(attempt.text, expected, question)
    if passed is None and (in_short := (yield from _in_short(models.actor, request, attempt))):
        final, passed = in_short, grading.matches(in_short, expected, question)
    if passed is None:
        reason = "Could not check: it is not clear whether the reply gives the expected answer."
        yield Scored(
            attempt_id=attempt.id, score=Score(value=None, source="check", reason=reason, evaluator=EXPECTED_ANSWER)
        )
        return

    overlap = phrases.overlap(final, expected)
    partly = f" Word overlap (F1): {overlap:.0%}." if overlap else ""
    score = Score(
        value=10 if passed else round(MOST_PARTIAL * overlap, 1),
        source="check",
        reason="Matches the expected answer." if passed else f"Does not match the expected answer.{partly}",
        evaluator=EXPECTED_ANSWER,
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


def unit_tests(models: Models, request: Request, attempt: Attempt) -> Events:
    """The model's own tests are often wrong, so they rank only with the judge."""
    checks = request.turn.checks
    by_model = checks.tests_by == "model"

    def scored(value: float | None, reason: str, findings: str = "") -> Scored:
        evidence = (
            (Signal(name="tests", supports=value == 10, reason=reason),) if by_model and value is not None else ()
        )
        score = Score(
            value=value,
            source="judge" if by_model else "check",
            reason=reason,
            evaluator="the model's tests" if by_model else "your tests",
            passed=None if value is None or by_model else value == 10,
            findings=findings,
            evidence=evidence,
        )
        return Scored(attempt_id=attempt.id, score=score)

    if not (code := sandbox.code_in(attempt.text)):
        yield scored(0, "The answer holds no Python code.", "The answer holds no Python code to test.")
        return
    tests = checks.tests or (yield from _write_tests(models.actor, request, attempt, code))
    results = testing.run(code, tests) if tests else []
    for result in results:
        title = {True: "Passed", False: "Failed", None: "Could not run"}[result.passed]
        step = Step(kind="test", title=title, text=result.text, part="score", code=True, ok=result.passed)
        yield Stepped(attempt_id=attempt.id, step=step)

    failed = [result for result in results if result.passed is False]
    passed = [result for result in results if result.passed]
    tally = f"Passed {len(passed)} of {len(results)} tests{' that the model wrote' if by_model else ''}."
    if failed:
        told = [*(f"Failed: {one.text}" for one in failed), *(f"Passed: {one.text}" for one in passed)]
        yield scored(round(MOST_PARTIAL * len(passed) / len(results), 1), tally, "\n".join(told))
    elif not results:
        yield scored(None, "Could not check: the model wrote no usable test.")
    elif unknown := next((result for result in results if result.passed is None), None):
        yield scored(None, f"Could not check: the sandbox cannot run this ({unknown.detail}).")
    else:
        yield scored(10, tally)


def _write_tests(model: Model, request: Request, attempt: Attempt, code: Sequence[str]) -> Generator[Event, None, str]:
    """The model sees only the question and the function's signature, so that it copies no mistake."""
    if not (defined := testing.functions(code)):
        return ""
    function = next((one for one in defined if f"{one.name}(" in request.question), defined[-1])
    start = f"assert {function.name}("

    def build() -> Prompt:
        signature = f"{function.name}({ast.unparse(function.args)})"
        return prompts.chat("tests", question=request.question, signature=signature, start=start[:-1])

    shown = Working(attempt_id=attempt.id, part="step", title="Writing tests")
    text, *_ = yield from generation.write(model, prompts.fit(model, build, 100), shown, stop=["```", "\n\n"])
    lines = dict.fromkeys(line.strip() for line in (start[:-1] + text).splitlines())
    tests = "\n".join([line for line in lines if line.startswith(start) and syntax.parse(line)][:MOST_TESTS_WRITTEN])
    if tests:
        yield TestsWritten(tests=tests)
    return tests
