"""Turning static vectors into the first embeddings of another model."""

import numpy as np


def adapt_vectors(matrix: np.ndarray, found: np.ndarray, width: int, std: float) -> np.ndarray:
    """`(tokens, dim)` to `(tokens, width)`, with entries of size `std`. Rows not `found` are zero.

    Wider vectors keep their principal components. Narrower ones are turned into the wider space, which
    keeps their angles.
    """
    known = matrix[found] - matrix[found].mean(axis=0) if found.any() else matrix[found]
    if matrix.shape[1] > width:
        known = known @ np.linalg.eigh(known.T @ known)[1][:, -width:]
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(width, known.shape[1])))[0]
    lengths = np.linalg.norm(known, axis=1, keepdims=True).clip(1e-12)
    adapted = np.zeros((len(matrix), width), np.float32)
    adapted[found] = (known / lengths * std * width**0.5) @ turn.T
    return adapted
