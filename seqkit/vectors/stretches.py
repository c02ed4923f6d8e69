"""A corpus as the examples of a language model that reads a line at a time."""

from itertools import pairwise

import numpy as np

from seqkit.kernels.cpu.word_index import LINE_END
from seqkit.vectors.spool import Spool

LONGEST = 1024
"""Most predictions in one sequence. A longer line is divided, so that a batch has a size limit."""

_BLOCK = 1 << 20
# In a larger corpus an example is several lines, which keeps the list of examples this short.
_MOST_EXAMPLES = 2_000_000


class Stretches:
    """A prediction is a step from one place to the next; a line of n tokens has n + 1, and a blank one none.

    `sizes` is `(examples,)`: the predictions in each. `divided` counts the cuts inside lines.
    """

    def __init__(self, ids: Spool) -> None:
        self._ids, self.divided = ids, 0
        grain = min(1 + ids.size // _MOST_EXAMPLES, LONGEST // 2)
        stops, sizes, start = [np.zeros(1, np.int64)], [], 0
        while start < ids.size:
            block = self._read(start, start + _BLOCK)
            ends = np.flatnonzero(block[1:] == LINE_END) + 1
            limit = ends[-1] if len(ends) else len(block) - 1
            lines = np.union1d([0, limit], ends).astype(np.int64)
            long = np.flatnonzero(np.diff(lines) > LONGEST)
            inner = [np.arange(lines[line], lines[line + 1], LONGEST) for line in long]
            cuts = np.unique(
                np.concatenate([lines[np.unique(lines // grain, return_index=True)[1]], [limit], *inner])
            )
            self.divided += int((block[cuts[1:]] != LINE_END).sum())
            counted = (block[:limit] != LINE_END) | (block[1 : limit + 1] != LINE_END)
            sizes.append(np.add.reduceat(counted, cuts[:-1], dtype=np.int32))
            stops.append(start + cuts[1:])
            start += limit
        bounds, all_sizes = np.concatenate(stops), np.concatenate(sizes)
        filled = np.flatnonzero(all_sizes)
        self._starts, self._stops, self.sizes = bounds[filled], bounds[filled + 1], all_sizes[filled]

    def gather(self, examples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sequences' ids end to end, each id's place in the corpus, and the sequences' lengths.

        A sequence has `LINE_END` at either end or, where its line is divided, shares a word with the next.
        """
        ids, places = [], []
        for start, stop in zip(self._starts[examples], self._stops[examples], strict=True):
            block = self._read(start, stop)
            cuts = [0, *np.flatnonzero(block[1:-1] == LINE_END) + 1, len(block) - 1]
            for first, last in pairwise(cuts):
                if block[first : last + 1].max() != LINE_END:
                    ids.append(block[first : last + 1])
                    places.append(np.arange(start + first, start + last + 1))
        return np.concatenate(ids), np.concatenate(places), np.array([len(sequence) for sequence in ids])

    def _read(self, start: int, stop: int) -> np.ndarray:
        """The ids before predictions `start` to `stop`, and the one after. The first line gets a start."""
        ids = self._ids.read(max(0, start - 1), stop)
        return ids if start else np.append(LINE_END, ids)
