"""8-bit weights, for the many processors on which 4 bits are smaller but slower."""

import torch

# With these instructions torch multiplies 8-bit matrices several times faster than floats, and without them far slower.
FAST_INTEGERS = hasattr(torch.cpu, "get_capabilities") and torch.cpu.get_capabilities().get("avx512_vnni", False)
MANY_ROWS = 6
FINE = 254  # steps of the remainder in one coarse step


class Int8Linear(torch.nn.Module):
    """A linear layer with one scale for each row. Writing a token is bound by memory, so this is what speeds it up."""

    def __init__(self, weight: torch.Tensor, scales: torch.Tensor, bias: torch.Tensor | None = None) -> None:
        super().__init__()
        self.weight, self.scales = weight, scales
        self.bias = None if bias is None else bias.float()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        flat = inputs.reshape(-1, inputs.shape[-1])
        if FAST_INTEGERS and len(flat) >= MANY_ROWS:
            outputs = self._in_integers(flat.float())
        else:
            outputs = torch.ops.aten._weight_int8pack_mm(flat.bfloat16().contiguous(), self.weight, self.scales)
        outputs = outputs.to(inputs.dtype).view(*inputs.shape[:-1], -1)
        return outputs if self.bias is None else outputs + self.bias

    def _in_integers(self, rows: torch.Tensor) -> torch.Tensor:
        """Each row is split into 8 coarse bits and 8 fine ones. With 8 alone, its few huge values drown the rest."""
        step = rows.abs().amax(dim=1, keepdim=True).clamp(min=1e-8) / 127
        scaled = rows / step
        rounded = scaled.round()
        both = torch.cat([rounded, ((scaled - rounded) * FINE).round_()]).to(torch.int8)
        coarse, fine = torch._int_mm(both, self.weight.T).float().chunk(2)
        return coarse.add_(fine, alpha=1 / FINE).mul_(step).mul_(self.scales)


@torch.no_grad()
def quantized(weight: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The 8-bit weight, and its scales."""
    scales = (weight.abs().amax(dim=1).float().clamp(min=1e-8) / 127).bfloat16()
    small = torch.empty(weight.shape, dtype=torch.int8)
    # A few rows at a time stay in the processor's cache.
    for rows, steps, out in zip(weight.split(64), scales.split(64), small.split(64), strict=True):
        out.copy_((rows / steps.float()[:, None]).round_().clamp_(-127, 127))
    return small, scales


@torch.no_grad()
def to_int8(network: torch.nn.Module, known: dict[str, torch.Tensor]) -> torch.nn.Module:
    """Replace the linear layers, and run the rest in float32. Whatever has to be quantized is added to `known`."""
    for name in [name for name, layer in network.named_modules() if type(layer) is torch.nn.Linear]:
        layer, scales = network.get_submodule(name), f"{name}.scales"
        if layer.in_features % 32 == 0:
            if name not in known:
                known[name], known[scales] = quantized(layer.weight)
            network.set_submodule(name, Int8Linear(known[name], known[scales], layer.bias))
    return network.float()
