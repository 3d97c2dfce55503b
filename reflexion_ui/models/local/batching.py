"""Continuous batching: the tokens of all threads are packed into one forward pass, so the weights are read once."""

import copy
import itertools
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from reflexion_ui.models.local import torch_thread
from reflexion_ui.models.local.prefix_cache import KVCache

T = TypeVar("T")

ATTENTION = "reflexion_ui"
PACKABLE_TYPES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")  # tokens meet only in their attention
GATHER_SECONDS = 0.02  # the longest wait for those who took part in the pass before


@dataclass(eq=False)
class Chunk:
    """Tokens that follow those in a KV cache."""

    kv: KVCache
    tokens: list[int]
    logits: int = 1
    """For how many of the last tokens they are wanted."""
    transient: bool = False
    """The KV cache stays as it was."""


@dataclass(eq=False)
class _Job:
    chunks: Sequence[Chunk]
    logits: list[torch.Tensor] = field(default_factory=list)
    done: bool = False


class Batcher:
    def __init__(self, network: Any) -> None:
        self.network = network
        config = network.config
        self.packs = config.model_type in PACKABLE_TYPES and not getattr(config, "sliding_window", None)
        """If not, chunks are run one by one, and a KV cache cannot be cropped."""
        if self.packs:
            network.set_attn_implementation(ATTENTION)
        self._changed = threading.Condition()
        self._waiting: list[_Job] = []
        self._running = False
        self._expected = 0

    def compute(self, work: Callable[[], T]) -> T:
        """For any work on this network's tensors."""
        return torch_thread.run(work) if self.network.device.type == "cpu" else work()

    def forward(self, chunks: Sequence[Chunk]) -> list[torch.Tensor]:
        """Each chunk's logits. Nothing is held between two calls, so an abandoned stream blocks no one."""
        job = _Job(chunks)
        with self._changed:
            self._waiting.append(job)
            self._changed.notify_all()
            self._changed.wait_for(lambda: job.done or not self._running)
            if leads := not job.done:
                self._running = True
        if leads:
            self._lead()
        return job.logits or self._alone(chunks)

    def _lead(self) -> None:
        jobs: list[_Job] = []
        try:
            with self._changed:
                self._changed.wait_for(lambda: len(self._waiting) >= self._expected, GATHER_SECONDS)
                jobs, self._waiting = self._waiting, []
            logits = iter(self.compute(lambda: self._run([chunk for job in jobs for chunk in job.chunks])))
            for job in jobs:
                job.logits = [next(logits) for _ in job.chunks]
        except Exception:
            if len(jobs) == 1:
                raise  # otherwise each tries alone, and only the one at fault fails
        finally:
            with self._changed:
                for job in jobs:
                    job.done = True
                self._running, self._expected = False, len(jobs) + len(self._waiting)
                self._changed.notify_all()

    def _alone(self, chunks: Sequence[Chunk]) -> list[torch.Tensor]:
        with self._changed:
            self._changed.wait_for(lambda: not self._running)
            return self.compute(lambda: self._run(chunks))

    @torch.inference_mode()
    def _run(self, chunks: Sequence[Chunk]) -> list[torch.Tensor]:
        def row(numbers: Sequence[int]) -> torch.Tensor:
            return torch.tensor(numbers, device=self.network.device)

        logits, caches = (self._packed if self.packs else self._one_by_one)(chunks, row)
        for chunk, cache in zip(chunks, caches, strict=True):  # only now, so that a failure changes no cache
            if not chunk.transient:
                chunk.kv.tokens += chunk.tokens
                chunk.kv.native = cache
        return logits

    def _packed(
        self, chunks: Sequence[Chunk], row: Callable[..., torch.Tensor]
    ) -> tuple[list[torch.Tensor], list[Any]]:
        ends = itertools.accumulate(len(chunk.tokens) for chunk in chunks)
        logits = self.network(
            input_ids=row([[token for chunk in chunks for token in chunk.tokens]]),
            position_ids=row([[len(chunk.kv.tokens) + at for chunk in chunks for at in range(len(chunk.tokens))]]),
            logits_to_keep=row(
                [at for chunk, end in zip(chunks, ends, strict=True) for at in range(end - chunk.logits, end)]
            ),
            use_cache=False,
            chunks=chunks,
        ).logits
        return list(logits[0].float().split([chunk.logits for chunk in chunks])), [None] * len(chunks)

    def _one_by_one(
        self, chunks: Sequence[Chunk], row: Callable[..., torch.Tensor]
    ) -> tuple[list[torch.Tensor], list[Any]]:
        outputs = [
            self.network(input_ids=row([chunk.tokens]), cache=copy.deepcopy(chunk.kv.native), use_cache=True)
            for chunk in chunks
        ]
        return [output.logits[0, -1:].float() for output in outputs], [output.cache for output in outputs]


def _attend(
    module: Any,
    queries: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    _mask: None,
    *,
    chunks: Sequence[Chunk],
    scaling: float,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """Each chunk attends to its own sequence alone."""
    sizes = [len(chunk.tokens) for chunk in chunks]
    outputs = []
    for chunk, query, *new in zip(chunks, *(one.split(sizes, dim=2) for one in (queries, keys, values)), strict=True):
        known, size = len(chunk.kv.tokens), len(chunk.tokens)
        mask = None
        if size > 1:
            mask = torch.ones(1, 1, size, known + size, dtype=torch.bool, device=queries.device).tril(known)
        both = chunk.kv.update(module.layer_idx, *new)
        outputs.append(sdpa_attention_forward(module, query, *both, mask, scaling=scaling, is_causal=False)[0])
    return torch.cat(outputs, dim=1), None


AttentionInterface.register(ATTENTION, _attend)
