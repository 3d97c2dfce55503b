"""Attention for a pass that packs the tokens of several sequences into one row. Each attends to its own alone."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from reflexion_ui.models.local.prefix_cache import KVCache

NAME = "reflexion_ui"
ALIGNED = 16  # torch copies a mask in every layer unless its rows start at multiples of this

Attend = Callable[[int, torch.Tensor, torch.Tensor, float], torch.Tensor]
"""Takes the layer's number, its queries, its new keys and values as a pair, and the scale."""

# On the cards where torch prefers it, cuDNN plans anew for each length, which takes longer than a whole step.
torch.backends.cuda.enable_cudnn_sdp(False)


class PackedAttention:
    """The attention of one pass. What is the same in every layer is worked out once."""

    def __init__(self, network: Any, sequences: Sequence[tuple[KVCache, int]]) -> None:
        """Each sequence is its KV cache and its number of new tokens."""
        group = network.config.num_attention_heads // network.config.num_key_value_heads
        self._caches = [kv for kv, _ in sequences]
        self._sizes = [size for _, size in sequences]
        self._rows = [size * group for size in self._sizes]
        dtype, device = network.dtype, network.device
        self._masks = [_causal_mask(len(kv.tokens), size, group, dtype, device) for kv, size in sequences]

    def __call__(self, layer: int, queries: torch.Tensor, new: torch.Tensor, scale: float) -> torch.Tensor:
        parts = self._caches, queries.split_with_sizes(self._rows, -2), new.split_with_sizes(self._sizes, -2)
        outputs = [
            scaled_dot_product_attention(query, *kv.update(layer, pair), attn_mask=mask, scale=scale)
            for kv, query, pair, mask in zip(*parts, self._masks, strict=True)
        ]
        return torch.cat(outputs, dim=-2)


def _causal_mask(known: int, size: int, group: int, dtype: torch.dtype, device: torch.device) -> torch.Tensor | None:
    if size == 1:
        return None
    width = known + size
    mask = torch.full((size, width + -width % ALIGNED), -torch.inf, dtype=dtype, device=device).triu_(known + 1)
    return mask.repeat_interleave(group, dim=0)[:, :width]


def _grouped(
    module: Any,
    queries: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    _mask: None,
    *,
    attend: Attend,
    scaling: float,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """The query heads that share their keys become rows of one head.

    Left as heads, they need Flash Attention. Older cards and Windows lack it, and would copy the keys for each head.
    """
    (_, heads, tokens, width), kv_heads = queries.shape, keys.shape[1]
    rows = queries.view(kv_heads, -1, tokens, width).transpose(1, 2).reshape(1, kv_heads, -1, width)
    outputs = attend(module.layer_idx, rows, torch.stack((keys, values)), scaling)
    return outputs.view(kv_heads, tokens, -1, width).transpose(0, 1).reshape(1, tokens, heads, width), None


AttentionInterface.register(NAME, _grouped)
