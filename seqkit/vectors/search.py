"""Exact search for the best rows of a matrix, many queries at a time."""

from collections.abc import Callable, Sequence

import numpy as np

# Scores held at once: enough for fast products, few enough to stay near the cache.
_SCORES, _FEWEST_QUERIES = 1 << 22, 64
# As in gensim. It keeps 3CosMul from dividing by zero.
_EPSILON = 1e-6

Scorer = Callable[[np.ndarray], np.ndarray]
"""From a block of queries to `(queries, rows)` scores, higher being better."""


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scaled to length 1 along the last axis. Zero vectors stay zero."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)


def analogy_scorer(units: np.ndarray, method: str) -> Scorer:
    """For `(queries, 3, dim)` unit vectors of a, b and c: 3CosAdd, or 3CosMul (Levy and Goldberg 2014)."""

    def add(queries: np.ndarray) -> np.ndarray:
        return unit(queries[:, 1] - queries[:, 0] + queries[:, 2]) @ units.T

    def multiply(queries: np.ndarray) -> np.ndarray:
        a, b, c = ((1 + queries[:, place] @ units.T) / 2 for place in range(3))
        return b * c / (a + _EPSILON)

    return {"add": add, "mul": multiply}[method]


def best_rows(
    scorer: Scorer, rows: int, queries: np.ndarray, excluded: Sequence[Sequence[int]], top: int
) -> tuple[np.ndarray, np.ndarray]:
    """`(queries, top)` rows, best first, and their scores. A query's `excluded` rows score minus infinity."""
    top, size = min(top, rows), max(_FEWEST_QUERIES, _SCORES // max(1, rows))
    best, best_scores = np.empty((len(queries), top), np.int64), np.empty((len(queries), top), np.float32)
    for start in range(0, len(queries) if top else 0, size):
        block = slice(start, start + size)
        scores = scorer(queries[block])
        for query_scores, left_out in zip(scores, excluded[block], strict=True):
            query_scores[left_out] = -np.inf
        found = scores.argmax(axis=1)[:, None] if top == 1 else np.sort(scores.argpartition(-top)[:, -top:])
        scores = np.take_along_axis(scores, found, axis=1)
        order = np.argsort(-scores, kind="stable")
        best[block], best_scores[block] = (
            np.take_along_axis(part, order, axis=1) for part in (found, scores)
        )
    return best, best_scores
