"""The actor that answers in one go. The other actors end with it, so lessons and corrections reach them all alike."""

from collections.abc import Sequence
from functools import partial

from reflexion_ui.agent import generation, prompts
from reflexion_ui.agent.actors import asking
from reflexion_ui.core import values
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.events import Events, Prompted, Working
from reflexion_ui.core.records import Attempt, Seen
from reflexion_ui.core.request import Request
from reflexion_ui.models import Model, Models

OLD_TURNS = 4  # are dropped together, since a prompt whose start has changed must be read anew
CLAIM_TO_ROOM = {"question": 0, "person": 0, "kind": 1, "always": 2, "example": 3}
"""Where lessons do not all fit, those with the highest number go first."""


def act(models: Models, request: Request, attempt: Attempt, found: Sequence[str] = ()) -> Events:
    """`found` is what earlier steps brought to light."""
    fitted, saw = prepare(models.actor, request, attempt, found)
    yield Prompted(attempt_id=attempt.id, saw=saw, prompt=fitted.messages)
    shown = Working(attempt_id=attempt.id, part="answer")
    written = yield from generation.write(models.actor, fitted, shown, request.options.temperature)
    yield written.answered(attempt.id, request.question)


def prepare(model: Model, request: Request, attempt: Attempt, found: Sequence[str] = ()) -> tuple[prompts.Fitted, Seen]:
    failed = request.turn.attempt(attempt.follows)
    shown = heard = failed if failed and _worth_showing(request, failed) else None
    if failed and failed.remedy:  # what its step brought is among `found`
        shown, heard = None, failed
    evidence = [score.findings for score in shown.scores if score.evaluator == "tools"] if shown else []
    if shown and shown.scores and not shown.rejected and (found or evidence):
        # Set beside new evidence, a small model copies its old answer all the same.
        found, shown = [f"Your reflection on an earlier try: {shown.reflection}", *evidence, *found], None
    passages = [kept for one in request.passages if values.tokens((kept := _standing(one, request)).text)]
    fitting = partial(
        prompts.fit,
        model,
        partial(asking.prompt, request),
        request.options.max_tokens,
        history=request.history[::-1],
        passages=passages,
        lessons=sorted(request.lessons, key=lambda lesson: CLAIM_TO_ROOM[lesson.reach]),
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
    if len(recent) >= 2 * OLD_TURNS and (more := (len(recent) - len(request.history)) % OLD_TURNS):
        fitted = fitting(history=recent[:-more])
    corrections = [*request.corrections[:1], *fitted.kept["older_corrections"]]
    corrected = {correction.sources[0].attempt_id for correction in corrections}
    return fitted, Seen(
        model=model.info.label,
        settings=request.options.model_dump(exclude={"roles"}),
        attempts=tuple(other.id for other in request.turn.attempts if other == heard or other.id in corrected),
        lessons=tuple(lesson.id for lesson in fitted.kept["lessons"]),
        passages=tuple(fitted.kept["passages"]),
        overruled=request.overruled,
        turns_left_out=len(request.history) - len(fitted.kept["history"]),
        lessons_left_out=len(request.lessons) - len(fitted.kept["lessons"]),
        passages_left_out=len(passages) - len(fitted.kept["passages"]),
        left_out=tuple(lesson.id for lesson in request.lessons if lesson not in fitted.kept["lessons"]),
    )


def _standing(passage: Passage, request: Request) -> Passage:
    """Without what a lesson overrules. Shown both, a small model follows either."""
    for sentence in request.overruled:
        if sentence.citation == passage.citation:
            passage = passage.but(text=passage.text.replace(sentence.text, "…"))
    return passage


def _worth_showing(request: Request, failed: Attempt) -> bool:
    """A failed answer invites a copy, unless more is said of it and the model has not already shrugged that off."""
    if request.advises(failed):
        return False
    before = request.turn.attempt(failed.follows)
    stuck = failed.ignores_correction or (before and before.text == failed.text)
    return bool(failed.text and (failed.rejected or (failed.reflection and not stuck)))
