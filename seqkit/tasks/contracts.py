"""What every language model offers, whatever is inside it. No torch."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class LineScore(NamedTuple):
    log_probability: float
    tokens: int
    """How many were predicted."""
    unknown: int
    """Of those, how many lie outside the vocabulary."""


class Filler(NamedTuple):
    text: str
    probability: float


class Predictor(Protocol):
    unit: str
    """What a token is: "word" or "subword"."""

    def log_probabilities(self, lines: Sequence[str]) -> list[LineScore]:
        """For lines that are not blank."""

    def fill(self, gaps: Sequence[tuple[str, str]], top: int) -> list[list[Filler]]:
        """The likeliest tokens between each text before and text after."""
