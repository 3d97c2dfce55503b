"""The replies that give no answer: the owner's hand-over text, and a question back."""

from collections.abc import Generator

from reflexion_ui.agent import generation, languages, prompts
from reflexion_ui.core.attempts import Attempt, Outcome
from reflexion_ui.core.events import Answered, Event, Events, Scored, Translated, Working
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Score
from reflexion_ui.models import Models
from reflexion_ui.text import lexical

LONGEST_MESSAGE = 600  # characters


def decline(models: Models, request: Request, attempt: Attempt) -> Events:
    text = yield from _hand_over_text(models, request, attempt)
    why = "your material does not answer this" if request.is_out_of_scope else "no answer held up"
    yield from _ends(attempt, text, "declined", f"Handed over: {why}.")


def ask(models: Models, request: Request, attempt: Attempt) -> Events:
    prompt = prompts.chat("ask_back", question=request.question[:LONGEST_MESSAGE])
    shown = Working(attempt_id=attempt.id, part="answer")
    text, *_ = yield from generation.write(models.actor, prompts.Fitted(prompt, {}, 40), shown, stop=["\n"])
    yield from _ends(attempt, text.strip(), "asked", "A question back has no score.")


def _hand_over_text(models: Models, request: Request, attempt: Attempt) -> Generator[Event, None, str]:
    """In the message's language, unless the translation loses a figure or an address."""
    own, wanted = request.options.hand_over, request.scope.language if request.scope else ""
    if not wanted or languages.named(own) in ("", wanted):
        return own
    if wanted in request.translations:
        return request.translations[wanted]
    fitted = prompts.Fitted(prompts.instructed("translation", text=own, language=wanted), {}, len(own))
    shown = Working(attempt_id=attempt.id, part="step", title="Translating")
    text, cut_off, _ = yield from generation.write(models.actor, fitted, shown)
    addresses = [word.strip(".,;:!?()") for word in own.split() if "@" in word or "/" in word]
    faithful = sorted(lexical.exact(text)) == sorted(lexical.exact(own)) and all(one in text for one in addresses)
    kept = text.strip() if text.strip() and faithful and not cut_off else own
    yield Translated(original=own, language=wanted, text=kept)
    return kept


def _ends(attempt: Attempt, text: str, outcome: Outcome, reason: str) -> Events:
    yield Answered(attempt_id=attempt.id, text=text, finish="complete", outcome=outcome)
    yield Scored(attempt_id=attempt.id, score=Score(value=None, source="judge", evaluator="judge", reason=reason))
