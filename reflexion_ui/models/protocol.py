"""What the rest of the program may ask of a model."""

import re
import threading
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Literal, Protocol, TypedDict, runtime_checkable

if TYPE_CHECKING:
    import numpy as np

TRANSFORMERS_LOCK = threading.Lock()
"""Held to import transformers and to load with it, neither of which is safe in two threads at once."""


class Report(Protocol):
    def __call__(self, step: str, share: float | None, detail: str = "", /) -> None:
        """Tells which step a slow start is at, the share of it that is done if that is known, and any figures."""


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class Example(str):
    """The content of a message that ends an example. Up to there, a prompt holds nothing of any user's."""


Prompt = Sequence[Message]
"""If the last message is the assistant's, the reply goes on from it."""


def chat_template_options() -> dict[str, bool | str]:
    """What every back end passes to a chat template. Without a date, Llama 3.1 is told that it is 26 July 2024."""
    return {"enable_thinking": False, "date_string": f"{date.today():%d %b %Y}"}


@dataclass(frozen=True)
class Piece:
    """Some streamed text. It may be empty, which only gives the caller a chance to stop."""

    text: str = ""
    cut_off: bool = False
    tokens: int = 0
    reply: int = 0
    """Which of several replies it belongs to."""
    logprobs: tuple[float, ...] = ()
    """The log-probabilities of its tokens, before temperature. A server may give none."""
    reasoning: str = ""
    """What a thinking model wrote before its reply. It is never part of `text`."""
    status: str = ""
    """Why nothing is being written, in words that any visitor may see."""


@dataclass(frozen=True)
class ModelInfo:
    name: str
    precision: str
    device: str
    context: int
    advice: str = ""

    @property
    def label(self) -> str:
        return " · ".join(filter(None, [self.name, self.precision, self.device]))

    @property
    def attribution(self) -> str:
        """The words that Meta's licences ask for."""
        found = re.search(r"(?<![a-z])llama[-_ ]?v?([34])([._p]\d(?![\db]))?", self.name.lower())
        if not found:
            return ""
        return "Built with Meta Llama 3" if found.groups() == ("3", None) else "Built with Llama"


class Model(Protocol):
    info: ModelInfo

    def count(self, prompt: Prompt) -> int:
        """The prompt's length in tokens."""

    def stream(
        self, prompt: Prompt, *, max_tokens: int, temperature: float, replies: int = 1, seed: int | None = None
    ) -> Generator[Piece, None, None]:
        """The reply, or several at once. Closing the generator stops the work."""

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]] | None:
        """For each prompt, the log-probability that the reply starts with each choice; None if it can't be known."""


@runtime_checkable
class Caching(Protocol):
    def private_to(self, user: str) -> Model:
        """The same model, which shares nothing that it has read with other users."""


@dataclass(frozen=True)
class Models:
    actor: Model
    """Answers and reflects."""
    judge: Model

    def private_to(self, user: str) -> "Models":
        return Models(_private_to(self.actor, user), _private_to(self.judge, user))


def _private_to(model: Model, user: str) -> Model:
    return model.private_to(user) if isinstance(model, Caching) else model


class Encoder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> "np.ndarray":
        """One row of unit length for each text."""
