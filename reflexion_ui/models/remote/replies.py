"""Turns a server's streamed chunks into pieces of one reply."""

from dataclasses import replace

from reflexion_ui.models.protocol import Piece
from reflexion_ui.models.reasoning import ReasoningFilter
from reflexion_ui.models.remote.connection import Json


class Reply:
    def __init__(self, number: int, start: str, limit: int | None, opened: bool) -> None:
        """`start` is the given start of the reply. `opened` says that the template has opened the reasoning."""
        self.finished = self.cut_off = self.reasoned = self.answered = False
        self._number = number
        self._filter = ReasoningFilter(opened)
        self._start, self._held = start.lstrip(), ""
        self._left = limit
        """The tokens that the reply may still take, where the server had to be allowed more than that."""

    def take(self, choice: Json) -> Piece:
        delta, reason = choice.get("delta") or {}, choice.get("finish_reason")
        text, reasoning = delta.get("content") or "", reasoning_in(delta)
        logprobs = tuple(token["logprob"] for token in (choice.get("logprobs") or {}).get("content") or [])
        written = text if self.answered else text.strip()  # llama.cpp first sends the blank that ends its template
        tokens = len(logprobs)
        if not tokens and (written or reasoning):
            tokens = 1
        piece = Piece(text, tokens=tokens, reply=self._number, logprobs=logprobs if text else (), reasoning=reasoning)
        piece = self._filter(piece, last=bool(reason))
        if self._left is not None and piece.text:
            if self._left <= 0:
                piece, reason = Piece(reply=self._number), "length"
            self._left -= tokens
        self.finished, self.cut_off = bool(reason), reason == "length"
        self.reasoned |= bool(piece.reasoning.strip())
        self.answered |= bool(piece.text.strip())
        return replace(piece, text=self._without_echo(piece.text), cut_off=self.cut_off and not self.starved)

    @property
    def starved(self) -> bool:
        """Whether reasoning took every token."""
        return self.cut_off and (self.reasoned or self._filter.inside) and not self.answered

    def _without_echo(self, text: str) -> str:
        """Drops the given start of the reply, which some servers repeat."""
        if not self._start:
            return text
        self._held += text
        said = self._held.lstrip()
        if self._start.startswith(said) and said != self._start and not self.finished:
            return ""
        start, self._start = self._start, ""
        return said.removeprefix(start) if said.startswith(start) else self._held


def reasoning_in(message: Json) -> str:
    return message.get("reasoning_content") or message.get("reasoning") or ""
