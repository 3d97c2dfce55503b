"""What the model offers to the person: a rule after an edit or like corrections, and an insight on related lessons."""

import contextlib
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial

from reflexion_ui.agent import generation, prompts
from reflexion_ui.core.attempts import Attempt, Proposal
from reflexion_ui.core.events import Events, Proposed, Working
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.request import Request
from reflexion_ui.errors import InputError
from reflexion_ui.models import Models, Prompt

MOST_TOKENS = 48
RULE = "Rule:"
"""A reply without this opening proposes nothing."""


def propose(models: Models, request: Request, attempt: Attempt) -> Events:
    feedback = attempt.feedback
    if not (feedback and attempt.rejected and (feedback.better_answer or request.alike)) or feedback.proposal:
        return
    alike = () if feedback.better_answer else request.alike

    def build(answer: Sequence[str], better_answer: Sequence[str]) -> Prompt:
        texts = {"answer": "".join(answer), "better_answer": "".join(better_answer)}
        return prompts.chat("proposal", question=request.question, alike=alike, **texts)

    with contextlib.suppress(InputError):  # the context is too small for the examples
        texts = {"answer": prompts.pieces(attempt.text), "better_answer": prompts.pieces(feedback.better_answer)}
        fitted = prompts.fit(models.actor, build, MOST_TOKENS, **texts)
        shown = Working(attempt_id=attempt.id, part="proposal")
        reply, cut_off, _ = yield from generation.write(models.actor, fitted, shown, stop=["\n"])
        before, _, rule = reply.partition(RULE)
        if rule.strip() and not before.strip() and not cut_off:
            proposal = Proposal(text=rule.strip(), reach=alike[0].reach if alike else "kind")
            yield Proposed(attempt_id=attempt.id, feedback_given_at=feedback.given_at, proposal=proposal)


def sum_up(models: Models, group: Sequence[Lesson]) -> Generator[Sequence[Lesson] | str, None, None]:
    """Yields the lessons that fit the context, and then the pieces of their summary."""
    fitted = prompts.fit(models.actor, partial(prompts.instructed, "insight"), 80, lessons=group)
    yield fitted.kept["lessons"]
    with closing(models.actor.stream(fitted.prompt, max_tokens=fitted.max_tokens, temperature=0)) as pieces:
        for piece in pieces:
            yield f"{piece.text}…" if piece.cut_off else piece.text
