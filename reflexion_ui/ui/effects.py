"""What a correction did to earlier lessons."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.turns import Turn
from reflexion_ui.system.curation import Curation
from reflexion_ui.text import lexical


class Effect(NamedTuple):
    kind: Literal["amends", "supersedes", "stray", "undecided", "kept"]
    earlier: Lesson
    correction: Lesson


def of_correction(
    curation: Curation, turn: Turn, attempt: Attempt, taught: Sequence[Lesson], is_running: bool
) -> list[Effect]:
    """On the lessons that the attempt was given, and on any other that its correction amends or supersedes."""
    corrections = [one for one in taught if one.origin == "person" and one.status == "active"]
    if not (attempt.feedback and attempt.rejected and corrections):
        return []
    known = {**curation.shared(), **curation.all()}
    found: dict[str, Effect] = {}
    for correction in corrections:
        found |= {key: Effect("amends", known[key], correction) for key in correction.amends if key in known}
        found |= {key: Effect("supersedes", known[key], correction) for key in correction.other_answers if key in known}
    correction = max(corrections, key=lambda one: one.is_fact)
    for key in (one.id for one in turn.given(attempt) if one.id in known and one.id not in found):
        if key in correction.compatible:
            found[key] = Effect("kept", known[key], correction)
        elif key in attempt.feedback.strays:
            found[key] = Effect("stray", known[key], correction)
        elif _is_about(attempt, correction, known[key]) and not is_running:
            found[key] = Effect("undecided", known[key], correction)
    shown = [effect for effect in found.values() if effect.earlier.status in ("active", "superseded")]
    return sorted(shown, key=lambda effect: effect.earlier.created_at)  # so that a click moves none of them


def to_forget(curation: Curation, turn: Turn, attempt: Attempt) -> list[Lesson]:
    """If its comment asks for that: the person's lessons that it rested on, or that its turn had taught."""
    if not (attempt.feedback and attempt.feedback.forgets):
        return []
    stored = curation.all()
    keys = dict.fromkeys(one.id for one in (*curation.taught_by(turn), *turn.rests_on(attempt)))
    return [stored[key] for key in keys if key in stored and stored[key].status in ("active", "deleted")]


def _is_about(attempt: Attempt, correction: Lesson, earlier: Lesson) -> bool:
    """Every rule is in every prompt, so one is worth naming only if the answer repeated some of it."""
    if earlier.is_fact:
        return correction.is_fact
    return not lexical.long_terms(earlier.text).isdisjoint(lexical.long_terms(attempt.text))
