"""LoRA (Hu et al. 2021): a frozen matrix, and a learnt change to it of low rank."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqkit.layers.linear import Linear, Model

# The change is scaled by this over the rank, so that the rank hardly moves the best learning rate.
_ALPHA = 32


class LowRankChange(nn.Module):
    def __init__(self, base: Linear, rank: int, generator: torch.Generator) -> None:
        super().__init__()
        outputs, inputs = base.weight.shape
        self.base = base
        self.down = nn.Parameter(torch.randn(rank, inputs, generator=generator) * inputs**-0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        # In units of the matrix's own entries, whose size differs a hundredfold within and between families.
        self.scale = _ALPHA / rank * typical_entry(base.weight) * inputs**0.5

    def forward(self, values: Tensor) -> Tensor:
        narrow = functional.linear(values, self.down.to(values.dtype))
        return torch.addmm(self.base(values), narrow, self.up.to(values.dtype).T, alpha=self.scale)

    @torch.no_grad()
    def merged(self) -> Linear:
        layer = Linear(0, 0, bias=False)
        layer.weight = nn.Parameter(torch.addmm(self.base.weight, self.up, self.down, alpha=self.scale))
        layer.bias = self.base.bias
        return layer


def typical_entry(tensor: Tensor) -> float:
    """The root mean square."""
    return float(torch.linalg.vector_norm(tensor.detach())) / tensor.numel() ** 0.5


def add_lora(model: nn.Module, rank: int, seed: int) -> None:
    """Freeze the model, and give every matrix in its blocks a change, which starts at zero."""
    model.requires_grad_(False)
    generator = torch.Generator().manual_seed(seed)
    for name, layer in list(model.named_modules()):
        if isinstance(layer, Linear) and ".blocks." in name:
            model.set_submodule(name, LowRankChange(layer, rank, generator))


def merge_lora(model: Model) -> Model:
    """The plain model that computes the same. It shares with `model` the weights that have no change."""
    merged = {id(layer): layer.merged() for layer in model.modules() if isinstance(layer, LowRankChange)}
    if not merged:
        return model
    return copy.deepcopy(model, {id(parameter): parameter for parameter in model.parameters()} | merged)
