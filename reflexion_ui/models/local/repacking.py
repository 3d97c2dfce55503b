"""bitsandbytes reorders 4-bit weights for its AVX512-BF16 kernel at their first use, which outlasts the whole load."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

Repacked = dict[str, tuple[torch.Tensor, dict[str, Any]]]
"""By a layer's name, its weight and the fields of its quantization state."""


def layers_in(network: Any) -> dict[str, Any]:
    """Those that would be repacked."""
    on_cpu = network.named_modules() if network.device.type == "cpu" else ()
    return {name: layer for name, layer in on_cpu if getattr(layer, "support_avx512bf16_for_cpu", False)}


@torch.no_grad()
def repack(layers: dict[str, Any], tracked: Callable[[list[str]], Iterable[str]]) -> Repacked:
    for name in tracked(list(layers)):
        layers[name](torch.zeros(1, 1, layers[name].in_features, dtype=torch.bfloat16))
    return {name: (layer.weight.data, vars(layer.weight.quant_state)) for name, layer in layers.items()}


def restore(layers: dict[str, Any], repacked: Repacked) -> None:
    for name, layer in layers.items():
        layer.weight.data, layer.weight.quant_state.__dict__ = repacked[name]
