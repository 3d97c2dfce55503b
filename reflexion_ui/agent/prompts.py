"""Every prompt, as a strict template, and the means to fit one into a model's context."""

import bisect
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import jinja2

from reflexion_ui.errors import TooLong
from reflexion_ui.models import Message, Model, Prompt
from reflexion_ui.models.protocol import Example

SHORTEST_REPLY = 16

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("reflexion_ui.agent", "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(name: str, **values: Any) -> str:
    return _templates.get_template(f"{name}.jinja").render(values).strip()


def instructed(name: str, **values: Any) -> list[Message]:
    """A prompt of one message, under the instructions that its template sets as `system`."""
    module: Any = _templates.get_template(f"{name}.jinja").make_module(values)
    return [{"role": "system", "content": module.system}, {"role": "user", "content": str(module).strip()}]


def chat(name: str, **values: Any) -> list[Message]:
    """A prompt of several messages. Its template calls `message` for each, so no text can start another.

    It calls `example` for a reply that it shows, if nothing up to there comes from a user.
    """
    messages: list[Message] = []

    def message(role: Any, caller: Callable[[], str]) -> str:
        messages.append({"role": role, "content": caller().strip()})
        return ""

    def example(caller: Callable[[], str]) -> str:
        messages.append({"role": "assistant", "content": Example(caller().strip())})
        return ""

    render(name, message=message, example=example, **values)
    return messages


def today() -> str:
    day = date.today()
    return f"Today is {day:%A}, {day.day} {day:%B %Y}."


def exchange(question: str, answer: str) -> list[Message]:
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


def pieces(text: str) -> list[str]:
    """A long text in pieces, so that `fit` can drop its end."""
    return textwrap.wrap(text, 200, replace_whitespace=False, drop_whitespace=False, expand_tabs=False)


@dataclass(frozen=True)
class Fitted:
    prompt: Prompt
    kept: dict[str, Sequence[Any]]
    max_tokens: int

    @property
    def messages(self) -> tuple[tuple[str, str], ...]:
        return tuple((message["role"], message["content"]) for message in self.prompt)


def fit(model: Model, build: Callable[..., Prompt], max_tokens: int, **optional: Sequence[Any]) -> Fitted:
    """Build a prompt that leaves room for the reply, dropping from the end of each optional list in turn."""
    context = model.info.context
    room = context - min(max_tokens, context // 2)
    kept = dict(optional)
    length = model.count(build(**kept))
    for name, items in optional.items():
        if length <= room:
            break

        def length_with(count: int, name: str = name, items: Sequence[Any] = items) -> int:
            return model.count(build(**{**kept, name: items[:count]}))

        count = max(bisect.bisect_right(range(len(items)), room, key=length_with) - 1, 0)
        kept[name], length = items[:count], length_with(count)
    if context - length < min(max_tokens, SHORTEST_REPLY):
        raise TooLong(
            f"The message needs {length:,} tokens, and the context holds {context:,} with the reply. Shorten it.",
            hint="Or raise --context.",
        )
    return Fitted(build(**kept), kept, min(max_tokens, context - length))
