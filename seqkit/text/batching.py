"""Grouping examples into packed batches by their token counts."""

from collections.abc import Sequence

import numpy as np


def token_batches(lengths: np.ndarray, budget: int, rng: np.random.Generator) -> Sequence[np.ndarray]:
    """One shuffled epoch of index arrays, each of at most `budget` tokens or a single longer example.

    Packed batches have no padding, so there is nothing to gain from grouping similar lengths.
    """
    return _fill(rng.permutation(len(lengths)), lengths, budget, len(lengths))


def sorted_batches(lengths: np.ndarray | Sequence[int], max_tokens: int, max_items: int) -> list[np.ndarray]:
    """Index arrays for prediction, longest first, so that the rows of a batch finish at about one time."""
    lengths = np.asarray(lengths, dtype=np.int64)
    return _fill(np.argsort(-lengths, kind="stable"), lengths, max_tokens, max_items)


def in_order(lengths: np.ndarray | Sequence[int], budget: int) -> list[np.ndarray]:
    """Runs of neighbouring indices, each of at most `budget` tokens or a single longer item."""
    return _fill(np.arange(len(lengths)), np.asarray(lengths, dtype=np.int64), budget, len(lengths))


def _fill(order: np.ndarray, lengths: np.ndarray, max_tokens: int, max_items: int) -> list[np.ndarray]:
    totals = np.cumsum(lengths[order], dtype=np.int64)
    batches = []
    start = taken = 0
    while start < len(order):
        fitting = int(totals.searchsorted(taken + max_tokens, side="right"))
        end = max(start + 1, min(fitting, start + max_items))
        batches.append(order[start:end])
        start, taken = end, totals[end - 1]
    return batches
