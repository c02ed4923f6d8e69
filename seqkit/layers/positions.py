"""Telling a Transformer where tokens are."""

import math

import torch
from torch import Tensor, nn


def sinusoids(length: int, width: int, fairseq: bool = False) -> Tensor:
    """`(length, width)`: all the sines, then all the cosines, as Marian has them.

    fairseq counts positions from 2, and its slowest frequency is exactly 1 / 10,000.
    """
    first, span = (2, width - 2) if fairseq else (0, width)
    frequencies = 10_000 ** -(torch.arange(0, width, 2, dtype=torch.float64) / span)
    angles = torch.arange(first, first + length)[:, None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], dim=1)[:, :width].float()


class RelativeBias(nn.Module):
    """T5's attention bias: a learned number for each head and each bucket of distances."""

    buckets: Tensor

    def __init__(self, heads: int, bucket_count: int, reach: int, causal: bool) -> None:
        super().__init__()
        self.reach = reach
        self.table = nn.Parameter(torch.zeros(bucket_count, heads))
        distances = torch.arange(-reach, reach + 1)
        per_side = bucket_count if causal else bucket_count // 2
        gaps = (-distances).clamp(min=0) if causal else distances.abs()
        # Half of a side's buckets hold one distance each; the rest widen logarithmically.
        exact = per_side // 2
        spread = (gaps.clamp(min=exact) / exact).log() / math.log(reach / exact) * (per_side - exact)
        buckets = torch.where(gaps < exact, gaps, (exact + spread.long()).clamp(max=per_side - 1))
        if not causal:
            buckets += per_side * (distances > 0)
        self.register_buffer("buckets", buckets, persistent=False)

    def forward(self, first: int, last: int) -> Tensor:
        """`(heads, last - first + 1)` for that range of key position minus query position."""
        distances = torch.arange(first, last + 1, device=self.table.device).clamp(-self.reach, self.reach)
        return self.table[self.buckets[distances + self.reach]].T.contiguous()


class DistanceBias(nn.Module):
    """A fixed attention bias towards near tokens, which a small model would be slow to learn.

    Heads come in pairs, centred on the previous and the next token. Each pair reaches further than the last.
    """

    steepness: Tensor
    centres: Tensor

    def __init__(self, heads: int) -> None:
        super().__init__()
        numbers = torch.arange(heads)[:, None]
        self.register_buffer("steepness", 2.0 / (1 + numbers // 2) ** 2, persistent=False)
        self.register_buffer("centres", 2 * (numbers % 2) - 1, persistent=False)

    def forward(self, first: int, last: int) -> Tensor:
        """As `RelativeBias.forward`."""
        distances = torch.arange(first, last + 1, device=self.centres.device)
        return -self.steepness * (distances - self.centres).abs().log1p()
