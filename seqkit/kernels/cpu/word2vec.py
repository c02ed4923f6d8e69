"""word2vec's inner loop. Threads run it on the same tables without locks (Hogwild).

Every variant is one step: score a window's input vectors against some output rows, then move both
down the gradient of the window's summed loss. The window's words share the output rows (Ji et al.
2016), so a row comes from memory once per window and is prefetched a window ahead.
"""

from typing import Any, NamedTuple

import numpy as np

from seqkit.kernels.cpu import simd
from seqkit.kernels.cpu.jit import inlined, kernel
from seqkit.kernels.cpu.rows import dot, load, prefetch, store, zero_row
from seqkit.kernels.cpu.sampling import advance, below, uniform

NEGATIVE, HIERARCHICAL, SOFTMAX = range(3)


class Windows(NamedTuple):
    """How text becomes inputs."""

    keep: np.ndarray  # (words,) chance that an occurrence survives subsampling
    reach: int  # most words on each side
    samples: int  # context words drawn from the whole window; 0 for all words of a window of random reach
    pooled: bool  # CBOW: the context is one input. Skip-gram: each context word is one
    mean: bool  # pool by the mean, not the sum


class Targets(NamedTuple):
    """How a word becomes output rows. The arrays of other objectives are empty."""

    objective: int
    most: int  # output rows for one word, at most
    accept: np.ndarray  # (words,) alias method: chance that a uniformly drawn word stands
    alias: np.ndarray  # (words,) and the word that otherwise replaces it
    path_starts: np.ndarray  # (words + 1,) each word's slice of `paths`
    paths: np.ndarray  # Huffman tree: 2 * node + branch
    # Cores that write the same row stall each other, so each thread has copies of the first, busiest rows.
    shares: np.ndarray  # (copied rows,) how much of a copy's change reaches the common row


class Parts(NamedTuple):
    """With character n-grams, a word's input is the sum of several rows over the root of their number."""

    starts: np.ndarray  # (words + 1,) each word's slice of `rows`
    rows: np.ndarray


@inlined
def _read_input(inputs: np.ndarray, parts: Parts | None, word: int) -> Any:
    if parts is None:
        return load(inputs, word)
    vector = zero_row(inputs)
    for part in range(parts.starts[word], parts.starts[word + 1]):
        vector = vector + load(inputs, parts.rows[part])
    return vector * (1 / np.sqrt(parts.starts[word + 1] - parts.starts[word]))


@inlined
def _move_input(inputs: np.ndarray, parts: Parts | None, word: int, step: Any) -> None:
    if parts is None:
        store(inputs, word, load(inputs, word) + step)
    else:
        share = step * (1 / np.sqrt(parts.starts[word + 1] - parts.starts[word]))
        for part in range(parts.starts[word], parts.starts[word + 1]):
            store(inputs, parts.rows[part], load(inputs, parts.rows[part]) + share)


@inlined
def _choose_context(
    text: np.ndarray, centre: int, windows: Windows, context: np.ndarray, state: np.uint64
) -> tuple[int, np.uint64]:
    """Fill `context` with words around `text[centre]` on its line, and return how many."""
    state = advance(state)
    reach = windows.reach if windows.samples else 1 + below(state, windows.reach)
    size, left_open, right_open = 0, True, True
    for distance in range(1, reach + 1):
        left_open &= text[centre - distance] >= 0
        context[size] = text[centre - distance]
        size += left_open
        right_open &= text[centre + distance] >= 0
        context[size] = text[centre + distance]
        size += right_open
    while size > windows.samples > 0:
        state = advance(state)
        context[below(state, size)] = context[size - 1]
        size -= 1
    return size, state


@inlined
def _choose_targets(
    word: int, targets: Targets, outputs: np.ndarray, copies: int, chosen: np.ndarray, state: np.uint64
) -> tuple[int, np.uint64]:
    """Fill `chosen` with `2 * output row + label` for predicting `word`, and return how many."""
    size = targets.most
    if targets.objective == SOFTMAX:
        for row in range(size):
            chosen[row] = 2 * row + (row == word)
        return size, state
    if targets.objective == HIERARCHICAL:
        size = targets.path_starts[word + 1] - targets.path_starts[word]
        for depth in range(size):
            chosen[depth] = targets.paths[targets.path_starts[word] + depth]
    else:
        chosen[0], size = 2 * word + 1, 1
        for _ in range(targets.most - 1):
            state = advance(state)
            noise = below(state, len(targets.alias))
            state = advance(state)
            noise += (uniform(state) >= targets.accept[noise]) * (targets.alias[noise] - noise)
            chosen[size] = 2 * noise
            size += noise != word
    for k in range(size):
        chosen[k] += (chosen[k] >> 1 < len(targets.shares)) * 2 * copies
        prefetch(outputs, chosen[k] >> 1)
    return size, state


@inlined
def _logistic_errors(margins: np.ndarray, size: int) -> np.float32:
    """Replace each margin `m` by `sigmoid(-m)`, and return the sum of `-log(sigmoid(m))`."""
    loss = zero = simd.splat(0)
    for start in range(0, size, simd.LANES):
        margin = simd.load_first(margins, start, size - start, 30)  # Spare lanes add no loss.
        wrong = simd.maximum(zero, 0 - margin)
        odds = simd.exp(0 - simd.maximum(simd.splat(-30), margin))  # The floor prevents overflow.
        error = odds / (1 + odds)
        simd.store(margins, start, error)
        # With p = min(error, 1 - error), the rest of the loss is -log(1 - p) = 2 atanh(p / (2 - p)).
        p = 1 - simd.maximum(error, 1 - error)
        u = p / (2 - p)
        v = u * u
        loss += wrong + u * (2 + v * (2 / 3 + v * (2 / 5 + v * (2 / 7 + v * (2 / 9)))))
    return simd.total(loss)


@inlined
def _softmax_errors(margins: np.ndarray, first: int, size: int, word: int) -> float:
    """Replace one input's margins by `|label - probability|`, and return `-log(probability of word)`."""
    margins[first + word] *= -1  # now every margin is minus the score
    right = lowest = margins[first + word]
    for k in range(first, first + size):
        lowest = min(lowest, margins[k])
    mass = 0.0
    for k in range(first, first + size):
        margins[k] = np.exp(lowest - margins[k])
        mass += margins[k]
    for k in range(first, first + size):
        margins[k] /= mass
    margins[first + word] = 1 - margins[first + word]
    return np.log(mass) + right - lowest


@inlined
def _merge_copies(outputs: np.ndarray, shares: np.ndarray, copies: int) -> None:
    """Pass what a thread's copies have learned on to the common rows, and take the result back."""
    for row in range(len(shares)):
        copy, origin = copies + row, copies + len(shares) + row
        merged = load(outputs, row) + shares[row] * (load(outputs, copy) - load(outputs, origin))
        store(outputs, row, merged)
        store(outputs, copy, merged)
        store(outputs, origin, merged)


@kernel
def train_spans(
    ids: np.ndarray,
    spans: np.ndarray,
    rate: np.float32,
    windows: Windows,
    targets: Targets,
    parts: Parts | None,
    inputs: np.ndarray,
    outputs: np.ndarray,
    copies: int,
    hidden: np.ndarray,
    state: np.uint64,
) -> tuple[float, int]:
    """Train on `ids[start:stop]` for each of `spans` `(n, 2)`. Returns the summed loss and its terms.

    A negative id ends a line. `inputs`, `outputs` and the scratch `hidden` (`2 * reach` rows) come from
    `rows.as_table`. From row `copies` on, `outputs` has twice `len(targets.shares)` rows for this thread.
    """
    reach = windows.reach
    longest = 0
    for span in range(len(spans)):
        longest = max(longest, spans[span, 1] - spans[span, 0])
    text = np.empty(longest + 2 * reach + 2, np.int32)
    context = np.empty(2 * reach, np.int32)
    chosen, upcoming = np.empty(targets.most, np.int32), np.empty(targets.most, np.int32)
    errors = np.empty(2 * reach * targets.most + simd.LANES, np.float32)
    steps = np.empty(targets.most, np.float32)
    loss, predictions = 0.0, 0
    _merge_copies(outputs, targets.shares, copies)

    for span in range(len(spans)):
        end = reach
        for position in range(spans[span, 0], spans[span, 1]):
            state = advance(state)
            text[end] = ids[position]
            end += (ids[position] < 0) | (uniform(state) < windows.keep[ids[position]])
        for margin in range(reach + 1):
            text[margin % reach] = text[end + margin] = -1

        width = next_width = 0
        for centre in range(reach - 1, end):
            for k in range(next_width):
                chosen[k] = upcoming[k]
            width = next_width
            if text[centre + 1] >= 0:
                next_width, state = _choose_targets(
                    text[centre + 1], targets, outputs, copies, upcoming, state
                )
            prefetch(inputs, max(text[centre + reach + 1], 0))
            if text[centre] < 0:
                continue
            size, state = _choose_context(text, centre, windows, context, state)
            if size == 0:
                continue

            # There are `height` inputs, each pooled from `pool` words, and `width` outputs.
            height, pool = (1, size) if windows.pooled else (size, 1)
            scale = np.float32(1) / np.float32(pool if windows.mean else 1)
            for i in range(height):
                vector = _read_input(inputs, parts, context[i])
                for j in range(1, pool):
                    vector = vector + _read_input(inputs, parts, context[j])
                vector = vector * scale
                store(hidden, i, vector)
                for k in range(width):
                    sign = np.float32(2 * (chosen[k] & 1) - 1)
                    errors[np.uint64(i * width + k)] = sign * dot(vector, load(outputs, chosen[k] >> 1))

            if targets.objective == SOFTMAX:
                for i in range(height):
                    loss += _softmax_errors(errors, i * width, width, text[centre])
            else:
                loss += _logistic_errors(errors, height * width)
            predictions += height

            for k in range(width):
                steps[k] = rate * np.float32(2 * (chosen[k] & 1) - 1)
            for i in range(height):
                step = zero_row(outputs)
                for k in range(width):
                    step = step + (steps[k] * errors[np.uint64(i * width + k)]) * load(
                        outputs, chosen[k] >> 1
                    )
                # As in word2vec and gensim, a mean does not divide this step among its words: their rate
                # is `pool` times the outputs'. Divided, they learn far too slowly.
                for j in range(i, i + pool):
                    _move_input(inputs, parts, context[j], step)
            for k in range(width):
                row = load(outputs, chosen[k] >> 1)
                for i in range(height):
                    row = row + (steps[k] * errors[np.uint64(i * width + k)]) * load(hidden, i)
                store(outputs, chosen[k] >> 1, row)
        _merge_copies(outputs, targets.shares, copies)
    return loss, predictions
