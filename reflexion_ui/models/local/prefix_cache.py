"""Keeps what was read of recent prompts, since the next prompt mostly begins like one of them."""

import threading
from collections.abc import Sequence
from typing import Any

import torch

SHORT_END = 32  # tokens; a text that differs from a newer one by no more is not worth its memory
SPARE = 128  # tokens of room past a text's end, so that its buffers are seldom moved


class Text:
    """Tokens that the network has read, and their keys and values."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.expected = 0
        """The length to make room for."""
        self.layers: dict[int, torch.Tensor] = {}
        self.cache: Any = None
        """In place of the layers, for a network that keeps its own. That cannot be cut back."""

    @property
    def room(self) -> int:
        return next((layer.shape[-2] for layer in self.layers.values()), len(self.tokens))

    def followed_by(self, layer: int, keys: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        """One layer's keys and values with these after them. They are written in place, so nothing is copied."""
        start = len(self.tokens)
        end = start + keys.shape[-2]
        old = self.layers.get(layer)
        if old is None or old.shape[-2] < end:
            grown = keys.new_empty(2, *keys.shape[:-2], max(end, self.expected) + SPARE, keys.shape[-1])
            if old is not None:
                grown[..., :start, :] = old[..., :start, :]
            self.layers[layer] = grown
        both = self.layers[layer]
        both[0, ..., start:end, :], both[1, ..., start:end, :] = keys, values
        return both[..., :end, :]

    def cut(self, length: int) -> "Text":
        if self.cache is not None and length < len(self.tokens):
            self.cache, length = None, 0
        del self.tokens[length:]
        return self

    def copy(self, length: int) -> "Text":
        other = Text()
        other.tokens, other.cache = list(self.tokens), self.cache
        other.layers = {number: layer[..., :length, :].clone() for number, layer in self.layers.items()}
        return other.cut(length)


class Prefixes:
    def __init__(self, most_tokens: int) -> None:
        self._most_tokens = most_tokens
        self._kept: dict[Text, str] = {}
        """With its user, the oldest first."""
        self._lock = threading.Lock()

    def take(self, user: str, tokens: Sequence[int]) -> Text:
        """As long a start of these tokens as is known. It is the caller's until it is given to `keep`."""
        with self._lock:
            shared = {text: shared_length(text.tokens, tokens) for text, owner in self._kept.items() if owner == user}
            if not any(shared.values()):
                return Text()
            best = max(shared, key=shared.__getitem__)
            if len(best.tokens) - shared[best] > SHORT_END or shared[best] < SPARE:
                return best.copy(shared[best])  # its end may yet be needed, or copying costs next to nothing
            del self._kept[best]
            return best.cut(shared[best])

    def keep(self, user: str, new: Text) -> None:
        with self._lock:
            for old, owner in list(self._kept.items()):
                shared = shared_length(old.tokens, new.tokens)
                if owner == user and len(old.tokens) - shared <= min(SHORT_END, shared):
                    del self._kept[old]
            self._kept[new] = user
            while sum(text.room or 1 for text in self._kept) > self._most_tokens:
                del self._kept[next(iter(self._kept))]

    def clear(self) -> None:
        with self._lock:
            self._kept = {}


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
