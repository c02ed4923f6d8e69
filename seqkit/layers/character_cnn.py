"""A word's vector from its spelling: convolutions over UTF-8 bytes, then highways (Kim et al. 2016)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqkit.layers.linear import Linear

LINE_START, LINE_END = (256,), (257,)
"""The spellings of the two ends of a line, which no text has."""
_WORD_START, _WORD_END, _PADDING = 258, 259, 260

_WORDS_AT_ONCE = 256
# oneDNN compiles a product for each number of rows. Rounding up keeps them few enough to stay cached.
_WORD_MULTIPLE, _LENGTH_MULTIPLE = 64, 4


@dataclass(frozen=True)
class CharacterConfig:
    dim: int = 16
    filters: Sequence[Sequence[int]] = ((2, 32), (3, 64), (4, 64), (5, 96))
    """The width and the number of each kind."""
    highways: int = 1
    activation: Literal["relu", "tanh"] = "relu"
    length: int = 50
    """Bytes read of each word, counting the two marks around it."""

    def __post_init__(self) -> None:
        if self.length < max(3, *(width for width, _ in self.filters)):
            raise ValueError("the length, or max_characters_per_token, is too small")


class CharacterCNN(nn.Module):
    """It starts uninitialised."""

    def __init__(self, config: CharacterConfig, dim: int) -> None:
        super().__init__()
        self.config = config
        features = sum(count for _, count in config.filters)
        self.characters = nn.Parameter(torch.empty(_PADDING + 1, config.dim))
        self.filters = nn.ModuleList(Linear(width * config.dim, n, bias=True) for width, n in config.filters)
        # The first half of a highway's outputs is the transform, and the second its gate.
        self.blocks = nn.ModuleList(Linear(features, 2 * features, bias=True) for _ in range(config.highways))
        self.projection = Linear(features, dim, bias=True)

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        self.characters.normal_(std=0.5, generator=generator)
        for layer in self.modules():
            if isinstance(layer, Linear):
                layer.weight.normal_(std=layer.weight.shape[1] ** -0.5, generator=generator)
        self.projection.weight.mul_(0.3)

    def forward(self, spellings: Sequence[Sequence[int]], dtype: torch.dtype) -> Tensor:
        """`(words, dim)` for words given as bytes. Those of like length go together, to save on padding."""
        order = np.argsort([len(spelling) for spelling in spellings], kind="stable")
        groups = np.split(order, range(_WORDS_AT_ONCE, len(order), _WORDS_AT_ONCE))
        vectors = torch.cat([self._encode([spellings[word] for word in group], dtype) for group in groups])
        return vectors.index_select(0, torch.from_numpy(order.argsort()).to(vectors.device))

    def _encode(self, spellings: list[Sequence[int]], dtype: torch.dtype) -> Tensor:
        letters = functional.embedding(self._codes(spellings), self.characters).to(dtype)
        pooled = []
        for (width, _), filters in zip(self.config.filters, self.filters, strict=True):
            places = len(letters) - width + 1
            windows = torch.cat([letters[shift : shift + places] for shift in range(width)], 2)
            pooled.append(filters(windows.flatten(0, 1)).unflatten(0, (places, -1)).max(0).values)
        values = getattr(torch, self.config.activation)(torch.cat(pooled, 1))
        for highway in self.blocks:
            transform, gate = highway(values).chunk(2, 1)
            values = values.lerp(transform.relu(), gate.sigmoid())
        return self.projection(values)[: len(spellings)]

    def _codes(self, spellings: list[Sequence[int]]) -> Tensor:
        """`(places, words)`. Once the widest filter has seen padding alone, more of it changes no maximum."""
        needed = max(map(len, spellings)) + 2 + max(width for width, _ in self.config.filters)
        length = min(self.config.length, needed + -needed % _LENGTH_MULTIPLE)
        codes = np.full((len(spellings) + -len(spellings) % _WORD_MULTIPLE, length), _PADDING)
        for row, spelling in zip(codes, spellings, strict=False):
            marked = (_WORD_START, *spelling[: length - 2], _WORD_END)
            row[: len(marked)] = marked
        return torch.from_numpy(codes.T.copy()).to(self.characters.device)
