"""8-bit weights, for the many processors on which 4 bits are smaller but slower."""

import torch


class Int8Linear(torch.nn.Module):
    """A linear layer with one scale for each row. Writing a token is bound by memory, so this is what speeds it up."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None = None) -> None:
        super().__init__()
        self.scales = (weight.abs().amax(dim=1).float().clamp(min=1e-8) / 127).bfloat16()
        self.weight = torch.empty(weight.shape, dtype=torch.int8)
        # A few rows at a time stay in the processor's cache.
        for rows, scales, out in zip(weight.split(64), self.scales.split(64), self.weight.split(64), strict=True):
            out.copy_((rows / scales.float()[:, None]).round_().clamp_(-127, 127))
        self.bias = None if bias is None else bias.float()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        flat = inputs.reshape(-1, inputs.shape[-1]).bfloat16().contiguous()
        outputs = torch.ops.aten._weight_int8pack_mm(flat, self.weight, self.scales)
        outputs = outputs.to(inputs.dtype).view(*inputs.shape[:-1], -1)
        return outputs if self.bias is None else outputs + self.bias


@torch.no_grad()
def to_int8(network: torch.nn.Module) -> torch.nn.Module:
    """Replace the linear layers, and run the rest in float32."""
    for parent in [module for module in network.modules() if any(module.children())]:
        for name, layer in parent.named_children():
            if type(layer) is torch.nn.Linear and layer.in_features % 32 == 0:
                setattr(parent, name, Int8Linear(layer.weight, layer.bias))
    return network.float()
