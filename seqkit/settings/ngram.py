"""Settings for the n-gram model."""

from dataclasses import dataclass
from typing import Annotated, Literal

from seqkit.errors import InputError
from seqkit.settings.base import INCIDENTAL, Range
from seqkit.settings.training import DURATIONS, Training


@dataclass(frozen=True, kw_only=True)
class Ngram(Training):
    """Count an interpolated Kneser-Ney n-gram model, the baseline for the other language models."""

    order: Annotated[int, Range(1, 16)] = 5
    """Tokens in the longest n-gram."""
    tokenizer: Literal["punctuation", "whitespace", "chinese", "pieces"] = "punctuation"
    """punctuation gives words and each other symbol; whitespace suits text that is split; pieces are the
    subwords that GPT learns from the same text."""
    lowercase: bool = False
    """Fold case, in training and in use."""
    min_count: Annotated[int | None, Range(1, 10**12)] = None
    """Rarer words are predicted as one unknown word. Default: 2."""
    vocabulary_size: Annotated[int | None, Range(2, 100_000_000)] = None
    """Most words to predict, or pieces to learn. Default: 50,000 words or 8,000 pieces."""
    memory: Annotated[int, Range(1, 10**8), INCIDENTAL] = 4000
    """Memory budget in MB. Counting is in memory, and a text that may need more is refused."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in DURATIONS:
            if getattr(self, name) is not None:
                raise InputError(f"An n-gram model is counted in one pass. Leave out --{name}.")
        if self.tokenizer == "pieces" and self.min_count:
            raise InputError("Every piece is in the vocabulary. Leave out --min-count.")
