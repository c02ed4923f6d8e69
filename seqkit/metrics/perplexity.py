"""A perplexity, with what it was counted over."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Perplexity:
    perplexity: float
    unit: str
    """Figures can be compared only between models that predict the same tokens."""
    tokens: int
    unknown: int
    """Tokens outside the vocabulary. Each is predicted as the one unknown token."""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        counts = f"{self.tokens:,} predicted; {self.unknown:,} unknown"
        return f"perplexity {self.perplexity:.1f} per {self.unit}  ({counts})"
