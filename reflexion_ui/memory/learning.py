"""What a turn teaches. Lessons follow from the saved turn alone, so they can always be mended from it."""

import hashlib
from datetime import datetime

from reflexion_ui import words
from reflexion_ui.feedback import rewrites
from reflexion_ui.records import Attempt, Lesson, Origin, Source, Turn


def lessons_in(turn: Turn) -> list[Lesson]:
    """Each has one source, whose id stays the same for as long as the words do."""
    return [lesson for attempt in turn.attempts if (lesson := _lesson_from(turn, attempt))]


def _lesson_from(turn: Turn, attempt: Attempt) -> Lesson | None:
    feedback, question = attempt.feedback, turn.standalone or turn.question

    def lesson(origin: Origin, at: datetime, *, confirmed: bool = True, comment: str = "", answer: str = "") -> Lesson:
        source = Source(
            id=hashlib.sha256(repr((attempt.id, origin, comment, answer)).encode()).hexdigest()[:16],
            at=at,
            confirmed=confirmed,
            conversation_id=turn.conversation_id,
            turn_id=turn.id,
            attempt_id=attempt.id,
            question=question,
            text="\n".join(filter(None, [comment, answer])),
        )
        return Lesson(
            question=question,
            comment=comment,
            answer=answer,
            reflection="" if attempt.approved else attempt.reflection,
            wrong_answer="" if attempt.approved else attempt.text,
            origin=origin,
            role="actor" if attempt.approved else attempt.at_fault,
            sources=(source,),
        )

    if feedback and attempt.approved:
        if feedback.comment:
            return lesson("person", feedback.given_at, comment=feedback.comment, answer=attempt.text)
        if attempt.author == "person":
            replaced = turn.attempt(attempt.follows)
            if not (replaced and replaced.feedback and replaced.feedback.better_answer == attempt.text):
                return lesson("person", feedback.given_at, answer=attempt.text)  # taken back, then approved again
        elif attempt.text and not _owed_to_a_lesson(turn, attempt):
            return lesson("approval", feedback.given_at, answer=attempt.text)
        return None

    retries = (other for other in reversed(turn.attempts) if other.follows == attempt.id and other.author == "model")
    retry = next((other for other in retries if other.verified), None)
    if feedback:
        answer = feedback.better_answer if any(other.approved for other in rewrites(turn, attempt)) else ""
        if retry and not answer and words.only_objects(feedback.comment):
            answer = retry.text
        if feedback.comment or (answer and feedback.better_answer):
            return lesson("person", feedback.given_at, comment=feedback.comment, answer=answer)
    if not attempt.reflection or (feedback and feedback.better_answer):
        return None
    if retry:
        return lesson("model", retry.feedback.given_at if retry.feedback else retry.created_at, answer=retry.text)
    return lesson("model", attempt.created_at, confirmed=False)


def _owed_to_a_lesson(turn: Turn, attempt: Attempt) -> bool:
    """Approving such an answer is a vote for that lesson. A copy of it would outlive a later correction."""
    previous = turn.attempt(attempt.follows)
    if previous and (previous.reflection or previous.rejected):
        return True
    used = attempt.saw.lessons if attempt.saw else ()
    return any(lesson.id in used and lesson.reach == "question" for lesson in turn.lessons)
