"""Servers differ in what they take. One that refuses a request is asked for less, and what worked is remembered."""

from collections.abc import Callable, Generator
from typing import NamedTuple, TypeVar

from reflexion_ui.models.protocol import Piece
from reflexion_ui.models.remote.connection import Json, Refused

T = TypeVar("T")


class Concession(NamedTuple):
    """A change to a request, which is tried when a refusal names one of its `fields`."""

    fields: tuple[str, ...]
    change: Callable[[Json], Json]
    unnamed: bool = False
    """Whether it is also tried when a refusal names no field."""


def _without(*fields: str, unnamed: bool = False) -> Concession:
    return Concession(fields, lambda body: {name: body[name] for name in body if name not in fields}, unnamed)


def _with(field: str, change: Callable[..., object], *also_named: str) -> Concession:
    def changed(body: Json) -> Json:
        return body | {field: change(body[field])} if field in body else body

    return Concession((field, *also_named), changed)


def _newer_limit(body: Json) -> Json:
    return {"max_completion_tokens" if name == "max_tokens" else name: value for name, value in body.items()}


def _no_streamed_logprobs(body: Json) -> Json:
    return _without("logprobs", "top_logprobs").change(body) if body.get("stream") else body


CONCESSIONS = (
    Concession(("provider", "requested parameters"), _without("provider").change),
    _without("chat_template_kwargs", unnamed=True),
    _with("reasoning_effort", lambda _: "low"),
    _without("reasoning_effort", unnamed=True),
    _without("temperature"),
    _without("seed"),
    _without("stream_options"),
    _with("max_tokens", lambda limit: max(limit, 16), "max_output_tokens"),
    Concession(("max_tokens",), _newer_limit),
    _with("top_logprobs", lambda count: min(count, 5)),
    Concession(("logprobs",), _no_streamed_logprobs, unnamed=True),
)


class Dialect:
    def __init__(self) -> None:
        self._made: frozenset[Concession] = frozenset()

    def speak(self, body: Json, send: Callable[[Json], Generator[Piece, None, T]]) -> Generator[Piece, None, T]:
        """Sends the request, and after each refusal sends it again with one more concession."""
        made = self._made
        while True:
            fitted = _fitted(body, made)
            try:
                result = yield from send(fitted)
            except Refused as refusal:
                left = [one for one in CONCESSIONS if _fitted(body, made | {one}) != fitted]
                named = [one for one in left if any(field in refusal.reason for field in one.fields)]
                worth_trying = named or [one for one in left if one.unnamed]
                if not worth_trying:
                    raise
                made |= {worth_trying[0]}
            else:
                self._made |= made  # only now, since a prompt that is too long is refused in any dialect
                return result


def _fitted(body: Json, made: frozenset[Concession]) -> Json:
    for concession in CONCESSIONS:
        if concession in made:
            body = concession.change(body)
    return body
