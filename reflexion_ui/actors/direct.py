"""The actor that answers in one go."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing

from reflexion_ui import prompts
from reflexion_ui.events import Answered, Event, Started, Working
from reflexion_ui.models import Message, Model, Prompt
from reflexion_ui.records import Attempt, Lesson, Seen
from reflexion_ui.request import Exchange, Request


def act(model: Model, request: Request, failed: Attempt | None) -> Generator[Event, None, None]:
    options, question = request.options, request.turn.question
    # With neither a reflection nor a person's word on it, a failed answer would only invite a copy.
    shown = failed if failed and failed.text and (failed.reflection or failed.rejected) else None
    # An actor that ignored a correction was probably copying itself, so it starts afresh, with the correction as a note.
    afresh = bool(failed and failed.ignores_correction and not failed.rejected and request.corrections)
    if afresh:
        shown = None

    def build(
        history: Sequence[Exchange],
        lessons: Sequence[Lesson],
        answer: Sequence[str],
        reflection: Sequence[str],
        older_corrections: Sequence[Lesson],
    ) -> Prompt:
        corrections = [*request.corrections[:1], *older_corrections]
        messages: list[Message] = []
        if options.system_prompt.strip():
            messages.append({"role": "system", "content": options.system_prompt})
        for exchange in reversed(history):
            messages += _exchange(exchange.question, exchange.answer)
        asking = prompts.render("actor", question=question, lessons=[*corrections, *lessons] if afresh else lessons)
        if afresh or not (shown or corrections):
            return [*messages, {"role": "user", "content": asking}]
        again = prompts.render("retry", question=question, corrections=corrections, reflection="".join(reflection))
        if answer:
            return [*messages, *_exchange(asking, "".join(answer)), {"role": "user", "content": again}]
        return [*messages, {"role": "user", "content": prompts.render("actor", question=again, lessons=lessons)}]

    fitted = prompts.fit(
        model,
        build,
        options.max_tokens,
        history=request.history[::-1],
        lessons=request.lessons,
        answer=prompts.passages(shown.text if shown else ""),
        reflection=prompts.passages(shown.reflection if shown else ""),
        older_corrections=request.corrections[1:],
    )
    saw = Seen(
        model=model.info.label,
        settings=options.model_dump(),
        attempts=(shown.id,) if shown else (),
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


def _exchange(question: str, answer: str) -> list[Message]:
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
