"""The chat model's part in recall: it keeps near misses out, and tells a stray lesson from one that is amended."""

from collections.abc import Sequence

from reflexion_ui import thresholds
from reflexion_ui.agent import verdicts
from reflexion_ui.agent.evaluators import agreement
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.documents import Overruled
from reflexion_ui.core.events import Events, Reviewed, Working
from reflexion_ui.core.lessons import Candidate, Lesson
from reflexion_ui.core.request import Informed, Request
from reflexion_ui.models import Model, Models


def check(models: Models, request: Request) -> Events:
    """Turns the request's candidates into its lessons. Those that this turn has had are not checked again."""
    had = {lesson.id: lesson for lesson in request.turn.lessons} if verdicts.cut_offs(models.judge) else {}
    passed, answering = [], []
    for candidate in request.candidates:
        yield Working(part="recall")
        known = had.get(candidate.lesson.id)
        verdict = _earlier_verdict(known) if known else _verdict(models.judge, candidate)
        if verdict and candidate.lesson.is_fact and not candidate.within:
            answering += [one.id for one in (candidate.lesson, *candidate.linked)]
        if _stands(candidate, verdict):
            passed.append(_with_verdict(candidate, verdict))
    lessons = tuple({one.id: one for one in (*request.lessons, *lessons_of(passed))}.values())
    overruled = _overruled_by(models.judge, [*request.corrections, *lessons], request.overruled)
    checked = request.but(lessons=lessons, answering=tuple(answering), overruled=overruled)
    yield Informed(request=checked.but(fixed=_fixed_reply(passed)))


def unchecked(candidates: Sequence[Candidate]) -> tuple[Lesson, ...]:
    """The lessons that the vote alone gives, for where there is no chat model."""
    return lessons_of([one for one in candidates if not needs_check(one) or one.close])


def needs_check(candidate: Candidate) -> bool:
    lesson = candidate.lesson
    return not candidate.confirmed and (lesson.is_fact or lesson.reach != "question")


def lessons_of(candidates: Sequence[Candidate]) -> tuple[Lesson, ...]:
    """Their lessons, each with its amendments, the latest word first."""
    groups = (sorted((one.lesson, *one.linked), key=lambda lesson: lesson.affirmed_at) for one in candidates)
    ordered = {lesson.id: lesson for group in groups for lesson in reversed(group)}
    return tuple((ordered | {one.lesson.id: one.lesson for one in candidates}).values())  # a linked copy may differ


def _fixed_reply(passed: Sequence[Candidate]) -> Lesson | None:
    """The first of the facts, if it is a fixed reply and has not been amended."""
    first = next((one for one in passed if one.lesson.is_fact), None)
    if not (first and first.fixed) or any(first.lesson.id in other.amends for other in first.linked):
        return None
    return first.lesson


def _overruled_by(model: Model, lessons: Sequence[Lesson], nearest: Sequence[Overruled]) -> tuple[Overruled, ...]:
    """The sentences of documents that answer a lesson's question, and differently."""
    by_id = {lesson.id: lesson for lesson in lessons}
    return tuple(
        sentence
        for sentence in nearest
        if (lesson := by_id.get(sentence.lesson_id))
        and verdicts.agrees(model, lesson.question, lesson.prompt_text, sentence.text) is False
        and agreement.is_on_the_point(model, sentence.text, lesson)
    )


def review(models: Models, request: Request, attempt: Attempt) -> Events:
    """A corrected answer rested on lessons. One that answers the question is amended, and any other was a stray."""
    feedback = attempt.feedback
    points = request.corrections_of(attempt)
    if not (feedback and points and request.corrected) or feedback.amends is not None:
        return
    amends: dict[str, tuple[str, ...]] = {point.sources[0].id: () for point in points}
    strays = []
    for candidate in request.corrected:
        yield Working(part="recall")
        if candidate.lesson.is_fact and not _passes(models.judge, candidate):
            strays.append(candidate.lesson.id)
            continue
        for point in points:
            if _bears_on(models.judge, point, candidate):
                amends[point.sources[0].id] += (candidate.lesson.id,)
    yield Reviewed(attempt_id=attempt.id, feedback_given_at=feedback.given_at, amends=amends, strays=tuple(strays))
    corrections = [one.but(amends=(*one.amends, *amends.get(one.sources[0].id, ()))) for one in request.corrections]
    lessons = tuple(lesson for lesson in request.lessons if lesson.id not in strays)
    yield Informed(request=request.but(lessons=lessons, corrections=tuple(corrections)))


def _with_verdict(candidate: Candidate, verdict: bool | None) -> Candidate:
    if verdict and candidate.lesson.reach == "person":
        return candidate.but(lesson=candidate.lesson.but(surely_matters=True))
    return candidate


def _earlier_verdict(lesson: Lesson) -> bool | None:
    """The verdict by which a lesson passed the check earlier in this turn."""
    return None if lesson.reach == "person" and not lesson.surely_matters else True


def _passes(model: Model, candidate: Candidate) -> bool:
    return _stands(candidate, _verdict(model, candidate))


def _stands(candidate: Candidate, verdict: bool | None) -> bool:
    """Where the model cannot tell, the vote decides."""
    return candidate.close if verdict is None else verdict


def _verdict(model: Model, candidate: Candidate) -> bool | None:
    if not needs_check(candidate):
        return True
    lesson = candidate.lesson
    if lesson.is_fact:
        return verdicts.answers(model, candidate.taught_for, lesson.prompt_text, candidate.asked, candidate.within)
    if lesson.reach == "person":
        return verdicts.matters(model, lesson.prompt_text, candidate.asked, candidate.similarity)
    if lesson.step:
        return None  # a step costs only time
    if lesson.reach == "example":  # the model holds its content against it, and it takes two to set a manner
        advice, margin = f"write it in this style: {lesson.says}", -thresholds.CLEAR_GAP
    else:
        advice, margin = lesson.text, thresholds.CLEAR_GAP if candidate.runner_up else 0
    return verdicts.applies(model, candidate.taught_for, advice, candidate.asked, margin)


def _bears_on(model: Model, point: Lesson, candidate: Candidate) -> bool:
    """Whether a point of a correction is about this lesson.

    It is if both are facts on the whole question. Otherwise the model is asked about the two texts.
    """
    if candidate.lesson.reach == "example" or (point.reach == "example" and not candidate.lesson.is_fact):
        return False  # linked, an example's content would come along
    both_are_facts = point.is_fact and candidate.lesson.is_fact
    if both_are_facts and not candidate.within:
        return True
    if (verdict := verdicts.changes(model, candidate.lesson.text, point.text)) is not None:
        return verdict
    return both_are_facts or (candidate.close and candidate.lesson.reach == point.reach)
