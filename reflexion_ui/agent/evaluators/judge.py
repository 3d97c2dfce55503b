"""The model as judge. Its score comes from the probabilities of Yes and No, so nothing is parsed."""

import hashlib
import re
from collections.abc import Generator, Sequence
from functools import partial
from statistics import mean
from typing import Any, NamedTuple

from reflexion_ui import prompts, words
from reflexion_ui.errors import InputError
from reflexion_ui.evaluators import agreement, calibration, criteria
from reflexion_ui.events import Events, Scored
from reflexion_ui.models import Model, Models, Prompt
from reflexion_ui.records import Attempt, Lesson, Passage, Score
from reflexion_ui.request import Calibration, Exchange, Request

RELIABLE = 0.7  # a judge that orders fewer of the built-in examples rightly is called weak
IN_VAIN = re.compile("smollm2", re.IGNORECASE)  # judges whose retries were measured, and fixed no more than they broke
WRITTEN_SCORE = re.compile(
    r"^\W*(?:(?:score|rating)\W*)?(?<!-)(10|\d(?:\.\d+)?)[*.]*\s*$|(?<![\d.-])(10|\d(?:\.\d+)?)\s*(?:/|out of)\s*10\b",
    re.IGNORECASE | re.MULTILINE,
)


class Opinion(NamedTuple):
    value: float | None
    reason: str
    findings: str = ""


def evaluate(models: Models, request: Request, attempt: Attempt) -> Events:
    """The model's opinion, moved to the right side of the threshold where the person's words settle the matter."""
    settled = any(score.passed is not None and score.source == "check" for score in attempt.scores)
    if not attempt.text or (settled and not request.corrections and not request.options.rubric):
        return
    threshold = request.options.threshold
    recalled = [
        lesson for lesson in request.lessons if lesson.reach == "question" and (lesson.comment or lesson.answer)
    ]
    value, reason, findings = _opinion(models.judge, request, attempt, recalled)
    objection = _objection(request, attempt, recalled)

    if value is not None and objection:
        value, reason, findings = round(value / 10 * threshold / 2, 1), objection, ""
    elif value is not None and agreement.followed(attempt.text, request):
        value = max(round(threshold + value / 10 * (10 - threshold), 1), threshold)
        reason = f"Agrees with {'your correction' if request.corrections else 'a lesson'}."
    elif value is not None and request.corrections and value < threshold and not request.options.rubric:
        reason = objection = "Does not seem to follow your correction."
        findings = ""
    score = Score(value=value, source="judge", reason=reason, evaluator="judge", findings=findings)
    yield Scored(attempt_id=attempt.id, score=score, ignores_correction=bool(objection))


def may_send_back(models: Models, request: Request, attempt: Attempt) -> bool:
    """False if the low score is only the judge's opinion, and that is not to start a retry."""
    if attempt.score.evaluator != "judge" or attempt.ignores_correction:
        return True
    chosen = request.options.auto_retry
    return not IN_VAIN.search(models.judge.info.name) if chosen is None else chosen


def calibrate(models: Models, by_rubric: bool) -> Generator[float | Calibration, None, None]:
    """Yields the share that is done, and at last the result, if the model gives probabilities."""
    examples = _examples(by_rubric)
    pairs = []
    for done, (asked, question, *answers) in enumerate(examples):
        yield done / len(examples)
        pairs.append([log_odds(models.judge, [prompt(question, answer, one) for one in asked]) for answer in answers])
        if not all(pairs[-1]):
            return
    good, bad = zip(*pairs, strict=True)
    yield calibration.calibrate(good, bad)


def fingerprint(by_rubric: bool) -> str:
    """Changes whenever an old calibration would no longer hold."""
    return hashlib.sha256(repr((prompt("", "", ""), _examples(by_rubric))).encode()).hexdigest()[:12]


def _examples(by_rubric: bool) -> list[tuple[Any, ...]]:
    if by_rubric:
        return [([criteria.of_rule(rule).question], *rest) for rule, *rest in calibration.RULE_EXAMPLES]
    return [([criterion.question for criterion in criteria.GENERAL], *example) for example in calibration.EXAMPLES]


def _objection(request: Request, attempt: Attempt, recalled: Sequence[Lesson]) -> str:
    said = words.tokens(attempt.text)
    if any(other.rejected and words.tokens(other.text) == said for other in request.turn.attempts):
        return "Repeats an answer that you rejected."
    # A recalled correction may be beside the point, so it counts against an answer only for the very same question.
    asked = words.terms(request.question)
    binding = request.corrections or [
        lesson for lesson in recalled if lesson.origin == "person" and words.terms(lesson.question) == asked
    ]
    if any(agreement.contradicts(attempt.text, correction) for correction in binding):
        return "Does not follow your correction."
    return ""


def _opinion(model: Model, request: Request, attempt: Attempt, recalled: Sequence[Lesson]) -> Opinion:
    rubric = request.options.rubric
    asked = criteria.of_rubric(rubric) or criteria.GENERAL

    def build(criterion: str, lessons: Sequence[Lesson], **context: Any) -> Prompt:
        corrections = [*request.corrections, *lessons]
        return prompt(request.turn.question, attempt.text, criterion, corrections=corrections, **context)

    def fitted(criterion: str) -> prompts.Fitted:
        passages = attempt.saw.passages if attempt.saw else ()
        history = request.history[-1:]
        return prompts.fit(model, partial(build, criterion), 16, history=history, passages=passages, lessons=recalled)

    try:
        if request.calibration:
            kept = fitted(max((criterion.question for criterion in asked), key=len)).kept
            if odds := log_odds(model, [build(criterion.question, **kept) for criterion in asked]):
                return _weighed(request, request.calibration, asked, odds)
        asking = fitted(criteria.in_words(rubric))
    except InputError:
        return Opinion(None, "Too long for the judge to read.")
    reply = "".join(piece.text for piece in model.stream(asking.prompt, max_tokens=asking.max_tokens, temperature=0))
    if found := WRITTEN_SCORE.search(reply):
        return Opinion(
            float(found[1] or found[2]), "Read from the model's reply, as the server gives no probabilities."
        )
    return Opinion(None, "The server gives no probabilities, and the model's reply held no score.")


def _weighed(
    request: Request, scale: Calibration, asked: Sequence[criteria.Criterion], odds: Sequence[float]
) -> Opinion:
    """A rubric is as good as its worst rule. The general criteria count alike."""
    by_rubric = asked is not criteria.GENERAL
    value = round(calibration.to_score(min(odds) if by_rubric else mean(odds), scale), 1)
    caveat = " This model judges poorly." if scale.accuracy < RELIABLE else ""
    if value >= request.options.threshold:
        return Opinion(
            value, ("Follows your rubric." if by_rubric else "Looks accurate, complete and helpful.") + caveat
        )
    margins = odds if by_rubric else [one - usual for one, usual in zip(odds, scale.typical, strict=True)]
    weakest = asked[margins.index(min(margins))]
    return Opinion(value, weakest.fault + caveat, weakest.fault)


def prompt(
    question: str,
    answer: str,
    criterion: str,
    history: Sequence[Exchange] = (),
    passages: Sequence[Passage] = (),
    corrections: Sequence[Lesson] = (),
) -> Prompt:
    context = {"history": history, "passages": passages, "corrections": corrections}
    return prompts.instructed("judge", question=question, answer=answer, criterion=criterion, **context)


def log_odds(model: Model, asking: Sequence[Prompt]) -> list[float] | None:
    weights = model.weigh(asking, ["Yes", "No"])
    return None if weights is None else [yes - no for yes, no in weights]
