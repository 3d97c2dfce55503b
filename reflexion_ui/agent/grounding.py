"""With `grounded`, one Yes or No before an answer tells whether the material holds it. The score checks it after."""

from reflexion_ui.agent import languages, material, verdicts
from reflexion_ui.core.events import Events, Stepped, Working
from reflexion_ui.core.records import Attempt, Step
from reflexion_ui.core.request import Informed, Request, Scope
from reflexion_ui.models import Models


def examine(models: Models, request: Request, attempt: Attempt) -> Events:
    if not request.options.grounded or request.scope or request.turn.checks.game:
        return
    scope = Scope(language=languages.named(request.turn.question))
    if request.intent == "small_talk":
        rules = tuple(lesson for lesson in request.lessons if lesson.is_rule)
        yield Informed(request=request.but(scope=scope, kind="open", passages=(), lessons=rules))
        return
    yield Working(attempt_id=attempt.id, part="step", title="Looking it up")
    # A fact with a hidden question joins the passages only now that it has passed the check.
    hidden = [one.as_passage for one in request.lessons if one.is_fact and one.hides_question]
    request = request.but(passages=tuple(dict.fromkeys([*hidden, *request.passages])))
    is_taught = request.answering or any(one in request.material for one in request.corrections)
    is_covered = bool(is_taught) or material.covers(models.judge, request, request.passages)
    if is_covered is None:  # with a model that answers at random, it has to be enough that something was found
        is_covered = not verdicts.cut_offs(models.judge)
    if not is_covered:
        step = Step(kind="note", title="Not in your material", text=request.question, ok=False)
        yield Stepped(attempt_id=attempt.id, step=step)
    yield Informed(request=request.but(scope=scope.but(is_covered=is_covered)))
