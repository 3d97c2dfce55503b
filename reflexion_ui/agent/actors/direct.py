"""The actor that answers in one go. The other actors end with it, so lessons and corrections reach them all alike."""

from collections.abc import Sequence
from functools import partial

from reflexion_ui.agent import generation, prompts
from reflexion_ui.agent.actors import asking
from reflexion_ui.agent.evaluators import recomputation
from reflexion_ui.core.attempts import Attempt, Seen
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.events import Events, Prompted, Working
from reflexion_ui.core.request import OPEN_ENDED, Request
from reflexion_ui.models import Model, Models
from reflexion_ui.text import lexical

OLD_TURNS = 4  # so many are dropped at a time, since a prompt whose start has changed must be read anew
DROP_ORDER = {"question": 0, "person": 0, "kind": 1, "always": 2, "example": 3}
"""Where lessons do not all fit, those with the highest number go first."""


def act(models: Models, request: Request, attempt: Attempt, found: Sequence[str] = ()) -> Events:
    """`found` is what earlier steps brought to light."""
    fitted, saw = prepare(models.actor, request, attempt, found)
    yield Prompted(attempt_id=attempt.id, saw=saw, prompt=fitted.messages)
    shown = Working(attempt_id=attempt.id, part="answer")
    written = yield from generation.write(models.actor, fitted, shown, request.options.temperature)
    yield written.answered(attempt.id, request.question)


def act_on_reflection(models: Models, request: Request, attempt: Attempt) -> Events:
    """The default actor. It first takes the step that the reflection chose, or that worked before on such questions."""
    failed = request.turn.attempt(attempt.follows)
    remedy = failed.remedy if failed else None
    found = []
    if _starts_with_a_program(request, failed):
        result = (yield from recomputation.run(models, request, attempt, "answer")).strip()
        if result and not lexical.exact(result):
            # It is a word, such as "No". The program has used the lessons, which would only draw the model off.
            request = request.but(lessons=tuple(one for one in request.lessons if not one.is_fact))
            found = [prompts.render("computed", question=request.question, result=result)]
        elif result:  # a program errs as often as prose, so the model is left to weigh it
            found = [prompts.render("worked_out", result=result)]
    elif failed and remedy and remedy.step in ("test", "rule", "afresh"):
        found = [prompts.render("remedy", step=remedy.step, fault=remedy.fault, findings=failed.findings)]
    yield from act(models, request, attempt, found)


def prepare(model: Model, request: Request, attempt: Attempt, found: Sequence[str] = ()) -> tuple[prompts.Fitted, Seen]:
    """The prompt, fitted to the context, and the record of what went into it."""
    failed = request.turn.attempt(attempt.follows)
    shown = failed if failed and _worth_showing(request, failed) else None
    built_on = failed if failed and (shown or failed.remedy) else None
    evidence = [score.findings for score in shown.scores if score.evaluator == "tools"] if shown else []
    if shown and shown.scores and not shown.rejected and (found or evidence):
        # Set beside new evidence, a small model copies its old answer all the same.
        found, shown = [f"Your reflection on an earlier try: {shown.reflection}", *evidence, *found], None
    passages = [_without_overruled(one, request) for one in request.passages]
    passages = [one for one in passages if lexical.tokens(one.text)]
    fitting = partial(
        prompts.fit,
        model,
        partial(asking.prompt, request),
        request.options.max_tokens,
        history=request.history[::-1],
        passages=passages,
        lessons=sorted(request.lessons, key=lambda lesson: DROP_ORDER[lesson.reach]),
        found=found[::-1],
        answer=prompts.pieces(shown.text if shown else ""),
        findings=prompts.pieces(shown.findings if shown else ""),
        reflection=prompts.pieces(shown.reflection if shown else ""),
        rules=prompts.pieces(request.options.rubric),
        tests=request.turn.checks.asserts[:3] if request.turn.checks.tests_by == "person" else [],
        older_corrections=request.corrections[1:],
    )
    fitted = fitting()
    recent = fitted.kept["history"]
    dropped = len(request.history) - len(recent)
    if dropped % OLD_TURNS and len(recent) >= 2 * OLD_TURNS:
        more = OLD_TURNS - dropped % OLD_TURNS
        fitted = fitting(history=recent[:-more])
    corrections = [*request.corrections[:1], *fitted.kept["older_corrections"]]
    corrected = {correction.sources[0].attempt_id for correction in corrections}
    return fitted, Seen(
        model=model.info.label,
        settings=request.options.model_dump(exclude={"roles"}),
        attempts=tuple(other.id for other in request.turn.attempts if other == built_on or other.id in corrected),
        lessons=tuple(lesson.id for lesson in fitted.kept["lessons"]),
        passages=tuple(fitted.kept["passages"]),
        overruled=request.overruled,
        turns_left_out=len(request.history) - len(fitted.kept["history"]),
        lessons_left_out=len(request.lessons) - len(fitted.kept["lessons"]),
        passages_left_out=len(passages) - len(fitted.kept["passages"]),
        left_out=tuple(lesson.id for lesson in request.lessons if lesson not in fitted.kept["lessons"]),
    )


def _starts_with_a_program(request: Request, failed: Attempt | None) -> bool:
    if request.kind in OPEN_ENDED:
        return False
    if failed:
        return failed.remedy is not None and failed.remedy.step == "program"
    return any(lesson.step == "program" for lesson in request.lessons)


def _without_overruled(passage: Passage, request: Request) -> Passage:
    """Shown both a lesson and the sentence that it overrules, a small model follows either."""
    for sentence in request.overruled:
        if sentence.citation == passage.citation:
            passage = passage.but(text=passage.text.replace(sentence.text, "…"))
    return passage


def _worth_showing(request: Request, failed: Attempt) -> bool:
    """A small model tends to copy a failed answer. So it sees one only beside a new reason why it was wrong."""
    if not failed.text or failed.remedy or request.advises(failed):
        return False
    if failed.rejected:
        return True
    before = request.turn.attempt(failed.follows)
    is_stuck = failed.ignores_correction or (before is not None and before.text == failed.text)
    return bool(failed.reflection) and not is_stuck
