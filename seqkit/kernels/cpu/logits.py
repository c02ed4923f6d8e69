"""Passes over rows of logits: the smoothed loss with its gradient, and the best tokens."""

import numpy as np

from seqkit.kernels.cpu.jit import kernel
from seqkit.kernels.cpu.simd import (
    LANES,
    any_above,
    exp,
    largest,
    load,
    load_first,
    maximum,
    splat,
    store,
    store_first,
    total,
)


@kernel
def _read_row(logits: np.ndarray, row: int, values: np.ndarray) -> tuple[np.float32, np.float32]:
    """Copy a row into `values`, padded with minus infinity, and return its maximum and its sum."""
    whole, rest = logits.shape[1] // LANES * LANES, logits.shape[1] % LANES
    peaks, sums = load_first(logits, (row, whole), rest, -np.inf), load_first(logits, (row, whole), rest, 0)
    store(values, whole, peaks)
    for column in range(0, whole, LANES):
        value = load(logits, (row, column))
        store(values, column, value)
        peaks = maximum(peaks, value)
        sums += value
    return largest(peaks), total(sums)


@kernel
def loss_and_gradient(logits: np.ndarray, labels: np.ndarray, smoothing: float) -> float:
    """Return the summed loss and overwrite `logits` with its gradient. Negative labels count for nothing."""
    size = logits.shape[1]
    whole, rest = size // LANES * LANES, size % LANES
    values = np.empty(whole + LANES, np.float32)
    floor = np.float32(smoothing / size)
    loss = 0.0
    for row, label in enumerate(labels):
        if label < 0:
            logits[row] = 0
            continue
        peak, summed = _read_row(logits, row, values)
        loss -= (1 - smoothing) * values[label] + floor * summed
        sums = splat(0)
        for column in range(0, len(values), LANES):
            value = exp(load(values, column) - peak)
            store(values, column, value)
            sums += value
        mass = total(sums)
        loss += peak + np.log(mass)
        values[label] -= (1 - smoothing) * mass
        inverse = np.float32(1) / mass
        for column in range(0, whole, LANES):
            store(logits, (row, column), load(values, column) * inverse - floor)
        store_first(logits, (row, whole), rest, load(values, whole) * inverse - floor)
    return loss


@kernel
def best_tokens(
    logits: np.ndarray, banned: np.ndarray, best: np.ndarray, tokens: np.ndarray, normalisers: np.ndarray
) -> None:
    """Fill `normalisers`, and insert each row's highest logits into `best`, which starts at -inf."""
    values = np.empty(logits.shape[1] // LANES * LANES + LANES, np.float32)
    last = best.shape[1] - 1
    for row in range(len(logits)):
        peak, _ = _read_row(logits, row, values)
        sums = splat(0)
        for column in range(0, len(values), LANES):
            sums += exp(load(values, column) - peak)
        normalisers[row] = peak + np.log(total(sums))
        for token in banned[row]:
            if token >= 0:
                values[token] = -np.inf
        bound = best[row, last]
        for column in range(0, len(values), LANES):
            if not any_above(load(values, column), bound):
                continue
            for token in range(column, column + LANES):
                if values[token] > bound:
                    place = last
                    while place and best[row, place - 1] < values[token]:
                        best[row, place], tokens[row, place] = best[row, place - 1], tokens[row, place - 1]
                        place -= 1
                    best[row, place], tokens[row, place] = values[token], token
                    bound = best[row, last]
