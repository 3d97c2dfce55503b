"""The default actor. It takes the step that the reflection chose, or that worked before on such questions."""

from reflexion_ui.agent import prompts
from reflexion_ui.agent.actors import direct
from reflexion_ui.agent.evaluators import recomputation
from reflexion_ui.core import values
from reflexion_ui.core.events import Events
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.request import OPEN_ENDED, Request
from reflexion_ui.models import Models


def act(models: Models, request: Request, attempt: Attempt) -> Events:
    failed = request.turn.attempt(attempt.follows)
    remedy = failed.remedy if failed else None
    steps = {remedy.step} if remedy else set() if failed else {lesson.step for lesson in request.lessons}
    found = []
    if "program" in steps and request.kind not in OPEN_ENDED:
        result = yield from recomputation.run(models, request, attempt, "answer")
        if result and not values.exact(result):
            # It is a word, such as "No". The program has used the lessons, which would only draw the model off.
            request = request.but(lessons=tuple(one for one in request.lessons if not one.is_fact))
            found = [prompts.render("computed", question=request.question, result=result.strip())]
        elif result:  # a program errs as often as prose, so the model is left to weigh it
            found = [prompts.render("worked_out", result=result.strip())]
    elif failed and remedy and remedy.step in ("test", "rule", "afresh"):
        found = [prompts.render("remedy", step=remedy.step, fault=remedy.fault, findings=failed.findings)]
    yield from direct.act(models, request, attempt, found)
