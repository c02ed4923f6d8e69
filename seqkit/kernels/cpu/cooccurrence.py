"""Counting co-occurrences a word at a time, in a dense row that stays in the cache, without hashing."""

import numpy as np

from seqkit.kernels.cpu.jit import inlined, kernel
from seqkit.kernels.cpu.sampling import advance, below

RECORD = np.dtype([("word", np.int32), ("context", np.int32), ("value", np.float32)])


@kernel
def index_positions(ids: np.ndarray, margin: int, words: int) -> tuple[np.ndarray, np.ndarray]:
    """Each word is at `positions[starts[word] : starts[word + 1]]`, not counting `margin` ids at each end."""
    starts = np.zeros(words + 2, np.int64)
    for position in range(margin, len(ids) - margin):
        if ids[position] >= 0:
            starts[ids[position] + 2] += 1
    for word in range(words):
        starts[word + 2] += starts[word + 1]
    positions = np.empty(starts[-1], np.int32)
    for position in range(margin, len(ids) - margin):
        if ids[position] >= 0:
            positions[starts[ids[position] + 1]] = position
            starts[ids[position] + 1] += 1
    return starts, positions


@inlined
def _add(sums: np.ndarray, seen: np.ndarray, size: int, context: int, value: float) -> int:
    column = np.uint32(context)
    seen[np.uint64(size)] = context
    size += sums[column] == 0
    sums[column] += value
    return size


@inlined
def _drain(sums: np.ndarray, seen: np.ndarray, size: int, word: int, records: np.ndarray, filled: int) -> int:
    for number in range(size):
        record = records[filled + number]
        record.word, record.context, record.value = word, seen[number], sums[seen[number]]
        sums[seen[number]] = 0
    return filled + size


@kernel
def count_rows(
    ids: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    sides: int,
    records: np.ndarray,
) -> int:
    """Write the records of the words in `rows`, in that order, and return how many there are.

    A neighbour at distance `d` on the same line adds `weights[d - 1]`. With 1 side, only the left counts.
    """
    sums, seen, filled = np.zeros(len(starts), np.float64), np.empty(len(starts), np.int32), 0
    for word in rows:
        size = 0
        for occurrence in range(starts[word], starts[word + 1]):
            for side in range(sides):
                position = np.int64(positions[occurrence])
                for distance in range(len(weights)):
                    position += 2 * side - 1
                    context = ids[np.uint64(position)]
                    if context < 0:
                        break
                    size = _add(sums, seen, size, context, weights[distance])
        filled = _drain(sums, seen, size, word, records, filled)
    return filled


@kernel
def merge_rows(
    parts: np.ndarray, bounds: np.ndarray, rows: np.ndarray, words: int, records: np.ndarray
) -> int:
    """Add up results of `count_rows` for the same `rows`, which lie in `parts` between `bounds`."""
    sums, seen, filled = np.zeros(words, np.float64), np.empty(words + 1, np.int32), 0
    cursors = bounds.copy()
    for word in rows:
        size = 0
        for part in range(len(bounds) - 1):
            while cursors[part] < bounds[part + 1] and parts[cursors[part]].word == word:
                size = _add(sums, seen, size, parts[cursors[part]].context, parts[cursors[part]].value)
                cursors[part] += 1
        filled = _drain(sums, seen, size, word, records, filled)
    return filled


@kernel
def deal(records: np.ndarray, tiles: int, state: np.uint64, dealt: np.ndarray) -> np.ndarray:
    """Fill `dealt` with shuffled tiles of the records, by `context % tiles`. Returns their bounds."""
    bounds = np.zeros(tiles + 1, np.int64)
    for number in range(len(records)):
        bounds[np.uint32(records[number].context) % np.uint32(tiles) + 1] += 1
    for number in range(tiles):
        bounds[number + 1] += bounds[number]
    ends = bounds.copy()
    for number in range(len(records)):
        tile = np.uint32(records[number].context) % np.uint32(tiles)
        state = advance(state)
        place = bounds[tile] + below(state, ends[tile] - bounds[tile] + 1)  # Fisher-Yates, inside out.
        dealt[ends[tile]] = dealt[place]
        dealt[place] = records[number]
        ends[tile] += 1
    return bounds
