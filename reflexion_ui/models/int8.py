"""8-bit weights, for the many processors on which 4 bits are smaller but slower."""

from functools import reduce

import torch

# With these instructions torch multiplies 8-bit matrices several times faster than floats, and without them far slower.
FAST_INTEGERS = hasattr(torch.cpu, "get_capabilities") and torch.cpu.get_capabilities().get("avx512_vnni", False)
MANY_ROWS = 6
BLOCK = 64
HADAMARD = reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 6) / BLOCK**0.5


class Int8Linear(torch.nn.Module):
    """A linear layer with one scale for each row. Writing a token is bound by memory, so this is what speeds it up."""

    def __init__(self, weight: torch.Tensor, scales: torch.Tensor, bias: torch.Tensor | None = None) -> None:
        super().__init__()
        self.weight, self.scales = weight, scales
        self.bias = None if bias is None else bias.float()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = _rotated(inputs.reshape(-1, inputs.shape[-1]))
        if FAST_INTEGERS and len(rows) >= MANY_ROWS:
            outputs = self._in_integers(rows)
        else:
            outputs = torch.ops.aten._weight_int8pack_mm(rows.bfloat16(), self.weight, self.scales)
        outputs = outputs.to(inputs.dtype).view(*inputs.shape[:-1], -1)
        return outputs if self.bias is None else outputs + self.bias

    def _in_integers(self, rows: torch.Tensor) -> torch.Tensor:
        step = rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-8).div_(127)
        return torch._int_mm((rows / step).round_().to(torch.int8), self.weight.T).float().mul_(step).mul_(self.scales)


def _rotated(rows: torch.Tensor) -> torch.Tensor:
    """Spreads a row's few huge values, which would drown the rest in 8 bits. Done to both factors, it cancels out."""
    return (rows.float().reshape(-1, BLOCK) @ HADAMARD).view(rows.shape)


@torch.no_grad()
def quantized(weight: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The 8-bit weight, and its scales."""
    small, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight), dtype=torch.bfloat16)
    # A few rows at a time stay in the processor's cache.
    for rows, steps, out in zip(map(_rotated, weight.split(64)), scales.split(64), small.split(64), strict=True):
        steps.copy_(rows.abs().amax(dim=1).clamp(min=1e-8) / 127)
        out.copy_((rows / steps[:, None]).round_().clamp_(-127, 127))
    return small, scales


@torch.no_grad()
def to_int8(network: torch.nn.Module, known: dict[str, torch.Tensor]) -> torch.nn.Module:
    """Replace the linear layers, and run the rest in float32. Whatever has to be quantized is added to `known`."""
    for name in [name for name, layer in network.named_modules() if type(layer) is torch.nn.Linear]:
        layer, scales = network.get_submodule(name), f"{name}.scales"
        if layer.in_features % BLOCK == 0:
            if name not in known:
                known[name], known[scales] = quantized(layer.weight)
            network.set_submodule(name, Int8Linear(known[name], known[scales], layer.bias))
    return network.float()
