"""CRITIC: verifies every answer with the tools, and hands what they found to the retry."""

from collections.abc import Generator

from reflexion_ui.agent.evaluators import agreement, given_checks, judge, recomputation
from reflexion_ui.agent.tools import sandbox, search, testing
from reflexion_ui.core.attempts import Attempt, Step
from reflexion_ui.core.events import Event, Events, Scored, Stepped
from reflexion_ui.core.request import Request
from reflexion_ui.models import Models


def evaluate(models: Models, request: Request, attempt: Attempt) -> Events:
    checks, findings = request.turn.checks, ""
    if attempt.verified or not attempt.text or checks.game:
        return
    if agreement.follows(models.judge, attempt.text, request):  # a person outranks the tools
        yield from judge.evaluate(models, request, attempt)
        return
    if testing.functions(sandbox.code_in(attempt.text)):
        if not checks.tests and checks.tests_by == "person":
            turn = request.turn.but(checks=checks.but(tests_by="model"))
            yield from given_checks.unit_tests(models, request.but(turn=turn), attempt)
        yield from judge.evaluate(models, request, attempt)
        return
    if request.kind != "calculation":
        attempt, findings = yield from _searched(request, attempt)
    printed = recomputation.result(request)
    for event in judge.evaluate(models, request, attempt.but(scores=())):
        if isinstance(event, Stepped) and event.step.kind == "observation":
            printed = event.step.text
        if isinstance(event, Scored):
            differs = any(signal.name == "program" and not signal.supports for signal in event.score.evidence)
            if differs:
                findings = f"Worked out by a Python program, the right answer is {printed}."
            if findings:
                score = event.score.but(evaluator="tools", findings=findings, passed=False if differs else None)
                event = event.but(score=score)
        yield event


def _searched(request: Request, attempt: Attempt) -> Generator[Event, None, tuple[Attempt, str]]:
    """The attempt beside what the documents say on the question and on its claims."""
    if not request.library:
        step = Step(kind="note", title="No tool applies", text="Attach a document to verify facts.", part="score")
        yield Stepped(attempt_id=attempt.id, step=step)
        return attempt, ""
    found = search.search(request.library, f"{request.question} {attempt.text[:400]}")
    quoted = search.quoted(found)
    yield Stepped(attempt_id=attempt.id, step=Step(kind="observation", title="Found", text=quoted, part="score"))
    beside = attempt.but(saw=attempt.saw.but(passages=tuple(found)) if attempt.saw else None)
    return beside, f"The documents say:\n{quoted}" if found else ""
