"""Random draws for numba kernels, from a 64-bit state that the caller carries."""

import numpy as np

from seqkit.kernels.cpu.jit import inlined


@inlined
def advance(state: np.uint64) -> np.uint64:
    """The next state of Knuth's 64-bit linear congruential generator. Only its high bits are good."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@inlined
def below(state: np.uint64, limit: int) -> np.int64:
    """The integer in `[0, limit)` that a state stands for; `limit` is at most 2**32."""
    return np.int64((state >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))


@inlined
def uniform(state: np.uint64) -> np.float32:
    """The number in `[0, 1)` that a state stands for."""
    return np.float32(below(state, 2**24)) * np.float32(2.0**-24)
