"""How a person's feedback changes a turn."""

from typing import Any

from reflexion_ui.core.attempts import Attempt, Feedback
from reflexion_ui.core.record import now
from reflexion_ui.core.turns import Taken, Turn
from reflexion_ui.errors import InputError
from reflexion_ui.text.strings import clean


def fields(rating: str | None = None, comment: str | None = None, better_answer: str | None = None) -> dict[str, Any]:
    """Checks and cleans what was given, for `give`."""
    if rating not in ("up", "down", "none", None):
        raise InputError(f'The rating cannot be {rating!r}. Use "up", "down" or "none".')
    texts = {"comment": comment, "better_answer": better_answer}
    given: dict[str, Any] = {name: clean(text) for name, text in texts.items() if text is not None}
    if rating:
        given["rating"] = None if rating == "none" else rating
    return given


def give(turn: Turn, attempt_id: str, **fields: Any) -> Turn:
    """Sets an attempt's feedback. Fields left out stay as they were, and saying the same again changes nothing."""
    attempt = turn.attempt(attempt_id)
    if attempt is None:
        raise InputError("That attempt was stopped before its first word. Choose another.")
    old = attempt.feedback or Feedback()
    new = Feedback(**{"rating": old.rating, "comment": old.comment, "better_answer": old.better_answer, **fields})
    if new.better_answer.strip() == attempt.text.strip() and new.better_answer:
        if not new.comment:
            raise InputError("The better answer is the same as the old one. Edit it, or give a thumbs-up.")
        new = new.but(better_answer="")
    if new.content == old.content:
        return turn
    if old.rating == "down" and new.content == (None, old.comment, old.better_answer):
        new = old.but(rating=None)  # the words have had their reflection and retry

    set_aside = tuple(one for one in attempt.set_aside if one.words not in (old.words, new.words))
    if _drops_words(old, new):
        set_aside += (old,)
    turn = turn.with_attempt(attempt.but(feedback=new if any(new.content) else None, set_aside=set_aside))
    if attempt.rejected and not turn[attempt_id].rejected:
        turn = _unscore_retries(turn, attempt_id)
    if new.better_answer != old.better_answer:
        turn = _with_rewrite(turn, attempt, new.better_answer)
    return turn


def add_words(attempt: Attempt, comment: str, as_note: bool = False) -> dict[str, Any]:
    """The fields for `give` that add a comment to those before it. A correction takes a thumbs-up back."""
    comment = comment.strip()
    has_the_same_verdict = attempt.approved == as_note
    earlier = attempt.feedback.comment if attempt.feedback and has_the_same_verdict else ""
    if f"\n{earlier}".endswith(f"\n{comment}"):
        comment = earlier
    else:  # said again, it moves to the end, where it holds
        comment = "\n".join([*(line for line in earlier.splitlines() if line != comment), comment])
    if attempt.approved and not as_note:
        return {"comment": comment, "rating": "none"}
    return {"comment": comment}


def take(turn: Turn, message: Turn) -> Turn:
    """The message that followed this turn becomes a correction of its answer."""
    attempt = turn.best
    turn = give(turn, attempt.id, **fields(**add_words(attempt, message.question)))
    given = turn[attempt.id].feedback
    if not given or given == attempt.feedback:
        return turn
    said = {"message": message.question, "method": message.method}
    return turn.but(taken=Taken(**said, attempt_id=attempt.id, given_at=given.given_at, earlier=attempt.feedback))


def reversible(turn: Turn) -> Taken | None:
    """The message that was last taken as a correction, unless the person has since built on it."""
    if not (taken := turn.taken):
        return None
    given = turn[taken.attempt_id].feedback
    retries = [one for one in turn.attempts if one.created_at > taken.given_at]
    untouched = not any(one.feedback or one.not_for or one.set_aside for one in retries)
    return taken if given and given.given_at == taken.given_at and untouched else None


def give_back(turn: Turn) -> Turn:
    """As if that message had never been taken as a correction. The retries that it caused go too."""
    if not (taken := reversible(turn)):
        raise InputError("That correction has changed since. Undo it, and ask your question anew.")
    attempt = turn[taken.attempt_id]
    set_aside = tuple(one for one in attempt.set_aside if one != taken.earlier)
    turn = turn.with_attempt(attempt.but(feedback=taken.earlier, set_aside=set_aside))
    return turn.but(taken=None, attempts=tuple(one for one in turn.attempts if one.created_at < taken.given_at))


def turn_down(turn: Turn, attempt_id: str, earlier: Feedback | None) -> Turn:
    """Words that could not be used are set aside, and the attempt has the `earlier` feedback again."""
    turn = give(turn, attempt_id, rating=None, comment="", better_answer="")
    if earlier:
        turn = give(turn, attempt_id, **earlier.model_dump(include={"rating", "comment", "better_answer"}))
    return turn.with_attempt(turn[attempt_id].but(feedback=earlier))


def refuse(turn: Turn, attempt_id: str, lesson_id: str) -> Turn:
    """The person says that a lesson which the attempt was given is not for this question."""
    attempt = turn[attempt_id]
    if not (attempt.saw and lesson_id in attempt.saw.lessons):
        raise InputError(f"That answer did not use a lesson {lesson_id!r}. Name one of its turn's lessons.")
    return turn.with_attempt(attempt.but(not_for={lesson_id: now()} | attempt.not_for))


def restore(turn: Turn, attempt_id: str, given_at: str) -> Turn:
    """Put back words that were set aside, with the reflection that they had."""
    for old in turn[attempt_id].set_aside:
        if old.given_at.isoformat() == given_at:
            turn = give(turn, attempt_id, rating=old.rating, comment=old.comment, better_answer=old.better_answer)
            return turn.with_attempt(turn[attempt_id].but(feedback=old))
    return turn


def withdraw(turn: Turn, attempt_id: str) -> Turn:
    attempt = turn.attempt(attempt_id)
    if attempt and attempt.not_for:
        turn = turn.with_attempt(attempt.but(not_for={}))
    if attempt and attempt.author == "person":
        if attempt.rejected:  # back to how the person wrote it
            return give(turn, attempt_id, rating="up", comment="", better_answer="")
        if attempt.approved and attempt.follows:
            return give(give(turn, attempt_id, comment=""), attempt.follows, better_answer="")
    return give(turn, attempt_id, rating=None, comment="", better_answer="")


def unanswered(turn: Turn, attempt: Attempt) -> bool:
    """The attempt was rejected, and the reflection or retry that this calls for never came."""
    feedback = attempt.feedback
    if not feedback or feedback.approves or feedback.forgets:
        return False
    if feedback.better_answer:
        return not feedback.reflection
    return not any(other.follows == attempt.id and other.created_at > feedback.given_at for other in turn.attempts)


def _with_rewrite(turn: Turn, attempt: Attempt, text: str) -> Turn:
    """The person's better answer becomes an approved attempt of their own, and any earlier one is withdrawn."""
    for rewrite in turn.rewrites(attempt):
        if rewrite.approved:
            turn = give(turn, rewrite.id, rating=None, comment="")
    if not text:
        return turn
    written = Attempt(text=text, author="person", follows=attempt.id, finish="complete")
    own = next((one for one in turn.rewrites(attempt) if one.withdrawn and one.text == text), written)
    return turn.with_attempt(own.but(feedback=Feedback(rating="up")))


def _unscore_retries(turn: Turn, attempt_id: str) -> Turn:
    """Drops the scores that held its retries to a rejection, and the reflections on those scores."""
    for retry in [other for other in turn.attempts if other.follows == attempt_id]:
        kept = tuple(score for score in retry.scores if all(one.name != "correction" for one in score.evidence))
        if kept != retry.scores:
            turn = turn.with_attempt(
                retry.but(scores=kept, ignores_correction=False, own_reflection="", own_remedy=None)
            )
        if not retry.rejected:
            turn = _unscore_retries(turn, retry.id)
    return turn


def _drops_words(old: Feedback, new: Feedback) -> bool:
    """Whether the old words are lost, other than by being edited."""
    emptied = (old.comment and not new.comment) or (old.better_answer and not new.better_answer)
    return bool(emptied or (old.approves != new.approves and old.comment not in new.comment))
