"""A chat completion as OpenAI's clients ask for it. It is refused only where no plain reply would be valid."""

from itertools import accumulate, groupby
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from reflexion_ui.core.settings import Options
from reflexion_ui.core.turns import Exchange
from reflexion_ui.text.strings import clean

MODEL, PLAIN_MODEL = "reflexion-ui", "reflexion-ui-plain"
DEMANDS = {
    "tool_choice": ("call a tool", ("none", "auto")),
    "function_call": ("call a function", ("none", "auto")),
    "response_format": ("hold a reply to a format", ("text",)),
    "modalities": ("reply in anything but text", (["text"], [])),
    "logprobs": ("give log-probabilities", (False,)),
    "n": ("give several replies", (1,)),
}
"""The fields that can demand another kind of reply, each with that demand and the values that do not make it."""

TokenLimit = Annotated[int | None, AfterValidator(lambda most: most if most and most > 0 else None)]
"""Clients write -1 or 0 where they set none."""


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str = ""

    @field_validator("content", mode="before")
    @classmethod
    def _text(cls, content: Any, info: ValidationInfo) -> Any:
        if not isinstance(content, list):
            return "" if content is None else content
        texts = [clean(part["text"]) for part in content if isinstance(part, dict) and "text" in part]
        if len(texts) < len(content) and info.data.get("role") != "assistant":  # its own may be thoughts or calls
            raise ValueError("this model reads only text, and no pictures, sound or files")
        return "\n".join(texts)

    @property
    def side(self) -> str:
        """A tool's result is put to the model, as the user's words are."""
        return {"developer": "system", "tool": "user", "function": "user"}.get(self.role, self.role)


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class Completion(BaseModel, extra="ignore"):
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

    def _spoken(self) -> list[str]:
        """The user's words and the assistant's in turn. A greeting is the answer to no question."""
        said = [one for one in self.messages if one.side != "system" and one.content.strip()]
        joined = [clean("\n\n".join(one.content for one in run)) for _, run in groupby(said, lambda one: one.side)]
        return ["", *joined] if said and said[0].side == "assistant" else joined


def _mode(value: Any) -> Any:
    """An object names its kind as its `type`, but a choice among allowed tools has a `mode` of its own."""
    if not isinstance(value, dict):
        return value
    allowed_tools = value.get("allowed_tools")
    return allowed_tools.get("mode") if isinstance(allowed_tools, dict) else value.get("type")
