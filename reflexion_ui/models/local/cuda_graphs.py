"""Replays a decoding step from CUDA graphs, since Python takes longer to launch its kernels than a card to run them.

Attention is left out of them, because its shapes change with every token. So a step is one graph between each two
layers' attention.
"""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from reflexion_ui.errors import one_line
from reflexion_ui.models.local.attention import Attend

SIZES = (1, 2, 4, 8, 16, 32)  # tokens; a pass is padded to the next

Forward = Callable[[torch.Tensor, Attend], torch.Tensor]
"""From a row of tokens and a row of their positions to the logits of each."""

log = logging.getLogger(__name__)


def can_capture(network: Any) -> bool:
    """No pass can be captured that waits for the card halfway, as adaptive rotary positions and 8-bit layers do."""
    config = network.config
    is_plain = not hasattr(config, "quantization_config") or getattr(network, "is_loaded_in_4bit", False)
    adapts = config.rope_parameters["rope_type"] in ("dynamic", "longrope")
    return network.device.type == "cuda" and is_plain and not adapts


class _Gap(NamedTuple):
    """The attention between two graphs. Its tensors stay where the graphs expect them."""

    layer: int
    queries: torch.Tensor
    new: torch.Tensor
    scale: float
    outputs: torch.Tensor


class _Step:
    """The graphs of a step with a given number of tokens."""

    def __init__(self, forward: Forward, size: int, stream: torch.cuda.Stream, pool: object) -> None:
        self._inputs = torch.zeros(2, size, dtype=torch.long, device="cuda")
        self._graphs: list[torch.cuda.CUDAGraph] = []
        self._gaps: list[_Gap] = []

        def begin() -> None:
            self._graphs.append(torch.cuda.CUDAGraph())
            self._graphs[-1].capture_begin(pool, capture_error_mode="thread_local")

        def leave_gap(layer: int, queries: torch.Tensor, new: torch.Tensor, scale: float) -> torch.Tensor:
            self._gaps.append(_Gap(layer, queries, new, scale, queries.new_zeros(queries.shape)))
            self._graphs[-1].capture_end()
            begin()
            return self._gaps[-1].outputs

        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            forward(self._inputs, lambda _layer, queries, *_: queries)  # libraries set themselves up at first use
            stream.synchronize()
            torch.cuda.empty_cache()  # which torch cannot do during a capture
            begin()
            try:
                self._logits = forward(self._inputs, leave_gap)
            finally:
                self._graphs[-1].capture_end()

    def replay(self, inputs: torch.Tensor, attend: Attend) -> torch.Tensor:
        tokens = inputs.shape[1]
        rows = tokens * self._gaps[0].queries.shape[-2] // self._inputs.shape[1]
        self._inputs[:, :tokens] = inputs
        for graph, (layer, queries, new, scale, outputs) in zip(self._graphs, self._gaps, strict=False):
            graph.replay()
            found = attend(layer, queries.narrow(-2, 0, rows), new.narrow(-2, 0, tokens), scale)
            outputs.narrow(-2, 0, rows).copy_(found)
        self._graphs[-1].replay()
        return self._logits


class CudaGraphs:
    """Each size is captured at its first use, since on ZeroGPU there is no card before that."""

    def __init__(self, forward: Forward) -> None:
        self._forward = forward
        self._steps: dict[int, _Step | None] = {}
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def replay(self, inputs: torch.Tensor, attend: Attend) -> torch.Tensor | None:
        """The logits, which the next step overwrites. None if the pass has to run in the usual way."""
        size = next((size for size in SIZES if size >= inputs.shape[1]), None)
        if size and size not in self._steps:
            try:
                self._steps[size] = _Step(self._forward, size, self._stream, self._pool)
            except RuntimeError as error:  # for want of memory, say
                log.warning("Steps of %d tokens run without CUDA graphs, and so more slowly: %s", size, one_line(error))
                self._steps[size] = None
        step = self._steps.get(size or 0)
        return step.replay(inputs, attend) if step else None
