"""Drafts a statement from a correction, so that it can be understood without the answer that it corrects."""

from collections.abc import Sequence

from reflexion_ui.agent import generation, prompts
from reflexion_ui.core import values
from reflexion_ui.core.errors import InputError, ModelError
from reflexion_ui.core.events import Events, Stated, Working
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.request import Request
from reflexion_ui.models import Models, Prompt
from reflexion_ui.models.sameness import Sameness

MOST_TOKENS = 48
LONGEST = 30  # tokens; a longer comment stands alone, and one sentence would lose some of it
MOST_NEW_WORDS = 1


def draft(models: Models, request: Request, attempt: Attempt) -> Events:
    for lesson in request.corrections:
        if lesson.sources[0].attempt_id == attempt.id:
            yield from state(models, lesson)


def state(models: Models, lesson: Lesson) -> Events:
    """There is none where none is needed, or where the draft does not follow from the person's words."""
    stands_alone = lesson.statement or lesson.answer or lesson.expires or lesson.reach != "question"
    if stands_alone or not 0 < len(values.tokens(lesson.says)) <= LONGEST:
        return

    def build(answer: Sequence[str]) -> Prompt:
        return prompts.chat("statement", question=lesson.question, answer="".join(answer), comment=lesson.says)

    try:
        fitted = prompts.fit(models.actor, build, MOST_TOKENS, answer=prompts.pieces(lesson.wrong_answer)[:2])
        text, cut_off, _ = yield from generation.write(models.actor, fitted, Working(part="lesson"), stop=["\n"])
    except (InputError, ModelError):  # the lesson serves without it
        return
    if not cut_off and follows(models.sameness(), text, lesson):
        yield Stated(lesson_id=lesson.id, text=text.strip())


def follows(sameness: Sameness, statement: str, lesson: Lesson) -> bool:
    """It keeps the correction's figures, brings back none of the wrong ones, adds nothing, and says the same."""
    said, claimed, asked, wrong = (
        set(values.exact(text)) for text in (statement, lesson.says, lesson.question, lesson.wrong_answer)
    )
    figures = {value for value in said - asked if values.kind(value) in ("number", "date")}
    known = values.search_terms(f"{lesson.question} {lesson.wrong_answer} {lesson.says}")
    new_words = values.long_terms(statement) - known
    # A correction that has only figures leaves the rest of the answer as it was.
    only_figures = values.long_terms(lesson.says) - claimed <= values.search_terms(
        f"{lesson.question} {lesson.wrong_answer}"
    )
    now, then = (values.without_figures(text) for text in (statement, lesson.wrong_answer))
    return (
        claimed - wrong <= said <= claimed | asked | wrong
        and figures <= (claimed - wrong or claimed)
        and len(new_words) <= MOST_NEW_WORDS
        and len(values.tokens(statement)) > 2
        and sameness.states(statement, lesson.says, lesson.question, lesson.wrong_answer) == "same"
        and not (claimed and only_figures and sameness.states(then, now) == "different")
    )
