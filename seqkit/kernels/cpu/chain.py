"""Sums and maxima over all tag sequences of a linear chain.

`scores` is `(words, tags)`, and sequence `i` is rows `offsets[i]:offsets[i + 1]`, never empty. `moves` is
`(tags + 1, tags)`: the score of each tag after each other and, in the last row, at the start. A forbidden
move scores minus infinity.
"""

import numpy as np

from seqkit.kernels.cpu.jit import kernel

# A tag this far behind still counts, so that a sequence keeps some path when better tags are forbidden.
_FLOOR = -200.0


@kernel
def forward_backward(
    scores: np.ndarray, moves: np.ndarray, offsets: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The log-partition functions' sum, and its gradients: each tag's probability and each move's count."""
    tags = scores.shape[1]
    factors = np.exp(moves.astype(np.float64))
    weights, forward = np.empty(scores.shape), np.zeros(scores.shape)
    counts, total = np.zeros(moves.shape), 0.0
    for sequence in range(len(offsets) - 1):
        first, stop = offsets[sequence], offsets[sequence + 1]
        for word in range(first, stop):
            peak, mass = scores[word].max(), 0.0
            for tag in range(tags):
                weights[word, tag] = np.exp(max(np.float64(scores[word, tag] - peak), _FLOOR))
                reach = factors[tags, tag] if word == first else 0.0
                for before in range(tags if word > first else 0):
                    reach += forward[word - 1, before] * factors[before, tag]
                forward[word, tag] = reach * weights[word, tag]
                mass += forward[word, tag]
            for tag in range(tags):
                forward[word, tag] /= mass
                weights[word, tag] /= mass
            total += peak + np.log(mass)
        backward = np.ones(tags)
        for word in range(stop - 1, first - 1, -1):
            earlier = np.zeros(tags)
            for tag in range(tags):
                for before in range(tags if word > first else 0):
                    onward = factors[before, tag] * weights[word, tag] * backward[tag]
                    counts[before, tag] += forward[word - 1, before] * onward
                    earlier[before] += onward
                forward[word, tag] *= backward[tag]
            backward = earlier
        for tag in range(tags):
            counts[tags, tag] += forward[first, tag]
    return total, forward, counts


@kernel
def viterbi(scores: np.ndarray, moves: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """`(words,)`: the tags of each sequence's best path."""
    tags = scores.shape[1]
    path, origins = np.empty(len(scores), np.int64), np.zeros(scores.shape, np.int32)
    best = np.empty(scores.shape)
    for sequence in range(len(offsets) - 1):
        first, stop = offsets[sequence], offsets[sequence + 1]
        for word in range(first, stop):
            for tag in range(tags):
                reach = np.float64(moves[tags, tag]) if word == first else -np.inf
                for before in range(tags if word > first else 0):
                    if best[word - 1, before] + moves[before, tag] > reach:
                        reach, origins[word, tag] = best[word - 1, before] + moves[before, tag], before
                best[word, tag] = reach + scores[word, tag]
        tag = best[stop - 1].argmax()
        for word in range(stop - 1, first - 1, -1):
            path[word], tag = tag, origins[word, tag]
    return path
