"""The endless, repeatable order of training batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from seqkit.text.batching import token_batches
from seqkit.training.schedule import Position


@dataclass
class Batch:
    """The examples of one update, over all ranks."""

    examples: np.ndarray
    epoch: int
    number: int
    """Its place in the epoch, from 0."""


@dataclass
class Batches:
    """Iterating goes on from wherever `position` stands at that moment."""

    sizes: np.ndarray
    budget: int
    seed: int
    position: Position

    def __iter__(self) -> Iterator[Batch]:
        first = self.position.batch
        for epoch in count(self.position.epoch):
            batches = list(token_batches(self.sizes, self.budget, np.random.default_rng([self.seed, epoch])))
            # A handful of leftover examples would make one full-sized, very noisy update.
            if len(batches) > 1 and self.sizes[batches[-1]].sum() < self.budget // 4:
                batches[-2:] = even_parts(np.concatenate(batches[-2:]), self.sizes, 2)
            yield from (Batch(batches[number], epoch, number) for number in range(first, len(batches)))
            first = 0


def even_parts(examples: np.ndarray, sizes: np.ndarray, count: int) -> list[np.ndarray]:
    """Cut `examples` into at most `count` runs of about equal size, none empty."""
    ends = np.cumsum(sizes[examples])
    middles = ends - sizes[examples] / 2
    cuts = np.searchsorted(middles, ends[-1] * np.arange(1, count) / count)
    return [part for part in np.split(examples, cuts) if len(part)]
