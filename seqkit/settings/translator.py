"""Settings of `seqkit train translator`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from seqkit.settings.base import INCIDENTAL, Range
from seqkit.settings.groups import Parallel
from seqkit.settings.training import NeuralTraining


@dataclass(frozen=True, kw_only=True)
class Translator(Parallel, NeuralTraining):
    """Train a Transformer translator.

    --train and --valid each take SOURCE TARGET, or one TSV, CSV or JSONL file.
    """

    base: Annotated[Sequence[str | Path], INCIDENTAL] = field(default_factory=list)
    """Any of: word vectors for the embeddings, a masked LM for the encoder, and ELMo to read the source."""
    preset: Literal["auto", "tiny", "small", "base", "big"] = "auto"
    """Size of the model. auto suits the amount of data."""
    vocabulary_size: Annotated[int | None, Range(1, 1_000_000)] = None
    """Subwords in the vocabulary that both languages share. Default: suits the amount of data."""
    max_length: Annotated[int, Range(2, 16_384)] = 256
    """Most subwords in a sentence. Longer training pairs are dropped and counted."""
    label_smoothing: Annotated[float, Range(0, 0.99)] = 0.1
    """Share of the target probability that is spread over the whole vocabulary."""
