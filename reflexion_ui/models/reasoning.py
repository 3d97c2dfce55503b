"""Tells a thinking model's reasoning from its reply."""

from dataclasses import replace

from reflexion_ui.errors import ModelError
from reflexion_ui.models.protocol import Piece

OPEN, CLOSE = "<think>", "</think>"
ALLOWANCE = 2048  # tokens of reasoning, on top of the reply's own limit


def never_ended() -> ModelError:
    return ModelError(
        "The model spent all its tokens on reasoning, which it would not turn off. "
        "Raise --max-tokens and --context, or choose a model that answers directly."
    )


class ReasoningFilter:
    """Only a tag that opens the reply counts, so an answer may still talk about one."""

    def __init__(self, opened: bool = False) -> None:
        self.inside = opened
        """At first, whether the chat template has written the opening tag."""
        self._started = self._trim = False
        self._held = ""
        self._logprobs: tuple[float, ...] = ()

    def __call__(self, piece: Piece, last: bool = False) -> Piece:
        text, logprobs = self._held + piece.text, self._logprobs + piece.logprobs
        self._held, self._logprobs, reasoning = "", (), piece.reasoning
        if not self._started:
            start = text.lstrip()
            if start.startswith(OPEN):
                self.inside, text = True, start.removeprefix(OPEN)
            elif OPEN.startswith(start) and not last:
                self._held, self._logprobs = text, () if reasoning else logprobs
                return replace(piece, text="", logprobs=())
            self._started = True
        if self.inside:
            thought, closed, text = text.partition(CLOSE)
            if not closed and not last:
                self._held = next((CLOSE[:n] for n in range(1, len(CLOSE)) if thought.endswith(CLOSE[:n])), "")
            reasoning += thought.removesuffix(self._held)
            self.inside, self._trim, logprobs = not closed, True, ()
        if self._trim:
            text = text.lstrip()
            self._trim, logprobs = not text, logprobs if text else ()
        return replace(piece, text=text, reasoning=reasoning, logprobs=logprobs)
