"""The default actor. It takes the step that the reflection chose, or that worked before on such questions."""

from collections.abc import Generator

from reflexion_ui.agent import material, prompts
from reflexion_ui.agent.actors import direct
from reflexion_ui.agent.evaluators import recomputation
from reflexion_ui.core import values
from reflexion_ui.core.events import Event, Events, Stepped, Working
from reflexion_ui.core.records import Attempt, Step
from reflexion_ui.core.request import Informed, Request
from reflexion_ui.models import Models


def act(models: Models, request: Request, attempt: Attempt) -> Events:
    failed = request.turn.attempt(attempt.follows)
    remedy = failed.remedy if failed else None
    steps = {remedy.step} if remedy else set() if failed else {lesson.step for lesson in request.lessons}
    found = []
    if "search" in steps and not request.scope:
        query = remedy.query if remedy else (yield from _query(models, request, attempt))
        if query:
            request = material.widened(request, request.question, query)
            yield Informed(request=request)
            yield Stepped(attempt_id=attempt.id, step=Step(kind="action", title="Search", text=query))
    if "program" in steps and request.kind == "calculation":
        result = yield from recomputation.run(models, request, attempt, "answer")
        if result and (request.scope or not values.exact(result)):
            # No other answer would pass. The program has used the lessons, which would only draw the model off.
            request = request.but(lessons=tuple(one for one in request.lessons if not one.is_fact))
            found = [prompts.render("computed", question=request.question, result=result.strip())]
        elif result:  # a program errs as often as prose, so the model is left to weigh it
            found = [prompts.render("worked_out", result=result.strip())]
    elif failed and remedy and remedy.step in ("test", "rule", "afresh"):
        found = [prompts.render("remedy", step=remedy.step, fault=remedy.fault, findings=failed.findings)]
    yield from direct.act(models, request, attempt, found)


def _query(models: Models, request: Request, attempt: Attempt) -> Generator[Event, None, str]:
    shown = Working(attempt_id=attempt.id, part="step", title="Search")
    found = yield from material.search_again(models, request, request.question, shown)
    return found[0] if found else ""
