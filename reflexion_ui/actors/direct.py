"""The actor that answers in one go."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial

from reflexion_ui import prompts
from reflexion_ui.events import Answered, Event, Started, Working
from reflexion_ui.models import Message, Model, Prompt
from reflexion_ui.records import Attempt, Lesson, Seen
from reflexion_ui.request import Exchange, Request


def act(model: Model, request: Request, failed: Attempt | None) -> Generator[Event, None, None]:
    options = request.options
    shown = failed if failed and _worth_showing(failed) else None
    fitted = prompts.fit(
        model,
        partial(_prompt, request),
        options.max_tokens,
        history=request.history[::-1],
        lessons=request.lessons,
        answer=prompts.passages(shown.text if shown else ""),
        reflection=prompts.passages(shown.reflection if shown else ""),
        older_corrections=request.corrections[1:],
    )
    corrections = [*request.corrections[:1], *fitted.kept["older_corrections"]]
    corrected = {correction.sources[0].attempt_id for correction in corrections}
    saw = Seen(
        model=model.info.label,
        settings=options.model_dump(),
        attempts=tuple(attempt.id for attempt in request.turn.attempts if attempt == shown or attempt.id in corrected),
        lessons=tuple(lesson.id for lesson in fitted.kept["lessons"]),
        turns_left_out=len(request.history) - len(fitted.kept["history"]),
        lessons_left_out=len(request.lessons) - len(fitted.kept["lessons"]),
    )
    attempt = Attempt(follows=failed.id if failed else None, saw=saw)
    yield Started(attempt=attempt)

    began, text, cut_off = time.perf_counter(), "", False
    with closing(model.stream(fitted.prompt, max_tokens=fitted.max_tokens, temperature=options.temperature)) as pieces:
        for piece in pieces:
            text, cut_off = text + piece.text, cut_off or piece.cut_off
            yield Working(attempt_id=attempt.id, part="answer", text=piece.text)
    yield Answered(
        attempt_id=attempt.id,
        text=text.strip(),
        finish="cut off" if cut_off else "complete",
        seconds=time.perf_counter() - began,
    )


def _worth_showing(failed: Attempt) -> bool:
    """With no word on what was wrong, a failed answer only invites a copy. So does one that ignored a correction."""
    return bool(failed.text and (failed.rejected or (failed.reflection and not failed.ignores_correction)))


def _prompt(
    request: Request,
    history: Sequence[Exchange],
    lessons: Sequence[Lesson],
    answer: Sequence[str],
    reflection: Sequence[str],
    older_corrections: Sequence[Lesson],
) -> Prompt:
    question, instructions = request.turn.question, request.options.system_prompt
    corrections = [*request.corrections[:1], *older_corrections]
    messages: list[Message] = [{"role": "system", "content": instructions}] if instructions.strip() else []
    for exchange in reversed(history):
        messages += _exchange(exchange.question, exchange.answer)
    if answer:
        messages += _exchange(
            prompts.render("actor", question=question, lessons=lessons, corrections=[]), "".join(answer)
        )
        last = prompts.render("retry", question=question, corrections=corrections, reflection="".join(reflection))
    else:
        last = prompts.render("actor", question=question, lessons=lessons, corrections=corrections)
    return [*messages, {"role": "user", "content": last}]


def _exchange(question: str, answer: str) -> list[Message]:
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
