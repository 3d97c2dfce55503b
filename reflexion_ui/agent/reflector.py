"""The model's short account of what went wrong and what to do next."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from reflexion_ui.agent import generation, prompts, retries
from reflexion_ui.core import roles
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Events, Reflected, Working
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Remedy
from reflexion_ui.models import Models, Prompt

MOST_TOKENS = 80

Occasion = Literal["edit", "advice", "fault", "test", "doubt"]
"""The person rewrote the answer, or said how to answer; something speaks against it; or nothing confirms it."""


def reflect(
    models: Models,
    request: Request,
    attempt: Attempt,
    role: str = "",
    critique: bool = False,
    remedy: Remedy | None = None,
) -> Events:
    feedback = attempt.feedback if attempt.rejected else None
    steps = [step for step in attempt.steps if step.part == "answer" and step.kind != "candidate"]

    def build(answer: Sequence[str], findings: Sequence[str], better_answer: Sequence[str], **lists: Any) -> Prompt:
        texts = {"answer": "".join(answer), "findings": "".join(findings), "better_answer": "".join(better_answer)}
        return prompts.chat(
            "reflector",
            occasion="critique" if critique else _occasion(request, attempt),
            question=request.turn.question,
            feedback=feedback,
            role=role,
            conventions=[] if feedback else request.conventions,
            evidence=(remedy and remedy.fault) or attempt.score.reason,
            **texts | lists,
        )

    fitted = prompts.fit(
        models.actor,
        build,
        MOST_TOKENS,
        history=request.history[-1:],
        earlier=request.turn.reflections[::-1] if steps else [],
        steps=steps[::-1],
        answer=prompts.pieces(attempt.text),
        findings=prompts.pieces(attempt.findings),
        better_answer=prompts.pieces(feedback.better_answer if feedback else ""),
    )
    text, cut_off, _ = yield from generation.write(
        models.actor, fitted, Working(attempt_id=attempt.id, part="reflection")
    )
    if cut_off and text:
        text = _whole_sentences(text)
    text = text.strip()
    yield Reflected(
        attempt_id=attempt.id,
        text=text,
        remedy=remedy.but(fault=remedy.fault or text) if remedy else None,
        at_fault=role or "actor",
        feedback_given_at=feedback.given_at if feedback else None,
    )


def diagnose(models: Models, request: Request, attempt: Attempt) -> Events:
    """The default: the reflection also names the next step. A person's words are new evidence, and need none."""
    return reflect(models, request, attempt, remedy=_remedy(request, attempt))


def critique(models: Models, request: Request, attempt: Attempt) -> Events:
    """Self-Refine's feedback, which does not presume that the draft is wrong."""
    return reflect(models, request, attempt, critique=not attempt.rejected)


def blame(models: Models, request: Request, attempt: Attempt) -> Events:
    """For a team: choose the role at fault among those that took part, then reflect as that role."""
    team = roles.team(request.options.roles)
    parts = [(step.role, step.text) for step in attempt.steps if step.role in team]

    def build(parts: Sequence[tuple[str, str]], answer: Sequence[str]) -> Prompt:
        complaint = (attempt.feedback and attempt.feedback.comment) or attempt.findings
        return prompts.chat(
            "blame", question=request.question, parts=parts, answer="".join(answer), complaint=complaint
        )

    yield Working(attempt_id=attempt.id, part="reflection")
    fitted = prompts.fit(models.actor, build, 8, parts=parts, answer=prompts.pieces(attempt.text))
    role = generation.choose(models.actor, fitted.prompt, [*(name for name, _ in parts), roles.WRITER])
    yield from reflect(models, request, attempt, role)


def _remedy(request: Request, attempt: Attempt) -> Remedy | None:
    if not (attempt.feedback and attempt.rejected):
        return retries.remedy(request, attempt) if attempt.doubtful and not attempt.ignores_correction else None
    if attempt.feedback.correction or attempt.feedback.better_answer:
        return None
    remedy = retries.remedy(request, attempt)
    return None if remedy.step == "afresh" else remedy  # the retry has to see what was voted down, so as to avoid it


def _occasion(request: Request, attempt: Attempt) -> Occasion:
    if attempt.feedback and attempt.rejected:
        if attempt.feedback.better_answer:
            return "edit"
        return "advice" if request.advises(attempt) else "fault"
    if attempt.fails_a_test:
        return "test"
    return "fault" if attempt.findings or attempt.ignores_correction else "doubt"


def _whole_sentences(text: str) -> str:
    whole = re.match(r".*[.!?](?=\s|$)", text, re.DOTALL)
    return whole.group() if whole else text + "…"
