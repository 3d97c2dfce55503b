"""8-bit weights, for the many processors on which 4 bits are smaller but slower."""

from functools import reduce

import torch

MANY_ROWS = 6
BLOCK = 64
HADAMARD = reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 6) / BLOCK**0.5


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
    """Older processors are quick in integers only on weights in oneDNN's own order, which costs time at each start."""

    LARGEST_WEIGHT = 64  # they add two products in 16 bits, which larger weights would overflow

    def __init__(self, weight: torch.Tensor, scales: torch.Tensor, bias: torch.Tensor | None = None) -> None:
        super().__init__(torch.ops.onednn.qlinear_prepack(weight, None), scales.float(), bias)
        self._zeros = torch.zeros(len(scales), dtype=torch.long)

    def _product(self, rows: torch.Tensor) -> torch.Tensor:
        whole, step = _rounded(rows)
        inputs, weights = (whole.add_(128).to(torch.uint8), 1.0, 128), (self.weight, self.scales, self._zeros)
        outputs = torch.ops.onednn.qlinear_pointwise(*inputs, *weights, None, 1.0, 0, torch.float32, "none", [], "")
        return outputs.mul_(step)


def fastest() -> type[Int8Linear]:
    has = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    if has.get("avx512_vnni"):
        return VnniLinear
    return Avx2Linear if has.get("avx2") and torch.backends.mkldnn.is_available() else Int8Linear


def _rounded(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    step = rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-8).div_(127)
    return (rows / step).round_(), step


def _rotated(rows: torch.Tensor) -> torch.Tensor:
    """Spreads a row's few huge values, which would drown the rest in 8 bits. Done to both factors, it cancels out."""
    return (rows.float().reshape(-1, BLOCK) @ HADAMARD).view(rows.shape)


@torch.no_grad()
def quantized(weight: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The 8-bit weight, and its scales."""
    largest = fastest().LARGEST_WEIGHT
    small, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight), dtype=torch.bfloat16)
    # A few rows at a time stay in the processor's cache.
    for rows, steps, out in zip(map(_rotated, weight.split(64)), scales.split(64), small.split(64), strict=True):
        steps.copy_(rows.abs().amax(dim=1).clamp(min=1e-8) / largest)
        out.copy_((rows / steps[:, None]).round_().clamp_(-largest, largest))
    return small, scales


@torch.no_grad()
def to_int8(network: torch.nn.Module, known: dict[str, torch.Tensor]) -> torch.nn.Module:
    """Replace the linear layers, and run the rest in float32. Whatever has to be quantized is added to `known`."""
    for name in [name for name, layer in network.named_modules() if type(layer) is torch.nn.Linear]:
        layer, scales = network.get_submodule(name), f"{name}.scales"
        if layer.in_features % BLOCK == 0:
            if name not in known:
                known[name], known[scales] = quantized(layer.weight)
            network.set_submodule(name, fastest()(known[name], known[scales], layer.bias))
    return network.float()
