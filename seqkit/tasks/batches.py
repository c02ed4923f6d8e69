"""Spreading the items of a prediction over batches and cores."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch

from seqkit.kernels.workers import Workers
from seqkit.text.batching import sorted_batches

Result = TypeVar("Result")


def in_batches(
    workers: Workers,
    lengths: Sequence[int],
    run: Callable[[np.ndarray], Sequence[Result]],
    most_items: int = 1 << 30,
    most_tokens: int = 2048,
    on_progress: Callable[[float], None] = lambda share: None,
) -> list[Result]:
    """A result for each item, in order. `run` gets the numbers of a batch, on a worker, without gradients."""
    total, done = sum(lengths), 0
    # A small job is divided so that each worker has a batch.
    share = -(-total // workers.count) + max(lengths, default=0) // 2
    batches = sorted_batches(lengths, min(most_tokens, share), most_items)
    results: dict[int, Result] = {}
    for batch, found in zip(batches, workers.map(torch.inference_mode()(run), batches), strict=True):
        results.update(zip(batch.tolist(), found, strict=True))
        done += sum(lengths[number] for number in batch)
        on_progress(done / max(1, total))
    return [results[number] for number in range(len(lengths))]
