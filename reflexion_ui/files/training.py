"""People's signals as TRL's conversational rows. No score from a check or the judge takes part."""

from collections.abc import Iterable, Iterator
from typing import Any

from reflexion_ui.core.turns import Conversation

Row = dict[str, Any]


def sft(conversations: Iterable[Conversation]) -> Iterator[Row]:
    for prompt, approved, _ in _rated(conversations):
        yield from ({"prompt": prompt, "completion": _reply(text)} for text in approved)


def dpo(conversations: Iterable[Conversation]) -> Iterator[Row]:
    for prompt, approved, rejected in _rated(conversations):
        for good in approved:
            yield from ({"prompt": prompt, "chosen": _reply(good), "rejected": _reply(bad)} for bad in rejected)


def kto(conversations: Iterable[Conversation]) -> Iterator[Row]:
    for prompt, approved, rejected in _rated(conversations):
        for label, texts in ((True, approved), (False, rejected)):
            yield from ({"prompt": prompt, "completion": _reply(text), "label": label} for text in texts)


def _rated(conversations: Iterable[Conversation]) -> Iterator[tuple[list[Row], list[str], list[str]]]:
    """Each turn's prompt, with its approved and rejected answers. Of two verdicts on one text, the later holds."""
    for conversation in conversations:
        earlier: list[Row] = []
        for turn in conversation.turns:
            if turn.instructions:
                earlier = [*earlier, {"role": "system", "content": turn.instructions}]
            for before in turn.history:
                asked = [{"role": "user", "content": before.question}] if before.question else []
                earlier = [*earlier, *asked, *_reply(before.answer)]
            prompt = [*earlier, {"role": "user", "content": turn.question}]
            rated = sorted((a.feedback.given_at, a.text, a.approved) for a in turn.attempts if a.feedback and a.text)
            verdicts = {tuple(text.split()): (text, approved) for _, text, approved in rated}.values()
            yield prompt, [text for text, good in verdicts if good], [text for text, good in verdicts if not good]
            if turn.answer:
                earlier = [*prompt, *_reply(turn.answer)]


def _reply(text: str) -> list[Row]:
    return [{"role": "assistant", "content": text}]
