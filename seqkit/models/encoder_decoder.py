"""The Transformer translator. Marian, T5 and seqkit's presets are configurations of it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqkit.kernels.attention import CacheScope, Scope, attend, attend_cached
from seqkit.kernels.dropout import Noise
from seqkit.kernels.packed import Packing
from seqkit.layers.cache import LayerCache
from seqkit.layers.linear import Linear
from seqkit.layers.positions import RelativeBias, sinusoids
from seqkit.layers.stack import Attend, Stack, StackConfig


@dataclass(frozen=True, kw_only=True)
class EncoderDecoderConfig:
    encoder: StackConfig
    decoder: StackConfig
    vocabulary_size: int
    max_length: int
    """Tokens in a source or a target, counting the end token."""
    start_id: int
    end_id: int
    banned_ids: tuple[int, ...]
    target_vocabulary_size: int | None = None
    """Set when the decoder has an embedding table of its own."""
    scaled_embedding: bool = True
    relative_buckets: int = 0
    """T5's attention bias takes the place of sinusoids unless this is 0."""
    relative_reach: int = 0
    tied_output: bool = True
    output_bias: bool = False
    output_scale: float = 1.0

    def __post_init__(self) -> None:
        targets = self.target_vocabulary_size or self.vocabulary_size
        if not all(0 < size <= 1_000_000 for size in (self.vocabulary_size, targets)):
            raise ValueError("a vocabulary may have 1 to 1,000,000 tokens")
        if not (
            16 <= self.max_length <= 16_384
            and 0 <= self.relative_buckets <= self.relative_reach * 2 <= 32_768
        ):
            raise ValueError("a model may have 16 to 16,384 positions")
        if not all(0 <= token < targets for token in (self.start_id, self.end_id, *self.banned_ids)):
            raise ValueError("a special token lies outside the vocabulary")


class Sequences(NamedTuple):
    """A packed batch: `tokens` is `(tokens,)`. `noise` is set when training."""

    tokens: Tensor
    packing: Packing
    noise: Noise | None = None

    @staticmethod
    def of(tokens: np.ndarray, lengths: np.ndarray, device: torch.device) -> "Sequences":
        return Sequences(torch.from_numpy(tokens).to(device), Packing.of(lengths, device))


@dataclass(frozen=True)
class DecoderState:
    """A row for each hypothesis. States that descend from one `start` share its memories and caches."""

    memories: list[Tensor]
    caches: list[LayerCache]
    source: CacheScope
    ancestors: Tensor
    """`(hypotheses, tokens so far)` rows of the caches."""

    def select(self, rows: np.ndarray) -> "DecoderState":
        index = torch.from_numpy(rows).to(self.ancestors.device)
        source = CacheScope(
            self.source.rows.index_select(0, index), self.source.counts.index_select(0, index)
        )
        return DecoderState(self.memories, self.caches, source, self.ancestors.index_select(0, index))


class EncoderDecoder(nn.Module):
    """Weights are float32; each call names the type of its activations. Call `initialise` or load weights."""

    sinusoids: Tensor | None

    def __init__(self, config: EncoderDecoderConfig) -> None:
        super().__init__()
        self.config = config
        width, targets = config.encoder.width, config.target_vocabulary_size
        self.source_embedding = nn.Parameter(torch.empty(config.vocabulary_size, width))
        self.target_embedding = (
            nn.Parameter(torch.empty(targets, width)) if targets else self.source_embedding
        )
        self.encoder, self.decoder = Stack(config.encoder), Stack(config.decoder, reads_source=True)
        self.output = Linear(width, len(self.target_embedding), config.output_bias)
        if config.tied_output:
            self.output.weight = self.target_embedding
        buckets, reach = config.relative_buckets, config.relative_reach
        self.encoder_bias = RelativeBias(config.encoder.heads, buckets, reach, False) if buckets else None
        self.decoder_bias = RelativeBias(config.decoder.heads, buckets, reach, True) if buckets else None
        table = None if buckets else sinusoids(config.max_length, width)
        self.register_buffer("sinusoids", table, persistent=False)

    def initialise(self, seed: int) -> None:
        generator = torch.Generator().manual_seed(seed)
        for name, parameter in self.named_parameters():
            if parameter.ndim == 2:
                # Small sublayers start the model close to the identity, which lets it take high rates.
                gain = 1.0 if name.endswith("embedding") else 0.5
                nn.init.normal_(parameter, std=gain * parameter.shape[1] ** -0.5, generator=generator)

    def forward(self, source: Sequences, target: Sequences, dtype: torch.dtype) -> Tensor:
        """`(target tokens, width)` states for `output`. Each target begins with the start token."""
        heads = self.config.decoder.attention
        scope = Scope(target.packing, source.packing)
        attend_source = [
            partial(attend, memory=m, heads=heads, scope=scope) for m in self._encode(source, dtype)
        ]
        attend_self = _self_attention(self.decoder, self.decoder_bias, target.packing, causal=True)
        embedded = self._embed(self.target_embedding, target.tokens, target.packing.positions)
        return self._scale(self.decoder(embedded, dtype, target.noise, attend_self, attend_source))

    def start(self, source: Sequences, dtype: torch.dtype, expected_tokens: int) -> DecoderState:
        """A state with one empty hypothesis for each source, and room for `expected_tokens` in all."""
        heads = self.config.decoder.attention
        memories = self._encode(source, dtype)
        # One block, which goes back to the system whole instead of leaving holes in the heap.
        block = memories[0].new_empty(len(memories), expected_tokens, 2 * heads.inner)
        caches = [LayerCache(rows, heads) for rows in block]
        rows = source.packing.padded_rows()
        return DecoderState(memories, caches, CacheScope(rows, source.packing.lengths), rows[:, :0])

    def step(self, state: DecoderState, tokens: np.ndarray) -> tuple[Tensor, DecoderState]:
        """Feed `(hypotheses,)` tokens. Returns `(hypotheses, vocabulary)` logits and the longer state."""
        heads, device = self.config.decoder.attention, state.ancestors.device
        position, used = state.ancestors.shape[1], state.caches[0].used
        newest = torch.arange(used, used + len(tokens), device=device)
        ancestors = torch.cat([state.ancestors, newest[:, None]], dim=1)
        bias = self.decoder_bias(-position, 0) if self.decoder_bias else None
        scope = CacheScope(ancestors, torch.full_like(newest, position + 1), bias)
        attend_self = [partial(cache.attend, scope=scope) for cache in state.caches]
        attend_source = [
            partial(attend_cached, cache=m, heads=heads, scope=state.source) for m in state.memories
        ]
        embedded = self._embed(self.target_embedding, torch.from_numpy(tokens).to(device), position)
        hidden = self.decoder(embedded, state.memories[0].dtype, None, attend_self, attend_source)
        return self.output(self._scale(hidden)), replace(state, ancestors=ancestors)

    def _encode(self, source: Sequences, dtype: torch.dtype) -> list[Tensor]:
        embedded = self._embed(self.source_embedding, source.tokens, source.packing.positions)
        attend_self = _self_attention(self.encoder, self.encoder_bias, source.packing, causal=False)
        return self.decoder.source_memories(self.encoder(embedded, dtype, source.noise, attend_self))

    def _embed(self, table: Tensor, tokens: Tensor, positions: Tensor | int) -> Tensor:
        embedded = functional.embedding(tokens, table)
        if self.config.scaled_embedding:
            embedded = embedded * table.shape[1] ** 0.5
        return embedded if self.sinusoids is None else embedded + self.sinusoids[positions]

    def _scale(self, hidden: Tensor) -> Tensor:
        return hidden if self.config.output_scale == 1 else hidden * self.config.output_scale


def _self_attention(stack: Stack, bias: RelativeBias | None, packing: Packing, causal: bool) -> list[Attend]:
    scope = Scope(packing, packing, causal, bias(-packing.longest, packing.longest) if bias else None)
    heads = stack.config.attention
    return [lambda projected: attend(projected, projected, heads, scope)] * stack.config.layers
