"""Settings for training ELMo."""

from dataclasses import dataclass
from typing import Annotated, Literal

from seqkit.settings.base import Range
from seqkit.settings.language import LanguageTraining


@dataclass(frozen=True, kw_only=True)
class ELMo(LanguageTraining):
    """Train ELMo, a forward and a backward LSTM language model, on text, a line at a time.

    An ELMo --base keeps its own shape and vocabulary.
    """

    inputs: Literal["both", "words", "characters"] | None = None
    """A token's vector: its word's own, a CNN's over its spelling, or their sum. Default: both."""
    dim: Annotated[int | None, Range(1, 4096)] = None
    """Width of each direction's inputs and outputs, fastest as a multiple of 16. Default: 128."""
    cells: Annotated[int | None, Range(1, 16_384)] = None
    """Cells in each LSTM layer, fastest as a multiple of 16. Default: 4 times --dim."""
    layers: Annotated[int | None, Range(1, 16)] = None
    """LSTM layers in each direction. Default: 2."""
    tokenizer: Literal["punctuation", "whitespace", "chinese"] | None = None
    """punctuation, the default, gives words and each other symbol; whitespace suits text that is split."""
    lowercase: bool = False
    """Fold case, in training and in use."""
    min_count: Annotated[int | None, Range(1, 10**12)] = None
    """Rarer words are predicted as one unknown word. Default: 2."""
    vocabulary_size: Annotated[int | None, Range(2, 1_000_000)] = None
    """Most words to predict. Default: 50,000."""
