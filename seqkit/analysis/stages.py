"""What the long stages of an analysis share: a progress bar, and a sample of the lines."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from seqkit.tracking.progress import Progress


@contextmanager
def stage(label: str, lines: int) -> Iterator[Callable[[float], None]]:
    """Give a function that takes the share of `lines` that is done."""
    with Progress(label) as bar:
        bar.update(0, 0)
        yield lambda share: bar.update(share, int(share * lines))


def sample(lines: Sequence[int], size: int) -> list[int]:
    """Up to `size` of `lines`, in order. The choice is random, and the same in every run."""
    places = np.random.default_rng(0).permutation(len(lines))[:size]
    return [lines[place] for place in sorted(places)]
