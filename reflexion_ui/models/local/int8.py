"""8-bit weights, for the many processors on which 4 bits are smaller but slower."""

import warnings
from collections.abc import Callable, Collection, Iterable
from functools import cache, reduce
from typing import Any

import torch

MANY_ROWS = 6
BLOCK = 64
HADAMARD = reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 6) / BLOCK**0.5

Track = Callable[[Collection[Any]], Iterable[Any]]
"""Goes through the items, and tells how far it has come."""


class Int8Linear(torch.nn.Module):
    """A linear layer with one scale for each row. Writing a token is bound by memory, so this is what speeds it up."""

    LARGEST_WEIGHT = 127

    def __init__(self, weight: torch.Tensor, scales: torch.Tensor, bias: torch.Tensor | None = None) -> None:
        super().__init__()
        self.weight, self.scales = weight, scales
        self.bias = None if bias is None else bias.float()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs = self._product(_rotated(inputs.reshape(-1, inputs.shape[-1])))
        outputs = outputs.to(inputs.dtype).view(*inputs.shape[:-1], -1)
        return outputs if self.bias is None else outputs + self.bias

    def _product(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.ops.aten._weight_int8pack_mm(rows.bfloat16(), self.weight, self.scales)


class VnniLinear(Int8Linear):
    """With AVX512-VNNI, torch multiplies 8-bit matrices several times faster than floats. Without, far slower."""

    def _product(self, rows: torch.Tensor) -> torch.Tensor:
        if len(rows) < MANY_ROWS:
            return super()._product(rows)
        whole, step = _rounded(rows)
        return torch._int_mm(whole.to(torch.int8), self.weight.T).float().mul_(step).mul_(self.scales)


class Avx2Linear(Int8Linear):
    """Other x86 processors are quick in integers only on weights in FBGEMM's own order, which slows each start."""

    LARGEST_WEIGHT = 64  # they add two products in 16 bits, which larger weights would overflow

    def __init__(self, weight: torch.Tensor, scales: torch.Tensor, bias: torch.Tensor | None = None) -> None:
        zeros = torch.zeros(len(scales), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # deprecated, but what succeeds it is a fifth as fast on AVX2
            weight = torch._make_per_channel_quantized_tensor(weight, scales.double(), zeros, 0)
        super().__init__(torch.ops.quantized.linear_prepack(weight, None), scales, bias)

    def _product(self, rows: torch.Tensor) -> torch.Tensor:
        whole, step = _rounded(rows)
        multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        return multiply(whole, 1.0, 128, self.weight).mul_(step)


@cache
def fastest() -> type[Int8Linear]:
    """The kind of 8-bit layer that is fastest on this processor."""
    if hasattr(torch.cpu, "get_capabilities") and torch.cpu.get_capabilities().get("avx512_vnni"):
        return VnniLinear
    try:
        Avx2Linear(torch.ones(1, BLOCK, dtype=torch.int8), torch.ones(1))(torch.ones(BLOCK))
    except (AttributeError, RuntimeError):  # this processor has no FBGEMM, or this torch no longer has
        return Int8Linear
    return Avx2Linear


def _rounded(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows as whole numbers up to 127, and the scale of each."""
    step = rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-8).div_(127)
    return (rows / step).round_(), step


def _rotated(rows: torch.Tensor) -> torch.Tensor:
    """Spreads a row's few huge values, which would drown the rest in 8 bits. Done to both factors, it cancels out."""
    return (rows.float().reshape(-1, BLOCK) @ HADAMARD).view(rows.shape)


@torch.no_grad()
def quantized(weight: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The weight in 8 bits, and the scale of each row."""
    largest = fastest().LARGEST_WEIGHT
    small, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight), dtype=torch.bfloat16)
    # A few rows at a time stay in the processor's cache.
    for rows, steps, out in zip(map(_rotated, weight.split(64)), scales.split(64), small.split(64), strict=True):
        steps.copy_(rows.abs().amax(dim=1).clamp(min=1e-8) / largest)
        out.copy_((rows / steps[:, None]).round_().clamp_(-largest, largest))
    return small, scales


@torch.no_grad()
def to_int8(network: torch.nn.Module, known: dict[str, torch.Tensor], track: Track = iter) -> torch.nn.Module:
    """Replace the linear layers, and run the rest in float32. Whatever has to be quantized is added to `known`."""
    for name in track([name for name, layer in network.named_modules() if type(layer) is torch.nn.Linear]):
        layer, scales = network.get_submodule(name), f"{name}.scales"
        if layer.in_features % BLOCK == 0:
            if name not in known:
                known[name], known[scales] = quantized(layer.weight)
            network.set_submodule(name, fastest()(known[name], known[scales], layer.bias))
    return network.float()
