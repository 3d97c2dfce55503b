"""What a turn teaches. Lessons follow from the saved turn alone, so they can always be mended from it."""

import hashlib
from datetime import datetime
from functools import partial

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.lessons import Lesson, Origin, Source
from reflexion_ui.core.scores import ADVICE
from reflexion_ui.core.turns import Turn


def lessons_in(turn: Turn) -> list[Lesson]:
    """Each has one source, whose id stays the same for as long as the words do."""
    taught = [lesson for attempt in turn.attempts for lesson in _lessons_from(turn, attempt)]
    taught += [lesson for attempt in turn.attempts for lesson in _proposed_by(turn, attempt)]
    return [lesson for lesson in taught if lesson.sources[0].id not in turn.erased]


def sources_in(turn: Turn) -> set[str]:
    return {lesson.sources[0].id for lesson in lessons_in(turn)}


def _proposed_by(turn: Turn, attempt: Attempt) -> list[Lesson]:
    """It is provisional, so no prompt holds it until the person keeps it."""
    if not (attempt.feedback and attempt.rejected and (proposal := attempt.feedback.proposal)):
        return []
    source = _source(turn, attempt, "proposal", attempt.feedback.given_at, proposal.text, "").but(confirmed=False)
    lesson = Lesson(question=source.question, comment=proposal.text, origin="proposal", sources=(source,))
    return [lesson.but(reach=proposal.reach, reach_known=True, hides_question=True)]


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


def _lessons_from(turn: Turn, attempt: Attempt) -> list[Lesson]:
    feedback = attempt.feedback

    def lesson(origin: Origin, at: datetime, *, confirmed: bool = True, comment: str = "", answer: str = "") -> Lesson:
        source = _source(turn, attempt, origin, at, comment, answer).but(confirmed=confirmed)
        return Lesson(
            question=source.question,
            hides_question=bool(turn.standalone),
            comment=comment,
            answer=answer,
            reflection="" if attempt.approved else attempt.reflection,
            wrong_answer="" if attempt.approved else attempt.text,
            corrects=attempt.saw.lessons if attempt.saw and attempt.rejected else (),
            amends=(feedback.amends or {}).get(source.id, ()) if feedback else (),
            origin=origin,
            role="actor" if attempt.approved else attempt.at_fault,
            sources=(source,),
        )

    if feedback and attempt.approved:
        if feedback.comment:
            return [lesson("person", feedback.given_at, comment=feedback.comment, answer=attempt.text)]
        if attempt.author == "person":
            replaced = turn.attempt(attempt.follows)
            if not (replaced and replaced.feedback and replaced.feedback.better_answer == attempt.text):
                return [lesson("person", feedback.given_at, answer=attempt.text)]  # taken back, then approved again
        elif attempt.text and attempt.outcome == "answered" and not _owed_to_a_lesson(turn, attempt):
            return [lesson("approval", feedback.given_at, answer=attempt.text)]
        return []

    retries = (other for other in reversed(turn.attempts) if other.follows == attempt.id and other.author == "model")
    retry = next((other for other in retries if other.verified), None)
    if feedback:
        taught = partial(lesson, "person", feedback.given_at)
        if feedback.better_answer and any(other.approved for other in turn.rewrites(attempt)):
            return [taught(comment=feedback.comment, answer=feedback.better_answer)]
        if feedback.correction:
            return [taught(comment=point) for point in feedback.points or [feedback.comment]]
    if not attempt.reflection or (feedback and feedback.better_answer):
        return []
    step = attempt.remedy.step if attempt.remedy else None
    if not retry:
        return [] if step in ("ask", "decline", "stop") else [lesson("model", attempt.created_at, confirmed=False)]
    at = retry.feedback.given_at if retry.feedback else retry.created_at
    taught_now = [lesson("model", at, answer=retry.text)] if retry.outcome == "answered" else []
    if taught_now and step in ADVICE:
        advice = lesson("model", at, answer=ADVICE[step])
        taught_now.append(advice.but(step=step, reach="kind", reach_known=True, wrong_answer="", corrects=()))
    return taught_now


def _owed_to_a_lesson(turn: Turn, attempt: Attempt) -> bool:
    """Approving such an answer is a vote for that lesson. A copy of it would outlive a later correction."""
    previous = turn.attempt(attempt.follows)
    if previous and (previous.reflection or previous.rejected):
        return True
    return any(lesson.reach == "question" for lesson in turn.given(attempt))
