"""The learned mix of a contextual model's layers (Peters et al. 2018)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class ScalarMix(nn.Module):
    """`gamma * sum_j softmax(s)_j * h_j`. It starts as the mean of the layers."""

    def __init__(self, depth: int) -> None:
        super().__init__()
        self.scores = nn.Parameter(torch.zeros(depth))
        self.gamma = nn.Parameter(torch.ones(()))

    def forward(self, layers: Sequence[Tensor]) -> Tensor:
        """From `depth` tensors of `(words, dim)` to one."""
        weights = self.gamma * self.scores.softmax(0)
        return torch.stack([weight * layer for weight, layer in zip(weights, layers, strict=True)]).sum(0)
