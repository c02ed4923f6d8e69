"""Numbering and counting the n-grams of sequences of integers, with no Python object for an n-gram."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

_SYMBOL_BITS = 32


class Runs(NamedTuple):
    """Sequences laid end to end."""

    symbols: np.ndarray
    """`(positions,)`. No n-gram holds a negative symbol."""
    lengths: np.ndarray
    """`(sequences,)`"""

    def separated(self) -> tuple[np.ndarray, np.ndarray]:
        """The symbols with -1 after each sequence, and the sequence that each position belongs to."""
        owners = np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths + 1)
        return np.insert(self.symbols.astype(np.int64), np.cumsum(self.lengths), -1), owners


class NgramIndex:
    """A trie. An n-gram's key joins the rank of its prefix with its last symbol.

    Columns go by length, from `shortest` on, and then by key.
    """

    def __init__(self, levels: Sequence[np.ndarray], shortest: int) -> None:
        self.levels = list(levels)
        """The sorted keys of the n-grams of each length, from 1."""
        self._shortest = shortest
        sizes = [len(keys) * (length >= shortest) for length, keys in enumerate(levels, 1)]
        self._offsets = np.cumsum([0, *sizes])

    @classmethod
    def learn(cls, runs: Runs, repeats: np.ndarray, shortest: int, longest: int, min_count: int) -> Self:
        """Index what occurs `min_count` times, if each sequence occurs as often as `repeats` says."""
        symbols, owners = runs.separated()
        ends, ranks = np.arange(len(symbols)), np.zeros(len(symbols), np.int64)
        levels = []
        for _ in range(longest):
            ends, keys = _extended(symbols, ends, ranks)
            distinct, ranks = np.unique(keys, return_inverse=True)
            kept = np.bincount(ranks, repeats[owners[ends]]) >= min_count
            levels.append(distinct[kept])
            ends, ranks = ends[kept[ranks]] + 1, (np.cumsum(kept) - 1)[ranks[kept[ranks]]]
        return cls(levels, shortest)

    def __len__(self) -> int:
        return int(self._offsets[-1])

    def count(self, runs: Runs) -> csr_array:
        """`(sequences, columns)`: how often each known n-gram occurs."""
        symbols, owners = runs.separated()
        ends, ranks = np.arange(len(symbols)), np.zeros(len(symbols), np.int64)
        rows, columns = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)]
        for length, level in enumerate(self.levels, 1):
            if not len(level):
                break
            ends, keys = _extended(symbols, ends, ranks)
            # Searching in sorted order misses the cache far less.
            order = np.argsort(keys)
            ends, keys = ends[order], keys[order]
            ranks = np.searchsorted(level, keys).clip(max=len(level) - 1)
            known = level[ranks] == keys
            ends, ranks = ends[known] + 1, ranks[known]
            if length >= self._shortest:
                rows.append(owners[ends])
                columns.append((ranks + self._offsets[length - 1]).astype(np.int32))
        cells = np.concatenate(rows), np.concatenate(columns)
        return csr_array((np.ones(len(cells[0]), np.float32), cells), (len(runs.lengths), len(self)))

    def is_whole(self, symbols: int) -> bool:
        """Whether the keys are sorted, have a prefix each, and hold only symbols below `symbols`."""
        prefixes = 1
        for level in self.levels:
            if level.dtype != np.int64 or level.ndim != 1 or (np.diff(level, prepend=-1) <= 0).any():
                return False
            ranks, last = np.divmod(level, 1 << _SYMBOL_BITS)
            if (ranks >= prefixes).any() or (last >= symbols).any():
                return False
            prefixes = len(level)
        return True

    def spellings(self) -> Iterator[np.ndarray]:
        """The symbols of every column: `(n-grams, length)` for each length in turn."""
        symbols = np.zeros((1, 0), np.int64)
        for length, level in enumerate(self.levels, 1):
            prefixes, last = np.divmod(level, 1 << _SYMBOL_BITS)
            symbols = np.column_stack([symbols[prefixes], last])
            if length >= self._shortest:
                yield symbols


def _extended(symbols: np.ndarray, ends: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the prefixes that stop before `ends`, those that go on, and their keys with one more symbol."""
    last = symbols[ends]
    goes_on = last >= 0
    return ends[goes_on], (ranks << _SYMBOL_BITS | last)[goes_on]
