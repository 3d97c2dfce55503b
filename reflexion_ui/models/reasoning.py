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
    """Moves reasoning out of each piece's text. Only a tag that opens the reply counts, so an answer may name one."""

    def __init__(self, opened: bool = False) -> None:
        """`opened` says that the chat template has already written the opening tag."""
        self.inside = opened
        self._started = False
        self._trims_blanks = False
        self._held = ""
        """Text that may be the start of a tag, and so waits for the next piece."""
        self._held_logprobs: tuple[float, ...] = ()

    def __call__(self, piece: Piece, last: bool = False) -> Piece:
        text, logprobs, reasoning = self._held + piece.text, self._held_logprobs + piece.logprobs, piece.reasoning
        self._held, self._held_logprobs = "", ()
        if not self._started:
            start = text.lstrip()
            if start.startswith(OPEN):
                self.inside, text = True, start.removeprefix(OPEN)
            elif OPEN.startswith(start) and not last:
                self._held = text
                self._held_logprobs = () if reasoning else logprobs
                return replace(piece, text="", logprobs=())
            self._started = True
        if self.inside:
            thought, closed, text = text.partition(CLOSE)
            if closed:
                self.inside = False
            elif not last:
                self._held = _unfinished_close(thought)
            reasoning += thought.removesuffix(self._held)
            self._trims_blanks, logprobs = True, ()
        if self._trims_blanks:
            text = text.lstrip()
            if text:
                self._trims_blanks = False
            else:
                logprobs = ()
        return replace(piece, text=text, reasoning=reasoning, logprobs=logprobs)


def _unfinished_close(text: str) -> str:
    """The end of the text, if a closing tag starts that way."""
    return next((CLOSE[:n] for n in range(1, len(CLOSE)) if text.endswith(CLOSE[:n])), "")
