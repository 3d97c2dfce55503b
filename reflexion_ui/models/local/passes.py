"""One pass through the network, from tokens to the likeliest next ones. No tensor leaves it."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from reflexion_ui.models.local import attention, cuda_graphs
from reflexion_ui.models.local.prefix_cache import KVCache

PACKABLE_TYPES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")  # tokens meet only in their attention
LIKELIEST = 50

Prediction = dict[int, float]
"""Tokens that may come next, each with its log-probability. Unless they were asked for, the likeliest is first."""


@dataclass(eq=False)
class Chunk:
    """Tokens that follow those in a KV cache."""

    kv: KVCache
    tokens: list[int]
    predictions: int = 1
    """How many of the last tokens get a prediction."""
    choices: Sequence[int] = ()
    """The tokens to weigh, in place of the likeliest."""


class Passes:
    def __init__(self, network: Any) -> None:
        self.network = network
        config = network.config
        self.packs = config.model_type in PACKABLE_TYPES and not getattr(config, "sliding_window", None)
        """Whether chunks can share a pass. If not, they run one by one, and a KV cache cannot be cropped."""
        self.device = network.device
        if self.packs:
            network.set_attn_implementation(attention.NAME)

    @torch.inference_mode()
    def run(self, chunks: Sequence[Chunk]) -> list[list[Prediction]]:
        if self.packs:
            logits, caches = self._packed(chunks), [None] * len(chunks)
        else:
            logits, caches = self._one_by_one(chunks)
        predictions = _predictions(chunks, logits)
        for chunk, cache in zip(chunks, caches, strict=True):  # only now, so that a failure changes no cache
            chunk.kv.tokens += chunk.tokens
            chunk.kv.native = cache
        return predictions

    def _packed(self, chunks: Sequence[Chunk]) -> torch.Tensor:
        tokens = [token for chunk in chunks for token in chunk.tokens]
        positions = [len(chunk.kv.tokens) + at for chunk in chunks for at in range(len(chunk.tokens))]
        ends = itertools.accumulate(len(chunk.tokens) for chunk in chunks)
        wanted = [at for chunk, end in zip(chunks, ends, strict=True) for at in range(end - chunk.predictions, end)]
        inputs, rows = (torch.tensor(one, device=self.device) for one in ([tokens, positions], wanted))
        attend = attention.PackedAttention(self.network, [(chunk.kv, len(chunk.tokens)) for chunk in chunks])
        if self._graphs and (logits := self._graphs.replay(inputs, attend)) is not None:
            return logits[rows]
        return self._forward(inputs, attend, logits_to_keep=rows)

    def _forward(self, inputs: torch.Tensor, attend: attention.Attend, **options: Any) -> torch.Tensor:
        tokens, positions = inputs.split(1)
        output = self.network(input_ids=tokens, position_ids=positions, use_cache=False, attend=attend, **options)
        return output.logits[0]

    @cached_property
    def _graphs(self) -> cuda_graphs.CudaGraphs | None:
        return cuda_graphs.CudaGraphs(self._forward) if cuda_graphs.can_capture(self.network) else None

    def _one_by_one(self, chunks: Sequence[Chunk]) -> tuple[torch.Tensor, list[Any]]:
        def forward(chunk: Chunk) -> Any:
            tokens = torch.tensor([chunk.tokens], device=self.device)
            return self.network(input_ids=tokens, cache=copy.deepcopy(chunk.kv.native), use_cache=True)

        outputs = [forward(chunk) for chunk in chunks]
        return torch.cat([output.logits[0, -1:] for output in outputs]), [output.cache for output in outputs]


def _predictions(chunks: Sequence[Chunk], logits: torch.Tensor) -> list[list[Prediction]]:
    """Each chunk's predictions. They are worked out together, so that a step waits for the card once."""
    logprobs = logits.float().log_softmax(-1)
    values, tokens = (found.tolist() for found in logprobs.topk(LIKELIEST))
    rows = iter(range(len(logprobs)))

    def prediction(chunk: Chunk, row: int) -> Prediction:
        if chunk.choices:
            return dict(zip(chunk.choices, logprobs[row, list(chunk.choices)].tolist(), strict=True))
        return dict(zip(tokens[row], values[row], strict=True))

    return [[prediction(chunk, next(rows)) for _ in range(chunk.predictions)] for chunk in chunks]
