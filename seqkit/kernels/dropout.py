"""Dropout as a function of a key for each token.

A token's mask does not depend on its batch, thread, rank or device, so a run resumes exactly and
a batch can be cut into pieces without changing the gradient.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seqkit.kernels.cpu.dropout import COLUMN_STRIDE, MIXING_ROUNDS

_COLUMNS_PER_SITE = 1 << 16
HEAD_INPUT, HEAD_OUTPUT = 2000, 2001
"""The sites of a task's head, beyond those of any encoder below it."""


class Noise(NamedTuple):
    """What to drop. `keys` is `(tokens,)` int32; `offset` tells the places in a model apart."""

    keys: Tensor
    rate: float
    offset: int = 0

    def at(self, site: int) -> "Noise":
        """An independent mask for the same tokens."""
        return Noise(self.keys, self.rate, site * _COLUMNS_PER_SITE)

    def of(self, rows: Tensor) -> "Noise":
        """The masks of some of the tokens."""
        return Noise(self.keys[rows], self.rate, self.offset)

    @property
    def threshold(self) -> int:
        return int(self.rate * 2**32) - 2**31

    @property
    def scale(self) -> float:
        return 1 / (1 - self.rate)


def token_keys(seed: int, examples: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """`(tokens,)` int32 keys from each token's example number and position, and a 64-bit seed."""
    bits = ((examples.astype(np.uint64) << np.uint64(20)) + positions.astype(np.uint64)) ^ np.uint64(seed)
    for multiplier in 0xBF58476D1CE4E5B9, 0x94D049BB133111EB:
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(multiplier)
    return (bits >> np.uint64(32)).astype(np.int32)


def dropout(values: Tensor, noise: Noise | None) -> Tensor:
    """Zero a share of `(tokens, width)` values and scale up the rest."""
    if noise is None:
        return values
    columns = torch.arange(values.shape[1], dtype=torch.int32, device=values.device) + noise.offset
    bits = noise.keys[:, None] + columns * COLUMN_STRIDE
    for shift, multiplier in MIXING_ROUNDS:
        bits = (bits ^ (bits >> shift)) * multiplier
    return values * (bits >= noise.threshold) * noise.scale
