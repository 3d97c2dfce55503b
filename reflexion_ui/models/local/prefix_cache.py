"""Keeps the KV caches of recent prompts, since the next prompt mostly begins like one of them."""

import threading
from collections.abc import Sequence
from typing import Any

import torch

SHORT_END = 32  # tokens; an entry that differs from a newer one by no more is not worth its memory
SPARE = 128  # tokens of room past a sequence's end, so that its buffers are seldom moved


class KVCache:
    """Tokens that the network has read, and their keys and values."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.expected = 0
        """The length to make room for."""
        self.layers: dict[int, torch.Tensor] = {}
        self.native: Any = None
        """In place of the layers, for a network that keeps its own. That cannot be cropped."""

    @property
    def capacity(self) -> int:
        return next((layer.shape[-2] for layer in self.layers.values()), len(self.tokens))

    def update(self, layer: int, keys: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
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

    def crop(self, length: int) -> "KVCache":
        if self.native is not None and length < len(self.tokens):
            self.native, length = None, 0
        del self.tokens[length:]
        return self

    def copy(self, length: int) -> "KVCache":
        other = KVCache()
        other.tokens, other.native = list(self.tokens), self.native
        other.layers = {number: layer[..., :length, :].clone() for number, layer in self.layers.items()}
        return other.crop(length)


class PrefixCache:
    def __init__(self, most_tokens: int) -> None:
        self._most_tokens = most_tokens
        self._entries: dict[KVCache, str] = {}
        """With its user, the oldest first."""
        self._lock = threading.Lock()

    def take(self, user: str, tokens: Sequence[int]) -> KVCache:
        """The longest cached prefix of these tokens. It is the caller's until it is given to `put`."""
        with self._lock:
            shared = {kv: common_prefix(kv.tokens, tokens) for kv, owner in self._entries.items() if owner == user}
            if not any(shared.values()):
                return KVCache()
            best = max(shared, key=shared.__getitem__)
            if len(best.tokens) - shared[best] > SHORT_END or shared[best] < SPARE:
                return best.copy(shared[best])  # its end may yet be needed, or copying costs next to nothing
            del self._entries[best]
            return best.crop(shared[best])

    def put(self, user: str, new: KVCache) -> None:
        with self._lock:
            for old, owner in list(self._entries.items()):
                shared = common_prefix(old.tokens, new.tokens)
                if owner == user and len(old.tokens) - shared <= min(SHORT_END, shared):
                    del self._entries[old]
            self._entries[new] = user
            while sum(kv.capacity or 1 for kv in self._entries) > self._most_tokens:
                del self._entries[next(iter(self._entries))]

    def clear(self) -> None:
        with self._lock:
            self._entries = {}


def common_prefix(one: Sequence[int], other: Sequence[int]) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
