"""What a translator needs from its tokenizer."""

from collections.abc import Sequence
from typing import Protocol


class PairTokenizer(Protocol):
    """Text to ids and back. Text that looks like a control token, such as `</s>`, is only text."""

    size: int
    end_id: int

    def encode_source(self, lines: Sequence[str]) -> list[list[int]]:
        """The ids of each source line: no start token, and the end token last."""

    def encode_target(self, lines: Sequence[str]) -> list[list[int]]:
        """The ids of each target line: no start token, and the end token last."""

    def decode(self, ids: Sequence[Sequence[int]]) -> list[str]:
        """Target text for each row, without special tokens or ids beyond the vocabulary."""
