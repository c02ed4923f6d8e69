"""The tagger: word encoders, perhaps a BiLSTM, a score for each tag, and a chain over those."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from seqkit.kernels.dropout import HEAD_OUTPUT, dropout
from seqkit.kernels.packed import Packing
from seqkit.layers.bilstm import BiLSTM
from seqkit.layers.chain import Chain, iob2_moves
from seqkit.layers.output import FloatLinear
from seqkit.layers.sequences import Dropping
from seqkit.models.encoder_stack import EncoderStack

MOST_TAGS = 4096
_LSTM_DIM = 128


@dataclass(frozen=True, kw_only=True)
class TaggerConfig:
    tags: Sequence[str]
    head: Literal["linear", "bilstm"] = "linear"
    crf: bool = False
    context: int = 0
    """Neighbouring sentences of a document are read together, up to this many words."""
    iob2: bool = True
    """Whether only IOB2 sequences may come out. The scheme of an imported model is not known."""

    def __post_init__(self) -> None:
        if not (0 < len(self.tags) <= MOST_TAGS and all(isinstance(tag, str) and tag for tag in self.tags)):
            raise ValueError(f"a tagger may have 1 to {MOST_TAGS:,} tags")
        if not 0 <= self.context <= 4096:
            raise ValueError("the context may have 0 to 4,096 words")


class TaggerModel(nn.Module):
    """Its head starts uninitialised."""

    def __init__(self, config: TaggerConfig, encoders: EncoderStack) -> None:
        super().__init__()
        self.config, self.encoders = config, encoders
        self.lstm = BiLSTM(encoders.dim, _LSTM_DIM) if config.head == "bilstm" else None
        self.output = FloatLinear(2 * _LSTM_DIM if self.lstm else encoders.dim, len(config.tags))
        allowed = iob2_moves(config.tags)
        self.chain = Chain(allowed if config.iob2 else np.ones_like(allowed), config.crf)

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        if self.lstm:
            self.lstm.initialise(generator)
        self.output.weight.normal_(std=0.01, generator=generator)
        # Most words are outside any entity.
        self.output.bias.copy_(torch.tensor([4.0 * (tag == "O") for tag in self.config.tags]))

    def forward(
        self,
        passages: Sequence[Sequence[str]],
        dtype: torch.dtype,
        dropping: Dropping | None = None,
        known: Sequence[Tensor | None] = (),
    ) -> Tensor:
        """Float32 `(words, tags)`."""
        values = self.encoders(passages, dtype, dropping, known)
        packing = Packing.of(np.array([len(words) for words in passages]), values.device)
        noise = dropping and dropping.noise(packing)
        if self.lstm:
            values = self.lstm(values.to(dtype), packing, noise).float()
        return self.output(dropout(values, noise and noise.at(HEAD_OUTPUT)))
