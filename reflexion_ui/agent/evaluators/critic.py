"""CRITIC: verifies an answer with the tools. The model writes the program, so this ranks only with the judge."""

from fractions import Fraction

from reflexion_ui.actors import program
from reflexion_ui.evaluators import agreement, answers, judge, unit_tests
from reflexion_ui.events import Events, Scored, Stepped
from reflexion_ui.models import Models
from reflexion_ui.records import Attempt, Score, Step
from reflexion_ui.request import Request
from reflexion_ui.tools import sandbox, search, testing

AGREES, DIFFERS = 9.0, 3.0


def evaluate(models: Models, request: Request, attempt: Attempt) -> Events:
    checks = request.turn.checks
    if attempt.verified or not attempt.text or checks.game:
        return
    if agreement.followed(attempt.text, request):  # a person outranks the tools
        yield from judge.evaluate(models, request, attempt)
    elif testing.functions(sandbox.code_in(attempt.text)):
        if not checks.tests and checks.tests_by == "person":
            turn = request.turn.but(checks=checks.but(tests_by="model"))
            yield from unit_tests.evaluate(models, request.but(turn=turn), attempt)
        yield from judge.evaluate(models, request, attempt)
    elif program.would_help(models.actor, request):
        yield from _by_program(models, request, attempt)
    else:
        yield from _by_search(models, request, attempt)


def _by_program(models: Models, request: Request, attempt: Attempt) -> Events:
    """One program that ran serves the whole turn, unless the person has since said more."""
    ran = [
        step.text
        for other in request.turn.attempts
        if other.created_at > (request.turn.corrected_at or request.turn.created_at)
        for step in other.steps
        if step.part == "score" and step.title == "Result" and step.ok is None
    ]
    if ran:
        outcome = sandbox.Outcome(ran[-1])
    else:
        known = [search.quoted([passage]) for passage in request.passages]
        outcome = yield from program.compute(models.actor, request, attempt, "score", known)
    result = answers.final_number(outcome.output, "") if not outcome.error else None
    if result is None:
        yield from judge.evaluate(models, request, attempt)
        return
    given = answers.final_number(attempt.text, request.question)
    agrees = given is not None and abs(given - result) <= (Fraction(1, 200) if result.denominator > 1 else 0)
    said = f"{float(result):.10g}"
    score = Score(
        value=AGREES if agrees else DIFFERS,
        source="judge",
        reason=f"A program {'also gives' if agrees else 'gives'} {said}.",
        evaluator="tools",
        findings=f"Worked out by a Python program, the right answer is {said}.",
    )
    yield Scored(attempt_id=attempt.id, score=score)
    if request.corrections or request.options.rubric:
        yield from judge.evaluate(models, request, attempt)


def _by_search(models: Models, request: Request, attempt: Attempt) -> Events:
    """The judge reads the answer beside what the documents say on the question and on the answer's claims."""
    if not request.library:
        step = Step(kind="note", title="No tool applies", text="Attach a document to verify facts.", part="score")
        yield Stepped(attempt_id=attempt.id, step=step)
        yield from judge.evaluate(models, request, attempt)
        return
    found = search.search(request.library, f"{request.question} {attempt.text[:400]}")
    quoted = search.quoted(found)
    yield Stepped(attempt_id=attempt.id, step=Step(kind="observation", title="Found", text=quoted, part="score"))
    beside = attempt.but(saw=attempt.saw.but(passages=tuple(found)) if attempt.saw else None, scores=())
    for event in judge.evaluate(models, request, beside):
        if isinstance(event, Scored) and found:
            event = event.but(score=event.score.but(evaluator="tools", findings=f"The documents say:\n{quoted}"))
        yield event
