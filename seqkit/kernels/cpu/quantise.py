"""Rows to and from 8 bits, each with a scale of its own, so that no row depends on its batch."""

import numpy as np

from seqkit.kernels.cpu.jit import kernel
from seqkit.kernels.cpu.simd import LANES, largest, load_first, maximum, splat, store, store_first

ZERO_POINT = 128


@kernel
def quantise_rows(values: np.ndarray, codes: np.ndarray, scales: np.ndarray) -> None:
    width = values.shape[1]
    floats = np.empty(width + LANES, np.float32)
    for row in range(len(values)):
        peaks = splat(1e-20)
        for column in range(0, width, LANES):
            value = load_first(values, (row, column), width - column, 0)
            store(floats, column, value)
            peaks = maximum(peaks, maximum(value, 0 - value))
        scales[row] = largest(peaks) / np.float32(127)
        inverse = np.float32(1) / scales[row]
        for column in range(width):
            codes[row, column] = np.int32(floats[column] * inverse + np.float32(ZERO_POINT + 0.5))


@kernel
def rescale_rows(products: np.ndarray, scales: np.ndarray, bias: np.ndarray) -> None:
    width = products.shape[1]
    for row in range(len(products)):
        for column in range(0, width, LANES):
            value = load_first(products, (row, column), width - column, 0) * scales[row]
            store_first(
                products, (row, column), width - column, value + load_first(bias, column, width - column, 0)
            )
