"""A chat completion in OpenAI's format: the request, and the reply as a whole or in chunks."""

from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Final, Working
from reflexion_ui.core.settings import Options
from reflexion_ui.core.turns import Exchange, Turn
from reflexion_ui.server import web
from reflexion_ui.system.run import Run
from reflexion_ui.text.strings import clean

MODEL, PLAIN_MODEL = "reflexion-ui", "reflexion-ui-plain"
CHUNK = "chat.completion.chunk"
DEMANDS = {
    "tool_choice": ("call a tool", ("none", "auto")),
    "function_call": ("call a function", ("none", "auto")),
    "response_format": ("hold a reply to a format", ("text",)),
    "modalities": ("reply in anything but text", (["text"], [])),
    "logprobs": ("give log-probabilities", (False,)),
    "n": ("give several replies", (1,)),
}
"""The fields that can demand another kind of reply, each with that demand and the values that do not make it."""

Reply = dict[str, Any]
TokenLimit = Annotated[int | None, AfterValidator(lambda most: most if most and most > 0 else None)]
"""Clients write -1 or 0 where they set none."""


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str = ""

    @field_validator("content", mode="before")
    @classmethod
    def _text(cls, content: Any, info: ValidationInfo) -> Any:
        if content is None:
            return ""
        if not isinstance(content, list):
            return content
        texts = [clean(part["text"]) for part in content if isinstance(part, dict) and "text" in part]
        if len(texts) < len(content) and info.data.get("role") != "assistant":  # its own may be thoughts or calls
            raise ValueError("this model reads only text, and no pictures, sound or files")
        return "\n".join(texts)

    @property
    def side(self) -> str:
        """The role as the model gets it. A tool's result counts as the user's words."""
        return {"developer": "system", "tool": "user", "function": "user"}.get(self.role, self.role)


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class Completion(BaseModel, extra="ignore"):
    """A request. It is refused only where no plain reply would be valid."""

    model: Any = MODEL
    messages: list[Message]
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: TokenLimit = None
    max_completion_tokens: TokenLimit = None
    stop: Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)] = Field(
        default_factory=list, max_length=16
    )
    tool_choice: Any = None
    function_call: Any = None
    response_format: Any = None
    modalities: Any = None
    logprobs: Any = None
    n: Any = None

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given

    @field_validator(*DEMANDS)
    @classmethod
    def _allows_a_plain_reply(cls, value: Any, info: ValidationInfo) -> Any:
        demand, allowed = DEMANDS[str(info.field_name)]
        if _mode(value) not in allowed:
            raise ValueError(f"this server cannot {demand}. Leave it out")
        return value

    @model_validator(mode="after")
    def _ends_with_a_question(self) -> "Completion":
        if len(self._spoken()) % 2 == 0:
            raise ValueError("the last of its messages must be the user's, and not be empty")
        return self

    @property
    def is_plain(self) -> bool:
        return self.model == PLAIN_MODEL

    @property
    def question(self) -> str:
        return self._spoken()[-1]

    @property
    def instructions(self) -> str:
        return clean("\n\n".join(one.content for one in self.messages if one.side == "system"))

    def history(self, most_characters: int) -> tuple[Exchange, ...]:
        """The latest exchanges that fit. A client sends all of them with each question, and they are stored with it."""
        spoken = self._spoken()
        pairs = list(zip(spoken[:-1:2], spoken[1::2], strict=True))[::-1]
        lengths = accumulate(len(question + answer) for question, answer in pairs)
        kept = [pair for pair, length in zip(pairs, lengths, strict=True) if length <= most_characters]
        return tuple(Exchange(question=question, answer=answer) for question, answer in reversed(kept))

    def options(self, usual: Options, most_tokens: int) -> Options:
        tokens = min(self.max_completion_tokens or self.max_tokens or usual.max_tokens, most_tokens)
        temperature = usual.temperature if self.temperature is None else self.temperature
        return usual.changed(max_tokens=tokens, temperature=temperature)

    def _spoken(self) -> list[str]:
        """The user's words and the assistant's in turn. A greeting follows an empty question."""
        said = [one for one in self.messages if one.side != "system" and one.content.strip()]
        joined = [clean("\n\n".join(one.content for one in run)) for _, run in groupby(said, lambda one: one.side)]
        return ["", *joined] if said and said[0].side == "assistant" else joined


def whole(asked: Completion, run: Run) -> Reply:
    turn = _answered(run)
    text, reason = _ending(asked, turn)
    choice = _choice(reason, message={"role": "assistant", "content": text, "refusal": None})
    return _head(asked, turn, turn.best, "chat.completion") | {"choices": [choice], "usage": _usage(turn)}


def chunks(asked: Completion, run: Run) -> Iterator[Reply]:
    """An answer that is final comes as it is written, and any other once the loop has ended."""
    sent = ""
    for text in _growing(run):
        settled = _settled(asked, text)
        if len(settled) > len(sent):
            yield _head(asked, run.turn, run.turn.attempts[-1], CHUNK) | _delta(sent, settled)
            sent = settled
    turn = _answered(run)
    text, reason = _ending(asked, turn)
    head = _head(asked, turn, turn.best, CHUNK)
    if text != sent or not sent:
        yield head | _delta(sent, text)
    yield head | {"choices": [_choice(reason, delta={})]}
    if asked.stream_options.include_usage:
        yield head | {"choices": [], "usage": _usage(turn)}


def _growing(run: Run) -> Iterator[str]:
    """Yields the text so far after each piece, once it is known that no retry will replace it."""
    is_final, written = False, ""
    for event in run:
        if isinstance(event, Final):
            is_final = True
        elif is_final and isinstance(event, Working) and event.part == "answer":
            written += event.text
            yield written.strip()


def _answered(run: Run) -> Turn:
    turn = run.finish()
    if not turn.attempts or turn.best.finish == "interrupted":
        raise web.Refusal(503, "The answer was stopped before its end. Ask again.")
    return turn


def _settled(asked: Completion, text: str) -> str:
    """The text without its last characters, where those may yet turn out to begin a stop sequence."""
    unsure = max([1, *map(len, asked.stop)]) - 1
    return _until_stop(asked, text)[: max(len(text) - unsure, 0)]


def _until_stop(asked: Completion, text: str) -> str:
    stops = [text.index(sequence) for sequence in asked.stop if sequence and sequence in text]
    return text[: min(stops)] if stops else text


def _ending(asked: Completion, turn: Turn) -> tuple[str, str]:
    """The reply's text, and its finish reason."""
    text = _until_stop(asked, turn.answer)
    is_cut_off = text == turn.answer and turn.best.finish != "complete"
    return text, "length" if is_cut_off else "stop"


def _head(asked: Completion, turn: Turn, attempt: Attempt, kind: str) -> Reply:
    head = {"id": f"chatcmpl-{attempt.id}", "object": kind, "created": int(turn.created_at.timestamp())}
    if asked.is_plain:
        return head | {"model": PLAIN_MODEL}
    return head | {
        "model": MODEL,
        "reflexion": {
            "attempt_id": attempt.id,
            "score": attempt.score.value,
            "reason": attempt.score.reason,
            "state": attempt.state,
            "doubtful": attempt.doubtful,
            "outcome": attempt.outcome,
            "sources": turn.sources(attempt),
            "lessons": [lesson.id for lesson in turn.given(attempt)],
            "under_review": turn.under_review,
        },
    }


def _delta(sent: str, text: str) -> Reply:
    """Only the first chunk names the role, since some clients join every field's pieces."""
    delta = {"content": text.removeprefix(sent)} if sent else {"role": "assistant", "content": text}
    return {"choices": [_choice(None, delta=delta)]}


def _choice(reason: str | None, **content: Any) -> Reply:
    return {"index": 0, **content, "logprobs": None, "finish_reason": reason}


def _usage(turn: Turn) -> dict[str, int]:
    cost = turn.cost
    return {"prompt_tokens": cost.read, "completion_tokens": cost.written, "total_tokens": cost.read + cost.written}


def _mode(value: Any) -> Any:
    """What a field asks for. An object names its kind as its `type`, or for allowed tools as their `mode`."""
    if not isinstance(value, dict):
        return value
    allowed_tools = value.get("allowed_tools")
    return allowed_tools.get("mode") if isinstance(allowed_tools, dict) else value.get("type")
