"""Dropout, residual sum and normalisation in one pass over each row."""

import numpy as np

from seqkit.kernels.cpu.dropout import mask
from seqkit.kernels.cpu.jit import kernel
from seqkit.kernels.cpu.simd import LANES, load, splat, store, total

# Keys (none for no dropout), column offset, threshold and scale.
Dropout = tuple[np.ndarray, int, int, float]


@kernel
def _moments(summed: np.ndarray, row: int, epsilon: float, centred: bool) -> tuple[np.float32, np.float32]:
    """A row's mean (0 unless `centred`) and the inverse of its deviation."""
    width = summed.shape[1]
    mean = np.float32(0)
    if centred:
        sums = splat(0)
        for column in range(0, width, LANES):
            sums += load(summed, (row, column))
        mean = total(sums) / np.float32(width)
    squares = splat(0)
    for column in range(0, width, LANES):
        value = load(summed, (row, column)) - mean
        squares += value * value
    return mean, np.float32(1) / np.sqrt(total(squares) / np.float32(width) + np.float32(epsilon))


@kernel
def forward(
    stream: np.ndarray,
    update: np.ndarray,
    gain: np.ndarray,
    bias: np.ndarray,
    epsilon: float,
    post: bool,
    dropout: Dropout,
    summed: np.ndarray,
    next_stream: np.ndarray,
    normed: np.ndarray,
) -> None:
    """Fill `summed`, `normed` and, if `post`, `next_stream`. An empty `bias` means RMS norm."""
    keys, offset, threshold, scale = dropout
    for row in range(len(stream)):
        for column in range(0, stream.shape[1], LANES):
            value = load(update, (row, column))
            if len(keys):
                value *= mask(keys[row], offset + column, threshold, scale)
            store(summed, (row, column), load(stream, (row, column)) + value)
        mean, inverse = _moments(summed, row, epsilon, len(bias) > 0)
        for column in range(0, stream.shape[1], LANES):
            value = (load(summed, (row, column)) - mean) * inverse * load(gain, column)
            if len(bias):
                value += load(bias, column)
            store(normed, (row, column), value)
            if post:
                store(next_stream, (row, column), value)


@kernel
def backward(
    summed: np.ndarray,
    gain: np.ndarray,
    epsilon: float,
    post: bool,
    dropout: Dropout,
    next_stream_grad: np.ndarray,
    normed_grad: np.ndarray,
    stream_grad: np.ndarray,
    update_grad: np.ndarray,
    gain_grad: np.ndarray,
    bias_grad: np.ndarray,
) -> None:
    """Fill `stream_grad` and `update_grad`, and add to `gain_grad` and `bias_grad`."""
    keys, offset, threshold, scale = dropout
    width = summed.shape[1]
    centred = len(bias_grad) > 0
    for row in range(len(summed)):
        mean, inverse = _moments(summed, row, epsilon, centred)
        sums = projections = splat(0)
        for column in range(0, width, LANES):
            grad = load(normed_grad, (row, column))
            if post:
                grad += load(next_stream_grad, (row, column))
            unit = (load(summed, (row, column)) - mean) * inverse
            store(gain_grad, column, load(gain_grad, column) + grad * unit)
            if centred:
                store(bias_grad, column, load(bias_grad, column) + grad)
            grad *= load(gain, column)
            store(stream_grad, (row, column), grad)
            sums += grad
            projections += grad * unit
        shift = total(sums) / np.float32(width) if centred else np.float32(0)
        projection = total(projections) / np.float32(width) * inverse
        for column in range(0, width, LANES):
            along = (load(summed, (row, column)) - mean) * projection
            grad = (load(stream_grad, (row, column)) - shift - along) * inverse
            if not post:
                grad += load(next_stream_grad, (row, column))
            store(stream_grad, (row, column), grad)
            if len(keys):
                grad *= mask(keys[row], offset + column, threshold, scale)
            store(update_grad, (row, column), grad)
