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
def _padded_row(size: int) -> np.ndarray:
    return np.zeros(size // LANES * LANES + LANES, np.float32)


@kernel
def _read_row(
    logits: np.ndarray, row: int, bias: np.ndarray, values: np.ndarray
) -> tuple[np.float32, np.float32]:
    """Put a row plus `bias` into `values`, both padded. Returns its maximum and its sum."""
    whole, rest = logits.shape[1] // LANES * LANES, logits.shape[1] % LANES
    peaks = load_first(logits, (row, whole), rest, -np.inf) + load(bias, whole)
    sums = load_first(logits, (row, whole), rest, 0) + load(bias, whole)
    store(values, whole, peaks)
    for column in range(0, whole, LANES):
        value = load(logits, (row, column)) + load(bias, column)
        store(values, column, value)
        peaks = maximum(peaks, value)
        sums += value
    return largest(peaks), total(sums)


@kernel
def loss_and_gradient(
    logits: np.ndarray, bias: np.ndarray, labels: np.ndarray, bias_grad: np.ndarray, smoothing: float
) -> float:
    """Return the summed loss, overwrite `logits` with its gradient, and add to `bias_grad`.

    Rows with a negative label count for nothing.
    """
    size = logits.shape[1]
    whole, rest = size // LANES * LANES, size % LANES
    values, offsets, grads = _padded_row(size), _padded_row(size), _padded_row(size)
    for column in range(size):
        offsets[column] = bias[column]
    floor = np.float32(smoothing / size)
    loss = 0.0
    for row, label in enumerate(labels):
        if label < 0:
            logits[row] = 0
            continue
        peak, summed = _read_row(logits, row, offsets, values)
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
        for column in range(0, len(values), LANES):
            grad = load(values, column) * inverse - floor
            store(grads, column, load(grads, column) + grad)
            if column < whole:
                store(logits, (row, column), grad)
            else:
                store_first(logits, (row, column), rest, grad)
    for column in range(size):
        bias_grad[column] += grads[column]
    return loss


@kernel
def best_tokens(
    logits: np.ndarray, banned: np.ndarray, best: np.ndarray, tokens: np.ndarray, normalisers: np.ndarray
) -> None:
    """Fill `normalisers`, and insert each row's highest logits into `best`, which starts at -inf."""
    values, no_bias = _padded_row(logits.shape[1]), _padded_row(logits.shape[1])
    last = best.shape[1] - 1
    for row in range(len(logits)):
        peak, _ = _read_row(logits, row, no_bias, values)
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
