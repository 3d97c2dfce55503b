"""A chat completion as OpenAI's clients ask for it, and as they expect it back."""

from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from reflexion_ui.core.records import Exchange, Turn
from reflexion_ui.core.settings import Options
from reflexion_ui.core.text import clean

MODEL = "reflexion-ui"
HARMLESS = set(
    """frequency_penalty metadata min_p model parallel_tool_calls prediction presence_penalty prompt_cache_key
    prompt_cache_retention reasoning_effort repetition_penalty safety_identifier seed service_tier store top_k top_p
    user verbosity""".split()
)
"""Without them, the reply is still what the client asked for."""
AS_IF_LEFT_OUT: dict[str, tuple[object, ...]] = {
    "function_call": ("none", "auto"),
    "functions": ([],),
    "logit_bias": ({},),
    "logprobs": (False,),
    "modalities": (["text"],),
    "n": (1,),
    "response_format": ({"type": "text"},),
    "tool_choice": ("none", "auto"),
    "tools": ([],),
    "top_logprobs": (0,),
}


def _text(content: Any) -> Any:
    if not isinstance(content, list):
        return "" if content is None else content
    if not all(isinstance(part, dict) and part.get("type") == "text" for part in content):
        raise ValueError("only parts of the type text can be read")
    return "\n".join(clean(part.get("text")) for part in content)


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[str, BeforeValidator(_text)] = ""


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class Completion(BaseModel, extra="forbid"):
    messages: list[Message]
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    stop: Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)] = Field(
        default_factory=list, max_length=16
    )

    @model_validator(mode="before")
    @classmethod
    def _what_matters(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            name: value
            for name, value in given.items()
            if name not in HARMLESS and value not in (None, *AS_IF_LEFT_OUT.get(name, ()))
        }

    @model_validator(mode="after")
    def _ends_with_a_question(self) -> "Completion":
        if len(self._spoken()) % 2 == 0:
            raise ValueError("the last of its messages must be the user's")
        return self

    @property
    def question(self) -> str:
        return self._spoken()[-1]

    @property
    def instructions(self) -> str:
        return clean("\n\n".join(one.content for one in self.messages if one.role in ("system", "developer")))

    def history(self, most_characters: int) -> tuple[Exchange, ...]:
        """Its latest part. A client sends all of it each time, and each time it is stored."""
        spoken = self._spoken()
        pairs = list(zip(spoken[:-1:2], spoken[1::2], strict=True))[::-1]
        lengths = accumulate(len(question + answer) for question, answer in pairs)
        kept = [pair for pair, length in zip(pairs, lengths, strict=True) if length <= most_characters]
        return tuple(Exchange(question=question, answer=answer) for question, answer in reversed(kept))

    def options(self, usual: Options, most_tokens: int) -> Options:
        tokens = min(self.max_completion_tokens or self.max_tokens or usual.max_tokens, most_tokens)
        temperature = usual.temperature if self.temperature is None else self.temperature
        return usual.changed(max_tokens=tokens, temperature=temperature)

    def reply(self, turn: Turn) -> dict[str, Any]:
        text, reason = self._ending(turn)
        message = {"role": "assistant", "content": text, "refusal": None}
        return _head(turn, "chat.completion") | {"choices": [_choice(reason, message=message)], "usage": _usage(turn)}

    def chunks(self, turn: Turn) -> Iterator[dict[str, Any]]:
        (text, reason), head = self._ending(turn), _head(turn, "chat.completion.chunk")
        yield head | {"choices": [_choice(None, delta={"role": "assistant", "content": text})]}
        yield head | {"choices": [_choice(reason, delta={})]}
        if self.stream_options.include_usage:
            yield head | {"choices": [], "usage": _usage(turn)}

    def _spoken(self) -> list[str]:
        """The user's words and the assistant's in turn, from the user's."""
        said = [one for one in self.messages if one.role == "user" or (one.role == "assistant" and one.content.strip())]
        joined = [clean("\n\n".join(one.content for one in run)) for _, run in groupby(said, lambda one: one.role)]
        return ["", *joined] if said and said[0].role == "assistant" else joined

    def _ending(self, turn: Turn) -> tuple[str, str]:
        if ends := [turn.answer.index(sign) for sign in self.stop if sign and sign in turn.answer]:
            return turn.answer[: min(ends)], "stop"
        return turn.answer, "stop" if turn.best.finish == "complete" else "length"


def _head(turn: Turn, kind: str) -> dict[str, Any]:
    best = turn.best
    return {
        "id": f"chatcmpl-{best.id}",
        "object": kind,
        "created": int(turn.created_at.timestamp()),
        "model": MODEL,
        "reflexion": {
            "attempt_id": best.id,
            "score": best.score.value,
            "reason": best.score.reason,
            "state": best.state,
            "doubtful": best.doubtful,
            "outcome": best.outcome,
            "sources": turn.sources(best),
            "lessons": [lesson.id for lesson in turn.given(best)],
            "under_review": turn.under_review,
        },
    }


def _choice(reason: str | None, **content: Any) -> dict[str, Any]:
    return {"index": 0, **content, "logprobs": None, "finish_reason": reason}


def _usage(turn: Turn) -> dict[str, int]:
    cost = turn.cost
    return {"prompt_tokens": cost.read, "completion_tokens": cost.written, "total_tokens": cost.read + cost.written}
