"""The model's short account of what went wrong and what to do next."""

import re
from collections.abc import Generator, Sequence
from contextlib import closing

from reflexion_ui import prompts
from reflexion_ui.events import Event, Reflected, Working
from reflexion_ui.models import Model, Prompt
from reflexion_ui.records import Attempt
from reflexion_ui.request import Exchange, Request

MOST_TOKENS = 80


def reflect(model: Model, request: Request, attempt: Attempt) -> Generator[Event, None, None]:
    feedback = attempt.feedback if attempt.rejected else None

    def build(history: Sequence[Exchange], answer: Sequence[str], better_answer: Sequence[str]) -> Prompt:
        return prompts.instructed(
            "reflector",
            history=history,
            question=request.turn.question,
            answer="".join(answer),
            feedback=feedback,
            better_answer="".join(better_answer),
            doubted=feedback is None,
        )

    fitted = prompts.fit(
        model,
        build,
        MOST_TOKENS,
        history=request.history[-1:],
        answer=prompts.passages(attempt.text),
        better_answer=prompts.passages(feedback.better_answer if feedback else ""),
    )
    text = ""
    with closing(model.stream(fitted.prompt, max_tokens=fitted.max_tokens, temperature=0)) as pieces:
        for piece in pieces:
            text += piece.text
            yield Working(attempt_id=attempt.id, part="reflection", text=piece.text)
            if piece.cut_off:
                text = _whole_sentences(text)
    yield Reflected(attempt_id=attempt.id, text=text.strip(), feedback_given_at=feedback.given_at if feedback else None)


def _whole_sentences(text: str) -> str:
    whole = re.match(r".*[.!?](?=\s|$)", text, re.DOTALL)
    return whole.group() if whole else text + "…"
