"""GloVe's inner loop. Threads run it on the same tables without locks."""

import numpy as np

from seqkit.kernels.cpu.jit import inlined, kernel
from seqkit.kernels.cpu.rows import dot, load, prefetch, rsqrt, store

_AHEAD = 4


@inlined
def _adagrad(
    table: np.ndarray, biases: np.ndarray, word: int, gradient: np.ndarray, error: np.float32
) -> None:
    squares = load(table, 2 * word + 1) + gradient * gradient
    store(table, 2 * word + 1, squares)
    store(table, 2 * word, load(table, 2 * word) - gradient * rsqrt(squares))
    biases[word, 1] += error * error
    biases[word, 0] -= error / np.sqrt(biases[word, 1])


@kernel
def train_records(
    records: np.ndarray, targets: np.ndarray, weights: np.ndarray, table: np.ndarray, biases: np.ndarray
) -> float:
    """One AdaGrad step of rate 1 on `weight * (w . c + b_w + b_c - target)**2 / 2` for each record.

    Entry `i` is word `i`, and entry `words + i` is the same word as a context. `table`, from `rows.as_table`,
    holds each entry's vector and then its sum of squared gradients; `biases` `(2 * words, 2)` likewise.
    Returns the summed loss.
    """
    words, loss = len(biases) // 2, 0.0
    for number in range(len(records)):
        later = records[min(number + _AHEAD, len(records) - 1)]
        for half in range(2):
            prefetch(table, 2 * later.word + half)
            prefetch(table, 2 * (words + later.context) + half)
        word, context = records[number].word, words + records[number].context
        left, right = load(table, 2 * word), load(table, 2 * context)
        miss = dot(left, right) + biases[word, 0] + biases[context, 0] - targets[number]
        error = weights[number] * miss
        loss += error * miss
        _adagrad(table, biases, word, error * right, error)
        _adagrad(table, biases, context, error * left, error)
    return loss / 2
