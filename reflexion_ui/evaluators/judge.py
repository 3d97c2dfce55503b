"""The model as judge. Its score comes from the probabilities of Yes and No, so nothing is parsed."""

import hashlib
import re
from collections.abc import Sequence

from reflexion_ui import prompts, words
from reflexion_ui.errors import InputError
from reflexion_ui.evaluators import agreement, calibration
from reflexion_ui.events import Scored
from reflexion_ui.models import Model, Prompt, Report
from reflexion_ui.records import Attempt, Lesson, Score
from reflexion_ui.request import Calibration, Exchange, Request

RECENT_TURNS = 2
RELIABLE = 0.7  # a judge that orders fewer of the built-in examples rightly is called weak
WRITTEN_SCORE = re.compile(
    r"^\W*(?:(?:score|rating)\W*)?(?<!-)(10|\d(?:\.\d+)?)[*.]*\s*$|(?<![\d.-])(10|\d(?:\.\d+)?)\s*(?:/|out of)\s*10\b",
    re.IGNORECASE | re.MULTILINE,
)


def evaluate(model: Model, request: Request, attempt: Attempt) -> Scored:
    """The model's opinion, moved to the right side of the threshold where the person's words settle the matter."""
    threshold = request.options.threshold
    recalled = [
        lesson for lesson in request.lessons if lesson.reach == "question" and (lesson.comment or lesson.answer)
    ]
    value, reason = _opinion(model, request, attempt, recalled)
    objection = _objection(request, attempt, recalled)
    agreed = next((one for one in request.corrections[:1] or recalled if agreement.agrees(attempt.text, one)), None)

    if value is not None and objection:
        value, reason = round(value / 10 * threshold / 2, 1), objection
    elif value is not None and agreed:
        value = max(round(threshold + value / 10 * (10 - threshold), 1), threshold)
        reason = f"Agrees with {'your correction' if agreed.origin == 'person' else 'an answer you approved'}."
    elif value is not None and request.corrections and value < threshold:
        reason = objection = "Does not seem to follow your correction."
    score = Score(value=value, source="judge", reason=reason)
    return Scored(attempt_id=attempt.id, score=score, ignores_correction=bool(objection))


def calibrate(model: Model, report: Report) -> Calibration | None:
    pairs = []
    for done, (question, *answers) in enumerate(calibration.EXAMPLES):
        report("Calibrating the judge. This happens once for each model", done / len(calibration.EXAMPLES))
        log_odds = _log_odds(model, [_prompt(question, answer) for answer in answers])
        if log_odds is None:
            return None
        pairs.append(log_odds)
    good, bad = zip(*pairs, strict=True)
    return calibration.calibrate(good, bad)


def fingerprint() -> str:
    """Changes whenever an old calibration would no longer hold."""
    return hashlib.sha256(repr((_prompt("", ""), calibration.EXAMPLES)).encode()).hexdigest()[:12]


def _objection(request: Request, attempt: Attempt, recalled: Sequence[Lesson]) -> str:
    said = words.tokens(attempt.text)
    if any(other.rejected and words.tokens(other.text) == said for other in request.turn.attempts):
        return "Repeats an answer that you rejected."
    # A recalled correction may be beside the point, so it counts against an answer only for the very same question.
    asked = words.terms(request.turn.standalone or request.turn.question)
    binding = request.corrections or [
        lesson for lesson in recalled if lesson.origin == "person" and words.terms(lesson.question) == asked
    ]
    if any(agreement.contradicts(attempt.text, correction) for correction in binding):
        return "Does not follow your correction."
    return ""


def _opinion(model: Model, request: Request, attempt: Attempt, recalled: Sequence[Lesson]) -> tuple[float | None, str]:
    if not attempt.text:
        return 0, "The answer is empty."

    def fitted(in_words: bool) -> prompts.Fitted:
        def build(history: Sequence[Exchange], lessons: Sequence[Lesson]) -> Prompt:
            return _prompt(request.turn.question, attempt.text, history, [*request.corrections, *lessons], in_words)

        return prompts.fit(model, build, 16, history=request.history[::-1][:RECENT_TURNS], lessons=recalled)

    try:
        if request.calibration and (log_odds := _log_odds(model, [fitted(in_words=False).prompt])):
            value = round(calibration.to_score(log_odds[0], request.calibration), 1)
            verdict = "Looks right" if value >= request.options.threshold else "Looks wrong or unhelpful"
            weak = ", which judges poorly" if request.calibration.accuracy < RELIABLE else ""
            return value, f"{verdict} to the model{weak}."
        asking = fitted(in_words=True)
    except InputError:
        return None, "Too long for the judge to read."
    reply = "".join(piece.text for piece in model.stream(asking.prompt, max_tokens=asking.max_tokens, temperature=0))
    if found := WRITTEN_SCORE.search(reply):
        return float(found[1] or found[2]), "Read from the model's reply, as the server gives no probabilities."
    return None, "The server gives no probabilities, and the model's reply held no score."


def _prompt(
    question: str,
    answer: str,
    history: Sequence[Exchange] = (),
    corrections: Sequence[Lesson] = (),
    in_words: bool = False,
) -> Prompt:
    return prompts.instructed(
        "judge", question=question, answer=answer, history=history, corrections=corrections, in_words=in_words
    )


def _log_odds(model: Model, asking: Sequence[Prompt]) -> list[float] | None:
    weights = model.weigh(asking, ["Yes", "No"])
    return None if weights is None else [yes - no for yes, no in weights]
