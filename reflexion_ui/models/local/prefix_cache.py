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
        self.examples = 0
        """How many tokens at its start are the app's own examples, which serve every user."""
        self.expected = 0
        """The length to make room for."""
        self.layers: dict[int, torch.Tensor] = {}
        self.native: Any = None
        """The network's own cache, in place of the layers, if its passes cannot be packed. It cannot be cropped."""

    @property
    def capacity(self) -> int:
        return next((layer.shape[-2] for layer in self.layers.values()), len(self.tokens))

    def update(self, layer: int, new: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """One layer's keys and values, with the `new` pair written after them in place."""
        start = len(self.tokens)
        end = start + new.shape[-2]
        both, room = self.layers.get(layer), max(end, self.expected) + SPARE
        if both is None or not end <= both.shape[-2] <= room + SPARE:
            old, both = both, new.new_empty(*new.shape[:-2], room, new.shape[-1])
            if old is not None:
                both[..., :start, :] = old[..., :start, :]
            self.layers[layer] = both
        both.narrow(-2, start, end - start).copy_(new)
        return both.narrow(-2, 0, end).unbind()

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
        """The user of each KV cache. The least recently used comes first."""
        self._lock = threading.Lock()

    def take(self, user: str, tokens: Sequence[int], room: float) -> KVCache:
        """The longest cached prefix of these tokens. It is the caller's until it is given to `put`.

        What stays behind shrinks to the `room` that the requests under way leave.
        """
        with self._lock:
            shared = {
                kv: common_prefix(kv.tokens if owner == user else kv.tokens[: kv.examples], tokens)
                for kv, owner in self._entries.items()
            }
            if not any(shared.values()):
                self._shrink(room)
                return KVCache()
            best = max(shared, key=shared.__getitem__)
            owner = self._entries.pop(best)
            length = shared[best]
            has_useful_end = best.examples or len(best.tokens) - length > SHORT_END
            is_cheap_to_copy = length < SPARE
            if has_useful_end or is_cheap_to_copy:
                self._entries[best] = owner
            self._shrink(room)
            return best.copy(length) if best in self._entries else best.crop(length)

    def put(self, user: str, new: KVCache) -> None:
        with self._lock:
            for old, owner in list(self._entries.items()):
                shared = common_prefix(old.tokens, new.tokens)
                is_outgrown = owner == user and len(old.tokens) - shared <= min(SHORT_END, shared)
                if is_outgrown or 0 < old.examples <= shared:  # one entry for each set of examples
                    del self._entries[old]
            self._entries[new] = user
            self._shrink(self._most_tokens)

    def clear(self) -> None:
        with self._lock:
            self._entries = {}

    def _shrink(self, tokens: float) -> None:
        while self._entries and sum(kv.capacity or 1 for kv in self._entries) > tokens:
            del self._entries[next(iter(self._entries))]


def common_prefix(one: Sequence[int], other: Sequence[int]) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
