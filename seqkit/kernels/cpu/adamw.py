"""An AdamW step that also refreshes a matrix's bfloat16 copy, in one pass over memory."""

import numpy as np

from seqkit.kernels.cpu.jit import kernel
from seqkit.kernels.cpu.simd import LANES, load_first, sqrt, store_first


@kernel
def update(
    weights: np.ndarray,
    rounded: np.ndarray,
    grads: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    count: float,
    rate: float,
    weight_decay: float,
    betas: tuple[float, float],
    epsilon: float,
) -> None:
    """All arrays are flat. `count` includes this step."""
    first, second = betas
    step, unbias = rate / (1 - first**count), (1 - second**count) ** -0.5
    for start in range(0, len(weights), LANES):
        left = min(LANES, len(weights) - start)
        grad = load_first(grads, start, left, 0)
        mean = load_first(means, start, left, 0) * first + grad * (1 - first)
        square = load_first(squares, start, left, 0) * second + grad * grad * (1 - second)
        weight = load_first(weights, start, left, 0) * (1 - rate * weight_decay)
        weight -= mean * step / (sqrt(square) * unbias + epsilon)
        store_first(means, start, left, mean)
        store_first(squares, start, left, square)
        store_first(weights, start, left, weight)
        store_first(rounded, start, left, weight)
