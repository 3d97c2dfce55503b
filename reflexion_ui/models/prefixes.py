"""Keeps the key-value caches of recent prompts, since the next prompt mostly begins like one of them."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers import DynamicCache, DynamicLayer

SHORT_END = 32  # tokens; a cache that differs from a newer one by no more is not worth its memory


@dataclass(eq=False)
class _Entry:
    user: str
    tokens: list[int]
    layers: list[tuple[torch.Tensor, torch.Tensor]]


class Prefixes:
    def __init__(self, config: Any, most_tokens: int) -> None:
        self._config = config
        self._most_tokens = most_tokens
        self._entries: list[_Entry] = []
        self._lock = threading.Lock()

    def recall(self, user: str, tokens: Sequence[int]) -> Any:
        """A new cache, filled with as long a start of these tokens as is known."""
        cache = DynamicCache(config=self._config)
        with self._lock:
            own = [entry for entry in self._entries if entry.user == user]
        best = max(own, key=lambda entry: shared_length(entry.tokens, tokens), default=None)
        if best and (length := shared_length(best.tokens, tokens)):
            for number, (keys, values) in enumerate(best.layers):
                cache.update(keys[:, :, :length], values[:, :, :length], number)
        return cache

    def keep(self, user: str, tokens: Sequence[int], cache: Any) -> None:
        """The cache may hold only the first of the tokens."""
        # Sliding windows and recurrent layers cannot be cut back. Layers of unequal length are left by a failure.
        if any(type(layer) is not DynamicLayer for layer in cache.layers):
            return
        if len(lengths := {layer.get_seq_length() for layer in cache.layers}) != 1 or not (length := lengths.pop()):
            return
        new = _Entry(user, list(tokens[:length]), [(layer.keys, layer.values) for layer in cache.layers])
        with self._lock:
            kept = [
                old
                for old in self._entries
                if old.user != user or len(old.tokens) - shared_length(old.tokens, tokens) > SHORT_END
            ]
            self._entries = [*kept, new]
            while sum(len(entry.tokens) for entry in self._entries) > self._most_tokens:
                self._entries.pop(0)

    def clear(self) -> None:
        with self._lock:
            self._entries = []


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
