"""Attention from single queries to listed rows of a key and value cache."""

import numpy as np

from seqkit.kernels.cpu.attention import softmax_rows
from seqkit.kernels.cpu.jit import kernel
from seqkit.kernels.cpu.simd import LANES, load, splat, store, total


@kernel
def forward(
    queries: np.ndarray,
    memory: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    width: int,
    scale: float,
    bias: np.ndarray,
    out: np.ndarray,
) -> None:
    inner = out.shape[1]
    heads = inner // width
    query, mixed = np.empty(inner, np.float32), np.empty(inner, np.float32)
    weights = np.zeros((heads, rows.shape[1] + LANES), np.float32)
    for index in range(len(queries)):
        count = counts[index]
        first = rows.shape[1] - count
        for column in range(0, inner, LANES):
            store(query, column, load(queries, (index, column)) * scale)
            store(mixed, column, splat(0))
        for place in range(count):
            row = rows[index, first + place]
            for head in range(heads):
                products = splat(0)
                for column in range(head * width, (head + 1) * width, LANES):
                    products += load(query, column) * load(memory, (row, column))
                weights[head, place] = total(products) + (
                    bias[head, first + place] if len(bias) else np.float32(0)
                )
        softmax_rows(weights, heads, count, np.bool_(False))
        for place in range(count):
            row = rows[index, first + place]
            for head in range(heads):
                weight = splat(weights[head, place])
                for column in range(head * width, (head + 1) * width, LANES):
                    store(mixed, column, load(mixed, column) + weight * load(memory, (row, inner + column)))
        for column in range(0, inner, LANES):
            store(out, (index, column), load(mixed, column))
