"""What a turn teaches. Lessons follow from the saved turn alone, so they can always be mended from it."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

from reflexion_ui.core.attempts import Attempt, Feedback
from reflexion_ui.core.lessons import Lesson, Origin, Source
from reflexion_ui.core.scores import ADVICE
from reflexion_ui.core.turns import Turn
from reflexion_ui.memory.editor import LessonEditor


def learn(editor: LessonEditor, turns: Sequence[Turn]) -> None:
    """Makes the lessons agree with these turns."""
    turn_ids = {turn.id for turn in turns}
    taught_here = [old for old in editor.lessons.values() if any(s.turn_id in turn_ids for s in old.sources)]
    due = {lesson.sources[0].id: lesson for turn in turns for lesson in lessons_in(turn)}
    attempts = [attempt for turn in turns for attempt in turn.attempts]
    comments = {one.id: one.feedback.comment for one in attempts if one.feedback and one.rejected}
    for lesson in taught_here:
        kept = tuple(source for source in lesson.sources if source.turn_id not in turn_ids or source.id in due)
        if not kept and all(comments.get(source.attempt_id or "") == source.text for source in lesson.sources):
            editor.drop(lesson.id)  # the comment stands, and has since been read as several points or as none
            continue
        current = [due.pop(source.id) for source in kept if source.id in due]
        reflected = next((one for one in current if one.reflection), lesson)
        editor.change(lesson.id, reflection=reflected.reflection, role=reflected.role)
        if not lesson.reach_known and (known := [one for one in current if one.reach_known]):
            editor.change(lesson.id, reach=known[0].reach, reach_known=True)
        editor.amend(lesson.id, [key for one in current for key in one.amends])
        editor.keep_sources(lesson, kept)
    for lesson in due.values():
        editor.add(lesson)


def lessons_in(turn: Turn) -> list[Lesson]:
    """The lessons that a turn teaches. Each has one source, whose id stays the same for as long as the words do."""
    taught = [lesson for attempt in turn.attempts for lesson in _taught_by(turn, attempt)]
    taught += [lesson for attempt in turn.attempts for lesson in _proposed_by(turn, attempt)]
    return [lesson for lesson in taught if lesson.sources[0].id not in turn.erased]


def sources_in(turn: Turn) -> set[str]:
    return {lesson.sources[0].id for lesson in lessons_in(turn)}


def _taught_by(turn: Turn, attempt: Attempt) -> list[Lesson]:
    if not (feedback := attempt.feedback):
        return _from_reflection(turn, attempt)
    if attempt.approved:
        return _from_approval(turn, attempt, feedback)
    at = feedback.given_at
    if feedback.better_answer and any(other.approved for other in turn.rewrites(attempt)):
        edit = _lesson(turn, attempt, "person", at, comment=feedback.comment, answer=feedback.better_answer)
        # A hand-over has no manner to improve on, so what replaces it is the missing fact.
        return [edit.but(reach_known=True) if attempt.outcome == "declined" else edit]
    if feedback.correction:
        return [_lesson(turn, attempt, "person", at, comment=point) for point in feedback.points or [feedback.comment]]
    if feedback.better_answer:
        return []
    return _from_reflection(turn, attempt)


def _from_approval(turn: Turn, attempt: Attempt, feedback: Feedback) -> list[Lesson]:
    at = feedback.given_at
    if feedback.comment:
        return [_lesson(turn, attempt, "person", at, comment=feedback.comment, answer=attempt.text)]
    if attempt.author == "person":
        replaced = turn.attempt(attempt.follows)
        if replaced and replaced.feedback and replaced.feedback.better_answer == attempt.text:
            return []  # the feedback on the replaced attempt teaches it
        return [_lesson(turn, attempt, "person", at, answer=attempt.text)]
    if attempt.text and attempt.outcome == "answered" and not _owed_to_a_lesson(turn, attempt):
        return [_lesson(turn, attempt, "approval", at, answer=attempt.text)]
    return []


def _from_reflection(turn: Turn, attempt: Attempt) -> list[Lesson]:
    """The model's own lesson is provisional until a person or a check accepts the retry."""
    if not attempt.reflection:
        return []
    step = attempt.remedy.step if attempt.remedy else None
    retries = [other for other in turn.attempts if other.follows == attempt.id and other.author == "model"]
    retry = next((other for other in reversed(retries) if other.verified), None)
    if not retry:
        if step in ("ask", "decline", "stop"):
            return []
        return [_unconfirmed(_lesson(turn, attempt, "model", attempt.created_at))]
    if retry.outcome != "answered":
        return []
    at = retry.feedback.given_at if retry.feedback else retry.created_at
    lessons = [_lesson(turn, attempt, "model", at, answer=retry.text)]
    if step in ADVICE:
        advice = _lesson(turn, attempt, "model", at, answer=ADVICE[step])
        lessons.append(advice.but(step=step, reach="kind", reach_known=True, wrong_answer="", corrects=()))
    return lessons


def _proposed_by(turn: Turn, attempt: Attempt) -> list[Lesson]:
    """A proposed rule is provisional, so no prompt holds it until the person keeps it."""
    if not (attempt.feedback and attempt.rejected and (proposal := attempt.feedback.proposal)):
        return []
    source = _source(turn, attempt, "proposal", attempt.feedback.given_at, proposal.text, "")
    lesson = Lesson(question=source.question, comment=proposal.text, origin="proposal", sources=(source,))
    return [_unconfirmed(lesson.but(reach=proposal.reach, reach_known=True, hides_question=True))]


def _lesson(turn: Turn, attempt: Attempt, origin: Origin, at: datetime, comment: str = "", answer: str = "") -> Lesson:
    source = _source(turn, attempt, origin, at, comment, answer)
    amends = (attempt.feedback.amends if attempt.feedback else None) or {}
    return Lesson(
        question=source.question,
        hides_question=bool(turn.standalone),
        comment=comment,
        answer=answer,
        reflection="" if attempt.approved else attempt.reflection,
        wrong_answer="" if attempt.approved else attempt.text,
        corrects=attempt.saw.lessons if attempt.saw and attempt.rejected else (),
        amends=amends.get(source.id, ()),
        origin=origin,
        role="actor" if attempt.approved else attempt.at_fault,
        sources=(source,),
    )


def _source(turn: Turn, attempt: Attempt, origin: Origin, at: datetime, comment: str, answer: str) -> Source:
    return Source(
        id=hashlib.sha256(repr((attempt.id, origin, comment, answer)).encode()).hexdigest()[:16],
        at=at,
        conversation_id=turn.conversation_id,
        turn_id=turn.id,
        attempt_id=attempt.id,
        question=turn.full_question,
        text="\n".join(filter(None, [comment, answer])),
    )


def _unconfirmed(lesson: Lesson) -> Lesson:
    return lesson.but(sources=(lesson.sources[0].but(confirmed=False),))


def _owed_to_a_lesson(turn: Turn, attempt: Attempt) -> bool:
    """Approving such an answer is a vote for that lesson. A copy of it would outlive a later correction."""
    previous = turn.attempt(attempt.follows)
    if previous and (previous.reflection or previous.rejected):
        return True
    return any(lesson.reach == "question" for lesson in turn.given(attempt))
