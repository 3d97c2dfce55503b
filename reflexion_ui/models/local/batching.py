"""Runs the network. Whatever all threads want read goes through it as one row, so the weights are fetched once."""

import copy
import itertools
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from reflexion_ui.models.prefixes import Text

ATTENTION = "reflexion_ui"
PLAIN_TYPES = ("llama", "mistral", "qwen2", "qwen3")  # tokens meet only in their attention
GATHER_SECONDS = 0.02  # the longest wait for those who took part in the pass before


@dataclass(eq=False)
class Part:
    """Tokens that follow a text."""

    text: Text
    tokens: list[int]
    logits: int = 1
    """For how many of the last tokens they are wanted."""
    aside: bool = False
    """The text stays as it was."""


@dataclass(eq=False)
class _Job:
    parts: Sequence[Part]
    logits: list[torch.Tensor] = field(default_factory=list)
    done: bool = False


class Passes:
    def __init__(self, network: Any) -> None:
        self.network = network
        config = network.config
        self.packs = config.model_type in PLAIN_TYPES and not getattr(config, "sliding_window", None)
        """If not, parts are read one by one, and a text cannot be cut back."""
        if self.packs:
            network.set_attn_implementation(ATTENTION)
        self._changed = threading.Condition()
        self._waiting: list[_Job] = []
        self._running = False
        self._expected = 0

    def read(self, parts: Sequence[Part]) -> list[torch.Tensor]:
        """Each part's logits. Nothing is held between two calls, so an abandoned stream blocks no one."""
        job = _Job(parts)
        with self._changed:
            self._waiting.append(job)
            self._changed.notify_all()
            self._changed.wait_for(lambda: job.done or not self._running)
            if leads := not job.done:
                self._running = True
        if leads:
            self._lead()
        return job.logits or self._alone(parts)

    def _lead(self) -> None:
        jobs: list[_Job] = []
        try:
            with self._changed:
                self._changed.wait_for(lambda: len(self._waiting) >= self._expected, GATHER_SECONDS)
                jobs, self._waiting = self._waiting, []
            logits = iter(self._forward([part for job in jobs for part in job.parts]))
            for job in jobs:
                job.logits = [next(logits) for _ in job.parts]
        except Exception:
            if len(jobs) == 1:
                raise  # otherwise each tries alone, and only the one at fault fails
        finally:
            with self._changed:
                for job in jobs:
                    job.done = True
                self._running, self._expected = False, len(jobs) + len(self._waiting)
                self._changed.notify_all()

    def _alone(self, parts: Sequence[Part]) -> list[torch.Tensor]:
        with self._changed:
            self._changed.wait_for(lambda: not self._running)
            return self._forward(parts)

    @torch.inference_mode()
    def _forward(self, parts: Sequence[Part]) -> list[torch.Tensor]:
        def row(numbers: Sequence[int]) -> torch.Tensor:
            return torch.tensor(numbers, device=self.network.device)

        logits, caches = (self._packed if self.packs else self._one_by_one)(parts, row)
        for part, cache in zip(parts, caches, strict=True):  # only now, so that a failure changes no text
            if not part.aside:
                part.text.tokens += part.tokens
                part.text.cache = cache
        return logits

    def _packed(self, parts: Sequence[Part], row: Callable[..., torch.Tensor]) -> tuple[list[torch.Tensor], list[Any]]:
        ends = itertools.accumulate(len(part.tokens) for part in parts)
        logits = self.network(
            input_ids=row([[token for part in parts for token in part.tokens]]),
            position_ids=row([[len(part.text.tokens) + at for part in parts for at in range(len(part.tokens))]]),
            logits_to_keep=row(
                [at for part, end in zip(parts, ends, strict=True) for at in range(end - part.logits, end)]
            ),
            use_cache=False,
            parts=parts,
        ).logits
        return list(logits[0].float().split([part.logits for part in parts])), [None] * len(parts)

    def _one_by_one(
        self, parts: Sequence[Part], row: Callable[..., torch.Tensor]
    ) -> tuple[list[torch.Tensor], list[Any]]:
        outputs = [
            self.network(input_ids=row([part.tokens]), cache=copy.deepcopy(part.text.cache), use_cache=True)
            for part in parts
        ]
        return [output.logits[0, -1:].float() for output in outputs], [output.cache for output in outputs]


def _attend(
    module: Any,
    queries: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    _mask: None,
    *,
    parts: Sequence[Part],
    scaling: float,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """Each part attends to its own text alone."""
    sizes = [len(part.tokens) for part in parts]
    outputs = []
    for part, asking, *new in zip(parts, *(one.split(sizes, dim=2) for one in (queries, keys, values)), strict=True):
        known, size = len(part.text.tokens), len(part.tokens)
        mask = None
        if size > 1:
            mask = torch.ones(1, 1, size, known + size, dtype=torch.bool, device=queries.device).tril(known)
        both = part.text.followed_by(module.layer_idx, *new)
        outputs.append(sdpa_attention_forward(module, asking, *both, mask, scaling=scaling, is_causal=False)[0])
    return torch.cat(outputs, dim=1), None


AttentionInterface.register(ATTENTION, _attend)
