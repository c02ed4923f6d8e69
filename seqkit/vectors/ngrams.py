"""Character n-grams (Bojanowski et al. 2017), which give a vector to a word that was never seen."""

import zlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Ngrams:
    shortest: int
    longest: int
    matrix: np.ndarray
    """`(buckets, dim)`. The rows that training never met are zero."""

    def rows(self, word: str) -> list[int]:
        marked = f"<{word}>"
        return [
            zlib.crc32(marked[start : start + length].encode(errors="replace")) % len(self.matrix)
            for length in range(self.shortest, self.longest + 1)
            for start in range(len(marked) - length + 1)
        ]

    def compose(self, word: str, own: np.ndarray | float = 0.0) -> np.ndarray:
        """The vector of a word, given its `own` row if it has one."""
        rows = self.rows(word)
        return (own + self.matrix[rows].sum(axis=0)) / (len(rows) + 1) ** 0.5
